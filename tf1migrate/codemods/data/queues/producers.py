"""An input producer becomes a dataset of its items, shuffled and repeated."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Node, Seq, Unknown, leaves, members, nodes_in, upstream
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.analysis.tf_models.queues import DEQUEUES, READS, SLICE_PRODUCER
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.pipelines import Examples, exclude_each_other
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import is_unconditional, path_of
from tf1migrate.core.imports import TF

MATCH_ONCE = "io.match_filenames_once"
_ITEMS = ("string_tensor", "input_tensor", "tensor_list", "limit")


class Producer:
    def __init__(self, traces: Traces, site: QueueCall, globbed: set[Node]) -> None:
        self.site = site
        self.items = site.required(*_ITEMS)
        self._traces = traces
        self._globbed = globbed
        has_one_item = _length(self.items) == 1 and site.op != SLICE_PRODUCER
        self.shuffles = False if has_one_item else site.flag("shuffle", True)
        if site.argument("cancel_op"):
            raise site.blocked("has a `cancel_op`")

    @property
    def repeat(self) -> str:
        return f".repeat({self.site.code('num_epochs')})"

    def dataset(self) -> Chain:
        site = self.site
        if site.op == SLICE_PRODUCER:
            tensors, count = self._columns()
        elif site.op == "train.range_input_producer":
            limit = self._once(self.items, "limit")
            tensors = f"{TF}.range({limit})"
            count = limit if self._is_data(self.items) else f"{TF}.cast({limit}, {TF}.int64)"
        else:
            tensors = self._once(self.items, "filenames" if "string" in site.op else "items")
            count = self._count(self.items, tensors)
        shuffle = "" if self.shuffles is False else shuffle_step(site, count)
        return Chain(f"{TF}.data.Dataset.from_tensor_slices({tensors})").then(shuffle + self.repeat)

    def _columns(self) -> tuple[str, str]:
        items, edits = self.items, self.site.edits
        if (
            isinstance(items, ast.List | ast.Tuple)
            and items.elts
            and not isinstance(items.elts[0], ast.Starred)
        ):
            first = self._once(items.elts[0], "first_column")
            columns = ", ".join([first, *map(edits.code, items.elts[1:])])
            return f"({columns}{',' * (len(items.elts) == 1)})", self._count(items.elts[0], first)
        name = self._once(items, "columns")
        return f"tuple({name})", self._count(items, f"{name}[0]")

    def _once(self, expression: ast.expr, wish: str) -> str:
        """Code that may be evaluated a second time, to count the items."""
        edits = self.site.edits
        is_cheap = all(
            isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Constant | ast.Load)
            for node in ast.walk(expression)
        )
        if (
            self.shuffles is False
            or is_cheap
            or _length(expression)
            and self.site.op != "train.range_input_producer"
        ):
            return edits.code(expression)
        statement = statement_of(expression)
        if not is_unconditional(expression):
            raise self.site.blocked("works out its items inside a larger expression")
        name = edits.new_name(statement, wish)
        edits.put_before(statement, f"{name} = {edits.code(expression)}")
        return name

    def _count(self, expression: ast.expr, code: str) -> str:
        if code == self.site.edits.code(expression) and _length(expression):
            return str(_length(expression))
        return f"len({code})" if self._is_data(expression) else f"{TF}.shape({code}, out_type={TF}.int64)[0]"

    def _is_data(self, expression: ast.expr) -> bool:
        """What a caller that is not in sight passes may be a tensor."""
        for trace in self._traces.all:
            for value, _, _, time, binding in trace.sightings.get(expression, ()):
                is_given = (
                    time > trace.probes_start and path_of(expression) and not (binding and binding.steps)
                )
                if is_given and any(isinstance(leaf, Unknown) for leaf in leaves(value)):
                    return False
                is_list = (
                    isinstance(value, Seq) and expression is not self.items or "slice" not in self.site.op
                )
                if not self._globbed.issuperset(nodes_in(value)) and not (is_list and members(value)):
                    return False
        return True


def _length(expression: ast.expr) -> int:
    items = expression.elts if isinstance(expression, ast.List | ast.Tuple) else []
    return 0 if any(isinstance(item, ast.Starred) for item in items) else len(items)


def seed_of(site: QueueCall) -> str:
    return f", seed={site.code('seed')}" if site.argument("seed") else ""


def shuffle_step(site: QueueCall, size: str) -> str:
    """For a call whose `shuffle` is on by default. A buffer of one keeps the order."""
    shuffles = site.flag("shuffle", True)
    if shuffles is None:
        size += f" if {site.code('shuffle')} else 1"
    return "" if shuffles is False else f".shuffle({size}{seed_of(site)})"


def check_consumers(examples: Examples, producer: Node, joined: set[ast.AST]) -> None:
    """Each reader of a dataset gets all of its items, whereas the readers of a queue share them."""
    if producer.op == SLICE_PRODUCER:
        return
    consumers = examples.consumers.get(producer, [])
    for number, node in enumerate(consumers):
        if node.op not in (*READS, *DEQUEUES):
            raise Blocked(node, "uses the queue other than to read from it")
        fillings = producer.facts.get("fillings", ())
        if len(fillings) > 1 or any(node.time < filling.time for filling in fillings):
            raise Blocked(node, "takes from a queue that is filled later, or from several places")
        is_repeated = any(c.repeats and c not in producer.step.control for c in node.step.control)
        has_rival = any(not exclude_each_other(other, node) for other in consumers[:number])
        is_joined = all(other.expression in joined for other in consumers)
        if (is_repeated or has_rival) and not is_joined:
            raise Blocked(node, "is one of several readers that share a queue")
    for escape in examples.trace.escapes:
        if producer in escape.nodes and not escape.reason.endswith("`print`"):
            raise Blocked(escape.step, "hands the queue to code that cannot be followed")


def patterns_of(examples: Examples, producer: Node) -> list[Node]:
    """The `match_filenames_once` calls that serve only to name this producer's files."""
    trace = examples.trace
    elsewhere = {
        *(n for run in trace.runs for n in nodes_in(run.fetches)),
        *(n for e in trace.escapes for n in e.nodes),
    }
    return [
        node
        for node in producer.inputs
        if node.op == MATCH_ONCE and node not in elsewhere and not upstream(node.inputs)
        if all(user.op == producer.op for user in examples.consumers[node])
    ]
