"""A queue of file names that the program fills and closes as soon as it has made it."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from itertools import takewhile

from tf1migrate.analysis.interpreter.values import Node, nodes_in
from tf1migrate.analysis.origins import called_word
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.streams.variables import path_of
from tf1migrate.core.imports import TF
from tf1migrate.source.syntax import block_of

_SLICES = f"{TF}.data.Dataset.from_tensor_slices"


@dataclass
class Stock:
    statements: list[ast.stmt]  # the enqueues, and then the close
    enqueues: list[Node]

    def to_dataset(self, site: QueueCall) -> None:
        edits, names = site.edits, []
        for enqueue in self.enqueues:
            given = enqueue.sources["vals"]
            [column] = getattr(given, "elts", [given])
            names.append("*" * (enqueue.op == ".enqueue_many") + edits.code(column))
        edits.replace(site.call, f"{_SLICES}([{', '.join(names)}])")
        for statement in self.statements:
            edits.remove(statement)


def stock_of(queue: Node) -> Stock | None:
    """Of `q = FIFOQueue(...)`, `q.enqueue([name]).run()` and `q.close().run()`, one after the other."""
    made = queue.step.statement
    if (
        queue.op != "queue.FIFOQueue"
        or not isinstance(made, ast.Assign)
        or made.value is not queue.expression
    ):
        return None
    name, block = path_of(made.targets[0]), block_of(made)
    later = block[block.index(made) + 1 :]
    statements = list(takewhile(lambda statement: name and _receiver(_run_by(statement)) == name, later))
    steps = [step for step in queue.step.frame.steps if step.time > queue.time][: len(statements)]
    nodes = [node for step in steps for node in step.nodes if node.expression is _run_by(step.statement)]
    if len(nodes) < max(len(statements), 2) or nodes[-1].op != ".close":
        return None
    return Stock(statements, nodes[:-1]) if all(map(_takes_names, nodes[:-1])) else None


def _run_by(statement: ast.stmt) -> ast.expr | None:
    """The `operation` of `operation.run()` or `session.run(operation)`."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or called_word(call) != "run" or call.keywords or len(call.args) > 1:
        return None
    return call.args[0] if call.args else getattr(call.func, "value", None)


def _receiver(call: ast.expr | None) -> str | None:
    method = getattr(call, "func", None)
    return path_of(method.value) if isinstance(method, ast.Attribute) else None


def _takes_names(enqueue: Node) -> bool:
    given = enqueue.sources.get("vals")
    is_listed = len(getattr(given, "elts", ())) == 1 or isinstance(given, ast.Constant)
    return (
        enqueue.op in (".enqueue", ".enqueue_many") and is_listed and not nodes_in(enqueue.facts["example"])
    )
