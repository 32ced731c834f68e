"""What a type hint can say beyond Python's own types."""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Protocol, TypeAlias, TypeVar

T = TypeVar("T")
Row_co = TypeVar("Row_co", covariant=True)


@dataclass(frozen=True)
class Width:
    """The contract's name for a kind of number."""

    name: str


@dataclass(frozen=True)
class Scale:
    """The digits after the point of a decimal: `Annotated[Decimal, Scale(2)]`."""

    digits: int


@dataclass(frozen=True)
class Column:
    """The name of a field's column, where it is not the field's: `Annotated[str, Column("First name")]`."""

    name: str


class Rest(bytes):
    """A field that holds all the fields of a row that its dataclass does not name, to pass on unchanged."""


class Batch(Protocol[Row_co]):
    """A mapper of `Batch[Row]` takes many rows at once, as a `pyarrow.RecordBatch`."""

    def __getattr__(self, name: str) -> Any: ...
    def __getitem__(self, column: str | int) -> Any: ...
    def __len__(self) -> int: ...


class Order(Enum):
    DESCENDING = "Descending"
    SECONDARY = "Secondary"


I8: TypeAlias = Annotated[int, Width("i8")]
I16: TypeAlias = Annotated[int, Width("i16")]
I32: TypeAlias = Annotated[int, Width("i32")]
U8: TypeAlias = Annotated[int, Width("u8")]
U16: TypeAlias = Annotated[int, Width("u16")]
U32: TypeAlias = Annotated[int, Width("u32")]
U64: TypeAlias = Annotated[int, Width("u64")]
F32: TypeAlias = Annotated[float, Width("f32")]

Descending: TypeAlias = Annotated[T, Order.DESCENDING]
"""A field of a key that sorts largest first."""

Secondary: TypeAlias = Annotated[T, Order.SECONDARY]
"""A field of a key that orders the values of a group, and plays no part in grouping or partitioning."""
