"""Take away a `QueueRunner`, and the list of operations for its threads."""

from __future__ import annotations

import ast

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.project import Project, loaded_with
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_models.queues import BATCHES, PRODUCERS, PROVIDER
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.data.queues.joins import Copies, copied, copies_in
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import Variables, following, home_of, path_of


class Runner:
    """The way from one enqueue to the runner that repeats it."""

    def __init__(self, traces: Traces, enqueue: QueueCall, site: QueueCall) -> None:
        self._traces, self._enqueue, self._site = traces, enqueue, site
        self.statements: list[ast.stmt] = []  # that go with it
        self.copies: Copies | None = None  # if each thread has an enqueue of its own
        self.count: ast.expr | None = None  # of the threads
        self.examples: ast.expr | None = None  # the list that a comprehension enqueues, item by item
        if site.nodes[0].sources.keys() != {"queue", "enqueue_ops"} or any(n.inputs for n in site.nodes):
            raise site.blocked("makes a runner that does more than fill its queue")
        node: ast.AST = enqueue.call
        while node is not site.required("enqueue_ops"):
            node = self._outward(node)
        self._note_start()

    def _outward(self, node: ast.AST) -> ast.AST:
        """The next expression that holds the operation, or a list of it."""
        edits, above = self._site.edits, parent(node)
        if isinstance(above, ast.Assign):
            self.statements.append(above)
            return self._only_reader(above)
        outer = parent(above) if above else None
        found = (
            copied(outer) if isinstance(above, ast.List) and isinstance(outer, ast.BinOp) else copied(above)
        )
        if found and found.one is node and len(getattr(above, "elts", [node])) == 1:
            self.count = found.count or self.count
            self.copies = (
                found if isinstance(above, ast.ListComp) and node is self._enqueue.call else self.copies
            )
            return found.whole
        if isinstance(above, ast.ListComp) and node is self._enqueue.call and self._note_examples(above):
            return above
        given = self._site.required("enqueue_ops")
        found = copies_in(edits, given) if called_word(above) == "append" else None
        if found and found.one is node:
            self.copies, self.count = found, found.count
            self.statements.append(statement_of(node))
            return given
        raise self._site.blocked("makes a runner whose threads do not plainly do the same")

    def _note_examples(self, enqueues: ast.ListComp) -> bool:
        """For `[queue.enqueue(example) for example in copies]`."""
        [loop, *others] = enqueues.generators
        if others or loop.ifs or path_of(loop.target) != path_of(self._enqueue.required("vals")):
            return False
        self.copies, self.examples = copies_in(self._site.edits, loop.iter), loop.iter
        self.count = self.copies.count if self.copies else None
        return self.copies is not None

    def _only_reader(self, statement: ast.Assign) -> ast.expr:
        """Of a variable that other branches, or other queues, may use too."""
        edits = self._site.edits
        uses = [
            use
            for use in _uses(self._traces.project, edits.module, statement.value)
            for seen in [self._traces.evaluations(use)]
            if not seen
            or any(s.binding and statement in [t.statement for t in s.binding.steps] for s in seen)
        ]
        if len(statement.targets) > 1 or len(uses) != 1 or uses == [statement.value]:
            raise edits.blocked(statement.value, "makes a part of a queue runner that is also used elsewhere")
        return uses[0]

    def _note_start(self) -> None:
        """The runner is added to those that `start_queue_runners` starts, or is started by hand."""
        site, above = self._site, parent(self._site.call)
        use = self._only_reader(above) if isinstance(above, ast.Assign) else site.call
        statement = statement_of(use)
        call = getattr(statement, "value", None)
        self.statements.append(statement_of(site.call))
        if getattr(parent(use), "attr", "") == "create_threads" and use is not site.call:
            self._start_with_the_others(use)
            return
        first = statement_of(self._enqueue.call)
        is_sure = statement is first or statement in following(first)
        if (
            is_sure
            and isinstance(statement, ast.Expr)
            and isinstance(call, ast.Call)
            and call.args[-1:] == [use]
        ):
            head = [ast.unparse(part).rpartition(".")[2] for part in (call.func, *call.args[:-1])]
            if head in (["add_queue_runner"], ["add_to_collection", "QUEUE_RUNNERS"]) and not call.keywords:
                self.statements.append(statement)
                return
        raise site.blocked("makes a runner that is not simply added to the graph's queue runners")

    def _start_with_the_others(self, runner: ast.expr) -> None:
        """The graph's only runner is started as all were, so that its threads go the same way."""
        edits, call, maker = self._site.edits, parent(parent(runner) or runner), self._site.call.func
        given = bind(("sess", "coord", "daemon", "start"), call) if isinstance(call, ast.Call) else None
        queues = {
            node.expression
            for trace in self._traces.reaching(self._enqueue.call)
            for node in trace.nodes
            if node.op in (*PRODUCERS, *BATCHES, PROVIDER)
        }
        is_started = given and "sess" in given and getattr(given.get("start"), "value", None) is True
        if not (
            call
            and given
            and is_started
            and isinstance(maker, ast.Attribute)
            and queues == {self._enqueue.call}
        ):
            raise edits.blocked(runner, "starts a runner by hand, apart from the graph's other queues")
        arguments = ", ".join(
            f"{name}={edits.code(given[name])}" for name in ("sess", "coord") if name in given
        )
        edits.replace(call, f"{edits.code(maker.value)}.start_queue_runners({arguments})")


def is_kept(project: Project, module: Module, call: ast.Call) -> bool:
    """Whether the program returns a runner, or reads it from an object, to do with it as it likes."""
    uses = _uses(project, module, call)
    return not uses or any(
        home_of(use) is not home_of(call) or isinstance(statement_of(use), ast.Return) and _is_passed(use)
        for use in uses
    )


def _is_passed(use: ast.expr) -> bool:
    return not isinstance(parent(use), ast.Attribute | ast.Call)


def _uses(project: Project, module: Module, value: ast.expr) -> list[ast.expr]:
    """The reads of what a value is assigned to, or else the value itself."""
    target = getattr(parent(value), "targets", [None])[0]
    if isinstance(target, ast.Attribute):
        related = loaded_with(project, module)
        reads = (node for other in related for node in other.index.attributes.get(target.attr, ()))
        return [node for node in reads if isinstance(node.ctx, ast.Load)]
    return [*Variables(module, home_of(value)).uses(target.id)] if isinstance(target, ast.Name) else [value]
