"""Sessions, runs, graphs, placeholders, and the blocks that they are built in."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.interpreter import builtins
from tf1migrate.analysis.interpreter.containers import map_leaves
from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.state import Arguments, InterpreterState
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, context, field, function, method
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
def _main(call: TracedCall) -> Value:
    builtins.run_main(call.interpreter, Arguments([call["main"]]), call.site)
    return Unknown()


@function("placeholder", "sparse_placeholder", "placeholder_with_default")
def _placeholder(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR, Op.PLACEHOLDER)


@function("Session", "InteractiveSession", "train.MonitoredTrainingSession", "train.MonitoredSession")
@function("train.SingularMonitoredSession")
@method(ValueKind.SUPERVISOR, "managed_session prepare_or_wait_for_session", "master config")
def _session(call: TracedCall) -> Value:
    session = call.node(ValueKind.SESSION, Op.SESSION, Kind.GRAPH, [])
    given = call["graph"]
    if isinstance(given, Node) and given.value_kind is ValueKind.GRAPH:
        session.graph = given.facts["graph"]
    elif call.has("graph"):
        call.interpreter.escape("the graph of this Session is not known")
    session.facts["variables"] = call.interpreter.variables(session.graph)
    if call.name == "InteractiveSession":
        call.interpreter.sessions.append(session)
        call.interpreter.graphs.append(session.graph)
    return session


@context(Op.SESSION)
def _in_session(interpreter: InterpreterState, session: Node) -> Iterator[Value]:
    interpreter.sessions.append(session)
    interpreter.graphs.append(session.graph)
    yield session
    interpreter.graphs.pop()
    interpreter.sessions.remove(session)


@method(ValueKind.SESSION, "as_default")
def _default_session(call: TracedCall) -> Value:
    return call.marker(Op.DEFAULT_SESSION)


@context(Op.DEFAULT_SESSION)
def _in_default_session(interpreter: InterpreterState, node: Node) -> Iterator[Value]:
    [session] = nodes_in(node.arguments["self"])
    interpreter.sessions.append(session)
    yield session
    interpreter.sessions.remove(session)


@function("get_default_session")
def _get_default_session(call: TracedCall) -> Value | None:
    if not call.interpreter.sessions:
        return None
    call.marker(Op.ALIAS)
    return call.interpreter.sessions[-1]


@method(ValueKind.SESSION, "close")
@method(ValueKind.GRAPH, "finalize")
@method(ValueKind.SUPERVISOR, "stop")
def _close(call: TracedCall) -> Value:
    call.marker(Op.CLOSE)
    return Const(None)


@method((ValueKind.SESSION, ValueKind.SUPERVISOR), "should_stop")
def _should_stop(call: TracedCall) -> Value:
    call.marker(Op.SHOULD_STOP)
    return Unknown()


@function("train.Supervisor")
def _supervisor(call: TracedCall) -> Value:
    return call.node(ValueKind.SUPERVISOR, Op.SUPERVISOR, inputs=[], variables=call.interpreter.variables())


@function("train.StopAtStepHook")
def _stop_hook(call: TracedCall) -> Value:
    return call.node(ValueKind.HOOK, Op.STOP_HOOK, inputs=[])


@function("ConfigProto", "GPUOptions")
def _config(call: TracedCall) -> Value:
    return call.node(ValueKind.CONFIG, Op.CONFIG, inputs=[])


@method(ValueKind.SESSION, "run", "fetches feed_dict options run_metadata")
def _run(call: TracedCall) -> Value:
    if call.has("options") or call.has("run_metadata"):
        call.interpreter.escape("this run has options or collects metadata")
    return _record(call, call.receiver, call["fetches"], call.sources.get("fetches"))


@method(ValueKind.VARIABLE, "eval", "session")
@method(FETCHABLE, "eval run", "feed_dict session")
def _eval(call: TracedCall) -> Value:
    session = call["session"] if call.has("session") else next(reversed(call.interpreter.sessions), None)
    target = getattr(getattr(call.site, "func", None), "value", None)
    return _record(call, session, call.receiver, target)


@function("train.global_step")
def _read_step(call: TracedCall) -> Value:
    return _record(call, call["sess"], call["global_step_tensor"], call.sources.get("global_step_tensor"))


def _record(call: TracedCall, session: Value | None, fetches: Value, fetches_node: ast.expr | None) -> Value:
    interpreter = call.interpreter
    if not (isinstance(session, Node) and session.value_kind is ValueKind.SESSION):
        interpreter.escape("the Session of this run is not known")
        return Unknown()
    if fetches_node is None or not isinstance(call.site, ast.Call):
        interpreter.escape("this run is made through another name")
        return Unknown()

    def fetched(leaf: Value) -> Value:
        if isinstance(leaf, Node) and leaf.value_kind is ValueKind.HANDLE:
            return leaf
        return Unknown()

    # Later changes to these lists and dicts are no part of this run.
    feeds = map_leaves(interpreter, call["feed_dict"], lambda leaf: leaf) if call.has("feed_dict") else None
    fetches = map_leaves(interpreter, fetches, lambda leaf: tensor_named(session.graph, leaf) or leaf)
    result, feeds_node = map_leaves(interpreter, fetches, fetched), call.sources.get("feed_dict")
    if isinstance(feeds, Map) and isinstance(feeds_node, ast.Dict):
        for entry in feeds.entries.values():
            entry.key = tensor_named(session.graph, entry.key) or entry.key
        feeds.entries = {key_of(entry.key): entry for entry in feeds.entries.values()}
    run = Run(
        call.site,
        interpreter.step,
        interpreter.tick(),
        session,
        fetches,
        fetches_node,
        feeds,
        feeds_node,
        result,
    )
    interpreter.trace.runs.append(run)
    return result


@field(FETCHABLE, "op")
def _operation(call: TracedCall) -> Value:
    return call.node(ValueKind.OPERATION, Op.OP)


@function("group", "no_op")
def _group(call: TracedCall) -> Value:
    return call.node(ValueKind.OPERATION, Op.GROUP, Kind.PURE)


@method((ValueKind.TENSOR, ValueKind.VARIABLE), "set_shape", "shape")
def _set_shape(call: TracedCall) -> Value:
    call.receiver.facts.setdefault("set_shape", []).append(call.node(ValueKind.OPERATION, Op.SET_SHAPE))
    return Const(None)


@function("disable_v2_behavior", "disable_eager_execution")
def _switch(call: TracedCall) -> Value:
    call.marker(Op.CLOSE)
    return Const(None)


@function("Graph")
def _graph(call: TracedCall) -> Value:
    return call.node(ValueKind.GRAPH, Op.GRAPH, inputs=[], graph=Graph(call.interpreter.control))


@function("get_default_graph")
def _default_graph(call: TracedCall) -> Value:
    return call.node(ValueKind.GRAPH, Op.GRAPH, inputs=[], graph=call.interpreter.graphs[-1])


@field(ValueKind.SESSION, "graph graph_def")
def _graph_of(call: TracedCall) -> Value:
    return call.node(ValueKind.GRAPH, Op.GRAPH, inputs=[], graph=call.receiver.graph)


@function("reset_default_graph", "python.framework.ops.reset_default_graph")
def _reset_graph(call: TracedCall) -> Value:
    call.marker(Op.CLOSE)
    call.interpreter.graphs[0] = Graph(call.interpreter.control)
    return Const(None)


@method(ValueKind.GRAPH, "as_default")
def _as_default(call: TracedCall) -> Value:
    return call.marker(Op.DEFAULT_GRAPH)


@context(Op.DEFAULT_GRAPH)
def _in_graph(interpreter: InterpreterState, node: Node) -> Iterator[Value]:
    [graph] = nodes_in(node.arguments["self"])
    interpreter.graphs.append(graph.facts["graph"])
    yield graph
    interpreter.graphs.pop()


@function("control_dependencies", "device", "name_scope")
def _block(call: TracedCall) -> Value:
    return call.marker(ApiName(call.name))


@context("control_dependencies")
def _after(interpreter: InterpreterState, node: Node) -> Iterator[Value]:
    outside, given = interpreter.controls, node.arguments.get("control_inputs", Const(None))
    interpreter.controls = [] if literal(given) is None else outside + nodes_in(given)
    yield node
    interpreter.controls = outside


@context("name_scope")
def _in_name_scope(interpreter: InterpreterState, node: Node) -> Iterator[Value]:
    return in_name_scope(interpreter, node.constant("name") or node.constant("default_name"))


def in_name_scope(interpreter: InterpreterState, name: object) -> Iterator[Value]:
    outside = interpreter.name_scope
    interpreter.name_scope = (full := unique_name(interpreter, name)) and f"{full}/"
    yield Const(interpreter.name_scope) if interpreter.name_scope else Unknown()
    interpreter.name_scope = outside


def unique_name(interpreter: InterpreterState, name: object) -> str | None:
    """The name that TF1 gives to the next operation called `name`; None if that cannot be known."""
    if not isinstance(name, str) or interpreter.name_scope is None:
        return None
    return name[:-1] if name.endswith("/") else numbered(interpreter, interpreter.name_scope + name)


def numbered(interpreter: InterpreterState, full: str) -> str | None:
    """Operations, name scopes and variables draw on one stock of names, whatever their case."""
    key, graph = full.lower(), interpreter.graphs[-1]
    count = interpreter.take_name(key)
    is_operator = key.rpartition("/")[2] in _OPERATORS
    if count is None or key in graph.named or key.replace("_", "") in graph.unnamed or is_operator:
        return None
    if count and interpreter.take_name(f"{key}_{count}") != 0:
        return None
    return f"{full}_{count}" if count else full


@function("set_random_seed")
def _seed(call: TracedCall) -> Value:
    call.marker(Op.SEED)
    return Const(None)
