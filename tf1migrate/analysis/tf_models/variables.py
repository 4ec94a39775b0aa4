"""Variables, their scopes and their initializers; collections; lookup tables."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING

from tf1migrate.analysis.interpreter.facts import NodeFacts
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import InterpreterState, VariableScope
from tf1migrate.analysis.interpreter.tensorflow import (
    TracedCall,
    context,
    field,
    function,
    method,
    short_name,
)
from tf1migrate.analysis.interpreter.values import (
    Const,
    External,
    Node,
    Seq,
    Step,
    Unknown,
    Value,
    ValueKind,
    leaves,
    literal,
    nodes_in,
)
from tf1migrate.analysis.tf_models.sessions import in_name_scope, numbered, unique_name
from tf1migrate.catalog.symbols import Kind

if TYPE_CHECKING:
    from typing_extensions import Unpack

_KEYS = {
    "GLOBAL_VARIABLES": "variables",
    "VARIABLES": "variables",
    "LOCAL_VARIABLES": "local_variables",
    "TRAINABLE_VARIABLES": "trainable_variables",
    "METRIC_VARIABLES": "metric_variables",
}
_SCATTERS = ("update", "add", "sub", "mul", "div", "min", "max", "nd_update", "nd_add", "nd_sub")


def new_variable(
    call: TracedCall, name: str | None, trainable: object, /, **facts: Unpack[NodeFacts]
) -> Node:
    variable = call.node(ValueKind.VARIABLE, Op.VARIABLE, Kind.STATE, [], name=name, trainable=trainable)
    variable.facts |= facts
    variable.facts["initializing_scope"] = call.interpreter.variable_scope.initializer
    call.interpreter.graphs[-1].variables.append(variable)
    return variable


def _declared(call: TracedCall, name: str | None) -> Node:
    keys = (
        [collection_key(key) for key in leaves(call["collections"])]
        if call.has("collections")
        else ["variables"]
    )
    trainable = literal(call["trainable"])
    return new_variable(call, name, trainable is None or trainable, local="variables" not in keys)


@function("Variable")
def _variable(call: TracedCall) -> Value:
    return _declared(call, unique_name(call.interpreter, literal(call["name"]) or "Variable"))


def scoped_name(interpreter: InterpreterState, name: object) -> str | None:
    scope = interpreter.variable_scope.name
    return None if scope is None or not isinstance(name, str) else f"{scope}/{name}".lstrip("/")


def find_shared(call: TracedCall, name: str | None, reuse: object) -> Node | None:
    """The variable or layer that a scope reuses under this name."""
    interpreter = call.interpreter
    found = interpreter.graphs[-1].shared.get(name or "")
    found = found if found and interpreter.may_have_run(found.step) else None
    if reuse is ... and (found or name is None) or reuse and name is None or reuse is True and not found:
        interpreter.escape("it is not known which variable is reused here")
    if not (found and reuse):
        return None
    if found.step.control != interpreter.control[: len(found.step.control)]:
        first = found.facts.get("variables", [found])[0].facts["name"]
        if sum(variable.facts["name"] == first for variable in interpreter.variables()) > 1:
            interpreter.escape("each side of a branch makes the variable that is reused here")
    call.marker(Op.REUSE, of=found)
    return found


@function("get_variable")
def _get_variable(call: TracedCall) -> Value:
    name = scoped_name(call.interpreter, literal(call["name"]))
    if found := find_shared(call, name, call.interpreter.variable_scope.reuse):
        return found
    variable = call.interpreter.graphs[-1].shared[name or ""] = _declared(
        call, name and numbered(call.interpreter, name)
    )
    regularize(call, variable, "regularizer")
    return variable


@function("train.get_or_create_global_step", "train.create_global_step", "train.get_global_step")
@function("contrib.framework.get_or_create_global_step")
def _global_step(call: TracedCall) -> Value | None:
    found = next(
        (variable for variable in call.interpreter.variables() if variable.facts["name"] == "global_step"),
        None,
    )
    if found:
        call.marker(Op.REUSE, of=found)
        return found
    if call.name == "train.get_global_step":
        return None
    call.interpreter.take_name("global_step")
    step = new_variable(call, "global_step", False)
    if call.interpreter.variable_scope.name != "":
        step.facts["may_be_scoped"] = True
    return step


def reuse_of(value: Value) -> object:
    return "auto" if isinstance(value, External) else ... if literal(value) is ... else bool(literal(value))


@function("variable_scope")
def _variable_scope(call: TracedCall) -> Value:
    return call.marker(Op.VARIABLE_SCOPE)


@function("get_variable_scope")
def _current_scope(call: TracedCall) -> Value:
    return call.marker(Op.SCOPE, scope=call.interpreter.variable_scope)


@context(Op.VARIABLE_SCOPE)
def _in_variable_scope(interpreter: InterpreterState, node: Node) -> Iterator[Value]:
    outside, given = interpreter.variable_scope, node.arguments.get("name_or_scope", Const(None))
    name = literal(given)
    if isinstance(given, Node) and "scope" in given.facts:
        scope = replace(given.facts["scope"])
        name = scope.name and scope.name.rpartition("/")[2]
    else:
        if name is None:
            name = default_name(interpreter, node.constant("default_name"))
        else:
            open_scope(interpreter, name)
        scope = VariableScope(scoped_name(interpreter, name), outside.initializer, outside.reuse)
    scope.reuse = reuse_of(node.arguments.get("reuse", Const(None))) or scope.reuse
    scope.initializer = node if node.constant("initializer") is not None else scope.initializer
    node.facts["scope"] = interpreter.variable_scope = scope
    for _ in in_name_scope(interpreter, name) if name != "" else [None]:
        yield node
    interpreter.variable_scope = outside
    # TF1 starts counting default names afresh each time that a scope is entered.
    names = interpreter.graphs[-1].names
    for key in [key for key in names if key.startswith(f"scope:{scope.name}/")]:
        del names[key]


def default_name(interpreter: InterpreterState, stem: object) -> str | None:
    """The first of `dense`, `dense_1` and so on that has not been opened in the current scope."""
    if scoped_name(interpreter, stem) is None:
        return None
    for name in (f"{stem}_{number}" if number else str(stem) for number in count()):
        if not (takers := interpreter.takers_of(f"scope:{scoped_name(interpreter, name)}")):
            break
    open_scope(interpreter, name)
    return None if takers is None else name


def open_scope(interpreter: InterpreterState, name: object) -> None:
    interpreter.take_name(f"scope:{scoped_name(interpreter, name)}")


@method(ValueKind.CONTEXT, "reuse_variables")
def _reuse_variables(call: TracedCall) -> Value | None:
    if "scope" not in call.receiver.facts:
        return None
    call.marker(Op.CLOSE)
    entered = call.receiver.facts.get("entered", [call.interpreter.step])[-1]
    call.receiver.facts["scope"].reuse = entered.control == call.interpreter.control or ...
    return Const(None)


@field(ValueKind.CONTEXT, "name")
def _scope_name(call: TracedCall) -> Value | None:
    scope = call.receiver.facts.get("scope")
    return _known_text(call, scope.name) if scope else None


@field((ValueKind.VARIABLE, ValueKind.OPERATION), "name")
def _name(call: TracedCall) -> Value | None:
    owner = call.receiver
    variable = owner.inputs[0] if owner.op == Op.OP else owner
    name = variable.facts.get("name")
    return (
        _known_text(call, name and name + ":0" * (owner is variable)) if variable.op == Op.VARIABLE else None
    )


def _known_text(call: TracedCall, text: str | None) -> Value:
    assert isinstance(call.site, ast.Attribute)
    call.interpreter.trace.name_reads.append((call.site, call.interpreter.step))
    return Const(text) if text else Unknown()


@function("assign", "assign_add", "assign_sub", *(f"scatter_{name}" for name in _SCATTERS))
@method(ValueKind.VARIABLE, "assign", "value use_locking name")
@method(ValueKind.VARIABLE, "assign_add assign_sub", "delta use_locking name")
def _assign(call: TracedCall) -> Value | None:
    target = call.arguments.get("self") or call["ref"]
    variables = [node for node in nodes_in(target) if node.value_kind is ValueKind.VARIABLE]
    if len(variables) != len(leaves(target)):
        return call.node(ValueKind.TENSOR, kind=Kind.GRAPH)
    if call.has("validate_shape") and literal(call["validate_shape"]) is not True:
        for variable in variables:
            variable.facts["is_reshaped"] = True
    return call.node(ValueKind.TENSOR, Op.ASSIGN, Kind.EFFECT, writes=variables)


@method(ValueKind.TENSOR, "assign", "value name")
def _assign_slice(call: TracedCall) -> Value | None:
    whole = call.receiver.arguments.get("self")
    if call.receiver.op != Op.ITEM or not (
        isinstance(whole, Node) and whole.value_kind is ValueKind.VARIABLE
    ):
        return None
    return call.node(ValueKind.TENSOR, Op.ASSIGN, Kind.EFFECT, writes=[whole])


@method(ValueKind.VARIABLE, "load", "value session")
def _load(call: TracedCall) -> Value:
    call.marker(Op.LOAD, writes=[call.receiver])
    return Const(None)


@method(ValueKind.VARIABLE, "initialized_value")
def _initialized_value(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR, Op.INITIALIZED_VALUE)


@method(ValueKind.VARIABLE, "read_value value")
def _read_value(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR)


def _select(interpreter: InterpreterState, key: str, scope: object = None) -> Seq:
    tests: dict[str, Callable[[NodeFacts], object]] = {
        "variables": lambda facts: not facts.get("local"),
        "local_variables": lambda facts: facts.get("local"),
        "metric_variables": lambda facts: facts.get("metric"),
        "trainable_variables": lambda facts: facts["trainable"],
    }
    found = [variable for variable in interpreter.variables() if tests[key](variable.facts)]
    exact = key != "trainable_variables" or all(variable.facts["trainable"] is True for variable in found)
    if scope is not None:
        if not isinstance(scope, str) or any(variable.facts["name"] is None for variable in found):
            interpreter.escape("variables are chosen by names that are not known")
        else:
            found = [variable for variable in found if re.match(scope, str(variable.facts["name"]))]
    return interpreter.seq(
        list(found),
        exact=exact and all(v.step.control == interpreter.control[: len(v.step.control)] for v in found),
    )


def trainable_variables(interpreter: InterpreterState) -> Seq:
    return _select(interpreter, "trainable_variables")


@function("global_variables", "all_variables", "local_variables", "trainable_variables")
def _query(call: TracedCall) -> Value:
    key = "variables" if call.name in ("global_variables", "all_variables") else call.name
    found = _select(call.interpreter, key, literal(call["scope"]))
    call.marker(Op.COLLECTION, key=key, members=list(found.items), exact=found.exact)
    return found


def collection_key(value: Value) -> object:
    if isinstance(value, External):
        name = short_name(value.name).removeprefix("GraphKeys.")
        return _KEYS.get(name, name.lower())
    return literal(value)


def regularize(call: TracedCall, variable: Node, parameter: str) -> None:
    if call.has(parameter):
        collect(call.interpreter, "regularization_losses", Seq([variable, call[parameter]]))


def added_to(interpreter: InterpreterState, key: str) -> list[tuple[Value, Step]]:
    return [
        pair for pair in interpreter.graphs[-1].collections.get(key, ()) if interpreter.may_have_run(pair[1])
    ]


def _collected(call: TracedCall, key: str) -> Seq:
    """A regularizer's penalty is worked out where it is asked for."""
    interpreter = call.interpreter
    added = added_to(interpreter, key)
    is_sure = all(step.control == interpreter.control[: len(step.control)] for _, step in added)
    found = [
        call.node(
            ValueKind.TENSOR, Op.PENALTY, Kind.PURE, nodes_in(value.items[0]), regularizer=value.items[1]
        )
        if key == "regularization_losses" and isinstance(value, Seq)
        else value
        for value, _ in added
    ]
    return interpreter.seq(found, exact=is_sure)


@function("losses.get_regularization_loss", "losses.get_total_loss")
def _total_loss(call: TracedCall) -> Value | None:
    if call.arguments:
        return None
    keys = ["losses"] * ("total" in call.name) + ["regularization_losses"]
    parts = [_collected(call, key) for key in keys]
    members, exact = nodes_in(*parts), all(part.exact for part in parts)
    return call.node(ValueKind.TENSOR, Op.TOTAL_LOSS, Kind.PURE, members, members=members, exact=exact)


@function("losses.get_regularization_losses")
def _regularization_losses(call: TracedCall) -> Value | None:
    found = _collected(call, "regularization_losses")
    call.marker(Op.COLLECTION, key="regularization_losses", members=list(found.items), exact=found.exact)
    return None if call.arguments else found


@function("get_collection")
def _get_collection(call: TracedCall) -> Value | None:
    interpreter, key, scope = call.interpreter, collection_key(call["key"]), literal(call["scope"])
    if key in _KEYS.values():
        found = _select(interpreter, str(key), scope)
    elif isinstance(key, str) and scope is None:
        found = _collected(call, key)
    elif key == "update_ops" and not added_to(interpreter, key):
        found = interpreter.seq([])
    else:
        return None
    call.marker(Op.COLLECTION, key=key, members=list(found.items), exact=found.exact)
    return found


def collect(interpreter: InterpreterState, key: str, value: Value) -> None:
    interpreter.graphs[-1].collections.setdefault(key, []).append((value, interpreter.step))


@function("add_to_collection")
def _add_to_collection(call: TracedCall) -> Value | None:
    key = collection_key(call["name"])
    if not isinstance(key, str) or key in _KEYS.values():
        return None
    call.marker(Op.COLLECT)
    reset = call["value"]
    if (
        key == "table_initializers"
        and isinstance(reset, Node)
        and reset.op == Op.RESET
        and "dataset" not in reset.arguments
    ):
        # It starts once, with the tables.
        reset.op, reset.inputs, reset.facts["iterator"].facts["style"] = Op.GROUP, [], "one_shot"
    collect(call.interpreter, key, call["value"])
    return Const(None)


@function("global_variables_initializer", "local_variables_initializer", "initialize_local_variables")
def _initialize_all(call: TracedCall) -> Value:
    found = _select(call.interpreter, "local_variables" if "local" in call.name else "variables")
    return call.node(ValueKind.OPERATION, Op.INITIALIZE, Kind.GRAPH, [], variables=nodes_in(found))


@function("variables_initializer", "initialize_variables")
def _initialize_some(call: TracedCall) -> Value | None:
    given = leaves(call["var_list"])
    if not all(isinstance(node, Node) and node.value_kind is ValueKind.VARIABLE for node in given):
        return None
    return call.node(ValueKind.OPERATION, Op.INITIALIZE, Kind.GRAPH, [], variables=nodes_in(*given))


@field(ValueKind.VARIABLE, "initializer")
def _initializer(call: TracedCall) -> Value:
    return call.node(ValueKind.OPERATION, Op.INITIALIZE, Kind.GRAPH, [], variables=[call.receiver])


@function("tables_initializer", "initialize_all_tables")
@field(ValueKind.TABLE, "init initializer")
def _initialize_tables(call: TracedCall) -> Value:
    return call.node(ValueKind.OPERATION, Op.INITIALIZE, Kind.GRAPH, [], variables=[])


@function(*(f"contrib.lookup.{name}" for name in ("HashTable", "IdTableWithHashBuckets")))
@function(
    *(
        f"contrib.lookup.index_{way}table_from_{source}"
        for way in ("", "to_string_")
        for source in ("file", "tensor")
    )
)
@function("lookup.StaticHashTable", "lookup.StaticVocabularyTable")
def _table(call: TracedCall) -> Value:
    return call.node(ValueKind.TABLE, kind=Kind.PURE)


@function("lookup.KeyValueTensorInitializer", "lookup.TextFileInitializer")
@function("contrib.lookup.KeyValueTensorInitializer", "contrib.lookup.TextFileInitializer")
def _table_initializer(call: TracedCall) -> Value:
    return call.node(ValueKind.OBJECT, kind=Kind.PURE)


@method(ValueKind.TABLE, "lookup size", "keys")
def _table_read(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR)
