"""Moving averages of variables. TF2 has the same class, but makes the averages at the first update."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Seq, ValueKind, literal, nodes_in
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.blocked import NeedsVariables
from tf1migrate.codemods.sessions.facts import has_run_before
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import is_lazy
from tf1migrate.codemods.sessions.templates import dictionary, operand, string
from tf1migrate.codemods.sessions.translators.variables import only
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates


@translates(Op.AVERAGES)
def _averages(writer: Writer, node: Node) -> None:
    only(node, "decay num_updates")
    if any(given.value_kind is not ValueKind.VARIABLE for given in nodes_in(*node.arguments.values())):
        raise Obstacle.LAYERS.at(node, "the decay of this moving average is a tensor")


@translates("start averages")
def _start(writer: Writer, update: Node) -> str:
    """An update of averages that are not there yet only sets them to their variables' values."""
    variables = [shadow.facts["average_of"] for shadow in update.facts["writes"]]
    if any("part" in variable.facts for variable in variables):
        raise Obstacle.LAYERS.at(update, "TF2 keeps no moving average of a Keras layer's variables")
    if any(map(is_lazy, variables)):
        raise NeedsVariables(update, "this averages variables that are only made at the first step")
    if has_run_before(writer.shared.trace, update):
        raise Obstacle.LAYERS.at(update, "these averages are made after the graph has run")
    return f"{_update_call(writer, update)}  # the first call only makes the averages"


@translates(Op.UPDATE_AVERAGES)
def _update(writer: Writer, node: Node) -> str:
    writer.before += _update_call(writer, node).split("\n")
    return NOTHING


def _update_call(writer: Writer, update: Node) -> str:
    variables = Seq([shadow.facts["average_of"] for shadow in update.facts["writes"]])
    near = update.expression
    listed = writer.argument(update, "var_list") or writer.variable_list(
        variables, update.step.frame, update.time, near
    )
    return templates.call(f"{operand(writer.text(update.receiver_source))}.apply", [listed])


@translates(Op.VARIABLES_TO_RESTORE)
def _variables_to_restore(writer: Writer, node: Node) -> str:
    place = (node.step.frame, node.time, node.expression)
    entries = node.facts["found"].entries.values()
    names = (string(literal(entry.key)) for entry in entries)
    pairs = [f"{name}: {writer.reach(e.value, *place)}" for name, e in zip(names, entries, strict=True)]
    return dictionary(pairs)
