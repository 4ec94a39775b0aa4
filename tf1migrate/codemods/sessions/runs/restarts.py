"""An initializer that runs after its variables have changed puts their first values back."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Container,
    Node,
    Step,
    Unknown,
    ValueKind,
    nodes_in,
    upstream,
)
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import is_lazy
from tf1migrate.codemods.sessions.plan.hoisting import target_name
from tf1migrate.codemods.sessions.plan.restarts import stale_variables
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.templates import Lines
from tf1migrate.codemods.sessions.translators.variables import initial_value
from tf1migrate.codemods.sessions.writer import Writer

_INITIALIZE = '''\
def {name}(layer):
    """Give a layer new first values. A Keras initializer repeats itself, so each is made anew."""
    for variable in layer.weights:
        old = getattr(layer, variable.name + "_initializer")
        new = old.from_config(old.get_config()) if hasattr(old, "get_config") else old
        variable.assign(new(variable.shape, variable.dtype))'''


def restart_lines(writer: Writer, runs: list[Run]) -> Lines:
    """For all the times that one run is made; where it only starts things up, the lines do no harm."""
    lines: dict[object, list[str]] = {}
    for run in runs:
        for variable in stale_variables(writer.staging, run):
            key = (variable.expression, *(frame.call for frame in variable.step.frame.callers()))
            lines.setdefault(key, []).append(_restart(writer, run, variable))
    return [
        line
        for found in lines.values()
        if found
        for line in agreed(found, runs[0].step, "the variable").split("\n")
    ]


def _restart(writer: Writer, run: Run, variable: Node) -> str:
    frame, near = run.step.frame, run.call
    writer.shared.needs_keras_3 |= variable.value_kind is ValueKind.LAYER
    if variable.value_kind is ValueKind.OPTIMIZER:
        return f"{writer.reach(variable, frame, run.time, near)}.reset()"
    if variable.value_kind is ValueKind.LAYER:
        name = writer.shared.fresh((frame.module, "initialize"), "initialize", near)
        writer.shared.define(
            frame.module,
            name,
            _INITIALIZE.format(
                name=name,
            ),
        )
        return f"{name}({writer.reach(variable, frame, run.time, near)})"
    if metric := variable.facts.get("metric"):
        return f"{writer.reach(metric, frame, run.time, near)}.reset_state()"
    if is_lazy(variable) or "owner" in variable.facts:
        raise Obstacle.REINITIALIZATION.at(
            run.step, "the variables of a layer or a moving average are initialized again"
        )
    name = writer.reach(variable, frame, run.time, near)
    given = variable.sources.get("initial_value") or variable.sources.get("initializer")
    if given and not means_the_same(writer.shared, given, run.step):
        return f"{name}.assign({_kept_first_value(writer, run, variable, given)})"
    value = initial_value(writer, variable, f"{name}.shape", f"{name}.dtype")
    return f"{name}.assign({value})"


def _kept_first_value(writer: Writer, run: Run, variable: Node, given: ast.expr) -> str:
    """Give a first value a name, if it is not drawn anew each time and nothing else can change it."""
    shared, value = writer.shared, variable.arguments.get("initial_value")
    is_fresh = isinstance(given, ast.Call) and isinstance(value, Unknown) and not value.edits
    if not (value and is_fresh and variable.step.frame in run.step.frame.enclosing()):
        raise Obstacle.REINITIALIZATION.at(
            run.step, "a variable is initialized again, but its first value cannot be had from here"
        )
    holds = [(evaluation.frame, evaluation.value) for evaluation in shared.evaluations(given)]
    return shared.hoist(given, "value", f"initial_{target_name(variable.expression)}", holds).name


def means_the_same(shared: Shared, expression: ast.expr, step: Step) -> bool:
    """Whether evaluating an expression at a later step gives what TF1 kept in the graph."""
    if not any(isinstance(node, ast.Name) for node in ast.walk(expression)):
        return True
    if not shared.purity.of_expression(expression) or shared.module_of(expression) is not step.frame.module:
        return False
    frame = step.frame
    for name in (node for node in ast.walk(expression) if isinstance(node, ast.Name)):
        seen = frame.module.index.scopes[frame.node].owner(name.id)
        for value, _, _, time, binding in shared.evaluations(name):
            if binding is None:
                continue
            is_visible = any(
                f is binding.owner and (seen is None or seen.node is f.node) for f in frame.enclosing()
            )
            is_rebound = any(b.name == name.id and time < b.time < step.time for b in binding.owner.history)
            is_edited = (
                value.changes if isinstance(value, Container) else isinstance(value, Unknown) and value.edits
            )
            is_drawn = any(node.kind is Kind.RANDOM for node in upstream(nodes_in(value)))
            if (
                not is_visible
                or is_rebound
                or is_edited
                or is_drawn
                and getattr(value, "value_kind", None) is ValueKind.TENSOR
            ):
                return False
    return True
