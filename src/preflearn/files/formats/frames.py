"""Data frames, arrays and Parquet files, whose columns keep their types."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import polars as pl

from preflearn.errors import PreferenceDataError
from preflearn.files.formats.damage import decoding
from preflearn.files.formats.records import table_of_records, text_series
from preflearn.files.tables import limits
from preflearn.files.tables.table import Column, Table

PARQUET = b"PAR1"
NPY = b"\x93NUMPY"
_BATCH_CELLS = 4_000_000
_ERRORS = (pl.exceptions.PolarsError, OSError, ValueError, OverflowError)


def read_parquet(source: str, data: bytes) -> Table:
    with decoding(source, "Parquet", *_ERRORS):
        scan = pl.scan_parquet(io.BytesIO(data))
        limits.check_shape(source, *_shape(scan))
        return table_of_polars(source, scan.collect(), first_row=1)


def parquet_batches(source: str, path: Path) -> Iterator[Table]:
    with decoding(source, "Parquet", *_ERRORS):
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        n_rows, n_columns = _shape(scan)
    limits.check_shape(source, 1, n_columns)
    step = _BATCH_CELLS // max(n_columns, 1)
    for start in range(0, max(n_rows, 1), step):
        with decoding(source, "Parquet", *_ERRORS):
            table = table_of_polars(source, scan.slice(start, step).collect(), first_row=start + 1)
        yield table


def _shape(scan: pl.LazyFrame) -> tuple[int, int]:
    return scan.select(pl.len()).collect().item(), len(scan.collect_schema())


def read_npy(source: str, data: bytes) -> Table:
    with decoding(source, "NumPy", ValueError, EOFError, MemoryError, SyntaxError, TokenError):
        return table_of_array(source, np.load(io.BytesIO(data), allow_pickle=False))


def table_of_array(source: str, array: np.ndarray) -> Table:
    """Give each row of numbers as a vector, beside the row's number."""
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
        raise PreferenceDataError(
            f"{source} must hold a row of numbers for each item, not {array.dtype} of shape "
            f"{array.shape}."
        )
    rows, matrix = np.arange(len(array)), array.reshape(len(array), -1)
    limits.check_shape(source, *matrix.shape)
    vectors = pl.Series(matrix.astype(np.float64)).cast(pl.List(pl.Float64))
    columns = Column("row", "row", pl.Series(rows), kind="row"), Column("vector", "vector", vectors)
    return Table(source, columns, rows, "row")


def table_of_frame(source: str, frame: Any) -> Table:
    """Take a data frame, a dictionary of columns or a list of records. Rows count from 0."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return table_of_polars(source, frame)
    if isinstance(frame, list | tuple):
        return table_of_records(source, list(frame), range(len(frame)), "row")
    if isinstance(frame, np.ndarray):
        return table_of_array(source, frame)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        named = list(_pandas_columns(source, frame))
    elif isinstance(frame, Mapping) and all(np.iterable(values) for values in frame.values()):
        named = [(str(name), text_series(list(values), source)) for name, values in frame.items()]
    elif hasattr(frame, "__arrow_c_stream__"):
        return table_of_polars(source, pl.DataFrame(frame))
    else:
        raise PreferenceDataError(
            f"Give a path, an open file or a data frame to read, not a {type(frame).__name__}."
        )
    sizes = {len(series) for _, series in named}
    if len(sizes) != 1:
        raise PreferenceDataError(f"{source} needs columns, all of one length.")
    headers, columns = zip(*named, strict=True)
    return Table.of(source, headers, columns, np.arange(sizes.pop()), "row")


def table_of_polars(source: str, frame: pl.DataFrame, first_row: int = 0) -> Table:
    named = [entry for series in frame.iter_columns() for entry in _flat(source, series)]
    headers = ["" if name == "__index_level_0__" else name for name, _ in named]
    rows = np.arange(first_row, first_row + frame.height)
    return Table.of(source, headers, [series for _, series in named], rows, "row")


def _flat(source: str, series: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    """Give a column as text, numbers or booleans, and a struct as a column for each field."""
    kind = series.dtype
    if kind == pl.Struct:
        for inner in series.struct.unnest().iter_columns():
            yield from _flat(source, inner.alias(f"{series.name}.{inner.name}"))
    elif kind.is_integer() or kind.is_float() or kind in (pl.String, pl.Boolean):
        yield series.name, series
    elif kind.is_decimal() or kind in (pl.Categorical, pl.Enum, pl.Date, pl.Datetime, pl.Null):
        yield series.name, series.cast(pl.String)
    elif isinstance(kind, pl.List | pl.Array) and kind.inner.is_float():
        yield series.name, series.cast(pl.List(pl.Float64))
    else:
        yield series.name, text_series(series.to_list(), source)


def _pandas_columns(source: str, frame: Any) -> Iterator[tuple[str, pl.Series]]:
    """Convert through NumPy, since Polars' own conversion needs pyarrow."""
    index = frame.index
    if any(index.names) or not np.array_equal(index, np.arange(len(frame))):
        for level, name in enumerate(index.names):
            yield str(name or ""), _from_pandas(source, index.get_level_values(level))
    for name, column in frame.items():
        header = " - ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        yield header, _from_pandas(source, column)


def _from_pandas(source: str, column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    try:
        codes, distinct = column.factorize()
    except (TypeError, NotImplementedError):  # Lists cannot be hashed.
        return text_series(column.tolist(), source)
    return text_series([*distinct.tolist(), None], source).gather(codes)
