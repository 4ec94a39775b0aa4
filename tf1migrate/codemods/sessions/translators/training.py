"""Gradients and learning-rate schedules."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Seq, ValueKind, nodes_in
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.facts import is_within_control
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.translators.optimizers import apply_gradients
from tf1migrate.codemods.sessions.translators.variables import only
from tf1migrate.codemods.sessions.writer import Writer, structure, translates
from tf1migrate.core.imports import TF

_SCHEDULES = {
    "exponential_decay": ("ExponentialDecay", "learning_rate decay_steps decay_rate", "staircase"),
    "inverse_time_decay": ("InverseTimeDecay", "learning_rate decay_steps decay_rate", "staircase"),
    "polynomial_decay": ("PolynomialDecay", "learning_rate decay_steps", "end_learning_rate power cycle"),
    "cosine_decay": ("CosineDecay", "learning_rate decay_steps", "alpha"),
    "cosine_decay_restarts": ("CosineDecayRestarts", "learning_rate first_decay_steps", "t_mul m_mul alpha"),
    "natural_exp_decay": ("ExponentialDecay", "learning_rate decay_steps decay_rate", "staircase"),
    "piecewise_constant": ("PiecewiseConstantDecay", "boundaries values", ""),
}
_LONGEST_LIST = 12  # past that, the tape lists the variables if it can


@translates(Op.SCHEDULE)
def _schedule(writer: Writer, node: Node) -> str:
    name, positional, keywords = _SCHEDULES[
        node.facts["symbol"].removeprefix("train.").replace("_constant_decay", "_constant")
    ]
    only(node, f"{positional} {keywords} global_step x")
    arguments = [writer.argument(node, parameter) or "" for parameter in positional.split()]
    if "natural" in node.facts["symbol"]:
        arguments[-1] = f"{TF}.exp(-float({arguments[-1]}))"
    step = writer.argument(node, "x" if "x" in node.arguments else "global_step")
    schedule = templates.call(
        f"{TF}.keras.optimizers.schedules.{name}", [*arguments, *writer.keywords(node, keywords)]
    )
    return f"{schedule}({step})"


def _recorded(writer: Writer, node: Node, parameter: str, stem: str) -> str:
    """The code for what is differentiated, computed under the tape."""
    code = writer.argument(node, parameter) or ""
    if code.isidentifier() or not isinstance(writer, SliceWriter):
        return code
    name = writer.name(node.expression, stem)
    writer.forward += f"{name} = {code}".split("\n")
    return name


def _named(writer: Writer, node: Node, stem: str, code: str) -> str:
    if code.isidentifier():
        return code
    name = (
        writer.name(stem, stem)
        if isinstance(writer, SliceWriter)
        else writer.shared.fresh(
            stem, stem, node.expression, not writer.shared.module_of(node.expression).index.is_taken(stem)
        )
    )
    writer.before.append(f"{name} = {code}")
    return name


def _variables(writer: Writer, node: Node) -> str:
    _check_watched(node, node.facts["variables"])
    if given := writer.argument(node, "var_list"):
        return _named(writer, node, "variables", given)
    variables = node.facts["variables"]
    things = dict.fromkeys(variable.facts.get("owner", variable) for variable in variables)
    paths = [writer.find(thing, node.step.frame, node.time) for thing in things]
    is_listed = (
        all(paths)
        and all(is_within_control(node.step, v.step) for v in variables)
        and isinstance(writer, SliceWriter)
    )
    gradients = (
        other for other in writer.shared.trace.nodes if other.op in GRADIENTS and other.graph is node.graph
    )
    shares_tape = sum(map(writer.is_needed, gradients)) > 1 and isinstance(writer, SliceWriter)
    if is_listed and (shares_tape or len(set(paths)) <= _LONGEST_LIST):
        listed = writer.variable_list(Seq([*variables]), node.step.frame, node.time, node.expression)
        return _named(writer, node, "variables", listed)
    if shares_tape:
        raise Obstacle.GRADIENTS.at(node, "the variables that this trains cannot be listed from here")
    return _named(writer, node, "variables", f"{writer.tape(node.expression)}.watched_variables()")


def _check_watched(node: Node, sources: list[Node]) -> None:
    if not all(source.value_kind is ValueKind.VARIABLE and source.facts["trainable"] for source in sources):
        raise Obstacle.GRADIENTS.at(
            node, "gradients are taken with respect to something that is no trainable variable"
        )


@translates(Op.MINIMIZE)
def _minimize(writer: Writer, node: Node) -> str:
    only(node, "loss global_step var_list")
    loss = _recorded(writer, node, "loss", "loss")
    variables = _variables(writer, node)
    return apply_gradients(
        writer, node, f"zip({writer.tape(node.expression)}.gradient({loss}, {variables}), {variables})"
    )


@translates(Op.APPLY_GRADIENTS)
def _apply_gradients(writer: Writer, node: Node) -> str:
    pairs, near = node.arguments["grads_and_vars"], node.expression
    read = nodes_in(*(value for part in ast.walk(near) for value in writer.shared.trace.values(part)))
    if getattr(pairs, "exact", False) and any(n.op == Op.GRADIENT and not writer.is_needed(n) for n in read):
        # Gradients that other runs added up. The program found their variables beside fresh ones.
        code = structure(
            writer, pairs, lambda leaf: writer.reach(leaf, node.step.frame, node.time, near), near
        )
        return apply_gradients(writer, node, code)
    return apply_gradients(writer, node, writer.argument(node, "grads_and_vars") or "")


@translates(Op.COMPUTE_GRADIENTS)
def _compute_gradients(writer: Writer, node: Node) -> str:
    only(node, "loss var_list")
    loss = _recorded(writer, node, "loss", "loss")
    variables = _variables(writer, node)
    return f"list(zip({writer.tape(node.expression)}.gradient({loss}, {variables}), {variables}))"


@translates(Op.GRADIENTS)
def _gradients(writer: Writer, node: Node) -> str:
    only(node, "ys xs")
    unwatched = [x for x in node.facts["variables"] if not x.facts.get("trainable")]
    if isinstance(writer, SliceWriter) and all(
        x.value_kind is ValueKind.TENSOR and writer.holds(x) for x in unwatched
    ):
        writer.watched.update(
            (writer.reach(x, node.step.frame, node.time, node.expression), None) for x in unwatched
        )
    else:
        _check_watched(node, unwatched)
    loss, sources = _recorded(writer, node, "ys", "loss"), writer.argument(node, "xs")
    given = node.arguments["xs"]
    sources = (
        f"[{sources}]"
        if isinstance(given, Node)
        else f"list({sources})"
        if getattr(given, "kind", "") != "list"
        else sources
    )
    return f"{writer.tape(node.expression)}.gradient({loss}, {sources})"
