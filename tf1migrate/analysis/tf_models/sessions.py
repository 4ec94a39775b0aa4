"""Sessions, runs, graphs, placeholders, and the blocks that they are built in."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.interpreter import builtins
from tf1migrate.analysis.interpreter.containers import map_leaves
from tf1migrate.analysis.interpreter.state import Arguments, Machine
from tf1migrate.analysis.interpreter.tensorflow import Call, context, field, function, method
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Const,
    Graph,
    Map,
    Node,
    Unknown,
    Value,
    ValueKind,
    key_of,
    literal,
    nodes_in,
)
from tf1migrate.analysis.tf_models.names import tensor_named
from tf1migrate.catalog.symbols import Kind

_OPERATORS = ("sub", "mul", "truediv", "const", "gradients")  # names that TF1 gave with no call in sight
FETCHABLE = (ValueKind.TENSOR, ValueKind.VARIABLE, ValueKind.OPERATION, ValueKind.SUMMARY)


@function("app.run")
def _main(call: Call) -> Value:
    builtins.run_main(call.machine, Arguments([call["main"]]), call.site)
    return Unknown()


@function("placeholder", "sparse_placeholder", "placeholder_with_default")
def _placeholder(call: Call) -> Value:
    return call.node(ValueKind.TENSOR, "placeholder")


@function("Session", "InteractiveSession", "train.MonitoredTrainingSession", "train.MonitoredSession")
@function("train.SingularMonitoredSession")
@method(ValueKind.SUPERVISOR, "managed_session prepare_or_wait_for_session", "master config")
def _session(call: Call) -> Value:
    session = call.node(ValueKind.SESSION, "session", Kind.GRAPH, [])
    given = call["graph"]
    if isinstance(given, Node) and given.role is ValueKind.GRAPH:
        session.graph = given.facts["graph"]
    elif call.has("graph"):
        call.machine.escape("the graph of this Session is not known")
    session.facts["variables"] = call.machine.variables(session.graph)
    if call.name == "InteractiveSession":
        call.machine.sessions.append(session)
        call.machine.graphs.append(session.graph)
    return session


@context("session")
def _in_session(machine: Machine, session: Node) -> Iterator[Value]:
    machine.sessions.append(session)
    machine.graphs.append(session.graph)
    yield session
    machine.graphs.pop()
    machine.sessions.remove(session)


@method(ValueKind.SESSION, "as_default")
def _default_session(call: Call) -> Value:
    return call.marker("default_session")


@context("default_session")
def _in_default_session(machine: Machine, node: Node) -> Iterator[Value]:
    [session] = nodes_in(node.arguments["self"])
    machine.sessions.append(session)
    yield session
    machine.sessions.remove(session)


@function("get_default_session")
def _get_default_session(call: Call) -> Value | None:
    if not call.machine.sessions:
        return None
    call.marker("alias")
    return call.machine.sessions[-1]


@method(ValueKind.SESSION, "close")
@method(ValueKind.GRAPH, "finalize")
@method(ValueKind.SUPERVISOR, "stop")
def _close(call: Call) -> Value:
    call.marker("close")
    return Const(None)


@method((ValueKind.SESSION, ValueKind.SUPERVISOR), "should_stop")
def _should_stop(call: Call) -> Value:
    call.marker("should_stop")
    return Unknown()


@function("train.Supervisor")
def _supervisor(call: Call) -> Value:
    return call.node(ValueKind.SUPERVISOR, "supervisor", inputs=[], variables=call.machine.variables())


@function("train.StopAtStepHook")
def _stop_hook(call: Call) -> Value:
    return call.node(ValueKind.HOOK, "stop_hook", inputs=[])


@function("ConfigProto", "GPUOptions")
def _config(call: Call) -> Value:
    return call.node(ValueKind.CONFIG, "config", inputs=[])


@method(ValueKind.SESSION, "run", "fetches feed_dict options run_metadata")
def _run(call: Call) -> Value:
    if call.has("options") or call.has("run_metadata"):
        call.machine.escape("this run has options or collects metadata")
    return _record(call, call.receiver, call["fetches"], call.sources.get("fetches"))


@method(ValueKind.VARIABLE, "eval", "session")
@method(FETCHABLE, "eval run", "feed_dict session")
def _eval(call: Call) -> Value:
    session = call["session"] if call.has("session") else next(reversed(call.machine.sessions), None)
    target = getattr(getattr(call.site, "func", None), "value", None)
    return _record(call, session, call.receiver, target)


@function("train.global_step")
def _read_step(call: Call) -> Value:
    return _record(call, call["sess"], call["global_step_tensor"], call.sources.get("global_step_tensor"))


def _record(call: Call, session: Value | None, fetches: Value, fetches_node: ast.expr | None) -> Value:
    machine = call.machine
    if not (isinstance(session, Node) and session.role is ValueKind.SESSION):
        machine.escape("the Session of this run is not known")
        return Unknown()
    if fetches_node is None or not isinstance(call.site, ast.Call):
        machine.escape("this run is made through another name")
        return Unknown()

    def fetched(leaf: Value) -> Value:
        if isinstance(leaf, Node) and leaf.role is ValueKind.HANDLE:
            return leaf
        return Unknown()

    # Later changes to these lists and dicts are no part of this run.
    feeds = map_leaves(machine, call["feed_dict"], lambda leaf: leaf) if call.has("feed_dict") else None
    fetches = map_leaves(machine, fetches, lambda leaf: tensor_named(session.graph, leaf) or leaf)
    result, feeds_node = map_leaves(machine, fetches, fetched), call.sources.get("feed_dict")
    if isinstance(feeds, Map) and isinstance(feeds_node, ast.Dict):
        for entry in feeds.entries.values():
            entry.key = tensor_named(session.graph, entry.key) or entry.key
        feeds.entries = {key_of(entry.key): entry for entry in feeds.entries.values()}
    run = Run(
        call.site, machine.step, machine.tick(), session, fetches, fetches_node, feeds, feeds_node, result
    )
    machine.trace.runs.append(run)
    return result


@field(FETCHABLE, "op")
def _operation(call: Call) -> Value:
    return call.node(ValueKind.OPERATION, "op")


@function("group", "no_op")
def _group(call: Call) -> Value:
    return call.node(ValueKind.OPERATION, "group", Kind.PURE)


@method((ValueKind.TENSOR, ValueKind.VARIABLE), "set_shape", "shape")
def _set_shape(call: Call) -> Value:
    call.receiver.facts.setdefault("set_shape", []).append(call.node(ValueKind.OPERATION, "set_shape"))
    return Const(None)


@function("disable_v2_behavior", "disable_eager_execution")
def _switch(call: Call) -> Value:
    call.marker("close")
    return Const(None)


@function("Graph")
def _graph(call: Call) -> Value:
    return call.node(ValueKind.GRAPH, "graph", inputs=[], graph=Graph(call.machine.control))


@function("get_default_graph")
def _default_graph(call: Call) -> Value:
    return call.node(ValueKind.GRAPH, "graph", inputs=[], graph=call.machine.graphs[-1])


@field(ValueKind.SESSION, "graph graph_def")
def _graph_of(call: Call) -> Value:
    return call.node(ValueKind.GRAPH, "graph", inputs=[], graph=call.receiver.graph)


@function("reset_default_graph", "python.framework.ops.reset_default_graph")
def _reset_graph(call: Call) -> Value:
    call.marker("close")
    call.machine.graphs[0] = Graph(call.machine.control)
    return Const(None)


@method(ValueKind.GRAPH, "as_default")
def _as_default(call: Call) -> Value:
    return call.marker("default_graph")


@context("default_graph")
def _in_graph(machine: Machine, node: Node) -> Iterator[Value]:
    [graph] = nodes_in(node.arguments["self"])
    machine.graphs.append(graph.facts["graph"])
    yield graph
    machine.graphs.pop()


@function("control_dependencies", "device", "name_scope")
def _block(call: Call) -> Value:
    return call.marker(call.name)


@context("control_dependencies")
def _after(machine: Machine, node: Node) -> Iterator[Value]:
    outside, given = machine.controls, node.arguments.get("control_inputs", Const(None))
    machine.controls = [] if literal(given) is None else outside + nodes_in(given)
    yield node
    machine.controls = outside


@context("name_scope")
def _in_name_scope(machine: Machine, node: Node) -> Iterator[Value]:
    return in_name_scope(machine, node.constant("name") or node.constant("default_name"))


def in_name_scope(machine: Machine, name: object) -> Iterator[Value]:
    outside = machine.name_scope
    machine.name_scope = (full := unique_name(machine, name)) and f"{full}/"
    yield Const(machine.name_scope) if machine.name_scope else Unknown()
    machine.name_scope = outside


def unique_name(machine: Machine, name: object) -> str | None:
    """The name that TF1 gives to the next operation called `name`; None if that cannot be known."""
    if not isinstance(name, str) or machine.name_scope is None:
        return None
    return name[:-1] if name.endswith("/") else numbered(machine, machine.name_scope + name)


def numbered(machine: Machine, full: str) -> str | None:
    """Operations, name scopes and variables draw on one stock of names, whatever their case."""
    key, graph = full.lower(), machine.graphs[-1]
    count = machine.take_name(key)
    is_operator = key.rpartition("/")[2] in _OPERATORS
    if count is None or key in graph.named or key.replace("_", "") in graph.unnamed or is_operator:
        return None
    if count and machine.take_name(f"{key}_{count}") != 0:
        return None
    return f"{full}_{count}" if count else full


@function("set_random_seed")
def _seed(call: Call) -> Value:
    call.marker("seed")
    return Const(None)
