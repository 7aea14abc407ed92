"""Data in partitions: Parquet files, and Dask data frames."""

from ogive.hooks import hookimpl


@hookimpl
def ogive_sources() -> dict[str, str]:
    parquet = "ogive_dask.parquet:Parquet"
    return {
        "builtins.str": parquet,
        "pathlib.PurePath": parquet,
        "pyarrow.Dataset": parquet,
        "dask.DataFrame": "ogive_dask.frames:DaskFrame",
    }


@hookimpl
def ogive_readers() -> dict[str, str]:
    return {"partitions": "ogive_dask.reading:read_partitions"}
