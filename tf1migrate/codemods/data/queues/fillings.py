"""A queue that a `QueueRunner` fills becomes the dataset of what went into it."""

from __future__ import annotations

import ast
from typing import Literal

from tf1migrate.analysis.interpreter.values import External, Node, Seq, Value, leaves, literal
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.producers import seed_of
from tf1migrate.codemods.data.queues.queue_call import QueueCall, means_the_same
from tf1migrate.codemods.data.queues.runners import Runner
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.structures import Element, Structure, structure_of
from tf1migrate.codemods.data.streams.variables import Variables, between, home_of, path_of, shared
from tf1migrate.core.imports import TF, support
from tf1migrate.source.syntax import start_of

_SETTINGS = ("capacity", "shapes", "seed")
_NOT_PLAIN = "fills a queue whose making, filling and runner are not plain steps of one function"


class Filling(Batch):
    """An `enqueue` or `enqueue_many` that a runner repeats. The dataset takes the queue's name."""

    def __init__(self, work: Work, site: QueueCall) -> None:
        super().__init__(work, site)
        self.queues = self._sites_of("queue")  # several, if branches make one each
        self.queue = self.queues[0]
        [runner_site, *others] = self._sites_of("runner")
        if others:
            raise site.blocked(_NOT_PLAIN)
        if self.kind in ("some", "any"):
            self.kind = "any"
            work.packed_queues.update(queue.call for queue in self.queues)
        made = {node for queue in self.queues for node in queue.nodes}
        uses = {node.op for node in self._all_nodes() if not made.isdisjoint(node.inputs)}
        if not uses:
            raise self.queue.blocked("makes a queue that no code in sight takes from")
        if uses <= {".dequeue_many", ".dequeue_up_to"} and len(self.queues) == 1 and "FIFO" in self.queue.op:
            work.batched_queues.add(self.queue.call)
        self._name = self._queue_name()
        self._runner = Runner(self.traces, site, runner_site)
        self.copies, self.tensors = self._runner.copies, self._runner.examples or self.tensors
        self.carriers = [self.tensors, *filter(None, [self.queue.argument("shapes")])]
        self.replaced = [*(statement_of(queue.call) for queue in self.queues), *self._runner.statements]
        self._runner_site = runner_site

    @property
    def parallel_calls(self) -> str:
        count = self._runner.count
        if count is None or ast.unparse(count) == "1":
            return ""
        is_at_hand = means_the_same(self.site, self._runner_site, count)
        return self.site.edits.code(count) if is_at_hand else f"{TF}.data.AUTOTUNE"

    def _kind(self, example: Value) -> str:
        if isinstance(example, Seq) and example.exact:
            return "one" if len(example.items) == 1 else "list"
        is_tensor = isinstance(example, Node) and structure_of([example]) is Structure.SINGLE
        return "dict" if is_tensor else super()._kind(example)  # which also goes through as it is

    def element(self, tensors: ast.expr) -> Element:
        edits, shapes = self.site.edits, self.queue.argument("shapes")
        are_tensors = all(
            isinstance(leaf, Node) for n in self.site.nodes for leaf in leaves(n.facts["example"])
        )
        if self.kind == "any" and shapes and are_tensors:
            shaped = self._shaped(edits.code(tensors), edits.code(shapes))
            return Element(f"{support('packing')}.as_queued({shaped})")
        if shapes is None and are_tensors:
            return super().element(tensors)
        is_tensor = self.kind == "dict" and all(isinstance(n.facts["example"], Node) for n in self.site.nodes)
        given = [tensors] if is_tensor else getattr(tensors, "elts", [])
        if shapes and not given and are_tensors and self.kind != "dict":
            return Element(self._shaped(edits.code(tensors), edits.code(shapes)))
        items = self._converted(given)
        if shapes is None:
            return Element.of(items)
        listed = getattr(shapes, "elts", [shapes])
        if all(isinstance(literal(value), list | tuple) for value in self.traces.values(shapes)):
            listed = listed if any(hasattr(shape, "elts") for shape in listed) else [shapes]
        if len(listed) != len(items) or not all(isinstance(s, ast.List | ast.Tuple) for s in listed):
            return Element(self._shaped(f"[{', '.join(items)}]", edits.code(shapes)))
        rows = ["None"] * self._is_many()
        sizes = (", ".join([*rows, *map(edits.code, shape.elts)]) for shape in listed)
        return Element.of([f"{TF}.ensure_shape({i}, [{size}])" for i, size in zip(items, sizes, strict=True)])

    def finish(self, chain: Chain, namer: Namer) -> None:
        edits, statement = self.site.edits, statement_of(self.site.call)
        for other in self.replaced:
            edits.remove(other)
        step = "" if self.work.buffers_batches(self.queue.call) else _holding(self.queue)
        if len(self.queues) > 1:
            step = f".apply({self._name})"
            for queue in self.queues:
                edits.replace(
                    statement_of(queue.call), f"{self._name} = lambda items: items{_holding(queue)}"
                )
        shares = any(queue.call in self.work.shared_queues for queue in self.queues)
        chain = chain.then(".unbatch()" * self._is_many(), step)
        self.work.assign_queue(edits, statement, self._name, chain, shares)

    def _are_tensors(self, given: ast.expr) -> bool:
        return all(isinstance(leaf, Node) for value in self.traces.values(given) for leaf in leaves(value))

    def _converted(self, items: list[ast.expr]) -> list[str]:
        """The queue gave its own types to values that were not tensors yet."""
        edits, given = self.site.edits, self.queue.required("dtypes")
        if items and all(map(self._are_tensors, items)):
            return [edits.code(item) for item in items]
        types = getattr(given, "elts", [given])
        is_plain = all(isinstance(value, External) for kind in types for value in self.traces.values(kind))
        if len(types) != len(items) or not is_plain or not means_the_same(self.queue, self.site, given):
            raise self.site.blocked("enqueues values that are not tensors, and that the queue converts")
        return [
            edits.code(item)
            if self._are_tensors(item)
            else f"{TF}.convert_to_tensor({edits.code(item)}, {edits.code(kind)})"
            for item, kind in zip(items, types, strict=True)
        ]

    def _is_many(self) -> bool:
        return bool(self.site.nodes[0].facts["symbol"] == ".enqueue_many")

    def _all_nodes(self) -> list[Node]:
        return [node for trace in self.traces.reaching(self.site.call) for node in trace.nodes]

    def _sites_of(self, part: Literal["queue", "runner"]) -> list[QueueCall]:
        made: dict[ast.AST, list[Node]] = {}
        for node in dict.fromkeys(node.facts[part] for node in self.site.nodes):
            made.setdefault(node.expression, []).append(node)
        if any(home_of(call) is not home_of(self.site.call) for call in made):
            raise self.site.blocked(_NOT_PLAIN)
        calls = (call for call in made if isinstance(call, ast.Call))
        return [QueueCall(call, made[call], self.site.edits) for call in calls]

    def _queue_name(self) -> str:
        """Nothing may read or change it, or the queue's settings, before it holds the dataset."""
        name, here = (
            path_of(getattr(self.site.call.func, "value", self.site.call)),
            statement_of(self.site.call),
        )
        variables = Variables(self.site.edits.module, home_of(here))
        for queue in self.queues:
            made, targets = statement_of(queue.call), getattr(parent(queue.call), "targets", [])
            earlier = [s for s in between(made, here) if here not in ast.walk(s)]
            is_used = shared([name or ""], variables.reads(*earlier) | variables.written(*earlier))
            if not name or [*map(path_of, targets)] != [name] or is_used or start_of(here) < start_of(made):
                raise queue.blocked(_NOT_PLAIN)
            if not means_the_same(queue, self.site, *filter(None, map(queue.argument, _SETTINGS))):
                raise queue.blocked("has settings that change before the queue is filled")
            if any(_written(queue, part) != _written(self.queue, part) for part in ("dtypes", "shapes")):
                raise queue.blocked("makes a queue for other tensors than the queue beside it")
        return name or ""


def _holding(queue: QueueCall) -> str:
    capacity = queue.whole_number("capacity")
    return f".shuffle({capacity}{seed_of(queue)})" if "Shuffle" in queue.op else f".prefetch({capacity})"


def _written(queue: QueueCall, parameter: str) -> str | None:
    given = queue.argument(parameter)
    return ast.unparse(given) if given else None
