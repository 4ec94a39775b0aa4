"""Which variables an initializer finds changed, and so has to put back."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Node, nodes_in, upstream
from tf1migrate.codemods.sessions.facts import is_in_later_cell
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import Staging, is_lazy


def stale_variables(staging: Staging, run: Run) -> list[Node]:
    """An optimizer stands for all of its variables."""
    initializers = [node for node in staging.needed[run] if node.op == Op.INITIALIZE]
    started = [variable for node in initializers for variable in node.facts["variables"]]
    changed = _changed_before(staging, run, started) if started else set()
    return list(dict.fromkeys(_whole(v, started, run) for v in started if v in changed))


def _changed_before(staging: Staging, run: Run, started: list[Node]) -> set[Node]:
    needed = staging.needed
    earlier = [node for other in needed if other.time < run.time for node in needed[other]]
    earlier += [n for n in staging.trace.nodes if n.op in (Op.RESTORE, Op.LOAD) and n.time < run.time]
    changed = {variable for node in earlier for variable in node.facts.get("writes", ())}
    optimizers = {node.facts["optimizer"] for node in earlier if "optimizer" in node.facts}
    changed.update(slot for optimizer in optimizers for slot in optimizer.facts["slots"].values())
    drawn = {v for node in earlier if node.op == Op.INITIALIZE for v in node.facts["variables"]}
    changed.update(v for v in drawn if v in earlier and staging.is_random(v))
    for variable in started:
        sources = upstream(nodes_in(*variable.arguments.values()))
        writes = (
            n.facts.get("writes", ()) for o in needed if variable.time < o.time < run.time for n in needed[o]
        )
        if changed.intersection(sources) and any(source in sources for found in writes for source in found):
            changed.add(variable)  # its first value comes from a variable that has moved on
    # A notebook's cell may be run again, after any of the others.
    moving = (v for v in started if v in staging.changing or "slot" in v.facts)
    return changed | {variable for variable in moving if is_in_later_cell(run.step, variable.step)}


def _whole(variable: Node, started: list[Node], run: Run) -> Node:
    if is_lazy(variable):
        raise Obstacle.REINITIALIZATION.at(run.step, "the variables of a layer are initialized again")
    if "slot" not in variable.facts:
        return variable
    optimizer = variable.facts["owner"]
    if not all(slot in started for slot in optimizer.facts["slots"].values()):
        raise Obstacle.REINITIALIZATION.at(
            run.step, "this initializes only part of an optimizer's state again"
        )
    return optimizer
