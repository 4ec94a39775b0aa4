"""An initializer that runs after its variables have changed puts their first values back."""

from __future__ import annotations

import ast
import re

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
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.facts import keeps_state
from tf1migrate.codemods.sessions.layout import Lines
from tf1migrate.codemods.sessions.plan.binding_time import is_lazy
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.translators.variables import initial_value
from tf1migrate.codemods.sessions.writer import Writer
from tf1migrate.core.imports import TF

_FILLED_SLOTS = {
    "train.AdagradOptimizer": "accumulator",
    "train.FtrlOptimizer": "accumulator",
    "train.RMSPropOptimizer": "velocity",
}
_INITIALIZE = '''\
def {name}(layer):
>"""Give a layer new first values. A Keras initializer repeats itself, so each is made anew."""
>for variable in layer.weights:
>>old = getattr(layer, variable.name + {q}_initializer{q})
>>variable.assign(old.from_config(old.get_config())(variable.shape, variable.dtype))'''


def restart_lines(writer: Writer, runs: list[Run]) -> Lines:
    """For all the times that one run is made; where it only starts things up, the lines do no harm."""
    lines: dict[object, list[str]] = {}
    for run in runs:
        for variable in stale_variables(writer.shared, run):
            key = (variable.expression, *(frame.call for frame in variable.step.frame.callers()))
            lines.setdefault(key, []).append(_restart(writer, run, variable))
    return [
        line
        for found in lines.values()
        if found
        for line in agreed(found, runs[0].step, "the variable").split("\n")
    ]


def stale_variables(shared: Shared, run: Run) -> list[Node]:
    needed = shared.staging.needed
    initializers = [node for node in needed[run] if node.op == "initialize"]
    if not initializers:
        return []
    earlier = [node for other in needed if other.time < run.time for node in needed[other]]
    earlier += [
        node for node in shared.trace.nodes if node.op in ("restore", "load") and node.time < run.time
    ]
    changed = {variable for node in earlier for variable in node.facts.get("writes", ())}
    drawn = {v for node in earlier if node.op == "initialize" for v in node.facts["variables"]}
    changed.update(v for v in drawn if v in earlier and shared.staging.is_random(v))
    for variable in (v for node in initializers for v in node.facts["variables"]):
        sources = upstream(nodes_in(*variable.arguments.values()))
        writes = (
            n.facts.get("writes", ()) for o in needed if variable.time < o.time < run.time for n in needed[o]
        )
        if changed.intersection(sources) and any(source in sources for found in writes for source in found):
            changed.add(variable)  # its first value comes from a variable that has moved on
    started = [variable for node in initializers for variable in node.facts["variables"]]
    stale = [_whole_layer(variable, started) or variable for variable in started if variable in changed]
    graphs = [node.graph for node in initializers if "global" in node.facts["symbol"]]
    optimizers = (
        node.facts["optimizer"] for node in earlier if "optimizer" in node.facts and node.graph in graphs
    )
    return list(dict.fromkeys([*stale, *filter(keeps_state, optimizers)]))


def _whole_layer(variable: Node, started: list[Node]) -> Node | None:
    """A variable's layer, if it is a plain one and all of it starts again."""
    layer: Node | None = variable.facts["owner"] if "part" in variable.facts else None
    is_plain = layer and re.match(r"layers\.(dense|conv|batch_n)", layer.facts["symbol"], re.I)
    return layer if layer and is_plain and all(part in started for part in layer.facts["variables"]) else None


def _restart(writer: Writer, run: Run, variable: Node) -> str:
    frame, near = run.step.frame, run.call
    writer.shared.needs_keras_3 |= variable.role in (ValueKind.OPTIMIZER, ValueKind.LAYER)
    if variable.role is ValueKind.OPTIMIZER:
        return _restart_optimizer(writer, run, variable)
    if variable.role is ValueKind.LAYER:
        name = writer.shared.fresh((frame.module, "initialize"), "initialize", near)
        writer.shared.define(frame.module, name, _INITIALIZE.format(name=name, q=frame.module.quote))
        return f"{name}({writer.reach(variable, frame, run.time, near)})"
    if metric := variable.facts.get("metric"):
        return f"{writer.reach(metric, frame, run.time, near)}.reset_state()"
    if is_lazy(variable) or "owner" in variable.facts:
        raise Blocked(run.step, "the variables of a layer or a moving average are initialized again")
    name = writer.reach(variable, frame, run.time, near)
    given = variable.sources.get("initial_value") or variable.sources.get("initializer")
    if given and not means_the_same(writer.shared, given, run.step):
        raise Blocked(
            run.step, f"`{name}` is initialized again, but its first value cannot be worked out from here"
        )
    value = initial_value(writer, variable, f"{name}.shape", f"{name}.dtype")
    return f"{name}.assign({value})"


def _restart_optimizer(writer: Writer, run: Run, optimizer: Node) -> str:
    shared, frame, near = writer.shared, run.step.frame, run.call
    slot, unit = shared.fresh((frame.module, "slot"), "slot", near), frame.module.indent_unit
    value = f"{TF}.zeros_like({slot})"
    if kept := _FILLED_SLOTS.get(optimizer.facts["symbol"]):
        first = optimizer.constant("initial_accumulator_value", 1.0 if kept == "velocity" else 0.1)
        if first is ...:
            raise Blocked(run.step, "the first state of this optimizer is not known")
        value += f" + ({first} if {slot}.name.endswith({shared.string(kept, near)}) else 0)"
    loop = f"for {slot} in {writer.reach(optimizer, frame, run.time, near)}.variables:"
    test = f"if {slot}.name != {shared.string('learning_rate', near)}:"
    return f"{loop}\n{unit}{test}\n{unit * 2}{slot}.assign({value})"


def means_the_same(shared: Shared, expression: ast.expr, step: Step) -> bool:
    """Whether evaluating an expression at a later step gives what TF1 kept in the graph."""
    if not any(isinstance(node, ast.Name) for node in ast.walk(expression)):
        return True
    if not shared.purity.of_expression(expression) or shared.module_of(expression) is not step.frame.module:
        return False
    frame = step.frame
    for name in (node for node in ast.walk(expression) if isinstance(node, ast.Name)):
        seen = frame.module.index.scopes[frame.node].owner(name.id)
        for value, _, _, time, binding in shared.sightings(name):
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
                and getattr(value, "role", None) is ValueKind.TENSOR
            ):
                return False
    return True
