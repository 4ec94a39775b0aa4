"""What can be known about a tensor, and how two such facts combine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import TypeVar

from tf1migrate.analysis.interpreter.values import Node

T = TypeVar("T")


class Encoding(Flag):
    """A union means "one of these"."""

    DENSE = auto()
    SPARSE = auto()
    RAGGED = auto()


ANY_ENCODING = Encoding.DENSE | Encoding.SPARSE | Encoding.RAGGED


@dataclass(frozen=True)
class Varying:
    """A size that the program declares to differ from one element to the next."""

    origin: Node | None = field(default=None, compare=False)
    least: int = 0


Dim = int | Varying | None
Shape = tuple[Dim, ...] | None


@dataclass(frozen=True)
class Spec:
    """One tensor. A known rank is known to TensorFlow too; a known size is the one at run time."""

    dtype: str | None = None
    shape: Shape = None
    encoding: Encoding = Encoding.DENSE

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def varying(self) -> list[Varying]:
        return [dim for dim in self.shape or () if isinstance(dim, Varying)]

    def __str__(self) -> str:
        encoding = {Encoding.SPARSE: "sparse ", Encoding.RAGGED: "ragged "}.get(self.encoding, "")
        return f"{encoding}{self.dtype or '?'}{'[...]' if self.shape is None else shape_text(self.shape)}"


# None is wholly unknown: it may be a tensor, or a structure of them.
NestedSpec = Spec | tuple["NestedSpec", ...] | list["NestedSpec"] | dict[object, "NestedSpec"] | None


def shape_text(shape: Sequence[Dim]) -> str:
    return str([dim if isinstance(dim, int) else None for dim in shape])


def agreed(values: Sequence[T]) -> T | None:
    return values[0] if values and all(value == values[0] for value in values) else None


def join(options: Sequence[NestedSpec]) -> NestedSpec:
    """What holds whichever of these a value is."""
    specs = [option for option in options if isinstance(option, Spec)]
    if not specs or len(specs) < len(options):
        return agreed(options)
    encoding = specs[0].encoding
    for spec in specs:
        encoding |= spec.encoding
    return Spec(agreed([spec.dtype for spec in specs]), join_shapes([spec.shape for spec in specs]), encoding)


def join_shapes(shapes: Sequence[Shape]) -> Shape:
    if agreed([None if shape is None else len(shape) for shape in shapes]) is None:
        return None
    return tuple(_join_dims(dims) for dims in zip(*(shape or () for shape in shapes), strict=True))


def _join_dims(dims: Sequence[Dim]) -> Dim:
    varying = [dim for dim in dims if isinstance(dim, Varying)]
    return min(varying, key=lambda dim: dim.least) if len(varying) == len(dims) else agreed(dims)


def broadcast(left: Shape, right: Shape) -> Shape:
    if left is None or right is None:
        return None
    rank = max(len(left), len(right))
    left, right = ((1,) * (rank - len(shape)) + shape for shape in (left, right))
    return tuple(b if a == 1 else a if b == 1 else common(a, b) for a, b in zip(left, right, strict=True))


def common(*dims: Dim) -> Dim:
    """The size of axes that an operation needs to be equal."""
    return next((dim for dim in dims if isinstance(dim, int)), _join_dims(dims))


def total(*dims: Dim) -> Dim:
    """The sum of sizes."""
    known = [dim for dim in dims if dim is not None]
    if len(known) < len(dims):
        return None
    least = max(0, sum(dim.least if isinstance(dim, Varying) else dim for dim in known))
    return next((Varying(dim.origin, least) for dim in known if isinstance(dim, Varying)), least)


def map_specs(structure: NestedSpec, change: Callable[[Spec], NestedSpec]) -> NestedSpec:
    if isinstance(structure, Spec):
        return change(structure)
    if isinstance(structure, dict):
        return {key: map_specs(part, change) for key, part in structure.items()}
    return None if structure is None else type(structure)(map_specs(part, change) for part in structure)
