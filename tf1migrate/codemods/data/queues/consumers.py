"""Each reader of a dataset gets all of its items, whereas the readers of a queue shared them."""

from __future__ import annotations

import ast
from itertools import combinations

from tf1migrate.analysis.interpreter.values import Node, nodes_in
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.analysis.tf_models.queues import DEQUEUES, READS, SLICE_PRODUCER
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.pipelines import Examples, exclude_each_other, is_repeated
from tf1migrate.codemods.data.queues.work import Work

_UNSEEN_READER = (
    "this now reads a dataset of file names, and a function with no caller in sight leads here; "
    "its callers must give it a reader from `tf1_support.readers`"
)


def check_queue(work: Work, examples: Examples, queue: Node, silenced: set[ast.AST]) -> None:
    """Notes a queue that has several readers."""
    if queue.op == SLICE_PRODUCER:
        return
    consumers = [node for node in examples.consumers.get(queue, []) if node.step.statement not in silenced]
    fillings = list(queue.facts.get("fillings", ()))
    is_mixed = any(a.expression is not b.expression for a, b in _together(fillings))
    for node in consumers:
        if node.op not in (*READS, *DEQUEUES):
            raise Blocked(node, "uses the queue other than to read from it")
        if is_mixed or any(node.time < f.time and not exclude_each_other(node, f) for f in fillings):
            raise Blocked(node, "takes from a queue that is filled later, or from several places")
    if _compete(work, consumers, queue):
        work.shared_queues.add(queue.expression)
    for escape in examples.trace.escapes:
        if queue not in escape.nodes or escape.reason.endswith("`print`"):
            continue
        is_read = any(statement_of(read.call) is escape.step.statement for read in work.of(*READS))
        if not is_read or escape.step.time < examples.trace.probes_start:
            raise Blocked(escape.step, "hands the queue to code that cannot be followed")
        if Fallback.READER_OBJECTS not in work.fallbacks:
            raise NeedsFallback(Fallback.READER_OBJECTS)
        work.review(escape.step.location, _UNSEEN_READER)


def check_reader(work: Work, examples: Examples, reader: Node) -> None:
    """A reader carries its open file from one read to the next."""
    reads = examples.consumers.get(reader, [])
    for node in reads:
        if node.op not in READS:
            raise Blocked(node, "uses the reader other than to read")
    for first, second in _together(reads):
        if nodes_in(first.arguments["queue"]) != nodes_in(second.arguments["queue"]):
            raise Blocked(second, "reads a second queue with the same reader")
    apart = [n for n in reads if not any(b.op.endswith("_join") for b in examples.batches.get(n, ()))]
    if _compete(work, apart, reader):
        raise Blocked(apart[-1], "is one of several reads that share the records of one reader")
    for escape in examples.trace.escapes:
        if reader in escape.nodes:
            raise Blocked(escape.step, "hands the reader to code that cannot be followed")


def _compete(work: Work, consumers: list[Node], source: Node) -> bool:
    """Whether several of them run, once the copies of a join have given way to one."""
    copies = work.copied
    if any(is_repeated(node, source) and node.expression not in copies for node in consumers):
        return True
    return any(
        a.expression not in copies or copies[a.expression] != copies.get(b.expression)
        for a, b in _together(consumers)
    )


def _together(nodes: list[Node]) -> list[tuple[Node, Node]]:
    return [pair for pair in combinations(nodes, 2) if not exclude_each_other(*pair)]
