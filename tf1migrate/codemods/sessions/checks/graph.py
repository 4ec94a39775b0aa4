"""What must hold of a traced program for its lift to be exact."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Node, Seq, Value, ValueKind, members, nodes_in, upstream
from tf1migrate.codemods.sessions.facts import is_managed
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan.binding_time import Staging, has_effect, is_lazy
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.rules import UNINITIALIZED
from tf1migrate.core.findings import Finding, Level


def check_graph(program: TracedProgram) -> Iterator[Refusal]:
    staging = program.staging
    for escape in program.trace.escapes:
        if any(node in staging.per_run for node in escape.nodes):
            yield Obstacle.STATIC_SHAPE.at(
                escape.step, "the shape of a per-run tensor is used while the graph is built"
            )
    for _, step in program.trace.name_reads:
        yield Obstacle.VARIABLE_NAMES.at(
            step, "this uses the name of a variable or scope, which differs in TF2"
        )
    yield from _check_first_values(staging)
    yield from _check_tuples(staging)
    yield from _check_sessions(staging)
    for run, needed in staging.needed.items():
        yield from _check_choices(run.fetches, needed)
        yield from _check_made(staging, run)
    yield from _check_resets(staging)


def _check_first_values(staging: Staging) -> Iterator[Refusal]:
    for node in staging.initial:
        if node in staging.per_run:
            continue  # the check of its variable has told of that
        if node.value_kind is ValueKind.TENSOR and node in staging.evaluated and staging.varies(node):
            yield Obstacle.VARIABLE_CREATION.at(
                node, "this value is both a variable's first value and evaluated by a run"
            )


def _check_tuples(staging: Staging) -> Iterator[Refusal]:
    """`a, b = x, y` stays or moves whole."""
    for statement, steps in staging.trace.steps.items():
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Tuple):
            parts = statement.value.elts if isinstance(statement.targets[0], ast.Tuple) else []
            made = (node for part in parts for node in staging.made_at.get(part, ()))
            if len(set(map(staging.is_gone_at, parts))) > 1 or any(node.op == Op.ITERATOR for node in made):
                yield Obstacle.MIXED_STATEMENT.at(steps[0], "each part of this needs a statement of its own")


def _check_sessions(staging: Staging) -> Iterator[Refusal]:
    """Each Session had variables and iterator positions of its own, but TF2 has only one set."""
    users: dict[Node, list[Node]] = defaultdict(list)
    for run, needed in staging.needed.items():
        variables = (n for n in needed if n.value_kind is ValueKind.VARIABLE and n in staging.changing)
        iterators = (node.facts["iterator"] for node in needed if node.op == Op.GET_NEXT)
        for resource in (*variables, *iterators):
            earlier, session = users[resource], run.session
            starts_afresh = is_managed(session) or resource.facts.get("style") == "one_shot"
            if earlier and earlier[-1] is not session and (session in earlier or starts_afresh):
                yield Obstacle.SESSION_SETUP.at(
                    session, "two Sessions each keep their own state of one variable or iterator"
                )
            earlier.append(session)


def _check_choices(fetches: Value, needed: dict[Node, None]) -> Iterator[Refusal]:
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
                yield Obstacle.MIXED_STATEMENT.at(
                    choice, "only one side of this choice has an effect, and it is built outside the choice"
                )
    for node in needed:
        for value in node.arguments.values():
            optional = nodes_in(value) if isinstance(value, Seq) and not value.exact and value.changes else []
            if any(has_effect(n) and n.step.control == getattr(value, "control", ()) for n in optional):
                yield Obstacle.UNFOLLOWED_CODE.at(node, "it is not known which of these effects take place")


def _check_made(staging: Staging, run: Run) -> Iterator[Refusal]:
    """A Keras layer has no variables until it is called."""
    needed = staging.needed[run]
    for variable in filter(is_lazy, nodes_in(run.fetches)):
        steps = (nodes for other, nodes in staging.needed.items() if other.time <= run.time)
        if all(nodes.keys().isdisjoint(staging.users[variable][:1]) for nodes in steps):
            yield Obstacle.VARIABLE_CREATION.at(
                run.step, "a layer's variable is read before the layer is first called"
            )
    called = {v.facts["owner"] for n in needed if n.op == Op.LAYER for v in n.inputs if is_lazy(v)}
    for node in (node for node in needed if node.op not in (Op.LAYER, Op.GRADIENTS, Op.APPLY_GRADIENTS)):
        if any(variable.facts["owner"] not in called for variable in filter(is_lazy, node.inputs)):
            yield Obstacle.VARIABLE_CREATION.at(
                node, "this uses a layer's variable in a run that does not call the layer"
            )


def _check_resets(staging: Staging) -> Iterator[Refusal]:
    evaluated = [node for node in staging.trace.nodes if node in staging.evaluated]
    started = {node.facts["iterator"].expression for node in evaluated if node.op == Op.RESET}
    for iterator in (node.facts["iterator"] for node in evaluated if node.op == Op.GET_NEXT):
        if iterator.facts["style"] in ("initializable", "structure") and iterator.expression not in started:
            yield Obstacle.ITERATORS.at(iterator, "no run is seen to initialize this iterator")


def uninitialized(program: TracedProgram) -> list[Finding]:
    """The variables whose reading failed in TF1."""
    staging = program.staging
    started = {v for node in staging.evaluated if node.op == Op.INITIALIZE for v in node.facts["variables"]}
    setters = (node for node in program.trace.nodes if node.op in (Op.RESTORE, Op.LOAD, Op.ASSIGN))
    started.update(variable for node in setters for variable in node.facts["writes"])
    read = (node for run, needed in staging.needed.items() if not is_managed(run.session) for node in needed)
    places = dict.fromkeys(
        n.location for n in read if n.value_kind is ValueKind.VARIABLE and n not in started
    )
    message = "nothing initialized this variable, so TF1 failed; it now has its value"
    return [UNINITIALIZED.finding(Level.REPAIRED, place, message) for place in places]
