"""A queue that a `QueueRunner` fills becomes the dataset of what went into it."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import External, Node, Seq, Value, leaves, literal
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_models.queues import BATCHES, PRODUCERS, PROVIDER
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.iterators import Iterators
from tf1migrate.codemods.data.queues.producers import seed_of
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.readers import means_the_same
from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.module_edits import PlanEdits
from tf1migrate.codemods.data.streams.structures import Element, Structure, structure_of
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import Variables, between, home_of, path_of, shared
from tf1migrate.core.imports import TF
from tf1migrate.source.syntax import block_of

_NOT_PLAIN = "fills a queue whose making, filling and runner are not plain steps of one block"


class Filling(Batch):
    """An `enqueue` or `enqueue_many` that a runner repeats. The dataset takes the queue's name."""

    def __init__(self, traces: Traces, site: QueueCall) -> None:
        super().__init__(traces, site)
        self.queue = self._site_of("queue")
        self.runner = self._site_of("runner")
        if self.kind == "some":
            raise site.blocked("enqueues a list whose length is not known")
        if self.runner.nodes[0].sources.keys() != {"queue", "enqueue_ops"}:
            raise self.runner.blocked("makes a runner that closes its queue in a way of its own")
        if not any(not set(self.queue.nodes).isdisjoint(node.inputs) for node in self._all_nodes()):
            raise self.queue.blocked("makes a queue that no code in sight takes from")
        self._name = self._queue_name()
        self._threads = self._count_threads()
        self.replaced = [statement_of(self.queue.call), *self._runner_statements()]

    @property
    def parallel_calls(self) -> str:
        return self._threads

    def _kind(self, example: Value) -> str:
        if isinstance(example, Seq) and example.exact:
            return "one" if len(example.items) == 1 else "list"
        is_tensor = isinstance(example, Node) and structure_of([example]) is Structure.SINGLE
        return "dict" if is_tensor else super()._kind(example)  # which also goes through as it is

    def element(self, tensors: ast.expr) -> Element:
        edits, shapes = self.site.edits, self.queue.argument("shapes")
        if shapes is None and self._are_tensors(tensors):
            return super().element(tensors)
        is_tensor = all(isinstance(node.facts["example"], Node) for node in self.site.nodes)
        items = self._converted(
            [tensors] if is_tensor and self.kind == "dict" else getattr(tensors, "elts", [])
        )
        if shapes is None:
            return Element.of(items)
        listed = getattr(shapes, "elts", [shapes])
        if all(isinstance(literal(value), list | tuple) for value in self.traces.values(shapes)):
            listed = listed if any(hasattr(shape, "elts") for shape in listed) else [shapes]
        if len(listed) != len(items) or not all(isinstance(s, ast.List | ast.Tuple) for s in listed):
            raise self.queue.blocked("does not list one shape for each tensor")
        rows = ["None"] * self._is_many()
        sizes = (", ".join([*rows, *map(edits.code, shape.elts)]) for shape in listed)
        return Element.of(
            [f"{TF}.ensure_shape({item}, [{size}])" for item, size in zip(items, sizes, strict=True)]
        )

    def finish(self, chain: Chain, namer: Namer, iterators: Iterators, files: PlanEdits) -> None:
        edits, statement = self.site.edits, statement_of(self.site.call)
        capacity = edits.code(self.queue.required("capacity"))
        shuffles = "Shuffle" in self.queue.op
        holding = f".shuffle({capacity}{seed_of(self.queue)})" if shuffles else f".prefetch({capacity})"
        chain = chain.then(".unbatch()" * self._is_many(), holding)
        edits.replace(statement, chain.assigned_to(self._name, edits))
        for other in self.replaced:
            if other is not statement:
                edits.remove(other)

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

    def _site_of(self, part: str) -> QueueCall:
        nodes = [node.facts[part] for node in self.site.nodes]
        call, here = nodes[0].expression, statement_of(self.site.call)
        if any(node.expression is not call for node in nodes) or statement_of(call) not in block_of(here):
            raise self.site.blocked(_NOT_PLAIN)
        return QueueCall(call, nodes, self.site.edits)

    def _queue_name(self) -> str:
        """Nothing may read or change it, or the queue's settings, before it holds the dataset."""
        made, here = statement_of(self.queue.call), statement_of(self.site.call)
        targets = getattr(parent(self.queue.call), "targets", [])
        name = path_of(targets[0]) if len(targets) == 1 else None
        variables = Variables(self.site.edits.module, home_of(made))
        earlier = between(made, here)
        settings = filter(None, map(self.queue.argument, ("capacity", "shapes", "seed")))
        if not name or shared([name], variables.reads(*earlier) | variables.written(*earlier)):
            raise self.queue.blocked(_NOT_PLAIN)
        if not means_the_same(self.queue, self.site, *settings):
            raise self.queue.blocked("has settings that change before the queue is filled")
        return name

    def _count_threads(self) -> str:
        """From `[enqueue]` or `[enqueue] * threads`, which must be the only use of the operation."""
        given = self.runner.required("enqueue_ops")
        count: ast.expr | None = None
        if isinstance(given, ast.BinOp) and isinstance(given.op, ast.Mult):
            count, given = given.right, given.left
        is_counted = count is None or not any(isinstance(v, Seq) for v in self.traces.values(count))
        if (
            getattr(given, "elts", None) != [only_use(self.site.edits.module, self.site.call)]
            or not is_counted
        ):
            raise self.runner.blocked("makes a runner whose threads do not plainly do the same")
        code = self.site.edits.code(count) if count else "1"
        is_at_hand = count is None or statement_of(count) is statement_of(self.site.call)
        is_at_hand = is_at_hand or count is not None and means_the_same(self.site, self.runner, count)
        return "" if self.site.edits.spelled(code) == "1" else code if is_at_hand else f"{TF}.data.AUTOTUNE"

    def _runner_statements(self) -> list[ast.stmt]:
        """Those that make the runner and add it to the ones that `start_queue_runners` starts."""
        use = only_use(self.site.edits.module, self.runner.call)
        statement = statement_of(use)
        call = getattr(statement, "value", None)
        if getattr(parent(use), "attr", "") == "create_threads" and use is not self.runner.call:
            self._start_with_the_others(use)
            return [statement_of(self.runner.call)]
        is_added = isinstance(statement, ast.Expr) and isinstance(call, ast.Call) and call.args[-1:] == [use]
        if is_added and isinstance(call, ast.Call) and statement in block_of(statement_of(self.site.call)):
            head = [ast.unparse(part).rpartition(".")[2] for part in (call.func, *call.args[:-1])]
            if head in (["add_queue_runner"], ["add_to_collection", "QUEUE_RUNNERS"]) and not call.keywords:
                return [statement_of(self.runner.call), statement]
        raise self.runner.blocked("makes a runner that is not simply added to the graph's queue runners")

    def _start_with_the_others(self, runner: ast.expr) -> None:
        """The graph's only runner is started as all were, so that its threads go the same way."""
        edits, call, maker = self.site.edits, parent(parent(runner) or runner), self.runner.call.func
        given = bind(("sess", "coord", "daemon", "start"), call) if isinstance(call, ast.Call) else None
        queues = {
            node.expression for node in self._all_nodes() if node.op in (*PRODUCERS, *BATCHES, PROVIDER)
        }
        is_started = given and "sess" in given and getattr(given.get("start"), "value", None) is True
        if not (
            call and given and is_started and isinstance(maker, ast.Attribute) and queues == {self.site.call}
        ):
            raise edits.blocked(runner, "starts a runner by hand, apart from the graph's other queues")
        arguments = ", ".join(
            f"{name}={edits.code(given[name])}" for name in ("sess", "coord") if name in given
        )
        edits.replace(call, f"{edits.code(maker.value)}.start_queue_runners({arguments})")


def only_use(module: Module, call: ast.Call) -> ast.expr:
    """The call, or the one read of the variable that it is assigned to."""
    above = parent(call)
    if not isinstance(above, ast.Assign):
        return call
    variables = Variables(module, home_of(call))
    name = getattr(above.targets[0], "id", "")
    uses = variables.uses(name)
    if len(above.targets) > 1 or len(uses) != 1 or len(variables.scope.bindings[name]) != 1:
        raise Blocked(module.location(call), "makes a part of a queue runner that is also used elsewhere")
    return uses[0]
