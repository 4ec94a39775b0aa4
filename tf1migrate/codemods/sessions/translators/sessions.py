"""What monitored and supervised Sessions did besides running: restore, save, and watch for a stop."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import (
    Node,
    Seq,
    ValueKind,
    leaves,
    nodes_in,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions.facts import has_run_before, is_managed
from tf1migrate.codemods.sessions.layout import operand
from tf1migrate.codemods.sessions.rules import CHECKPOINTS
from tf1migrate.codemods.sessions.translators.checkpoints import OLD_FILES, checkpoint_of, manager_of
from tf1migrate.codemods.sessions.translators.variables import only
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF, stand_in

_TIMERS = "save_checkpoint_secs save_summaries_steps save_summaries_secs log_step_count_steps"


def managed_block(
    writer: Writer, node: Node, statement: ast.With
) -> tuple[tuple[str, ...], str, tuple[str, ...]]:
    """What comes before the block of a Session, the `with` item that replaces it, and what comes after."""
    if not is_managed(node):
        return (), "", ()
    shared = writer.shared
    owner = next(iter(nodes_in(node.arguments.get("self") or Seq([]))), node)
    only(
        node,
        f"master config hooks checkpoint_dir {_TIMERS}",
    )
    if owner is not node:
        only(owner, "logdir global_step summary_op save_model_secs save_summaries_secs graph init_op")
    hooks = leaves(node.arguments["hooks"]) if "hooks" in node.arguments else []
    if not all(isinstance(hook, Node) and hook.role is ValueKind.HOOK for hook in hooks):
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
        other.role is ValueKind.SUMMARY for other in shared.trace.nodes
    ):
        raise Blocked(
            node, "this Session also writes summaries on a timer, or gets its folder from elsewhere"
        )
    checkpoint, saver = (
        shared.fresh((statement, stem), stem, statement) for stem in ("checkpoint", "manager")
    )
    variables = [variable for variable in owner.facts["variables"] if not variable.facts.get("local")]
    folder = writer.argument(owner, parameter) or ""
    before = [f"{checkpoint} = {checkpoint_of(writer, node, variables, True)}"]
    if owner.constant("save_model_secs", 1) == 0 or owner.constant("save_checkpoint_secs", 1) in (None, 0):
        before.append(f"{checkpoint}.restore({TF}.train.latest_checkpoint({folder})).expect_partial()")
        shared.findings[CHECKPOINTS.finding(Level.REVIEW, node.location, OLD_FILES)] = None
        return tuple("\n".join(before).split("\n")), manager, ()
    if any(isinstance(inner, ast.Return) for inner in ast.walk(statement)):
        raise Blocked(node, "this Session saves when it is left, which a `return` would now skip")
    shared.saves.append(node)
    name = shared.string("model.ckpt", statement)
    before.append(f"{saver} = {manager_of(writer, node, checkpoint, folder, '5', name)}")
    before.append(f"{checkpoint}.restore({saver}.latest_checkpoint).expect_partial()")
    message = f"this now saves at the end only, not on a timer too; {OLD_FILES}"
    shared.findings[CHECKPOINTS.finding(Level.REVIEW, node.location, message)] = None
    step = _global_step(writer, node, node)
    return tuple("\n".join(before).split("\n")), manager, (f"{saver}.save({step or ''})",)


def _global_step(writer: Writer, session: Node, at: Node) -> str | None:
    found = next((v for v in session.facts["variables"] if v.facts["name"] == "global_step"), None)
    return writer.reach(found, at.step.frame, at.time, at.expression) if found else None


@translates("should_stop")
def _should_stop(writer: Writer, node: Node) -> str:
    [session] = nodes_in(node.arguments["self"])
    hooks = nodes_in(session.arguments.get("hooks") or Seq([]))
    if not hooks:
        return "False"
    hook, step = hooks[0], _global_step(writer, session, node)
    parameter = "last_step" if hook.constant("last_step") is not None else "num_steps"
    is_counted_on = parameter == "num_steps" and (
        session.constant("checkpoint_dir") is not None or has_run_before(writer.shared.trace, session)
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


@translates("start_threads")
def _start_threads(writer: Writer, node: Node) -> str:
    """A program that is lifted has no queue, and so no threads."""
    return NOTHING if isinstance(parent(node.expression), ast.Expr) else "[]"
