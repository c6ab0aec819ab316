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
    """Read a Parquet file. Its rows are numbered from 1."""
    try:
        about = pq.read_metadata(path)
        check_shape(path, about.num_rows, about.num_columns)
        groups = [about.row_group(at) for at in range(about.num_row_groups)]
        parts = [group.column(at) for group in groups for at in range(group.num_columns)]
        check_limit(path, "cells", sum(part.num_values for part in parts))
        check_limit(path, "bytes once unpacked", sum(p.total_uncompressed_size for p in parts))
        # Repeated text stays packed until its full size is known.
        texts = {part.path_in_schema for part in parts if part.physical_type == "BYTE_ARRAY"}
        with pq.ParquetFile(path, read_dictionary=list(texts)) as file:
            table = file.read()
        check_limit(path, "bytes once unpacked", sum(map(_text_size, table.columns)))
        columns = list(map(_unpack, table.columns))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}).") from None
    names = [name.strip(PADDING) for name in table.column_names]
    return Table(path, names, columns, np.arange(1, len(table) + 1, dtype=np.int32))


def _text_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for chunk in column.chunks
    )


def _unpack(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column
