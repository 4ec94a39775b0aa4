"""Code that reuses variables: calls that need not be made again, and what a function must be handed."""

from __future__ import annotations

import ast
from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Frame, Node, Value
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import Form, Units, nodes_under

Reused = dict[Frame, Value | None]  # for each time that a function runs; None where it makes a new one
IN_A_LOOP = "this makes variables in some passes of a loop and reuses them in others"


class _Use(NamedTuple):
    thing: Value
    is_new: bool


def find_twins(units: Units) -> dict[Frame, Frame]:
    """Calls that only reuse the variables of an earlier call of the same function, which stands for them."""
    twins: dict[Frame, Frame] = {}
    if not any(node.op == Op.REUSE for node in units.trace.nodes):
        return twins
    for frames in units.contexts.values():
        firsts: dict[object, Frame] = {}
        for frame in frames if len(frames) > 1 else ():
            made = nodes_under(*frame.steps)
            new = frozenset(filter(_is_maker, made))
            reused = frozenset(node.facts["of"] for node in made if node.op == Op.REUSE)
            if new:
                firsts[frame.receiver, new | reused] = frame
            elif (frame.receiver, reused) in firsts and _can_be_left_out(units, frame):
                twins[frame] = firsts[frame.receiver, reused]
    return twins


def _is_maker(node: Node) -> bool:
    """Whether it makes a layer's weights, or a variable that belongs to nothing else."""
    return node.op in (Op.VARIABLE, Op.WEIGHTS) and "owner" not in node.facts


def _can_be_left_out(units: Units, frame: Frame) -> bool:
    form = units.form(frame)
    only_returns = form is Form.HOST and isinstance(frame.result, Node) and not units.is_driver(frame)
    return form is Form.LAYER or only_returns


class Reuse:
    """The expressions that make something at one time, and reuse it at another."""

    def __init__(self, units: Units, twins: dict[Frame, Frame], skipped: set[Frame]) -> None:
        self.across_calls: dict[ast.AST, Reused] = {}
        self.across_passes: dict[ast.AST, ast.stmt] = {}  # with the loop whose first pass makes it
        for expression, times in _uses(units, twins).items():
            reused: Reused = {}
            for frame, uses in times.items():
                if units.lexical_frame(frame) not in skipped:
                    reused[frame] = self._in_one_call(expression, frame, uses)
            if len({value is None for value in reused.values()}) == 2:
                if any(len({use.thing for use in times[frame]}) > 1 for frame in reused):
                    raise Obstacle.VARIABLE_CREATION.at(
                        next(iter(times)).module.location(expression), IN_A_LOOP
                    )
                self.across_calls[expression] = reused

    def __contains__(self, expression: ast.AST) -> bool:
        return expression in self.across_calls or expression in self.across_passes

    def _in_one_call(self, expression: ast.AST, frame: Frame, uses: list[_Use]) -> Value | None:
        if len({use.is_new for use in uses}) == 2:
            around = list(
                takewhile(lambda above: above is not frame.node, ancestors(statement_of(expression)))
            )
            loops = [above for above in around if isinstance(above, ast.For)]
            if not loops or frame.node not in ancestors(loops[-1]) or len({use.thing for use in uses}) > 1:
                raise Obstacle.VARIABLE_CREATION.at(frame.module.location(expression), IN_A_LOOP)
            self.across_passes[expression] = loops[-1]
        return None if uses[0].is_new else uses[0].thing


def _uses(units: Units, twins: dict[Frame, Frame]) -> dict[ast.AST, dict[Frame, list[_Use]]]:
    found: dict[ast.AST, dict[Frame, list[_Use]]] = defaultdict(lambda: defaultdict(list))
    for node in units.trace.nodes:
        if node.op == Op.REUSE or _is_maker(node):
            found[node.expression][node.step.frame].append(
                _Use(node.facts.get("of", node), node.op != Op.REUSE)
            )
    for function in dict.fromkeys(twin.node for twin in twins):
        for frame in units.contexts[function]:
            first = twins.get(frame, frame)
            thing = units.of_home(first) if units.form(first) is Form.LAYER else first.result
            if frame.call and frame.caller and thing:
                found[frame.call][frame.caller.frame].append(_Use(thing, first is frame))
    return found
