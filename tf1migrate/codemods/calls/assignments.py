"""Functions that change a variable, as the variable's own methods."""

from __future__ import annotations

from tf1migrate.analysis.origins import call_of
from tf1migrate.codemods.calls.call import Call, plan_attribute, rewrites_call
from tf1migrate.codemods.calls.constants import called, constant, origin
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.core.edits import Plan
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

VARIABLE_METHODS = Rule(
    "variable-methods",
    "tf.assign, tf.scatter_update and their kin become methods of the variable.",
    "TF2 has only the methods.",
    before="tf.assign_add(step, 1)",
    after="step.assign_add(1)",
)

_MAKE_VARIABLES = ("Variable", "get_variable", "get_or_create_global_step", "create_global_step")
_SCATTERS = ("update", "add", "sub", "mul", "div", "min", "max")


@rewrites_call(VARIABLE_METHODS, "assign", "assign_add", "assign_sub")
def assign(call: Call) -> str | None:
    if constant(call.file, call.get("validate_shape"), True) is not True:
        return None
    call.drop("validate_shape")
    return _method(call, call["value"])


@rewrites_call(VARIABLE_METHODS, *(f"scatter_{kind}" for kind in _SCATTERS))
def scatter(call: Call) -> str | None:
    return _method(call, f"{TF}.IndexedSlices({call['updates']}, {call['indices']})")


@rewrites_call(VARIABLE_METHODS, *(f"scatter_nd_{kind}" for kind in _SCATTERS[:3]))
def scatter_nd(call: Call) -> str | None:
    if call.file.graph_mode and "use_locking" in call:
        return None
    call.drop("use_locking")
    return _method(call, f"{call['indices']}, {call['updates']}")


def _method(call: Call, arguments: str) -> str | None:
    # In a graph, a tensor that refers to a variable can be assigned to as well, and it has no methods.
    source = called(call.file, origin(call.file, call.take("ref")))
    if call.file.graph_mode and source not in _MAKE_VARIABLES:
        return None
    locking = "" if "_nd_" in call.symbol else call.keywords("use_locking")
    return f"{call['ref']}.{call.short_name}({arguments}{locking}{call.keywords('name')})"


@scans_file
def initialized_values(file: File) -> list[Plan]:
    methods = file.module.index.attributes.get("initialized_value", ())
    if not methods or file.graph_mode or not file.is_tf1 or file.names.project.defines("initialized_value"):
        return []
    return [plan_attribute(VARIABLE_METHODS, file, node, "read_value") for node in methods if call_of(node)]
