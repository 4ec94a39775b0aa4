"""Slim's `prefetch_queue` becomes an iterator, whose readers share its elements as they did the queue's."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import leaves
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_models.queues import DEQUEUES
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.streams.variables import home_of


class Prefetch(Batch):
    def steps(self) -> list[str]:
        return [f".prefetch({self.site.whole_number('capacity') if self.site.argument('capacity') else 8})"]

    def read(self, dataset: str) -> None:
        edits, call, files = self.site.edits, self.site.call, self.work.files
        edits.replace(call, self.work.iterators.over(edits, call, dataset))
        dequeues = {
            dequeue: module
            for trace in self.traces.reaching(call)
            for dequeue, module in self._dequeues(trace).items()
        }
        if not dequeues:
            raise self.site.blocked("makes a queue that no code in sight takes from")
        for dequeue, module in dequeues.items():
            assert isinstance(dequeue.func, ast.Attribute)
            queues = (leaf for value in self.traces.values(dequeue.func.value) for leaf in leaves(value))
            if not set(self.site.nodes).issuperset(queues):
                raise files[module].blocked(dequeue, "takes from this queue, and from another")
            element = f"{files[module].code(dequeue.func.value)}.get_next()"
            files[module].replace(dequeue, self.as_dequeued(files[module], dequeue, element))

    def _dequeues(self, trace: Trace) -> dict[ast.Call, Module]:
        queues, found = set(self.site.nodes), {}
        for node in (node for node in trace.nodes if not queues.isdisjoint(node.inputs)):
            if node.op != ".dequeue" or not isinstance(node.expression, ast.Call):
                raise Blocked(node, "uses the prefetch queue other than to take one element")
            found[node.expression] = node.frame.module
        for escape in trace.escapes:
            if not queues.isdisjoint(escape.nodes):
                raise Blocked(escape.step, "hands the prefetch queue to code that cannot be followed")
        for module in dict.fromkeys(frame.module for frame in trace.frames):
            for method in (m for name in DEQUEUES for m in module.index.attributes.get(name[1:], ())):
                if not self.traces.values(method) and not _is_in_a_reader(method):
                    raise Blocked(module.location(method), "may take from the prefetch queue out of sight")
        return found


def _is_in_a_reader(method: ast.Attribute) -> bool:
    """The `read` of a subclass of `ReaderBase` takes from a queue of file names."""
    bases = getattr(parent(home_of(method)), "bases", ())
    return any(ast.unparse(base).endswith("ReaderBase") for base in bases)
