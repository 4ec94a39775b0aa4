"""Gradients and learning-rate schedules."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Seq, ValueKind, nodes_in
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.facts import is_within_control
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.translators.optimizers import apply_gradients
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
_ARGUMENTS: dict[str, str] = {
    Op.MINIMIZE: "loss global_step var_list",
    Op.COMPUTE_GRADIENTS: "loss var_list",
    Op.GRADIENTS: "ys xs",
}


def _schedule_of(node: Node) -> tuple[str, str, str]:
    return _SCHEDULES[node.facts["symbol"].removeprefix("train.").replace("_constant_decay", "_constant")]


@checks(Op.SCHEDULE)
def _check_schedule(_: TracedProgram, node: Node) -> None:
    _name, positional, keywords = _schedule_of(node)
    only(node, f"{positional} {keywords} global_step x")


@checks(*_ARGUMENTS)
def _check_gradients(_: TracedProgram, node: Node) -> None:
    only(node, _ARGUMENTS[node.op])
    if node.op != Op.GRADIENTS:
        _check_watched(node, node.facts["variables"])


@translates(Op.SCHEDULE)
def _schedule(writer: Writer, node: Node) -> str:
    name, positional, keywords = _schedule_of(node)
    arguments = [writer.argument(node, parameter) or "" for parameter in positional.split()]
    if "natural" in node.facts["symbol"]:
        arguments[-1] = f"{TF}.exp(-float({arguments[-1]}))"
    step = writer.argument(node, "x" if "x" in node.arguments else "global_step")
    schedule = templates.call(
        f"{TF}.keras.optimizers.schedules.{name}", [*arguments, *writer.keywords(node, keywords)]
    )
    return f"{schedule}({step})"


def _step(writer: Writer, node: Node) -> SliceWriter:
    if not isinstance(writer, SliceWriter):
        raise Obstacle.GRADIENTS.at(node, "gradients are taken outside any step")
    return writer


def _recorded(writer: SliceWriter, node: Node, parameter: str) -> str:
    """The code for what is differentiated, computed under the tape."""
    code = writer.argument(node, parameter) or ""
    if code.isidentifier():
        return code
    name = writer.name(node.expression, "loss")
    writer.forward += f"{name} = {code}".split("\n")
    return name


def _pairs(writer: SliceWriter, node: Node) -> str:
    loss, variables = _recorded(writer, node, "loss"), _variables(writer, node)
    if not variables.isidentifier():
        name = writer.name("variables", "variables")
        writer.before.append(f"{name} = {variables}")
        variables = name
    return f"zip({writer.tape(node.expression)}.gradient({loss}, {variables}), {variables})"


def _variables(writer: SliceWriter, node: Node) -> str:
    if given := writer.argument(node, "var_list"):
        return given
    variables = node.facts["variables"]
    things = dict.fromkeys(variable.facts.get("owner", variable) for variable in variables)
    paths = [writer.find(thing, node.step.frame, node.time) for thing in things]
    is_listed = all(paths) and all(is_within_control(node.step, v.step) for v in variables)
    shares_tape = sum(other.op in GRADIENTS for other in writer.request.needed) > 1
    if is_listed and (shares_tape or len(set(paths)) <= _LONGEST_LIST):
        return writer.variable_list(Seq([*variables]), node.step.frame, node.time, node.expression)
    if shares_tape:
        raise Obstacle.GRADIENTS.at(node, "the variables that this trains cannot be listed from here")
    return f"{writer.tape(node.expression)}.watched_variables()"


def _check_watched(node: Node, sources: list[Node]) -> None:
    if not all(source.value_kind is ValueKind.VARIABLE and source.facts["trainable"] for source in sources):
        raise Obstacle.GRADIENTS.at(
            node, "gradients are taken with respect to something that is no trainable variable"
        )


@translates(Op.MINIMIZE)
def _minimize(writer: Writer, node: Node) -> str:
    return apply_gradients(writer, node, _pairs(_step(writer, node), node))


@translates(Op.APPLY_GRADIENTS)
def _apply_gradients(writer: Writer, node: Node) -> str:
    pairs, near = node.arguments["grads_and_vars"], node.expression
    read = nodes_in(*(value for part in ast.walk(near) for value in writer.program.trace.values(part)))
    step = _step(writer, node)
    if getattr(pairs, "exact", False) and any(n.op == Op.GRADIENT and not step.is_needed(n) for n in read):
        # Gradients that other runs added up. The program found their variables beside fresh ones.
        code = structure(
            writer, pairs, lambda leaf: writer.reach(leaf, node.step.frame, node.time, near), near
        )
        return apply_gradients(writer, node, code)
    return apply_gradients(writer, node, writer.argument(node, "grads_and_vars") or "")


@translates(Op.COMPUTE_GRADIENTS)
def _compute_gradients(writer: Writer, node: Node) -> str:
    return f"list({_pairs(_step(writer, node), node)})"


@translates(Op.GRADIENTS)
def _gradients(writer: Writer, node: Node) -> str:
    step, given = _step(writer, node), node.arguments["xs"]
    unwatched = [x for x in node.facts["variables"] if not x.facts.get("trainable")]
    if all(x.value_kind is ValueKind.TENSOR and step.holds(x) for x in unwatched):
        step.watched.update(
            (step.reach(x, node.step.frame, node.time, node.expression), None) for x in unwatched
        )
    else:
        _check_watched(node, unwatched)
    loss, sources = _recorded(step, node, "ys"), step.argument(node, "xs")
    if isinstance(given, Node):
        sources = f"[{sources}]"
    elif getattr(given, "kind", "") != "list":
        sources = f"list({sources})"
    return f"{step.tape(node.expression)}.gradient({loss}, {sources})"
