"""Refuse programs that can tell building a graph from running it, which a lift makes one moment."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.values import Graph, Node, ValueKind, nodes_in
from tf1migrate.analysis.scopes import ancestors, function_of
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions.blocked import NeedsVariables
from tf1migrate.codemods.sessions.facts import keeps_state
from tf1migrate.codemods.sessions.layout import contains
from tf1migrate.codemods.sessions.plan.binding_time import fed_nodes
from tf1migrate.codemods.sessions.plan.function_kinds import nodes_under
from tf1migrate.codemods.sessions.plan.shared import Shared

_OP_ERROR = re.compile(r"\b(InvalidArgument|NotFound|Op)Error\b")


def check_timing(shared: Shared) -> None:
    _check_fields(shared)
    _check_handlers(shared)
    _check_open_dimensions(shared)
    if not shared.staging.builds_early:
        _check_early_saves(shared, "layer", NeedsVariables)
    _check_early_saves(shared, "optimizer", Blocked)


def _check_fields(shared: Shared) -> None:
    """`FLAGS.scale = 5` did not reach a graph that was already built."""
    trace, needed = shared.trace, shared.staging.needed
    for name, write in trace.field_writes:
        reads = (read for module in shared.modules.values() for read in module.index.attributes.get(name, ()))
        for sighting in (s for read in reads for s in shared.sightings(read)):
            if sighting.binding or sighting.step.time >= write.time:
                continue
            step = shared.units.anchor(sighting.step)
            built = shared.staging.per_run.intersection(nodes_under(step))
            if any(run.time > write.time and not built.isdisjoint(needed[run]) for run in needed):
                raise Blocked(write, f"`.{name}` changes after the graph is built from it")


def _check_handlers(shared: Shared) -> None:
    """Eager code fails where a constant is computed, and with another error for a feed of the wrong shape."""
    for run, needed in shared.staging.needed.items():
        guards = [above for above in ancestors(run.call) if isinstance(above, ast.Try)]
        caught = " ".join(
            ast.unparse(handler.type)
            for guard in guards
            for handler in guard.handlers
            if handler.type and any(contains(statement, run.call) for statement in guard.body)
        )
        if "ValueError" in caught and any("shape" in node.arguments for node in fed_nodes(run)):
            raise Blocked(
                run.step, "a feed of the wrong shape would no longer raise the ValueError caught here"
            )
        if _OP_ERROR.search(caught) and any(
            node.role is ValueKind.TENSOR and node.inputs and node not in shared.staging.per_run
            for node in needed
        ):
            raise Blocked(run.step, "an error that is caught here would be raised where the graph is built")


def _check_open_dimensions(shared: Shared) -> None:
    """A dimension that was None is a number in eager code. Falling back on `tf.shape` gives the same."""
    for expression in shared.trace.sightings:
        if isinstance(expression, ast.BoolOp) and isinstance(expression.op, ast.Or):
            tested = expression.values[0]
        elif isinstance(expression, ast.Compare) and getattr(expression.comparators[0], "value", ...) is None:
            tested = expression.left
        else:
            continue
        if any(_is_dimension(shared, value) for value in shared.trace.values(tested)):
            module, function = shared.module_of(expression), function_of(expression)
            if ".shape(" not in (module.source(function) if function else module.text):
                raise Blocked(
                    shared.at(expression), "this asks whether a dimension is open, and eager ones never are"
                )


def _is_dimension(shared: Shared, value: object) -> bool:
    is_shape = isinstance(value, Node) and value.role is ValueKind.SHAPE and value in shared.staging.per_run
    return is_shape and isinstance(value, Node) and (value.op == "item" or value.constant("key") == "value")


def _check_early_saves(shared: Shared, thing: str, refusal: type[Blocked]) -> None:
    """Keras makes the variables of a layer or an optimizer at its first step, so no earlier save has them."""
    needed, nodes = shared.staging.needed, shared.trace.nodes
    last_restore = max((node.time for node in nodes if node.op == "restore"), default=0)

    def used_before(time: int, graph: Graph) -> set[Node]:
        runs = (run for run in needed if run.time < time and run.session.graph is graph)
        used = {node.facts[thing] for run in runs for node in needed[run] if thing in node.facts}
        return set(filter(keeps_state, used))

    for save in (node for node in nodes if node.op == "save" and node.time < last_restore):
        graph = nodes_in(save.arguments["self"])[0].graph
        if used_before(last_restore, graph) - used_before(save.time, graph):
            raise refusal(save, f"this saves before the first step, which makes the {thing}'s variables")
