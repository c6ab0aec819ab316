"""Tables in Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from licchavi.errors import InputError
from licchavi.files.limits import check_limit, check_shape
from licchavi.files.table import PADDING, Table


def read_parquet(path: Path) -> Table:
    """Read a Parquet file, except its lists and records. Rows are numbered from 1."""
    try:
        about = pq.read_metadata(path)
        check_shape(path, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_limit(path, "bytes once unpacked", sum(group.total_byte_size for group in groups))
        flat = [field.name for field in pq.read_schema(path) if not pa.types.is_nested(field.type)]
        # Repeated text stays packed until its full size is known.
        with pq.ParquetFile(path, read_dictionary=flat) as file:
            table = file.read(flat)
        table.validate(full=True)
        check_limit(path, "bytes once unpacked", sum(map(_text_size, table.columns)))
        columns = list(map(_unpack, table.columns))
        names = [name.strip(PADDING) for name in table.column_names]
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from None
    return Table(path, names, columns, np.arange(1, len(table) + 1))


def _text_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for chunk in column.chunks
    )


def _unpack(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column
