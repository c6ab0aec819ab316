"""Reading the small TOML and JSON files of a deployment into validated records."""

import json
import tomllib
from pathlib import Path
from typing import Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError

from licchavi.atomic import write_atomically
from licchavi.errors import InputError


class Record(BaseModel):
    """Immutable and finite. An unknown field, which is usually a misspelt one, is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def check(cls, fields: object, source: object) -> Self:
        """Validate `fields`, naming `source` and each faulty field in the error."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            faults = (
                ".".join(map(str, fault["loc"])) + ": " + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
            )
            raise InputError(f"{source}: {'; '.join(faults)}") from None


class StoredRecord(Record):
    """A record that has a file of its own."""

    version: Literal[1] = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            text = path.read_text(encoding="utf-8-sig")
            fields = tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read {path}: {error}") from None
        return cls.check(fields, path)

    def write(self, path: Path, *, private: bool = False) -> None:
        if path.suffix == ".toml":
            text = tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))
        else:
            text = self.model_dump_json(indent=2) + "\n"
        write_atomically(path, text.encode(), private=private)
