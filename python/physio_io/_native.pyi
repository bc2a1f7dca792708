from typing import Any, ClassVar, Self, Unpack, final

from typing_extensions import CapsuleType, disjoint_base

from ._types import (
    ArrowArrayExportable,
    ArrowStreamExportable,
    ConvertOptions,
    Location,
    Locations,
    OpenAndReadOptions,
    OpenAndTakeOptions,
    OpenOptions,
    Positions,
    ReadOptions,
    TakeOptions,
    WriteOptions,
)

__all__ = [
    "Batch",
    "BatchIterator",
    "Schema",
    "Source",
    "Stream",
    "Table",
    "WriteReport",
    "__version__",
    "convert",
    "open",
    "read",
    "take",
    "write",
]

__version__: str

def open(source: Locations, **options: Unpack[OpenOptions]) -> Source: ...
def read(source: Locations, **options: Unpack[OpenAndReadOptions]) -> Table: ...
def take(
    source: Locations, positions: Positions, **options: Unpack[OpenAndTakeOptions]
) -> Batch: ...
def write(
    data: ArrowStreamExportable | ArrowArrayExportable,
    target: Location,
    **options: Unpack[WriteOptions],
) -> WriteReport: ...
def convert(
    source: Locations, target: Location, **options: Unpack[ConvertOptions]
) -> WriteReport: ...

@final
class Schema:
    __hash__: ClassVar[None]  # type: ignore[assignment]
    @property
    def names(self) -> list[str]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __arrow_c_schema__(self) -> CapsuleType: ...

@final
class Source:
    @property
    def schema(self) -> Schema: ...
    @property
    def row_count(self) -> int: ...
    def read(self, **options: Unpack[ReadOptions]) -> Table: ...
    def stream(self, **options: Unpack[ReadOptions]) -> Stream: ...
    def take(self, positions: Positions, **options: Unpack[TakeOptions]) -> Batch: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *_exception: object) -> None: ...
    def __arrow_c_schema__(self) -> CapsuleType: ...
    def __arrow_c_stream__(self, requested_schema: Any = None) -> CapsuleType: ...

@disjoint_base
class Table:
    @property
    def schema(self) -> Schema: ...
    @property
    def row_count(self) -> int: ...
    def __len__(self) -> int: ...
    def __arrow_c_schema__(self) -> CapsuleType: ...
    def __arrow_c_stream__(self, requested_schema: Any = None) -> CapsuleType: ...

@final
class Batch(Table):
    def __arrow_c_array__(
        self, requested_schema: Any = None
    ) -> tuple[CapsuleType, CapsuleType]: ...

@final
class Stream:
    @property
    def schema(self) -> Schema: ...
    def __iter__(self) -> BatchIterator: ...
    def __arrow_c_schema__(self) -> CapsuleType: ...
    def __arrow_c_stream__(self, requested_schema: Any = None) -> CapsuleType: ...

@final
class BatchIterator:
    def __iter__(self) -> Self: ...
    def __next__(self) -> Batch: ...

@final
class WriteReport:
    @property
    def rows(self) -> int: ...
    @property
    def bytes(self) -> int: ...
