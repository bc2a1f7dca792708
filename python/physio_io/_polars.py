"""A lazy scan for polars, which is imported only when the scan is used."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from . import _native
from ._types import Locations, OpenOptions, TimeUnit

if TYPE_CHECKING:
    import polars as pl


def scan_polars(
    source: Locations, *, timestamp_unit: TimeUnit | None = None, **options: Unpack[OpenOptions]
) -> pl.LazyFrame:
    """Open a file, a directory, a glob or a list of those as a polars `LazyFrame`.

    A query's projection and limit are pushed down, and so is each part of its filter that has the
    same meaning in physio. polars evaluates the rest.
    """
    import polars as pl
    from polars.io.plugins import register_io_source

    from ._polars_filter import translate_predicate

    table = _native.open(source, **options)
    empty_table = table.read(timestamp_unit=timestamp_unit, rows=[])
    schema = pl.DataFrame(empty_table).schema

    def read_frames(
        columns: list[str] | None,
        predicate: pl.Expr | None,
        row_count: int | None,
        _batch_size: int | None,
    ) -> Iterator[pl.DataFrame]:
        batches = table.stream(
            columns=columns,
            # polars applies `row_count` before the predicate.
            rows=None if row_count is None else range(row_count),
            where=None if predicate is None else translate_predicate(predicate, schema),
            # A filter that prunes files of a dataset must not change the columns or their types.
            schema=empty_table.schema,
            fill_missing=True,
            timestamp_unit=timestamp_unit,
            string_views=True,
        )
        for batch in batches:
            frame = pl.DataFrame(batch)
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(read_frames, schema=schema)
