"""Where TF1 took other types than today's integers: sizes, Int64Lists, and a map's parallel calls."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.origins import call_of, given, is_none, last_word
from tf1migrate.codemods.calls.call import plan_edits
from tf1migrate.codemods.calls.constants import called, items, tf_name
from tf1migrate.codemods.calls.datasets import is_dataset
from tf1migrate.codemods.calls.flows import Value, reached, sources
from tf1migrate.codemods.calls.tensors import dtype_of
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.core.edits import Edit, Plan, Replace, hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

INTEGERS = Rule(
    "integers",
    "A size that is a float, a bool in an Int64List, or a map's int32 count gets the right integer type.",
    "TF1 and the protobuf of its time converted them. Current releases raise an error.",
    before="tf.TensorShape([None, width / 2])",
    after="tf.TensorShape([None, int(width / 2)])",
)

# The position and the keyword of the argument that holds sizes.
_SIZES = {
    **dict.fromkeys(("placeholder", "get_variable", "add_weight", "add_variable"), (1, "shape")),
    **dict.fromkeys(("set_shape", "FixedLenFeature", "FixedLenSequenceFeature"), (0, "shape")),
    **dict.fromkeys(("zeros", "ones"), (0, "shape")),
    **dict.fromkeys(("placeholder_with_default", "ensure_shape"), (1, "shape")),
    "constant": (2, "shape"),
    "TensorShape": (0, "dims"),
    "Dense": (0, "units"),
}
_METHODS = ("set_shape", "add_weight", "add_variable")
_GIVE_FLOATS = {"float", "math.sqrt", "math.pow", "numpy.ceil", "numpy.floor", "numpy.round", "numpy.sqrt"}
_GIVE_BOOLS = {"bool", "isinstance", "any", "all", "startswith", "endswith", "exists", "isdigit"}


@scans_file
def float_sizes(file: File) -> list[Plan]:
    plans = []
    for name, (position, keyword) in _SIZES.items() if file.is_tf1 else ():
        for call in _calls(file, name):
            argument = given(call, position, keyword)
            if argument and (name in _METHODS or tf_name(file, call.func) or _is_of_keras(file, call)):
                plans += [_plan(file, call, edits) for edits in [_whole(file, argument, name)] if edits]
    return plans


def _whole(file: File, argument: ast.expr, function: str) -> list[Edit]:
    if isinstance(argument, ast.List | ast.Tuple):
        return [Replace(size, f"int({hole(size)})") for size in argument.elts if _may_be_float(file, size)]
    if function == "Dense":
        return [Replace(argument, f"int({hole(argument)})")] if _may_be_float(file, argument) else []
    sizes = items(file, argument) or []
    if any(_may_be_float(file, size) for size in sizes) and not any(called(file, size) for size in sizes):
        return [Replace(argument, f"[size if size is None else int(size) for size in {hole(argument)}]")]
    return []


@scans_file
def bools_in_int_lists(file: File) -> list[Plan]:
    plans = []
    for call in _calls(file, "Int64List") if file.is_tf1 else ():
        argument = given(call, 0, "value")
        if argument and any(_is_bool(node) for _, node in reached(file, argument, sources)):
            if isinstance(argument, ast.List) and not any(isinstance(i, ast.Starred) for i in argument.elts):
                edits: list[Edit] = [Replace(item, f"int({hole(item)})") for item in argument.elts]
            else:
                edits = [Replace(argument, f"list(map(int, {hole(argument)}))")]
            plans.append(_plan(file, call, edits))
    return plans


@scans_file
def parallel_calls(file: File) -> list[Plan]:
    plans = []
    for call in _calls(file, "map") if file.is_tf1 else ():
        count = given(call, 1, "num_parallel_calls")
        is_of_dataset = count not in call.args or is_dataset(file, call)
        if count and is_of_dataset and _is_int32_tensor(file, count):
            edits: list[Edit] = [Replace(count, f"{TF}.cast({hole(count)}, {TF}.int64)")]
            plans.append(plan_edits(INTEGERS, file, call, edits, "map now takes its count as an int64"))
    return plans


def _is_int32_tensor(file: File, count: ast.expr) -> bool:
    made = any(called(file, node) for file, node in reached(file, count, sources))
    return made and dtype_of(file, count) != "int64"


def _plan(file: File, call: ast.Call, edits: list[Edit]) -> Plan:
    return plan_edits(INTEGERS, file, call, edits, f"{last_word(call.func)} now takes only integers")


def _calls(file: File, name: str) -> Iterator[ast.Call]:
    index = file.module.index
    nodes = [*index.attributes.get(name, ()), *(read for read, _ in index.reads.get(name, ()))]
    return filter(None, map(call_of, nodes))


def _is_of_keras(file: File, call: ast.Call) -> bool:
    return (file.names.resolve(call.func) or "").startswith(("keras.", "tf_keras."))


def _may_be_float(file: File, size: ast.expr) -> bool:
    terms = reached(file, size, _terms)
    return any(_is_float(*term) for term in terms) and not any(_is_no_number(*term) for term in terms)


def _is_no_number(file: File, node: ast.expr) -> bool:
    """None or a tensor, which `int` would refuse."""
    return is_none(node) or bool(called(file, node.value if isinstance(node, ast.Subscript) else node))


def _terms(file: File, node: ast.expr) -> Iterator[Value]:
    if isinstance(node, ast.BinOp):
        yield from ((file, node.left), (file, node.right))
    elif not isinstance(node, ast.Attribute) or last_word(node.value) == "self":
        yield from sources(file, node)


def _is_float(file: File, node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return (file.names.resolve(node.func) or last_word(node.func)) in _GIVE_FLOATS
    return isinstance(getattr(node, "op", None), ast.Div) or type(getattr(node, "value", None)) is float


def _is_bool(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        dtypes = [*(node.args if last_word(node.func) == "astype" else ()), *(k.value for k in node.keywords)]
        return last_word(node.func) in _GIVE_BOOLS or any(last_word(d) in ("bool", "bool_") for d in dtypes)
    is_negation = isinstance(getattr(node, "op", None), ast.Not)
    return is_negation or isinstance(node, ast.Compare) or type(getattr(node, "value", None)) is bool
