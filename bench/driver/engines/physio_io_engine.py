"""physio's Python package, with results handed to pyarrow or polars."""

from typing import Any

import polars as pl
import pyarrow as pa

import physio_io

from .base import Engine, Job, Rows, Task


class PhysioIoEngine(Engine):
    def to_arrow(self, rows: Rows) -> Any:
        return rows.to_arrow() if isinstance(rows, pl.DataFrame) else pa.table(rows)

    def read(self, job: Job) -> Task:
        (path,) = job["paths"]
        if job["library"] == "polars":
            return lambda _: [pl.DataFrame(physio_io.read(path, string_views=True))]
        return lambda _: [pa.table(physio_io.read(path))]

    def take(self, job: Job) -> Task:
        source = physio_io.open(job["paths"][0])
        return lambda queries: [pa.record_batch(source.take(query)) for query in queries]


ENGINE = PhysioIoEngine()
