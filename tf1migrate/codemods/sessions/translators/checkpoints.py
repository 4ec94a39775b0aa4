"""`tf.train.Saver` as `tf.train.Checkpoint`."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.values import (
    Map,
    Node,
    Unknown,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions.blocked import NeedsVariables
from tf1migrate.codemods.sessions.facts import is_within_control, keeps_state
from tf1migrate.codemods.sessions.layout import operand
from tf1migrate.codemods.sessions.plan.function_kinds import Form
from tf1migrate.codemods.sessions.plan.shared import identifier
from tf1migrate.codemods.sessions.rules import CHECKPOINTS
from tf1migrate.codemods.sessions.translators.variables import only
from tf1migrate.codemods.sessions.writer import Writer, translates
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF, stand_in

OS = stand_in("os")

_ASKS_FOR_LATEST = re.compile(r"latest_checkpoint|get_checkpoint_state")
_SAVE_AS_LATEST = '''\
def {name}(checkpoint, path):
>"""Save under exactly this name, where `latest_checkpoint` finds it."""
>folder, name = {os}.path.split(checkpoint.write(path))
>with {tf}.io.gfile.GFile({os}.path.join(folder, {q}checkpoint{q}), {q}w{q}) as state:
>>state.write(f'model_checkpoint_path: "{{name}}"')
>return path'''
OLD_FILES = "checkpoints that TF1 wrote have other keys, and must be converted before they restore here"


def checkpoint_of(writer: Writer, node: Node, variables: list[Node], with_optimizers: bool) -> str:
    things = list(dict.fromkeys(v if "average_of" in v.facts else v.facts.get("owner", v) for v in variables))
    if with_optimizers:
        made = (
            n
            for n in writer.shared.trace.nodes
            if "optimizer" in n.facts
            and n.time < node.time
            and not set(n.facts["variables"]).isdisjoint(variables)
        )
        things += dict.fromkeys(n.facts["optimizer"] for n in made if keeps_state(n.facts["optimizer"]))
    entries: dict[str, str] = {}
    for thing in things:
        if not is_within_control(node.step, thing.step):
            raise Blocked(
                thing, "this is made under a condition or in a loop, so a checkpoint cannot list it"
            )
        is_missing = "deferred" in thing.facts and not writer.staging.builds_early
        if is_missing and writer.units.form(thing.step.frame) is not Form.LAYER:
            raise NeedsVariables(thing, "this is only made at the first step, so a checkpoint cannot list it")
        kept = writer.units.of_home(thing.step.frame) if is_missing else thing
        path = writer.reach(kept, node.step.frame, node.time, node.expression)
        stem = identifier(
            thing.facts.get("name") or "optimizer" * (thing.role is ValueKind.OPTIMIZER) or path
        )
        stem = (
            f"{stem}_"
            if stem in ("save", "restore", "read", "write", "root", "save_counter", "sync") or stem[0] == "_"
            else stem
        )
        key = next(name for name in (stem, *(f"{stem}_{n}" for n in range(1, 999))) if name not in entries)
        entries[key.lstrip("_")] = path
    return writer.call(
        f"{TF}.train.Checkpoint", [f"{key}={path}" for key, path in entries.items()], node.expression
    )


@translates("saver")
def _saver(writer: Writer, node: Node) -> str:
    only(node, "var_list max_to_keep")
    given = node.arguments.get("var_list")
    if isinstance(given, Unknown) or not getattr(given, "exact", True):
        raise Blocked(node, "it is not known which variables this Saver has")
    if isinstance(given, Map):
        keys = [literal(entry.key) for entry in given.entries.values()]
        savers = sum(other.op == "saver" for other in writer.shared.trace.nodes)
        is_rewritten = any(other.facts.get("found") is given for other in writer.shared.trace.nodes)
        if (
            savers > 1
            and not is_rewritten
            and not all(isinstance(key, str) and key == identifier(key) for key in keys)
        ):
            raise Blocked(node, "these names would not match those that another checkpoint gives variables")
        return f"{TF}.train.Checkpoint(**{writer.argument(node, 'var_list')})"
    is_all = (
        given is None
        or literal(given) is None
        or any(
            n.op == "collection" and n.facts["key"] == "variables"
            for n in writer.nodes(node.sources["var_list"])
        )
    )
    return checkpoint_of(writer, node, node.facts["variables"], is_all)


def manager_of(writer: Writer, node: Node, checkpoint: str, folder: str, keep: str, name: str) -> str:
    return writer.call(
        f"{TF}.train.CheckpointManager",
        [checkpoint, folder, f"max_to_keep={keep}", f"checkpoint_name={name}"],
        node.expression,
    )


@translates("save")
def _save(writer: Writer, node: Node) -> str:
    only(node, "sess save_path global_step write_meta_graph")
    shared, [saver] = writer.shared, nodes_in(node.arguments["self"])
    checkpoint = operand(writer.text(node.receiver_source))
    path, step = writer.argument(node, "save_path") or "", writer.argument(node, "global_step")
    shared.saves.append(node)
    if step is None:
        if not any(_ASKS_FOR_LATEST.search(module.text) for module in shared.project.modules.values()):
            return f"{checkpoint}.write({path})"
        module = shared.module_of(node.expression)
        function = shared.fresh((module, "save"), "save_as_latest", node.expression)
        shared.define(module, function, _SAVE_AS_LATEST.format(name=function, tf=TF, os=OS, q=module.quote))
        return writer.call(function, [checkpoint, path], node.expression)
    keep = saver.constant("max_to_keep", 5)
    if keep is ...:
        keep = (
            writer.argument(saver, "max_to_keep")
            if saver.step.frame is node.step.frame
            else writer.reach(saver.arguments["max_to_keep"], node.step.frame, node.time, node.expression)
        )
        keep = f"{operand(keep or '')} or None"
    given = node.sources["save_path"]
    if (
        isinstance(given, ast.Call)
        and ast.unparse(given.func).endswith("path.join")
        and len(given.args) == 2
        and "/" not in str(getattr(given.args[1], "value", "/"))
    ):
        folder, name = map(writer.text, given.args)
    elif isinstance(given, ast.Constant) and "\\" not in str(given.value):
        folder, _, name = (shared.string(part, given) for part in str(given.value).rpartition("/"))
        folder = folder if "/" in str(given.value) else shared.string(".", given)
    else:
        if not shared.purity.of_expression(given):
            raise Blocked(node, "the path of this checkpoint would have to be worked out twice")
        folder, name = (
            f"{OS}.path.dirname({path}) or {shared.string('.', given)}",
            f"{OS}.path.basename({path})",
        )
    return f"{manager_of(writer, node, checkpoint, folder, str(keep or None), name)}.save({step})"


@translates("restore")
def _restore(writer: Writer, node: Node) -> str:
    shared = writer.shared
    if not any(other.op == "save" and other.time < node.time for other in shared.trace.nodes):
        shared.findings[CHECKPOINTS.finding(Level.REVIEW, node.location, OLD_FILES)] = None
    checkpoint = operand(writer.text(node.receiver_source))
    path = writer.argument(node, "save_path")
    return f"{checkpoint}.restore({path}).expect_partial().assert_nontrivial_match()"
