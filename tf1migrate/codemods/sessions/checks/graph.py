"""What must hold of a traced program for its lift to be exact."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Frame,
    Node,
    Seq,
    Value,
    ValueKind,
    leaves,
    literal,
    members,
    nodes_in,
    upstream,
)
from tf1migrate.codemods.sessions.blocked import NeedsVariables
from tf1migrate.codemods.sessions.facts import is_managed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import has_effect, is_lazy
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.plan.variable_names import plan_name_reads
from tf1migrate.codemods.sessions.rules import UNINITIALIZED
from tf1migrate.core.findings import Level


def check_graph(shared: Shared) -> None:
    staging = shared.staging
    for escape in shared.trace.escapes:
        if any(node in staging.per_run for node in escape.nodes):
            raise NeedsVariables(
                escape.step, "the shape of a per-run tensor is used while the graph is built"
            )
    for node in staging.initial:
        if node.op in (Op.PLACEHOLDER, Op.GET_NEXT) or has_effect(node) or is_lazy(node):
            raise NeedsVariables(node, "a variable's first value depends on a run")
    plan_name_reads(shared)
    _check_sessions(shared)
    for run, needed in staging.needed.items():
        _check_choices(run.fetches, needed)
        if not staging.builds_early:
            _check_made(shared, run)
    for node in shared.trace.nodes:
        results = [leaf for result in node.facts.get("callbacks", ()) for leaf in leaves(result)]
        if node.op in ("cond", "case") and any(not isinstance(leaf, Node) for leaf in results):
            raise Obstacle.UNFOLLOWED_CODE.at(
                node, "a branch returns a Python value, which eager `tf.cond` does not convert"
            )
        if node.op == Op.VARIABLE and node.traced:
            raise Obstacle.VARIABLE_CREATION.at(node, "a variable is made inside a dataset's function")
        if node.op == Op.RESET and node.facts["iterator"].facts["style"] == "one_shot":
            raise Obstacle.ITERATORS.at(node, "a one-shot iterator has no initializer")
    _check_resets(shared)
    _note_uninitialized(shared)


def _check_sessions(shared: Shared) -> None:
    """Each Session had variables and iterator positions of its own, but TF2 has only one set."""
    users: dict[Node, list[Node]] = defaultdict(list)
    events = [(run.time, run.session, list(needed)) for run, needed in shared.staging.needed.items()]
    events += [
        (n.time, nodes_in(n.arguments["sess"])[0], [n])
        for n in shared.trace.nodes
        if n.op in (Op.SAVE, Op.RESTORE) and nodes_in(n.arguments["sess"])
    ]
    for _, session, nodes in sorted(events, key=lambda event: event[0]):
        for node in nodes:
            resource = node.facts["iterator"] if node.op == Op.GET_NEXT else node
            if (
                resource.value_kind is ValueKind.VARIABLE
                and resource in shared.staging.changing
                or node.op == Op.GET_NEXT
            ):
                sessions = users[resource]
                if (
                    sessions
                    and sessions[-1] is not session
                    and (
                        session in sessions
                        or is_managed(session)
                        or resource.facts.get("style") == "one_shot"
                    )
                ):
                    raise Obstacle.SESSION_SETUP.at(
                        session, "two Sessions each keep their own state of one variable or iterator"
                    )
                sessions.append(session)


def _check_choices(fetches: Value, needed: dict[Node, None]) -> None:
    """A slice holds all the options of a choice, so an effect must belong to the branch that picks it."""
    choices = [node for node in needed if node.op == Op.CHOICE]
    certain = upstream(nodes_in(fetches), choices)
    for choice in choices:
        options = [upstream(nodes_in(option)) for option in members(choice.arguments["options"])]
        for node in {node for option in options for node in option if has_effect(node) and node in needed}:
            if (
                node not in certain
                and node.time < choice.step.time
                and not all(node in option for option in options)
            ):
                raise Obstacle.MIXED_STATEMENT.at(
                    choice, "only one side of this choice has an effect, and it is built outside the choice"
                )
    for node in needed:
        for value in node.arguments.values():
            optional = nodes_in(value) if isinstance(value, Seq) and not value.exact and value.changes else []
            if any(has_effect(n) and n.step.control == getattr(value, "control", ()) for n in optional):
                raise Obstacle.UNFOLLOWED_CODE.at(node, "it is not known which of these effects take place")


def _check_made(shared: Shared, run: Run) -> None:
    """A run can only count on the late variables that it would make itself."""
    needed = shared.staging.needed[run]
    for variable in filter(is_lazy, nodes_in(run.fetches)):
        steps = (nodes for other, nodes in shared.staging.needed.items() if other.time <= run.time)
        if all(nodes.keys().isdisjoint(shared.staging.users[variable][:1]) for nodes in steps):
            raise NeedsVariables(run.step, "a layer's variable is read before the layer is first called")
    called = {v.facts["owner"] for n in needed if n.op == Op.LAYER for v in n.inputs if "part" in v.facts}
    for node in needed:
        uses = [source for source in node.inputs if "part" in source.facts]
        if node.op not in (Op.LAYER, Op.GRADIENTS, Op.APPLY_GRADIENTS) and any(
            v.facts["owner"] not in called for v in uses
        ):
            raise NeedsVariables(node, "this uses a layer's variable in a run that does not call the layer")
        for variable in (source for source in node.inputs if "deferred" in source.facts):
            first, *later = shared.staging.users[variable]
            # A call that reuses the variable is a call of the same module, which makes it if need be.
            makers = [first, *(user for user in later if user.expression is first.expression)]
            if node.op not in (Op.GRADIENTS, Op.APPLY_GRADIENTS) and needed.keys().isdisjoint(makers):
                raise NeedsVariables(node, "this uses a variable in a run that does not make it")


def _check_resets(shared: Shared) -> None:
    started = {node.facts["iterator"].expression for node in shared.staging.evaluated if node.op == Op.RESET}
    for node in shared.trace.nodes:
        iterator = (
            node.facts["iterator"] if node.op == Op.GET_NEXT and node in shared.staging.evaluated else None
        )
        if (
            iterator
            and iterator.facts["style"] in ("initializable", "structure")
            and iterator.expression not in started
        ):
            raise Obstacle.ITERATORS.at(iterator, "no run is seen to initialize this iterator")


def check_twins(shared: Shared) -> None:
    """Calls that share variables share one module, so they must agree on all else that it keeps."""

    def kept(frame: Frame, name: str) -> list[Value]:
        hoists = (hoist for hoist in shared.hoists.values() if hoist.name == name and hoist.what == "value")
        held = [value for hoist in hoists for holder, value in hoist.holds if holder is frame]
        return held or [binding.value for binding in frame.history if binding.name == name]

    for twin, first in shared.twins.items():
        for name in (name for function, name in shared.promoted if function is twin.node):
            given = {ast.dump(frame.arguments[name]) for frame in (twin, first) if name in frame.arguments}
            for new, old in zip(kept(twin, name), kept(first, name), strict=False):
                is_alike = literal(new) == literal(old) and (literal(new) is not ... or len(given) == 1)
                if new is not old and not is_alike and not nodes_in(new):
                    raise Obstacle.VARIABLE_CREATION.at(
                        twin.caller or twin.steps[0],
                        f"this call reuses variables, but may have another `{name}`",
                    )


def _note_uninitialized(shared: Shared) -> None:
    started = {
        v for node in shared.staging.evaluated if node.op == Op.INITIALIZE for v in node.facts["variables"]
    }
    started |= {
        v
        for node in shared.trace.nodes
        if node.op in (Op.RESTORE, Op.LOAD, Op.ASSIGN)
        for v in node.facts["writes"]
    }
    for run, needed in shared.staging.needed.items():
        if not is_managed(run.session):
            for node in needed:
                if node.value_kind is ValueKind.VARIABLE and node not in started:
                    message = "nothing initialized this variable, so TF1 failed; it now has its value"
                    shared.findings[UNINITIALIZED.finding(Level.REPAIRED, node.location, message)] = None
