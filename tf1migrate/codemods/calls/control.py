"""Conditions, loops, Python callbacks, name scopes and printing."""

from __future__ import annotations

import ast

from tf1migrate.codemods.calls.call import Call, rewrites_call
from tf1migrate.codemods.calls.callers import ways_reached
from tf1migrate.codemods.calls.constants import (
    DEPTH,
    constant,
    items,
    last_word,
    origin,
    results,
)
from tf1migrate.codemods.calls.use import File
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.core.edits import hole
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
    "numpy_function ignores Tout and passes no bytes, so there it is wrapped in tf.function.",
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


@rewrites_call(ONE_ITEM, "cond")
def cond(call: Call) -> str | None:
    strict = constant(call.file, call.get("strict"), False)
    branches = (call.get(call.first(*names)) for names in (("true_fn", "fn1"), ("false_fn", "fn2")))
    lengths = {n for branch in branches for n in _result_lengths(call.file, branch)}
    if strict is not True and (strict is not False or (1 in lengths and len(lengths) > 1)):
        return None
    call.drop("strict")
    code = call.to(f"{TF}.cond", "pred true_fn false_fn name", {"fn1": "true_fn", "fn2": "false_fn"})
    return _unwrapped(call, code, set() if strict else lengths)


@rewrites_call(ONE_ITEM, "while_loop")
def while_loop(call: Call) -> str | None:
    as_given = constant(call.file, call.get("return_same_structure"), False)
    variables = call.get("loop_vars")
    listed = items(call.file, variables)
    if not isinstance(as_given, bool) or variables is None:
        return None
    if (
        listed
        and len(listed) == 1
        and isinstance(origin(call.file, listed[0]), ast.Tuple | ast.List | ast.Dict)
    ):
        return None
    if "maximum_iterations" in call and not as_given and _loop_lengths(call, variables) == {1}:
        return None  # tf.while_loop then refuses a body that returns the one variable bare
    call.drop("return_same_structure")
    parameters = (
        "cond body loop_vars shape_invariants parallel_iterations * swap_memory maximum_iterations name"
    )
    if constant(call.file, call.get("back_prop"), True) is True:
        call.drop("back_prop")
    code = call.to(f"{TF}.while_loop", parameters)
    if "back_prop" in call and constant(call.file, call.get("back_prop")) is False:
        call.drop("back_prop")
        if listed is None or len(listed) == 1 or uses_name(call.module, "TensorArray"):
            return None
        return f"{TF}.nest.map_structure({TF}.stop_gradient, {code})"
    return _unwrapped(call, code, set() if as_given else _loop_lengths(call, variables))


def _unwrapped(call: Call, code: str, lengths: set[int | None]) -> str | None:
    if lengths == {None}:
        return None
    if lengths == {1}:
        call.note = "TF1 unwrapped the one result"
        return f"{code}[0]"
    return code


def _loop_lengths(call: Call, variables: ast.expr) -> set[int | None]:
    if lengths := _lengths(call.file, variables, 0):
        return lengths
    body = call.get("body")
    body = body and origin(call.file, body)
    return {len(body.args.args)} if isinstance(body, ast.Lambda) and not body.args.vararg else set()


def _result_lengths(file: File, function: ast.expr | None, depth: int = 0) -> set[int | None]:
    return {n for result in results(file, function) or () for n in _lengths(file, result, depth + 1)}


def _lengths(file: File, node: ast.expr, depth: int) -> set[int | None]:
    """The lengths of the lists that an expression is seen to be; None for a list of unknown length."""
    node = origin(file, node)
    if (listed := items(file, node)) is not None:
        return {len(listed)}
    if isinstance(node, ast.ListComp) or last_word(getattr(node, "func", None)) in ("list", "tuple"):
        return {None}
    if isinstance(node, ast.Call) and depth < DEPTH // 2:
        return _result_lengths(file, node.func, depth)
    return set()


@rewrites_call(PY_FUNC, "py_func")
def py_func(call: Call) -> str:
    parameters = "func inp Tout stateful name"
    ways = ways_reached(call.file, call.node)
    if (
        not call.file.graph_mode
        and "directly" in ways
        and not uses_name(call.module, "enable_eager_execution")
    ):
        return call.to(f"{TF}.function({TF}.numpy_function)", parameters)
    types = call.get("Tout")
    if "traced" in ways or call.file.graph_mode or not isinstance(types, ast.List) or len(types.elts) != 1:
        return call.to(f"{TF}.numpy_function", parameters)
    # Its callers are out of sight, and only in this form is the result a list in both modes.
    return f"[{call.to(f'{TF}.numpy_function', parameters, Tout=hole(types.elts[0]))}]"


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
def print_op(call: Call) -> str:
    return call.to(f"{TF}.raw_ops.Print", "* input data message first_n summarize name", {"input_": "input"})
