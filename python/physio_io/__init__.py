"""Read, write and convert Parquet, ORC, Arrow, CSV and JSON files and datasets.

Results and inputs use the Arrow PyCapsule protocol, so pyarrow, polars, pandas and DuckDB exchange
them without a copy:

    frame = polars.DataFrame(physio_io.read("people.orc", where="age >= 18"))
    physio_io.write(frame, "adults.parquet")
"""

from ._errors import (
    AlreadyExistsError,
    CancelledError,
    ConflictError,
    CorruptError,
    Error,
    InternalError,
    InvalidRequestError,
    LimitExceededError,
    NotFoundError,
    OutcomeUnknownError,
    SchemaMismatchError,
    StorageError,
    UnsupportedError,
)
from ._native import (
    Batch,
    BatchIterator,
    Schema,
    Source,
    Stream,
    Table,
    WriteReport,
    __version__,
    convert,
    open,
    read,
    take,
    write,
)
from ._polars import scan_polars
from ._types import ConvertOptions, OpenOptions, ReadOptions, TakeOptions, WriteOptions

__all__ = [
    "AlreadyExistsError",
    "Batch",
    "BatchIterator",
    "CancelledError",
    "ConflictError",
    "ConvertOptions",
    "CorruptError",
    "Error",
    "InternalError",
    "InvalidRequestError",
    "LimitExceededError",
    "NotFoundError",
    "OpenOptions",
    "OutcomeUnknownError",
    "ReadOptions",
    "Schema",
    "SchemaMismatchError",
    "Source",
    "StorageError",
    "Stream",
    "Table",
    "TakeOptions",
    "UnsupportedError",
    "WriteOptions",
    "WriteReport",
    "__version__",
    "convert",
    "open",
    "read",
    "scan_polars",
    "take",
    "write",
]
