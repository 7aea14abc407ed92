"""Parquet files and other pyarrow datasets, which are read in batches."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ogive.data import InMemory, Partitions, Source, Table
from ogive.errors import DataError, PluginError
from ogive_dask.streamed import Streamed

try:
    import pyarrow as pa
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq
except ImportError as error:
    raise PluginError(
        "A path is read as Parquet, which needs pyarrow. Add it with `pip install pyarrow`."
    ) from error

BATCH_ROWS = 100_000
BATCH_ENTRIES = 2_000_000
"""Wide tables come in shorter batches."""
MOST_ENTRIES_KEPT = 4_000_000
"""So few are read only once."""
SPARING = {"pre_buffer": False, "buffer_size": 2**20}
"""By default pyarrow holds the bytes of a whole file at once."""


class Parquet(Source):
    def __init__(self, data: Any) -> None:
        given = isinstance(data, ds.Dataset)
        self.dataset, self.scan = (data, scan_dataset) if given else (open_path(data), scan_files)
        schema = self.dataset.schema
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.keys = [name for name in schema.names if name not in index]

    def tables(self, columns: Sequence[str]) -> Partitions[pd.DataFrame]:
        columns = columns or self.keys[:1]  # without a column, a batch has no length
        read = functools.partial(self.batches, columns)
        if self.dataset.count_rows() * len(columns) <= MOST_ENTRIES_KEPT:
            return InMemory(map(as_frame, read()))
        return Streamed(read, lambda batch: [as_frame(batch)])

    def apply(
        self, function: Callable[[pd.DataFrame], pd.DataFrame], columns: Sequence[str]
    ) -> pd.DataFrame:
        frames = self.tables(columns).total(lambda frame: [function(frame)])
        empty = self.dataset.schema.empty_table().select(columns)
        return pd.concat(frames or [function(as_frame(empty))], ignore_index=True)

    def batches(self, columns: Sequence[str]) -> Iterator[Any]:
        """Tables of about equal length, however long the files and their row groups are. Files
        may store a column in different types, and then share no table."""
        length = min(BATCH_ROWS, BATCH_ENTRIES // max(len(columns), 1))
        held: list[Any] = []
        count = 0
        try:
            for batch in self.scan(self.dataset, list(columns), length):
                if count and (count >= length / 2 or batch.schema != held[0].schema):
                    yield pa.Table.from_batches(held)
                    held, count = [], 0
                if batch.num_rows:
                    held.append(batch)
                    count += batch.num_rows
            if count:
                yield pa.Table.from_batches(held)
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"Cannot read the data: {error}") from error


def scan_dataset(dataset: Any, columns: list[str], length: int) -> Iterator[Any]:
    """pyarrow's scanner knows filters and other formats, but decodes whole row groups."""
    parquet = isinstance(getattr(dataset, "format", None), ds.ParquetFileFormat)
    options = ds.ParquetFragmentScanOptions(use_buffered_stream=True, **SPARING)
    return dataset.to_batches(
        columns=columns,
        batch_size=length,
        batch_readahead=1,
        fragment_readahead=1,
        fragment_scan_options=options if parquet else None,
    )


def scan_files(dataset: Any, columns: list[str], length: int) -> Iterator[Any]:
    """Holds one batch at a time, even of a file that is a single row group."""
    for fragment in dataset.get_fragments():
        keys = ds.get_partition_keys(fragment.partition_expression)
        with pq.ParquetFile(fragment.path, **SPARING) as file:
            stored = [name for name in columns if name in file.schema_arrow.names]
            for batch in file.iter_batches(length, columns=stored, use_threads=False):
                for name in columns:
                    if name not in stored:
                        same = pa.repeat(keys.get(name), batch.num_rows)
                        same = same if keys.get(name) is None else same.dictionary_encode()
                        batch = batch.append_column(name, same)
                yield batch


def open_path(path: str | os.PathLike[str]) -> Any:
    """As pandas reads it: the keys of folders such as year=2020 are categories."""
    if not Path(path).expanduser().exists():
        raise DataError(
            f"data must be a table, or the path of a Parquet file or folder, and {str(path)!r} "
            "does not exist. For remote storage, pass a pyarrow dataset or a Dask frame."
        )
    try:
        root = Path(path).expanduser().resolve()
        dataset = ds.dataset(str(root), format="parquet")
        folders = (
            part for file in dataset.files[:1] for part in Path(file).relative_to(root).parts
        )
        # polars stores the keys in the files too, with their own types.
        if {part.partition("=")[0] for part in folders if "=" in part} - {*dataset.schema.names}:
            keys = ds.HivePartitioning.discover(infer_dictionary=True)
            dataset = ds.dataset(str(root), format="parquet", partitioning=keys)
        dataset.count_rows()
    except (pa.ArrowException, OSError) as error:
        raise DataError(
            f"Cannot read {str(path)!r} as Parquet. Read a CSV file with pd.read_csv, or pass "
            f"pyarrow.dataset.dataset(path, format='csv'). {error}"
        ) from error
    if not dataset.files:
        raise DataError(f"The folder {str(path)!r} holds no Parquet file.")
    return dataset


def as_frame(table: Any) -> pd.DataFrame:
    """pyarrow's own conversion makes floats of integers beside a missing one, and loses the
    order of categories that differ between files."""
    frame = table.to_pandas(ignore_metadata=True, use_threads=False, split_blocks=True)
    for name, column in zip(table.column_names, table.columns, strict=True):
        gappy = pa.types.is_integer(column.type) and column.null_count
        if gappy or pa.types.is_dictionary(column.type):
            frame[name] = Table(table).series(name)
    return frame
