"""Fit `padded_shapes` and `padding_values` to the element that they describe."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.values import Const, Map, Node, Seq, Unknown, Value, literal
from tf1migrate.analysis.shapes import Spec, Varying
from tf1migrate.analysis.shapes.arguments import NUMBERS, argument, has, listed, number, shape_named
from tf1migrate.analysis.shapes.spec import shape_text
from tf1migrate.codemods.repairs import pad_values
from tf1migrate.codemods.repairs.checks import CheckedCall, NoRepair, Verdict, checks
from tf1migrate.codemods.repairs.components import (
    PADDED,
    Path,
    children,
    components,
    described,
    has_named_tuple,
    incoming,
    mirrored,
    path_text,
    tensor_spec,
)
from tf1migrate.codemods.repairs.members import CannotEdit, Member, is_plain
from tf1migrate.core.edits import Edit, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

PADDED_SHAPES = Rule(
    "padded-shapes",
    "padded_shapes gets the structure of the dataset's element.",
    "padded_batch wants one shape for each component, in a tuple or dict like the element. To tf.data a "
    'list is not a structure. The error is "If shallow structure is a sequence".',
    before="pairs.padded_batch(8, padded_shapes=[[None], []])",
    after="pairs.padded_batch(8, padded_shapes=([None], []))",
    recipe="The finding shows the element. Give each component a shape of its rank, with None or a size "
    "that nothing exceeds. padded_batch never truncates: slice in a map before it.",
)
PADDING_VALUES = Rule(
    "padding-values",
    "padding_values gets the structure and the dtypes of the dataset's element.",
    "padded_batch wants one scalar for each component, of exactly its dtype. A Python int is an int32, "
    "so it cannot pad the int64 and float32 values that records hold.",
    before="pairs.padded_batch(8, ([None], [None]), padding_values=-1)",
    after="pairs.padded_batch(8, ([None], [None]), padding_values=(tf.constant(-1, tf.int64), -1.0))",
    recipe="The finding shows the element. Give each component a value that its dtype can hold.",
)


class _NeedsGuess(Exception):
    pass


@dataclass
class _Fitting:
    """One argument held against the element."""

    site: CheckedCall
    leaf: Callable[[_Fitting, Member, Spec, Path], str | None]
    spread: Callable[[_Fitting, Member, Value, Path], str | None]
    edits: list[Edit] = field(default_factory=list)
    chosen: list[str] = field(default_factory=list)  # values that nothing in the program asked for
    is_unknown: bool = False

    def fit(self, given: Member, element: Value, path: Path = ()) -> str | None:
        wanted, passed = children(element), children(given.value)
        if isinstance(given.value, Unknown) and given.value.origin is None:
            self.is_unknown = True
        elif wanted is None:
            spec = tensor_spec(element)
            self.is_unknown |= spec is None or spec.dtype is None
            code = spec and self.leaf(self, given, spec, path)
            return given.put(code) if code else None
        elif code := self.spread(self, given, element, path):
            return given.put(code)
        elif passed is not None:
            _compare_members(element, given.value, path)
            is_list = isinstance(given.value, Seq) and given.value.kind == "list"
            if is_list and has_named_tuple(element):
                raise CannotEdit
            changed = {key: self.fit(given.member(key), wanted[key], (*path, key)) for key in passed}
            return given.rebuilt(changed, as_tuple=is_list)
        return None


def _compare_members(element: Value, given: Value, path: Path) -> None:
    wanted, passed = children(element) or {}, children(given) or {}
    if isinstance(element, Map) != isinstance(given, Map):
        raise _NeedsGuess(f"{path_text(path)} is a {'dict' if isinstance(element, Map) else 'tuple'}")
    if isinstance(element, Seq) and len(wanted) != len(passed):
        raise _NeedsGuess(f"it has {len(passed)} where {path_text(path)} has {len(wanted)} components")
    if missing := [key for key in wanted if key not in passed]:
        raise _NeedsGuess(f"it lacks the key {missing[0]!r}")
    if extra := [key for key in passed if key not in wanted]:
        raise _NeedsGuess(f"{path_text(path)} has no key {extra[0]!r}")


def _verdict(fitting: _Fitting, rule: Rule, parameter: str) -> Verdict:
    site, source = fitting.site, fitting.site.node.sources.get(parameter)
    if source is None or not has(site.node, parameter) or has(site.node, "no_padding"):
        return NoRepair.SOUND
    element = incoming(site.node)
    given = Member.at(
        site.program.project, site.module, argument(site.node, parameter), source, fitting.edits
    )
    try:
        fitting.fit(given, element)
    except (_NeedsGuess, CannotEdit) as error:
        shown = " ".join(site.module.source(given.node or source).split())
        message = f"{parameter}={shown[:120]} does not fit the element {described(element)}"
        reason = f": {error}" if str(error) else ""
        return site.plan(rule, Level.BLOCKED, f"{message}{reason}; correct it by hand")
    if not fitting.edits:
        return NoRepair.UNKNOWN if fitting.is_unknown else NoRepair.SOUND
    message = f"{parameter} now fits the element {described(element)}"
    if fitting.chosen:
        message += f"; check that {' and '.join(fitting.chosen)}"
    return site.plan(rule, Level.REVIEW if fitting.chosen else Level.REPAIRED, message, fitting.edits)


@checks(*PADDED)
def shapes(site: CheckedCall) -> Verdict:
    return _verdict(_Fitting(site, _shape, _spread_shape), PADDED_SHAPES, "padded_shapes")


@checks(*PADDED)
def values(site: CheckedCall) -> Verdict:
    return _verdict(_Fitting(site, _value, _spread_value), PADDING_VALUES, "padding_values")


def _sizes(value: Value) -> list[Value] | None:
    """The sizes in a shape. A list that may hold shapes instead is not one."""
    items = listed(value)
    is_shape = items is not None and (
        isinstance(value, Node) or all(isinstance(item, Const) for item in items)
    )
    return items if is_shape else None


def _shape(_: _Fitting, given: Member, spec: Spec, path: Path) -> str | None:
    members = list((children(given.value) or {}).values())
    if isinstance(given.value, Seq) and len(members) == 1 and listed(members[0]) is not None:
        _shape(_, given.member(0), spec, path)
        return given.member(0).code
    if isinstance(given.value, Map) or any(isinstance(member, Seq) for member in members):
        raise _NeedsGuess(f"{path_text(path)} is one tensor")
    if spec.shape is None:
        return None
    if literal(given.value) is None:
        return shape_text((None,) * len(spec.shape))
    stated = (number(given.value),) if number(given.value) is not None else shape_named(given.value)
    if stated is not None and len(stated) != len(spec.shape):
        raise _NeedsGuess(f"{path_text(path)} has rank {spec.rank}, not {len(stated)}")
    for limit, dim in zip(stated or (), spec.shape, strict=False):
        least = dim.least if isinstance(dim, Varying) else dim or 0
        if isinstance(limit, int) and 0 <= limit < least:
            raise _NeedsGuess(f"a size of {limit} is too small for {path_text(path)}, which needs {least}")
    return None


def _spread_shape(fitting: _Fitting, given: Member, element: Value, path: Path) -> str | None:
    """One shape for several components."""
    sizes = _sizes(given.value)
    is_one_each = isinstance(element, Seq) and sizes and len(sizes) == len(element.items)
    if sizes is None or is_one_each and getattr(given.value, "kind", "") == "tuple":
        return None
    ranks = {(tensor_spec(part) or Spec()).rank for _, part in components(element)}
    if ranks - {0} == {len(sizes)} and not has_named_tuple(element):
        return mirrored(element, lambda _, part: given.code if (tensor_spec(part) or Spec()).rank else "[]")
    if is_one_each and ranks <= {0, 1} and isinstance(given.value, Seq):
        return None
    raise _NeedsGuess(f"it is one shape, and {path_text(path)} needs one for each component")


def _spread_value(fitting: _Fitting, given: Member, element: Value, path: Path) -> str | None:
    """One scalar for several components."""
    scalar = tensor_spec(given.value)
    if scalar is None or scalar.shape != () or scalar.dtype is None:
        return None
    dtypes = {(tensor_spec(part) or Spec()).dtype for _, part in components(element)}
    fitting.is_unknown |= None in dtypes
    if not path and not fitting.site.is_tf1 and dtypes <= {scalar.dtype, None}:
        return None  # TF2 spreads it by itself
    if None in dtypes or has_named_tuple(element):
        return _from_element_spec(fitting, given, dtypes, path)

    def leaf(at: Path, part: Value) -> str:
        return _value(fitting, given, tensor_spec(part) or Spec(), (*path, *at)) or given.code

    return mirrored(element, leaf)


def _from_element_spec(fitting: _Fitting, given: Member, dtypes: set[str | None], path: Path) -> str:
    """Leave it to the running program to say which dtypes it has."""
    dataset = getattr(fitting.site.call.func, "value", None)
    value = literal(given.value)
    is_held = type(value) is int and all(pad_values.converted(value, d) == value for d in dtypes if d)
    if path or fitting.site.maker is not fitting.site.node or not (dataset and is_plain(dataset) and is_held):
        raise _NeedsGuess(f"it is one value, and {path_text(path)} needs one of each component's dtype")
    each = f"lambda spec: {TF}.constant({given.code}, spec.dtype)"
    return f"{TF}.nest.map_structure({each}, {hole(dataset)}.element_spec)"


def _value(fitting: _Fitting, given: Member, spec: Spec, path: Path) -> str | None:
    if (members := children(given.value)) is not None:
        if list(members) != [0]:
            raise _NeedsGuess(f"{path_text(path)} is one tensor, and takes one scalar")
        return _value(fitting, given.member(0), spec, path) or given.member(0).code
    scalar, dtype = tensor_spec(given.value), spec.dtype
    if scalar is None or dtype is None or scalar.dtype in (None, dtype):
        return None
    value, source = _plain_value(given)
    is_lossless = "int" in (scalar.dtype or "") or "int" not in dtype
    if value is ... and scalar.dtype in NUMBERS and dtype in NUMBERS and is_lossless:
        return pad_values.cast(given.code, dtype)
    same = pad_values.converted(value, dtype)
    if same is None:
        if spec.shape != ():  # a scalar component is never padded, so any value serves
            if dtype != "string" or scalar.dtype not in NUMBERS:
                shown = f"this {scalar.dtype}" if value is ... else repr(value)
                raise _NeedsGuess(f"{path_text(path)} is {dtype}, which cannot hold {shown}")
            fitting.chosen.append(f"the empty string is right for {path_text(path)}")
        return pad_values.typed(pad_values.default_value(dtype), dtype)
    if pad_values.is_number(source):
        return pad_values.typed(same, dtype)
    needs_cast = type(value) is not type(same) and not (type(value) is int and type(same) is float)
    if needs_cast or isinstance(given.value, Node) and source is None:
        return pad_values.cast(given.code, dtype)
    return pad_values.constant(hole(source) if source else given.code, dtype)


def _plain_value(given: Member) -> tuple[object, ast.expr | None]:
    """The Python scalar that was passed, bare or in `tf.constant`, and its expression if that is here."""
    value = given.value
    if isinstance(value, Node) and value.op == "constant" and not has(value, "shape", "name"):
        return literal(argument(value, "value")), value.sources.get(
            "value"
        ) if value.expression is given.node else None
    return literal(value), None if isinstance(value, Node) else given.node
