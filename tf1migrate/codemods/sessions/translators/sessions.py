"""What monitored and supervised Sessions did besides running: restore, save, and watch for a stop."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Node,
    Seq,
    ValueKind,
    leaves,
    nodes_in,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.facts import (
    folder_parameter,
    has_run_before,
    is_managed,
    manager_of,
    saved_variables,
    saves_by_itself,
)
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.codemods.sessions.translators.checkpoints import MODULE, check_saved, named_variables
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF, stand_in

SAVE_IF_DUE = f"{MODULE}.save_if_due()"
_TIMERS = (
    "save_checkpoint_secs save_checkpoint_steps save_summaries_steps save_summaries_secs log_step_count_steps"
)


@checks(Op.SESSION)
def _check_session(program: TracedProgram, node: Node) -> None:
    if not is_managed(node):
        return
    only(node, f"master config hooks checkpoint_dir {_TIMERS}")
    if (manager := manager_of(node)) is not node:
        only(manager, "logdir global_step summary_op save_model_secs save_summaries_secs graph init_op")
    hooks = leaves(node.arguments["hooks"]) if "hooks" in node.arguments else []
    if not all(isinstance(hook, Node) and hook.value_kind is ValueKind.HOOK for hook in hooks):
        raise Obstacle.SESSION_SETUP.at(node, "this Session has a hook other than StopAtStepHook")
    if folder_parameter(node):
        _check_autosave(program, node)


def _check_autosave(program: TracedProgram, session: Node) -> None:
    manager, nodes = manager_of(session), program.trace.nodes
    if manager.step.frame is not session.step.frame or any(n.value_kind is ValueKind.SUMMARY for n in nodes):
        raise Obstacle.SESSION_SETUP.at(
            session, "this Session also writes summaries on a timer, or gets its folder from elsewhere"
        )
    if "savers" in session.graph.collections or "init_op" in manager.arguments:
        raise Obstacle.SESSION_SETUP.at(
            session, "this Session saves or initializes in a way of the program's own"
        )
    check_saved(session, saved_variables(session))


def managed_block(writer: Writer, node: Node) -> str:
    """The `with` item that replaces a Session, if any."""
    if not is_managed(node):
        return ""
    if folder := folder_parameter(node):
        return _autosave(writer, node, folder)
    needed = (other for run, nodes in writer.staging.needed.items() if run.session is node for other in nodes)
    reads = any(other.op == Op.GET_NEXT for other in needed)
    return f"{stand_in('contextlib')}.suppress({TF}.errors.OutOfRangeError)" if reads else ""


def _autosave(writer: Writer, session: Node, folder: str) -> str:
    manager = manager_of(session)
    step = writer.argument(manager, "global_step") or (
        None if "global_step" in manager.arguments else _global_step(writer, manager, session)
    )
    variables = named_variables(writer, session, saved_variables(session))
    arguments = [variables, writer.argument(manager, folder) or "", *([step] if step else [])]
    return templates.call(f"{MODULE}.autosave", [*arguments, *_intervals(writer, session)])


def _intervals(writer: Writer, session: Node) -> list[str]:
    manager = manager_of(session)
    if not saves_by_itself(session):
        return ["every_secs=None"]
    seconds = "save_checkpoint_secs" if manager is session else "save_model_secs"
    found = writer.keywords(manager, "save_checkpoint_steps:every_steps")
    if {seconds, "save_checkpoint_steps"} & manager.arguments.keys():
        found.insert(0, f"every_secs={writer.argument(manager, seconds)}")
    return found if manager is session else [*found, "at_exit=False"]


def _global_step(writer: Writer, session: Node, at: Node) -> str | None:
    found = next((v for v in session.facts["variables"] if v.facts["name"] == "global_step"), None)
    return writer.reach(found, at.step.frame, at.time, at.expression) if found else None


@translates(Op.SHOULD_STOP)
def _should_stop(writer: Writer, node: Node) -> str:
    [session] = nodes_in(node.arguments["self"])
    hooks = nodes_in(session.arguments.get("hooks") or Seq([]))
    if not hooks:
        return "False"
    hook, step = hooks[0], _global_step(writer, session, node)
    parameter = "last_step" if hook.constant("last_step") is not None else "num_steps"
    is_counted_on = parameter == "num_steps" and (
        session.constant("checkpoint_dir") is not None or has_run_before(writer.program.trace, session)
    )
    if (
        len(hooks) > 1
        or step is None
        or is_counted_on
        or not writer.program.purity.of_expression(hook.sources[parameter])
    ):
        raise Obstacle.SESSION_SETUP.at(hook, "it is not known at which step this hook stops")
    is_near = hook.step.frame is node.step.frame
    limit = (
        writer.argument(hook, parameter)
        if is_near
        else writer.reach(hook.arguments[parameter], node.step.frame, node.time, node.expression)
    )
    return f"({step} >= {operand(limit or '')})"


@translates(Op.START_THREADS)
def _start_threads(writer: Writer, node: Node) -> str:
    """A program that is lifted has no queue, and so no threads."""
    return NOTHING if isinstance(parent(node.expression), ast.Expr) else "[]"
