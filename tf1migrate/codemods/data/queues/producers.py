"""An input producer becomes a dataset of its items, shuffled and repeated."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Node, Seq, Unknown, leaves, members, nodes_in, upstream
from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.analysis.shapes.data import is_array
from tf1migrate.analysis.shapes.infer import tensor
from tf1migrate.analysis.tf_models.queues import SLICE_PRODUCER
from tf1migrate.codemods.data.queues.pipelines import Examples
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.structures import Element, Structure, structure_of
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import is_unconditional, path_of
from tf1migrate.core.imports import TF, support

MATCH_ONCE = "io.match_filenames_once"
_SLICES = f"{TF}.data.Dataset.from_tensor_slices"
_MAKE_LISTS = {"glob", "Glob", "listdir", "ListDirectory", "list", "sorted", "split", "readlines", "tolist"}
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
            start, count = self._rows()
        elif site.op == "train.range_input_producer":
            limit = self._once(self.items, "limit")
            start = f"{_SLICES}({TF}.range({limit}))"
            count = limit if self._is_data(self.items) else f"{TF}.cast({limit}, {TF}.int64)"
        else:
            items = self._once(self.items, "filenames" if "string" in site.op else "items")
            start, count = f"{_SLICES}({self._as_one_tensor(items)})", self._count(self.items, items)
        return Chain(start).then(("" if self.shuffles is False else shuffle_step(site, count)) + self.repeat)

    def _as_one_tensor(self, code: str) -> str:
        """To a producer a tuple was a tensor, and to a dataset it is a structure."""
        if not self._may_be_a_tuple(self.items):
            return code
        is_names = "string" in self.site.op and self._is_data(self.items)
        return f"list({code})" if is_names else f"{TF}.convert_to_tensor({code})"

    def _rows(self) -> tuple[str, str]:
        """The dataset of the rows, and their number, which is that of the first column."""
        columns: list[ast.expr] = getattr(self.items, "elts", [])
        if not columns or any(isinstance(column, ast.Starred) for column in columns):
            name = self._once(self.items, "columns")
            return f"{support('pipelines')}.slices({name})", self._count(self.items, f"{name}[0]")
        codes = [self._once(columns[0], "first_column"), *map(self.site.edits.code, columns[1:])]
        if any(map(self._may_be_a_tuple, columns)) or not self._are_even(columns):
            return f"{support('pipelines')}.slices([{', '.join(codes)}])", self._count(columns[0], codes[0])
        return f"{_SLICES}({Element.of(codes, as_tuple=True).operand})", self._count(columns[0], codes[0])

    def _are_even(self, columns: list[ast.expr]) -> bool:
        if len(columns) == 1:
            return True
        rows = zip(*map(self._traces.values, columns), strict=False)
        lengths = [{(tensor(value).shape or [None])[0] for value in row} for row in rows]
        return bool(lengths) and all(len(found) == 1 and isinstance(found.pop(), int) for found in lengths)

    def _may_be_a_tuple(self, expression: ast.expr) -> bool:
        for trace in self._traces.reaching(expression):
            for value in trace.values(expression):
                if (
                    isinstance(value, Node)
                    and structure_of([value]) is not Structure.TUPLE
                    or is_array(value)
                ):
                    continue
                makers = (n for n, seen in trace.evaluations.items() if any(s.value is value for s in seen))
                if getattr(value, "kind", "") != "list" and _MAKE_LISTS.isdisjoint(map(called_word, makers)):
                    return True
        return False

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
            for value, _, _, time, binding in trace.evaluations.get(expression, ()):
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
