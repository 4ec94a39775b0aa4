"""What programs took from TensorFlow's private modules, and the public API has in another shape."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import call_of, given, is_spread
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.calls.call import plan, plan_edits
from tf1migrate.codemods.calls.tensors import dtype_of
from tf1migrate.codemods.calls.use import File, Use, rewrites
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.core.edits import Edit, Plan, Replace, hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

PRIVATE_NAMES = Rule(
    "private-names",
    "Calls into tensorflow.python get their public forms.",
    "Private modules change from release to release, and TF1's switch and merge work only in a graph.",
    before="control_flow_ops.merge([\n    f(control_flow_ops.switch(x, tf.equal(chosen, n))[1], n)"
    " for n in range(4)])[0]",
    after="tf.switch_case(chosen, [lambda n=n: f(x, n) for n in range(4)])",
)

_FLOW, _SHAPES = "python.ops.control_flow_ops", "python.framework.tensor_shape"
_DEVICE_DETAILS = "memory_limit|physical_device_desc|locality|incarnation"


@rewrites(f"{_SHAPES}.unknown_shape", f"{_SHAPES}.as_shape")
def shape(use: Use) -> Plan | None:
    call = call_of(use.node)
    if call is None or is_spread(call):
        return None
    if use.symbol.endswith("as_shape") and len(call.args) == 1:
        sizes = hole(call.args[0])
    elif not call.args and not call.keywords:
        sizes = "None"
    else:
        return None
    return plan(PRIVATE_NAMES, use.file, call, f"{TF}.TensorShape({sizes})", "this is now tf.TensorShape")


@rewrites("python.client.device_lib.list_local_devices")
def local_devices(use: Use) -> Plan | None:
    call = call_of(use.node)
    if call is None or call.args or call.keywords or uses_name(use.file.names.project, _DEVICE_DETAILS):
        return None
    message = "tf.config now lists the devices, with their names and types"
    return plan(PRIVATE_NAMES, use.file, call, f"{TF}.config.list_logical_devices()", message)


@rewrites(f"{_FLOW}.merge")
def choice(use: Use) -> Plan | None:
    """Each of a range of cases gets its input through a switch, and only the chosen one is computed."""
    merged = parent(call_of(use.node) or use.node)
    match merged:
        case ast.Subscript(
            ast.Call(args=[ast.ListComp(ast.Call() as branch, [loop])], keywords=[]), ast.Constant(0)
        ):
            pass
        case _:
            return None
    match loop, [found for argument in branch.args if (found := _switched(use.file, argument))]:
        case (
            ast.comprehension(ast.Name(number), ast.Call(ast.Name("range"), [_]), []),
            [(gate, value, chosen, case)],
        ) if case == number != chosen.id:
            index = hole(chosen)
            index = index if dtype_of(use.file, chosen) == "int32" else f"{TF}.cast({index}, {TF}.int32)"
            branches = f"[lambda {number}={number}: {hole(branch)} for {number} in {hole(loop.iter)}]"
            edits: list[Edit] = [
                Replace(merged, f"{TF}.switch_case({index}, {branches})"),
                Replace(gate, value),
            ]
            return plan_edits(
                PRIVATE_NAMES, use.file, merged, edits, "switch and merge are now tf.switch_case"
            )
    return None


def _switched(file: File, node: ast.expr) -> tuple[ast.expr, str, ast.Name, str] | None:
    """The parts of `switch(value, tf.equal(chosen, case))[1]`."""
    match node:
        case ast.Subscript(ast.Call(switch, [ast.Name(value), ast.Call() as test], []), ast.Constant(1)):
            is_switch = file.names.resolve(switch) == f"tensorflow.{_FLOW}.switch"
            chosen, case = given(test, 0, "x"), given(test, 1, "y")
            is_equal = (file.names.resolve(test.func) or "").endswith(".equal")
            if is_switch and is_equal and isinstance(chosen, ast.Name) and isinstance(case, ast.Name):
                return node, value, chosen, case.id
    return None
