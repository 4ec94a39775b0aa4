"""What Sessions did besides running: settings, checkpoints, summaries, and the watch for a stop."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.graph.values import (
    Const,
    Map,
    Node,
    Role,
    Seq,
    Unknown,
    leaves,
    literal,
    nodes_in,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.fetches import summaries_of
from tf1migrate.codemods.lift.layout import indented, operand
from tf1migrate.codemods.lift.rules import CHECKPOINTS, SESSIONS
from tf1migrate.codemods.lift.shared import identifier
from tf1migrate.codemods.lift.units import Form
from tf1migrate.codemods.lift.variables import only
from tf1migrate.codemods.lift.writer import NOTHING, Writer, translates
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF, stand_in

_OS = stand_in("os")
_GROWTH = "for gpu in {tf}.config.list_physical_devices({q}GPU{q}):\n>{tf}.config.experimental.set_memory_growth(gpu, True)"
_OLD_FILES = "checkpoints that TF1 wrote have other keys, and do not restore here; convert them as `tf1migrate explain checkpoints` shows"


@translates("settings")
def _settings(writer: Writer, node: Node) -> str:
    """Device settings must be made before TensorFlow starts, so they go to the top of the file."""
    shared, lines = writer.shared, []
    module = shared.module_of(node.expression)
    for name, value in node.arguments.items():
        known, code = literal(value), None
        if name in ("self", "gpu_options", "allow_soft_placement") or known is False or known == 0:
            continue
        if name in ("allow_growth", "per_process_gpu_memory_fraction"):
            is_chosen_later = "CUDA_VISIBLE_DEVICES" in module.text
            code = (
                f"{_OS}.environ[{{q}}TF_FORCE_GPU_ALLOW_GROWTH{{q}}] = {{q}}true{{q}}"
                if is_chosen_later
                else _GROWTH
            )
            if name != "allow_growth":
                message = "GPU memory now grows as needed; for a hard limit use tf.config.set_logical_device_configuration"
                shared.findings[
                    SESSIONS.finding(Level.REVIEW, node.location, message, topic="GPU memory fraction")
                ] = None
            name = "allow_growth"
        elif name == "log_device_placement" and (known is True or name in node.sources):
            lines.append(
                f"{TF}.debugging.set_log_device_placement({'True' if known is True else writer.argument(node, name)})"
            )
            continue
        elif name.endswith("_op_parallelism_threads") and isinstance(known, int):
            code = f"{{tf}}.config.threading.set_{name}({known})"
        elif (
            name == "device_count"
            and isinstance(value, Map)
            and [(literal(e.key), literal(e.value)) for e in value.entries.values()] == [("GPU", 0)]
        ):
            code = "{tf}.config.set_visible_devices([], {q}GPU{q})"
        if code is None:
            raise Blocked(node, f"the Session setting `{name}` has no TF2 form that can be written here")
        shared.define(module, name, code.format(tf=TF, q=module.quote))
    return "\n".join(lines)


def _checkpoint(writer: Writer, node: Node, variables: list[Node], with_optimizers: bool) -> str:
    things = list(dict.fromkeys(variable.facts.get("owner", variable) for variable in variables))
    if with_optimizers:
        made = (
            n
            for n in writer.shared.trace.nodes
            if "optimizer" in n.facts and n.graph is node.graph and n.time < node.time
        )
        things += dict.fromkeys(
            n.facts["optimizer"]
            for n in made
            if "GradientDescent" not in n.facts["optimizer"].facts["symbol"]
        )
    entries: dict[str, str] = {}
    for thing in things:
        if thing.step.control != node.step.control[: len(thing.step.control)]:
            raise Blocked(
                thing, "this is made under a condition or in a loop, so a checkpoint cannot list it"
            )
        if "deferred" in thing.facts and writer.units.form(thing.step.frame) is not Form.LAYER:
            raise Blocked(
                thing, "this variable is only made at the first step, so a checkpoint cannot list it"
            )
        kept = writer.units.of_home(thing.step.frame) if "deferred" in thing.facts else thing
        path = writer.reach(kept, node.step.frame, node.time, node.expression)
        stem = identifier(thing.facts.get("name") or "optimizer" * (thing.role is Role.OPTIMIZER) or path)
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
        return f"{TF}.train.Checkpoint(**{writer.argument(node, 'var_list')})"
    is_all = (
        given is None
        or literal(given) is None
        or any(
            n.op == "collection" and n.facts["key"] == "variables"
            for n in writer.nodes(node.sources["var_list"])
        )
    )
    return _checkpoint(writer, node, node.facts["variables"], is_all)


def _manager(writer: Writer, node: Node, checkpoint: str, folder: str, keep: str, name: str) -> str:
    return writer.call(
        f"{TF}.train.CheckpointManager",
        [checkpoint, folder, f"max_to_keep={keep}", f"checkpoint_name={name}"],
        node.expression,
    )


@translates("save")
def _save(writer: Writer, node: Node) -> str:
    only(node, "sess save_path global_step write_meta_graph")
    shared, [saver] = writer.shared, nodes_in(node.arguments["self"])
    checkpoint = operand(writer.text(node.expression.func.value))  # type: ignore[attr-defined]
    path, step = writer.argument(node, "save_path") or "", writer.argument(node, "global_step")
    shared.saves.append(node)
    if step is None:
        if not any(
            re.search(r"latest_checkpoint|get_checkpoint_state", m.text) for m in shared.modules.values()
        ):
            return f"{checkpoint}.write({path})"
        if any(
            n.op == "restore" and isinstance(n.arguments.get("save_path"), Const) for n in shared.trace.nodes
        ):
            raise Blocked(node, "this checkpoint is found both by its exact name and as the latest one")
        step = "0"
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
            f"{_OS}.path.dirname({path}) or {shared.string('.', given)}",
            f"{_OS}.path.basename({path})",
        )
    return f"{_manager(writer, node, checkpoint, folder, str(keep or None), name)}.save({step})"


@translates("restore")
def _restore(writer: Writer, node: Node) -> str:
    shared = writer.shared
    if not any(other.op == "save" and other.time < node.time for other in shared.trace.nodes):
        shared.findings[CHECKPOINTS.finding(Level.REVIEW, node.location, _OLD_FILES)] = None
    shared.saves.append(node)
    checkpoint = operand(writer.text(node.expression.func.value))  # type: ignore[attr-defined]
    return f"{checkpoint}.restore({writer.argument(node, 'save_path')}).expect_partial()"


def managed_block(
    writer: Writer, node: Node, statement: ast.With
) -> tuple[tuple[str, ...], str, tuple[str, ...]]:
    """What comes before the block of a Session, the `with` item that replaces it, and what comes after."""
    if node.op != "session" or node.facts["symbol"] in ("Session", "InteractiveSession"):
        return (), "", ()
    shared = writer.shared
    owner = next(iter(nodes_in(node.arguments.get("self") or Seq([]))), node)
    only(
        node,
        "config hooks checkpoint_dir save_checkpoint_secs save_summaries_steps save_summaries_secs log_step_count_steps",
    )
    if owner is not node:
        only(owner, "logdir global_step summary_op save_model_secs save_summaries_secs graph init_op")
    hooks = list(leaves(node.arguments["hooks"])) if "hooks" in node.arguments else []
    if not all(isinstance(hook, Node) and hook.role is Role.HOOK for hook in hooks):
        raise Blocked(node, "this Session has a hook other than StopAtStepHook")
    reads = any(
        other.op == "get_next"
        for run, needed in shared.staging.needed.items()
        if run.session is node
        for other in needed
    )
    manager = f"{stand_in('contextlib')}.suppress({TF}.errors.OutOfRangeError)" if reads else ""
    parameter = "checkpoint_dir" if owner is node else "logdir"
    if owner.constant(parameter) is None:
        return (), manager, ()
    if owner.step.frame is not node.step.frame or any(
        other.role is Role.SUMMARY for other in shared.trace.nodes
    ):
        raise Blocked(
            node, "this Session also writes summaries on a timer, or gets its folder from elsewhere"
        )
    checkpoint, saver = (
        shared.fresh((statement, stem), stem, statement) for stem in ("checkpoint", "manager")
    )
    variables = [variable for variable in owner.facts["variables"] if not variable.facts.get("local")]
    folder = writer.argument(owner, parameter) or ""
    before = [f"{checkpoint} = {_checkpoint(writer, node, variables, True)}"]
    shared.saves.append(node)
    if owner.constant("save_model_secs", 1) == 0 or owner.constant("save_checkpoint_secs", 1) in (None, 0):
        before.append(f"{checkpoint}.restore({TF}.train.latest_checkpoint({folder})).expect_partial()")
        shared.findings[CHECKPOINTS.finding(Level.REVIEW, node.location, _OLD_FILES)] = None
        return tuple("\n".join(before).split("\n")), manager, ()
    before.append(
        f"{saver} = {_manager(writer, node, checkpoint, folder, '5', shared.string('model.ckpt', statement))}"
    )
    before.append(f"{checkpoint}.restore({saver}.latest_checkpoint).expect_partial()")
    message = f"the checkpoint is now saved at the end only, not on a timer too; {_OLD_FILES}"
    shared.findings[CHECKPOINTS.finding(Level.REVIEW, node.location, message)] = None
    step = _global_step(writer, node, node)
    return tuple("\n".join(before).split("\n")), manager, (f"{saver}.save({step or ''})",)


def _global_step(writer: Writer, session: Node, at: Node) -> str | None:
    found = next((v for v in session.graph.variables if v.facts["name"] == "global_step"), None)
    return found and writer.reach(found, at.step.frame, at.time, at.expression)


@translates("should_stop")
def _should_stop(writer: Writer, node: Node) -> str:
    [session] = nodes_in(node.arguments["self"])
    hooks = nodes_in(session.arguments.get("hooks") or Seq([]))
    if not hooks:
        return "False"
    hook, step = hooks[0], _global_step(writer, session, node)
    parameter = "last_step" if hook.constant("last_step") is not None else "num_steps"
    is_counted_on = parameter == "num_steps" and (
        session.constant("checkpoint_dir") is not None
        or any(r.time < session.time and r.session.graph is session.graph for r in writer.shared.trace.runs)
    )
    if (
        len(hooks) > 1
        or step is None
        or is_counted_on
        or not writer.shared.purity.of_expression(hook.sources[parameter])
    ):
        raise Blocked(hook, "it is not known at which step this hook stops")
    is_near = hook.step.frame is node.step.frame
    limit = (
        writer.argument(hook, parameter)
        if is_near
        else writer.reach(hook.arguments[parameter], node.step.frame, node.time, node.expression)
    )
    return f"({step} >= {operand(limit or '')})"


@translates("writer")
def _summary_writer(writer: Writer, node: Node) -> str:
    only(node, "logdir graph graph_def max_queue filename_suffix flush_secs")
    arguments = [writer.argument(node, "logdir") or "", *writer.keywords(node, "max_queue filename_suffix")]
    return writer.call(f"{TF}.summary.create_file_writer", arguments, node.expression)


@translates("writer.add_graph")
def _add_graph(writer: Writer, node: Node) -> str:
    return NOTHING


@translates("writer.add_summary")
def _add_summary(writer: Writer, node: Node) -> str:
    shared, given, near = writer.shared, node.arguments.get("summary"), node.expression
    roots = given.roots() if isinstance(given, Unknown) else []
    pairs = (
        pair
        for run in shared.trace.runs
        for pair in zip(leaves(run.result), leaves(run.fetches), strict=False)
    )
    fetched = [
        fetch
        for result, fetch in pairs
        if result in roots and isinstance(fetch, Node) and fetch.role is Role.SUMMARY
    ]
    kinds = {tuple((s.facts["tag"], s.facts["symbol"]) for s in summaries_of(fetch)) for fetch in fetched}
    if len(kinds) != 1 or len(fetched) < len(roots) or not isinstance(parent(near), ast.Expr):
        raise Blocked(node, "it is not known which summaries this writes")
    values, step = writer.argument(node, "summary") or "", writer.argument(node, "global_step") or "0"
    if not values.isidentifier():
        name = shared.fresh((shared.module_of(near), "summary"), "summary_values", near)
        writer.before += f"{name} = {values}".split("\n")
        values = name
    lines = []
    for summary in summaries_of(fetched[0]):
        only(summary, "tensor values max_outputs")
        tag = shared.string(summary.facts["tag"], near)
        if "image" in summary.facts["symbol"]:
            raise Blocked(summary, "TF1 scaled the pixels of an image summary, and TF2 clips them")
        lines.append(f"{TF}.{summary.facts['symbol']}({tag}, {values}[{tag}])")
    target = operand(writer.text(near.func.value))  # type: ignore[attr-defined]
    writer.before += [
        f"with {target}.as_default(step={step}):",
        *indented(lines or ["pass"], shared.module_of(near).indent_unit),
    ]
    return NOTHING


@translates("iterator")
def _iterator(writer: Writer, node: Node) -> str:
    iterators = writer.runs.iterators  # type: ignore[attr-defined]
    if node.facts["style"] != "one_shot" or node.expression in iterators.elided:
        return NOTHING
    if node.facts["dataset"] in writer.staging.per_run:
        raise Blocked(node, "the dataset of this one-shot iterator depends on a run")
    given = node.sources.get("dataset") or node.expression.func.value  # type: ignore[attr-defined]
    return str(iterators.started(node, writer.text(given), given))
