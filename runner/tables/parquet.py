"""Parquet files, and the folders of them that Spark, Dask and pandas write."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from runner.errors import InputError
from runner.tables.table import Reading, Table
from runner.tables.typed import typed_table


def read_parquet(source: str, file: Any, reading: Reading) -> Table:
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        return _table(source, parquet.schema_arrow, parquet.read, reading)
    except pa.ArrowException as error:
        raise InputError(f"{source}: not a Parquet file that can be read: {error}", ("data", "path")) from None


def read_parquet_folder(path: Path, reading: Reading) -> Table:
    """Folders named `column=value` give columns. The files go in the order of their names, part 2 before part 10."""
    from pyarrow.dataset import dataset

    try:
        files = sorted(dataset(path).files, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
        parts = dataset(files, partitioning="hive", partition_base_dir=path.as_posix())
        schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
        parts = parts.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))
        return _table(str(path), parts.schema, parts.to_table, reading)
    except pa.ArrowException as error:
        message = f"{path}: a folder must hold the Parquet files of one table. Name one file. ({error})"
        raise InputError(message, ("data", "path")) from None


def _table(source: str, schema: Any, read: Callable[[list[str]], Any], reading: Reading) -> Table:
    """Read a column at a time, so that the table is not held twice. Pandas's metadata marks categories of numbers."""
    described = (schema.pandas_metadata or {}).get("columns", ())
    categories = {column.get("field_name") for column in described if column.get("pandas_type") == "categorical"}
    names = [name for name in schema.names if not name.startswith(("__index_level_", "__null_dask_index"))]
    columns = ((name, read([name]).column(0).to_pandas()) for name in names)
    cells = [column.astype("category") if name in categories else column for name, column in columns]
    return typed_table(source, names, cells, reading)
