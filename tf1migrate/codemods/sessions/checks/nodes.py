"""What is wrong with single calls, whatever the runs make of them. Translators register their own checks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, leaves, literal, upstream
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS, UPDATES, has_effect
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.refusals import Gathering, refuse

Check = Callable[[TracedProgram, Node], None]
_CHECKS: dict[str, list[Check]] = defaultdict(list)
_ONCE_PER_RUN = (Op.GET_NEXT, Op.SUMMARY, Op.METRIC, *GRADIENTS, *UPDATES)


def checks(*ops: str) -> Callable[[Check], Check]:
    """Raise a refusal for a node with one of these ops that has no exact TF2 form."""

    def register(check: Check) -> Check:
        for op in ops:
            _CHECKS[op].append(check)
        return check

    return register


def check_nodes(program: TracedProgram) -> list[Refusal]:
    obstacles = Gathering()
    for node in program.trace.nodes:
        for check in _CHECKS.get(node.op, ()):
            with obstacles:
                check(program, node)
        with obstacles:
            _check_inner(node)
    return obstacles.found


def _check_inner(node: Node) -> None:
    """What a branch or a loop's body did in TF1 only if it ran, and only if its results needed it."""
    inner = node.facts.get("inner", ())
    needed = upstream([node]) if any(map(has_effect, inner)) else {}
    refuse(
        Obstacle.MIXED_STATEMENT.at(one, f"`tf.{node.op}` decides how often this takes place")
        for one in inner
        if one.op in _ONCE_PER_RUN or has_effect(one) and one not in needed
    )


def only(node: Node, allowed: str) -> None:
    """Refuse a call with arguments that its new form has no place for."""
    names = {"self", "name", "use_locking", *allowed.split()}
    refuse(
        Obstacle.UNSUPPORTED_ARGUMENT.at(node, f"the argument `{name}` has no exact TF2 form here")
        for name, value in node.arguments.items()
        if name not in names and literal(value) is not None
    )


@checks("cond", "case")
def _branches(_: TracedProgram, node: Node) -> None:
    results = [leaf for result in node.facts.get("callbacks", ()) for leaf in leaves(result)]
    if not all(isinstance(leaf, Node) for leaf in results):
        raise Obstacle.UNFOLLOWED_CODE.at(
            node, "a branch returns a Python value, which eager `tf.cond` does not convert"
        )


@checks(Op.RESET)
def _reset(_: TracedProgram, node: Node) -> None:
    if node.facts["iterator"].facts["style"] == "one_shot":
        raise Obstacle.ITERATORS.at(node, "a one-shot iterator has no initializer")
