"""The statements that start queue runners without `start_queue_runners`."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word, last_word
from tf1migrate.analysis.scopes import parent

_HIDING_PACKAGES = re.compile(
    r"(tflearn|tensorlayer|tensorpack|deployment|object_detection|tensorflow\.models)\b"
    r"|tensorflow\.python(\.training)?(\.\*)?$|tensorflow\.python\.estimator\b"
    r"|tensorflow\.python\.training\.(training$|training\.|input|queue_runner|supervisor|monitored|evaluation)"
)
_STARTS = ("start_queue_runners", "QueueRunners", "create_threads", "Supervisor", "MonitoredSession")


def imports_unseen_queues(module: Module) -> bool:
    """Whether it imports a library that may make or start queue runners."""
    imported = (
        f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name
        for statement in module.index.imports
        for alias in statement.names
    )
    return any(map(_HIDING_PACKAGES.match, imported))


def may_start_runners(module: Module) -> bool:
    is_named = any(name in module.index.attributes or name in module.index.reads for name in _STARTS)
    return is_named or imports_unseen_queues(module)


def start_in(loop: ast.AST | None) -> ast.Call | None:
    """Of `for runner in get_collection(QUEUE_RUNNERS): threads += runner.create_threads(sess)`."""
    if not isinstance(loop, ast.For) or loop.orelse or called_word(loop.iter) != "get_collection":
        return None
    is_plain = len(loop.body) == 1 and isinstance(loop.body[0], ast.Expr | ast.AugAssign)
    if not is_plain or [*map(last_word, getattr(loop.iter, "args", ()))] != ["QUEUE_RUNNERS"]:
        return None
    calls = (node for node in ast.walk(loop) if isinstance(node, ast.Call))
    return next((call for call in calls if called_word(call) == "create_threads"), None)


def starting_block(call: ast.Call) -> ast.With | ast.withitem | None:
    """`with slim.queues.QueueRunners(sess):`, or that item of a `with` that has others."""
    item = parent(call)
    block = parent(item) if isinstance(item, ast.withitem) and not item.optional_vars else None
    if not isinstance(block, ast.With) or not isinstance(item, ast.withitem):
        return None
    return block if len(block.items) == 1 else item
