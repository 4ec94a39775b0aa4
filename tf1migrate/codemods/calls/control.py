"""Conditions, loops, Python callbacks, name scopes and printing."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.scopes import function_of
from tf1migrate.codemods.calls.call import Call, from_support, rewrites_call
from tf1migrate.codemods.calls.callers import is_only_traced
from tf1migrate.codemods.calls.constants import (
    DEPTH,
    binding,
    called,
    constant,
    items,
    origin,
    results,
    was_eager,
)
from tf1migrate.codemods.calls.tensors import dtype_of
from tf1migrate.codemods.calls.use import File
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

ONE_ITEM = Rule(
    "one-item-result",
    "tf.cond and tf.while_loop keep unwrapping a list of one result.",
    "TF1 returns the tensor where TF2 returns a list that holds it.",
    before="tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0])",
    after="tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0])[0]",
)
PY_FUNC = Rule(
    "py-func",
    "tf.py_func becomes tf.numpy_function.",
    "tf.py_function would pass tensors to a function that expects NumPy arrays and bytes. Called eagerly, "
    "numpy_function ignores Tout and passes no bytes, so where it may be, it is wrapped in tf.function.",
    before="dataset.map(lambda path: tf.py_func(load, [path], tf.float32))",
    after="dataset.map(lambda path: tf.numpy_function(load, [path], tf.float32))",
)
NAME_SCOPE = Rule(
    "name-scope",
    "tf.name_scope gets the one string that it takes in TF2.",
    "The default name and the values are gone, and None is an error.",
    before='tf.name_scope(name, "attention", [x])',
    after='tf.name_scope(name or "attention")',
)
PRINT = Rule(
    "print",
    "tf.Print becomes the op behind it.",
    "tf.print returns nothing, while code expects tf.Print to pass its input on.",
    before="x = tf.Print(x, [x])",
    after="x = tf.raw_ops.Print(input=x, data=[x])",
)

_LOOP_PARAMETERS = (
    "cond body loop_vars shape_invariants parallel_iterations back_prop swap_memory name maximum_iterations "
    "return_same_structure"
)
_GIVES_LISTS = re.compile(
    r"split|unstack|unpack|tuple|gradients|py_func\w*|numpy_function|decode_csv|dynamic_partition|meshgrid"
    r"|\w+_n|map_\w+|scan|fold[lr]|flatten|pack_sequence_as|cond|case|while_loop|get_collection"
)


@rewrites_call(ONE_ITEM, "cond")
def cond(call: Call) -> str | None:
    strict = constant(call.file, call.get("strict"), False)
    branches = [call.get(call.first(*names)) for names in (("true_fn", "fn1"), ("false_fn", "fn2"))]
    lengths = {n for branch in branches for n in _result_lengths(call.file, branch)} - {None}
    renamed = {"fn1": "true_fn", "fn2": "false_fn"}
    is_one = lengths == {1} and all(_result_lengths(call.file, branch) == {1} for branch in branches)
    if strict is not True and not (strict is False and (is_one or lengths and 1 not in lengths)):
        call.arguments = {renamed.get(name, name): node for name, node in call.arguments.items()}
        return from_support(call, "tf1_ops", "cond", "pred true_fn false_fn strict name")
    call.drop("strict")
    code = call.to(f"{TF}.cond", "pred true_fn false_fn name", renamed)
    return _unwrapped(call, code) if is_one and not strict else code


@rewrites_call(ONE_ITEM, "while_loop")
def while_loop(call: Call) -> str | None:
    as_given = constant(call.file, call.get("return_same_structure"), False)
    length = _loop_length(call)
    first = (items(call.file, call.get("loop_vars")) or [call.node])[0]
    is_nested = isinstance(origin(call.file, first), ast.Tuple | ast.List | ast.Dict)
    # With a limit, tf.while_loop refuses a body that returns the one variable bare.
    is_awkward = length == 1 and (is_nested or "maximum_iterations" in call)
    has_gradient = constant(call.file, call.get("back_prop"), True) is True
    if is_awkward or not has_gradient or not (as_given is True or as_given is False and length):
        return from_support(call, "tf1_ops", "while_loop", _LOOP_PARAMETERS)
    call.drop("return_same_structure", "back_prop")
    parameters = (
        "cond body loop_vars shape_invariants parallel_iterations * swap_memory maximum_iterations name"
    )
    code = call.to(f"{TF}.while_loop", parameters)
    return _unwrapped(call, code) if length == 1 and not as_given else code


def _unwrapped(call: Call, code: str) -> str:
    call.note = "TF1 unwrapped the one result"
    return f"{code}[0]"


def _loop_length(call: Call) -> int | None:
    """How many variables the loop has, by their list or by the parameters of its functions."""
    if listed := items(call.file, call.get("loop_vars")):
        return len(listed)
    for given in filter(None, (call.get("body"), call.get("cond"))):
        given = origin(call.file, given)
        function = binding(call.file, given) if isinstance(given, ast.Name) else given
        parameters = function.args if isinstance(function, ast.Lambda | ast.FunctionDef) else None
        if parameters and not parameters.vararg and not parameters.defaults:
            return len(parameters.args)
    return None


def _result_lengths(file: File, function: ast.expr | None, depth: int = 0) -> set[int | None]:
    return {n for result in results(file, function) or () for n in _lengths(file, result, depth + 1)}


def _lengths(file: File, node: ast.expr, depth: int) -> set[int | None]:
    """The lengths of the lists that an expression is seen to be: 0 for no list, None if unknown."""
    node = origin(file, node)
    if (listed := items(file, node)) is not None:
        return {len(listed)}
    if isinstance(node, ast.BinOp):
        sides = [_lengths(file, side, depth + 1) for side in (node.left, node.right) if depth < DEPTH]
        is_sum = isinstance(node.op, ast.Add) and {0} in sides
        is_product = isinstance(node.op, ast.Mult) and (sides == [{0}, {0}] or dtype_of(file, node))
        return {0} if is_sum or is_product or not isinstance(node.op, ast.Add | ast.Mult) else {None}
    if isinstance(node, ast.Constant | ast.UnaryOp | ast.Compare | ast.Dict):
        return {0}
    if isinstance(node, ast.Call) and (name := called(file, node)):
        return {None} if _GIVES_LISTS.fullmatch(name) else {0}
    if isinstance(node, ast.Call) and depth < DEPTH // 2:
        return _result_lengths(file, node.func, depth) or {None}
    return {None}


@rewrites_call(PY_FUNC, "py_func")
def py_func(call: Call) -> str:
    is_in_graph = call.file.stays_in_graph_mode or is_only_traced(call.file, function_of(call.node))
    if is_in_graph or was_eager(call.file):
        return call.to(f"{TF}.numpy_function", "func inp Tout stateful name")
    return call.to(f"{TF}.function({TF}.numpy_function)", "func inp Tout stateful name")


@rewrites_call(NAME_SCOPE, "name_scope")
def name_scope(call: Call) -> str:
    call.drop("values")
    name = call.get("name")
    if name is None:
        default = call.optional("default_name", '""')
        return f"{TF}.name_scope({default})"
    if _is_text(call.file, name):
        call.drop("default_name")
        return call.to(f"{TF}.name_scope", "name")
    default = call.optional("default_name", '""')
    return f"{TF}.name_scope({call['name']} or {default})"


def _is_text(file: File, node: ast.expr, depth: int = 0) -> bool:
    node = origin(file, node)
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) and depth < DEPTH:
        return _is_text(file, node.values[-1], depth + 1)
    if isinstance(node, ast.IfExp) and depth < DEPTH:
        return _is_text(file, node.body, depth + 1) and _is_text(file, node.orelse, depth + 1)
    if isinstance(node, ast.Call):
        return last_word(node.func) in ("format", "join", "str", "replace", "lower")
    return isinstance(node, ast.JoinedStr | ast.BinOp) or isinstance(constant(file, node), str)


@rewrites_call(PRINT, "Print")
def print_op(call: Call) -> str | None:
    if call.file.stays_in_graph_mode:
        return None
    return call.to(f"{TF}.raw_ops.Print", "* input data message first_n summarize name", {"input_": "input"})
