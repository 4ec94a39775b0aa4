"""Summaries of single examples and of queues, which a dataset cannot write."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, nodes_in, upstream
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.pipelines import (
    Examples,
)
from tf1migrate.codemods.data.queues.work import Work

NOT_IN_A_MAP = "makes a summary, which a map function cannot do"
_GAUGE = "this summary of how full a queue is has been commented out, as there is no such queue now"
_SILENCED = "# summary"  # noted among the names that plans take, as pipelines may share a helper


def is_summary(node: Node) -> bool:
    return node.op == Op.SUMMARY or node.op.startswith("summary.") or node.op.endswith("_summary")


def _is_unread_entry(project: Project, node: Node) -> bool:
    """`add_to_collection("name", x)`, where no other code has that name."""
    key = node.sources.get("name") if node.op == "add_to_collection" else None
    if not isinstance(key, ast.Constant) or not isinstance(key.value, str):
        return False
    modules = (module for module in project.modules.values() if key.value in module.text and module.parses)
    return [n for m in modules for n in m.nodes if isinstance(n, ast.Constant) and n.value == key.value] == [
        key
    ]


def _measures_a_queue(node: Node, queues: list[Node]) -> bool:
    sizes = (found for found in upstream([node]) if found.op == ".size" and found.step is node.step)
    return any(given in queues for size in sizes for given in size.inputs)


def silence(work: Work) -> tuple[set[ast.AST], set[ast.AST]]:
    """A summary of a single example took one more from the queue, which a map function cannot do.

    Returns the statements that are commented out, and those that stay because other code needs them.
    """
    found: dict[ast.stmt, Node] = {}
    gauges: dict[ast.stmt, Node] = {}
    for examples, nodes in work.pipeline.nodes.items():
        for node in examples.trace.nodes:
            if examples.is_batched(node) and not examples.sources_of(node).isdisjoint(nodes):
                if is_summary(node) or _is_unread_entry(work.traces.project, node):
                    found[node.step.statement] = node
            elif is_summary(node) and _measures_a_queue(node, nodes):
                gauges[node.step.statement] = node
    shared: set[ast.AST] = {statement for statement in found if _is_shared(work, statement)}
    found |= gauges
    for statement, node in found.items():
        if not isinstance(statement, ast.Expr) or statement.value is not node.expression:
            raise Blocked(node, NOT_IN_A_MAP)
        if statement in shared:
            work.review(
                node.location,
                "this summary stays for its other callers, but is not written for the examples that are now "
                "inside a dataset; make it from the batch if you need it",
            )
            continue
        if (statement, _SILENCED) in work.files.taken:
            continue
        work.files.taken.add((statement, _SILENCED))
        edits = work.files[node.step.frame.module]
        lines = edits.module.source(statement).split("\n")
        edits.replace(statement, "\n".join(f"# {line.strip()}" for line in lines))
        what = "summary" if is_summary(node) else "entry of a collection"
        message = (
            f"this {what} of a single example is commented out, as it would now be inside the dataset; "
            "make it from the batch if you need it"
        )
        work.review(node.location, _GAUGE if statement in gauges else message)
    return set(found.keys() - shared), shared


def _is_shared(work: Work, summary: ast.stmt) -> bool:
    """Whether it also runs for a tensor that is on its way to no batch."""
    return any(
        not examples.is_batched(node)
        for examples in map(Examples, work.traces.reaching(summary))
        for step in examples.trace.steps.get(summary, ())
        for node in filter(is_summary, step.nodes)
    )


def check_merged(examples: Examples, silenced: set[ast.AST]) -> None:
    """Queues add summaries of their own. Without any, `merge_all` gives None, which cannot be run."""
    trace = examples.trace
    if any(is_summary(node) and node.step.statement not in silenced for node in trace.nodes):
        return
    for node in (node for run in trace.runs for node in nodes_in(run.fetches)):
        if node.facts.get("symbol") == "summary.merge_all":
            raise Blocked(node, "merges summaries, and the queues' own are the only ones in sight")
