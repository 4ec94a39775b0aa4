"""`tf.train.Saver` as the saver of `tf1_support`, which is told the name that TF1 gave each variable."""

from __future__ import annotations

from collections import defaultdict

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    External,
    Map,
    Node,
    Seq,
    Value,
    ValueKind,
    literal,
    members,
)
from tf1migrate.analysis.tf_models.slots import kind_of
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.facts import is_within_control
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import is_lazy
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.rules import CHECKPOINTS
from tf1migrate.codemods.sessions.templates import dictionary, operand, string
from tf1migrate.codemods.sessions.writer import Writer, translates
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import support

MODULE = support("checkpoints")
_SETTINGS = "max_to_keep keep_checkpoint_every_n_hours pad_step_number save_relative_paths"


def named_variables(writer: Writer, node: Node, variables: list[Node]) -> str:
    """The code for a dict of these variables by their names in a checkpoint."""
    place = (node.step.frame, node.time, node.expression)
    message = "this reads and writes checkpoints under TF1's names"
    writer.program.findings[CHECKPOINTS.finding(Level.MIGRATED, node.location, message)] = None

    def entries(some: list[Node]) -> list[str]:
        names = (string(str(variable.facts["name"])) for variable in some)
        return [f"{name}: {writer.reach(v, *place)}" for name, v in zip(names, some, strict=True)]

    calls, rest = [], list(variables)
    for optimizer, slots in _usual_slots(variables).items():
        given = dictionary(entries(list(slots)))
        calls.append(f"{writer.reach(optimizer, *place)}.with_slots({given})")
        rest = [v for v in rest if v not in slots and not any(v in own for own in slots.values())]
    if len(calls) == 1 and not rest:
        return calls[0]
    return dictionary([*(f"**{call}" for call in calls), *entries(rest)])


def check_saved(node: Node, variables: list[Node]) -> None:
    """Each must exist when the saver is made, and have a name that is known."""
    _check_exist(node, variables)
    _check_names(node, variables)


def _check_exist(node: Node, variables: list[Node]) -> None:
    for variable in variables:
        if not is_within_control(node.step, variable.step):
            raise Obstacle.CHECKPOINT_CONTENTS.at(
                variable, "this is made under a condition or in a loop, so a saver cannot list it"
            )
        if is_lazy(variable):
            raise Obstacle.CHECKPOINT_CONTENTS.at(
                variable, "a Keras layer makes its variables at the first step, too late for a saver"
            )


def _check_names(node: Node, variables: list[Node]) -> None:
    names = [variable.facts["name"] for variable in node.graph.variables if variable.time < node.time]
    for variable in variables:
        name = variable.facts["name"]
        is_repeated = names.count(name) > 1 and not variable.step.control
        if name is None or is_repeated or "may_be_scoped" in variable.facts:
            raise Obstacle.CHECKPOINT_CONTENTS.at(
                variable, "it is not known what TF1 called this variable in a checkpoint"
            )


def _usual_slots(variables: list[Node]) -> dict[Node, dict[Node, list[Node]]]:
    """By optimizer, the variables that are saved with all their slots, under the names of `with_slots`."""
    found: dict[Node, dict[Node, list[Node]]] = defaultdict(dict)
    for optimizer in dict.fromkeys(v.facts["owner"] for v in variables if "slot" in v.facts):
        for variable in variables:
            slots = [made for slot, made in optimizer.facts["slots"].items() if slot.variable is variable]
            stem = f"{variable.facts['name']}/{optimizer.constant('name', kind_of(optimizer))}"
            usual = [f"{stem}_{number}" if number else stem for number in range(len(slots))]
            if slots and [slot.facts["name"] for slot in slots if slot in variables] == usual:
                found[optimizer][variable] = slots
    return found


def _is_variable_list(value: Value) -> bool:
    is_known = isinstance(value, Seq | Map) and value.exact
    return is_known and all(
        getattr(item, "value_kind", None) is ValueKind.VARIABLE for item in members(value)
    )


@checks(Op.SAVER)
def _check_saver(program: TracedProgram, node: Node) -> None:
    version = node.arguments.get("write_version")
    is_current = (
        isinstance(version, External) and version.name.endswith(".V2") or literal(version or Value()) == 2
    )
    only(node, f"var_list restore_sequentially {_SETTINGS} {'write_version' * is_current}")
    given = node.arguments["var_list"] if node.constant("var_list") is not None else None
    if given and not _is_variable_list(given):
        raise Obstacle.CHECKPOINT_CONTENTS.at(node, "it is not known which variables this Saver has")
    if isinstance(given, Map):
        _check_exist(node, node.facts["variables"])
    elif given and not program.purity.of_expression(node.sources.get("var_list", node.expression)):
        raise Obstacle.CHECKPOINT_CONTENTS.at(
            node, "the call that lists this Saver's variables may do more than that"
        )
    else:
        check_saved(node, node.facts["variables"])


@translates(Op.SAVER)
def _saver(writer: Writer, node: Node) -> str:
    if isinstance(node.arguments.get("var_list"), Map):
        variables = writer.argument(node, "var_list") or ""
    else:
        variables = named_variables(writer, node, list(dict.fromkeys(node.facts["variables"])))
    keeps_all = "max_to_keep" in node.arguments and writer.argument(node, "max_to_keep") is None
    settings = ["max_to_keep=None"] * keeps_all + writer.keywords(node, _SETTINGS)
    return templates.call(f"{MODULE}.Saver", [variables, *settings])


@checks(Op.SAVE)
def _check_save(_: TracedProgram, node: Node) -> None:
    only(node, "sess save_path global_step latest_filename write_meta_graph write_state strip_default_attrs")


@translates(Op.SAVE)
def _save(writer: Writer, node: Node) -> str:
    settings = writer.keywords(node, "global_step latest_filename write_state")
    arguments = [writer.argument(node, "save_path") or "None", *settings]
    return templates.call(f"{operand(writer.text(node.receiver_source))}.save", arguments)


@translates(Op.RESTORE)
def _restore(writer: Writer, node: Node) -> str:
    path = writer.argument(node, "save_path") or "None"
    return templates.call(f"{operand(writer.text(node.receiver_source))}.restore", [path])
