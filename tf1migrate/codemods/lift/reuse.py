"""Code that reuses variables: calls that need not be made again, and what a function must be handed."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf1migrate.analysis.graph.values import Frame, Node, Value
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.units import Form, Units, nodes_under

Reused = dict[Frame, Value | None]  # for each time that a function runs; None where it makes a new one
IN_A_LOOP = "this makes variables in one pass of a loop and reuses them in another"
_MAKERS = ("variable", "weights")


def find_twins(units: Units) -> dict[Frame, Frame]:
    """Calls that only reuse the variables of an earlier call of the same function, which stands for them."""
    twins: dict[Frame, Frame] = {}
    if not any(node.op == "reuse" for node in units.trace.nodes):
        return twins
    for frames in units.contexts.values():
        firsts: dict[object, Frame] = {}
        for frame in frames if len(frames) > 1 else ():
            made = nodes_under(*frame.steps)
            new = frozenset(node for node in made if node.op in _MAKERS and "owner" not in node.facts)
            reused = frozenset(node.facts["of"] for node in made if node.op == "reuse")
            if new:
                firsts[frame.receiver, new | reused] = frame
            elif (frame.receiver, reused) in firsts and _can_be_left_out(units, frame):
                twins[frame] = firsts[frame.receiver, reused]
    return twins


def _can_be_left_out(units: Units, frame: Frame) -> bool:
    form = units.form(frame)
    only_returns = form is Form.HOST and isinstance(frame.result, Node) and not units.is_driver(frame)
    return form is Form.LAYER or only_returns


def find_mixed(units: Units, twins: dict[Frame, Frame], skipped: set[Frame]) -> dict[ast.AST, Reused]:
    """The expressions that make something in one call of their function, and reuse it in another."""
    seen: dict[ast.AST, list[tuple[Frame, Value | None]]] = defaultdict(list)
    for node in units.trace.nodes:
        if node.op == "reuse" or node.op in _MAKERS and "owner" not in node.facts:
            seen[node.expression].append((node.step.frame, node.facts.get("of")))
    for frame in (frame for twin in twins for frame in units.contexts[twin.node]):
        if frame.call and frame.caller:
            first = twins.get(frame)
            kept = first and (units.of_home(first) if units.form(first) is Form.LAYER else first.result)
            seen[frame.call].append((frame.caller.frame, kept))
    mixed = {}
    for expression, times in seen.items():
        pairs = {(frame, value) for frame, value in times if units.lexical_frame(frame) not in skipped}
        if len({value is None for _, value in pairs}) == 2:
            mixed[expression] = reused = {frame: value for frame, value in times if (frame, value) in pairs}
            if len(reused) < len(pairs):
                place = times[0][0].module.location(expression)
                raise Blocked(place, IN_A_LOOP)
    return mixed
