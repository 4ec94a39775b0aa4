"""`tf.train.batch` and its kin become the last steps of a dataset."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Map, Node, Seq, Value, nodes_in
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.shapes import Encoding, Spec, spec_of
from tf1migrate.codemods.data.queues.fallbacks import Fallback
from tf1migrate.codemods.data.queues.joins import appended_to, copies_in
from tf1migrate.codemods.data.queues.producers import seed_of
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.saved_names import names_matter
from tf1migrate.codemods.data.streams.structures import Element, Structure, must_stay_a_list, structure_of
from tf1migrate.codemods.data.streams.variables import is_unconditional
from tf1migrate.core.imports import TF, support

_SHARES_A_LINE = 50
_KEEP_ENCODING = ("cast", "dtypes.cast", "to_int32", "to_int64", "to_float", Op.CHOICE)
_SPARSE_OPS = ("SparseTensor", "string_split", "strings.split", "sparse.reshape", "sparse.from_dense")


class Batch:
    unwraps_one = True  # a list of one tensor comes out as that tensor
    takes_any_size = False  # its `batch_size` may be a tensor

    def __init__(self, work: Work, site: QueueCall) -> None:
        self.work, self.traces = work, work.traces
        self.site = site
        self.tensors = site.required("tensors", "tensors_list", "vals")
        self.carriers = [self.tensors]
        self.replaced: list[ast.stmt] = []  # other statements that go with it
        self.copies = copies_in(site.edits, self.tensors) if site.op.endswith("_join") else None
        # Of a `_join` form whose threads do not do the same: what its list spells out, or is given in turn.
        self.members: list[ast.expr] = []
        self.appended: list[ast.expr] = []
        self.comprehended: ast.expr | None = None  # or makes for each item of a comprehension
        self._loop: ast.For | None = None  # all of whose passes read one iterator
        if site.op.endswith("_join") and not self.copies:
            self.members = self.tensors.elts if isinstance(self.tensors, ast.List | ast.Tuple) else []
            self.appended = appended_to(site.edits, self.tensors)
            is_listed = self.members or self.appended or self._reads_in_a_comprehension()
            if not is_listed or any(isinstance(m, ast.Starred) for m in self.members):
                raise site.blocked("joins a list of examples that cannot be followed")
        kinds = {self._kind(node.facts["example"]) for node in site.nodes}
        self.kind = kinds.pop() if len(kinds) == 1 else "any" if kinds & {"dict", "any"} else "some"
        for parameter in ("capacity", *["batch_size"] * (not self.takes_any_size)):
            if site.has_tensor(parameter):
                raise site.blocked(f"has a tensor for its `{parameter}`")

    def _reads_in_a_comprehension(self) -> bool:
        """`[read(files) for files in groups]`, where `read` will return a dataset of just those examples."""
        call = self.tensors.elt if isinstance(self.tensors, ast.ListComp) else None
        frames = self.traces.callees(call) if call else []
        kinds = {self._kind(node.facts["example"]) for node in self.site.nodes}
        is_whole = frames and all(frame.node in self.work.routes.returning for frame in frames)
        if call and is_whole and kinds in ({"list"}, {"dict"}) and not self.site.argument("shapes"):
            self.comprehended = call
        return self.comprehended is not None and Fallback.PACKING not in self.work.fallbacks

    def _kind(self, example: Value) -> str:
        """A "dict", a "list", the "one" item of a list, "some": a list that may have only one, or "any"."""
        if isinstance(example, Map) or isinstance(example, Node) and "parse_" in _maker(example).op:
            return "dict"
        listed = example.arguments.get("record_defaults") if isinstance(example, Node) else example
        if isinstance(listed, Seq) and listed.exact:
            return "one" if len(listed.items) == 1 and self.unwraps_one else "list"
        if not nodes_in(example):
            raise self.site.blocked("takes tensors that cannot be followed back to their source")
        if isinstance(example, Seq) or structure_of([example]) is Structure.LIST:
            return "some" if self.unwraps_one else "list"
        return "any"

    def element(self, tensors: ast.expr) -> Element:
        edits, items = self.site.edits, getattr(tensors, "elts", [])
        is_replaced = self.copies and tensors is self.copies.whole
        if self.kind == "any":
            if self.site.argument("shapes") or not self.unwraps_one:
                raise self.site.blocked("batches a structure of tensors whose form is not known")
            return Element(f"{support('packing')}.as_queued({edits.code(tensors)})")
        if items and not is_replaced and not any(isinstance(item, ast.Starred) for item in items):
            return Element.of(self._with_shapes([edits.code(item) for item in items]), not self.unwraps_one)
        if self.site.argument("shapes") and self.site.flag("dynamic_pad", False) is False:
            if self.kind not in ("one", "list"):
                raise self.site.blocked("gives `shapes` for tensors that it does not list")
            return Element(self._shaped(edits.code(tensors), self.site.code("shapes")))
        code = edits.code(tensors)
        return Element({"dict": code, "one": f"{code}[0]"}.get(self.kind, f"tuple({code})"))

    def _shaped(self, tensors: str, shapes: str) -> str:
        return f"{support('pipelines')}.with_shapes({tensors}, {shapes}{', many=True' * self._is_many()})"

    def hoist(self, loop: ast.For) -> None:
        self._loop = loop

    def finish(self, chain: Chain, namer: Namer) -> None:
        place, chain = self._loop or self.site.call, chain.then(*self.steps())
        is_own_step = self._loop or is_unconditional(place)
        self.read(chain.in_variable(self.site.edits, place, namer) if is_own_step else chain.code)

    def read(self, dataset: str) -> None:
        """Take from the finished dataset what was taken from the queue."""
        edits, call = self.site.edits, self.site.call
        iterator = self.work.iterators.over(edits, self._loop or call, dataset)
        if self._loop and not iterator.isidentifier():
            name = edits.new_name(self._loop, "iterator")
            edits.put_before(self._loop, f"{name} = {iterator}", above_comments=True)
            iterator = name
        edits.replace(call, self.as_dequeued(edits, call, f"{iterator}.get_next({self._naming()})"))

    def _naming(self) -> str:
        """The argument under which the tensors keep their names, where a saved graph needs that."""
        if not names_matter(self.traces.project):
            return ""
        default = f'"{self.site.op.rpartition(".")[2]}"'
        return f"name={self.site.code('name') or default}"

    def as_dequeued(self, edits: ModuleEdits, call: ast.Call, element: str) -> str:
        """Code for an element in the form that the call gave it."""
        if self.kind == "any":
            return f"{element}.unpack()"
        if self.kind in ("list", "some") and must_stay_a_list(self.traces, call):
            element = f"list({element})"
        targets = getattr(parent(call), "targets", [None])
        if self.kind != "some" or len(getattr(targets[0], "elts", ())) > 1:
            return element
        if not is_unconditional(call):
            raise edits.blocked(call, "takes a list whose length is not known, inside a larger expression")
        name = edits.new_name(call, "batch", "tensors")
        edits.put_before(statement_of(call), f"{name} = {element}")
        code = f"{name} if len({name}) > 1 else {name}[0]"
        is_whole = isinstance(parent(call), ast.stmt) or call in getattr(parent(call), "args", ())
        return code if is_whole else f"({code})"

    def _with_shapes(self, items: list[str]) -> list[str]:
        shapes, edits = self.site.argument("shapes"), self.site.edits
        if shapes is None or self.site.flag("dynamic_pad", False) is not False:
            return items
        if self._is_many():
            return [self._shaped(f"[{', '.join(items)}]", edits.code(shapes))]
        listed = shapes.elts if isinstance(shapes, ast.List | ast.Tuple) else []
        codes = [*map(edits.code, listed)] or [f"{edits.code(shapes)}[{n}]" for n in range(len(items))]
        if len(codes) != len(items):
            raise self.site.blocked("does not give one shape for each tensor")
        return [f"{TF}.ensure_shape({item}, {shape})" for item, shape in zip(items, codes, strict=True)]

    def mixing(self) -> list[str]:
        """The steps from what was enqueued to single examples, in the order in which they came out."""
        site = self.site
        if site.flag("enqueue_many", False) is None:
            items = site.edits.unused_name(site.call, "items", ())
            steps = [f".apply(lambda {items}: {items}.unbatch() if {site.code('enqueue_many')} else {items})"]
        else:
            steps = [".unbatch()"] * self._is_many()
        if "shuffle" in site.op:
            steps.append(f".shuffle({site.whole_number('capacity')}{seed_of(site)})")
        return steps

    def steps(self) -> list[str]:
        site, steps = self.site, self.mixing()
        arguments = [site.edits.code(site.required("batch_size"))]
        is_padded = self.is_padded()
        if is_padded and site.argument("shapes"):
            arguments.append(f"padded_shapes={self._padded_shapes()}")
        arguments += self.remainder()
        step = f".{'padded_' * is_padded}batch({', '.join(arguments)})"
        if is_padded and site.argument("shapes"):
            if self.is_sparse():
                raise site.blocked("gives `shapes` for a padded batch that holds a sparse tensor")
        elif is_padded and self.may_be_sparse():
            step = f".apply({support('pipelines')}{step})"
        is_short = len(site.edits.spelled(step)) <= _SHARES_A_LINE
        return [*steps, step + self.prefetching] if is_short else [*steps, step, self.prefetching]

    @property
    def prefetching(self) -> str:
        """Of batches that share their examples, none may run far ahead of the others."""
        has_rivals = (self.work.routes.has_rivals or self.work.shared_queues) and not (
            self._loop or self.appended or self.comprehended
        )
        return ".prefetch(1)" if has_rivals else f".prefetch({TF}.data.AUTOTUNE)"

    def is_padded(self) -> bool:
        return self.site.flag("dynamic_pad", False) is not False

    def is_sparse(self) -> bool:
        return any(map(_is_sparse, self._given()))

    def may_be_sparse(self) -> bool:
        return self.kind == "any" or self.is_sparse() or any(map(_is_opaque, self._given()))

    def _given(self) -> list[Node]:
        return [node for made in self.site.nodes for node in nodes_in(made.facts["example"])]

    def remainder(self) -> list[str]:
        """The argument that drops a short last batch, if it is needed."""
        smaller = self.site.flag("allow_smaller_final_batch", False)
        if smaller is None:
            test = self.site.required("allow_smaller_final_batch")
            if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
                return [f"drop_remainder=bool({self.site.edits.code(test.operand)})"]
            return [f"drop_remainder=not {self.site.edits.code(test)}"]
        return [] if smaller else ["drop_remainder=True"]

    def _padded_shapes(self) -> str:
        shapes, edits = self.site.required("shapes"), self.site.edits
        if self.kind == "dict":
            raise self.site.blocked("gives a list of `shapes` for a dict")
        if isinstance(shapes, ast.List | ast.Tuple):
            return Element.of([edits.code(shape) for shape in shapes.elts]).operand
        return f"{edits.code(shapes)}[0]" if self.kind == "one" else f"tuple({edits.code(shapes)})"

    def _is_many(self) -> bool:
        if (is_many := self.site.flag("enqueue_many", False)) is None:
            raise self.site.blocked("leaves `enqueue_many` to be decided when the program runs")
        return is_many

    @property
    def has_threads(self) -> bool:
        return bool(self.parallel_calls) or self.site.op.endswith("_join")

    @property
    def parallel_calls(self) -> str:
        """One thread keeps random draws in the order of the examples; so does a plain `map`."""
        is_one = all(node.constant("num_threads", 1) == 1 for node in self.site.nodes)
        return "" if is_one and not self.site.is_set("num_threads", 1) else self.site.code("num_threads")


def _maker(node: Node) -> Node:
    source = node.arguments.get("self")
    return source if node.op == Op.ITEM and isinstance(source, Node) and node.constant("key") is ... else node


def _is_sparse(node: Node) -> bool:
    if node.op == Op.FEATURE:
        return any(
            spec.op.endswith(("VarLenFeature", "SparseFeature")) for spec in nodes_in(node.arguments["spec"])
        )
    if node.op in _KEEP_ENCODING:
        return any(map(_is_sparse, node.inputs))
    spec = spec_of(node)
    return node.op.endswith(_SPARSE_OPS) or isinstance(spec, Spec) and spec.encoding is Encoding.SPARSE


def _is_opaque(node: Node) -> bool:
    """Whether it may be a feature of any kind, as it was parsed or cast."""
    if node.op in (*_KEEP_ENCODING, Op.ITEM) and node.inputs:
        is_unknown_feature = node.op == Op.ITEM and "parse_" in node.inputs[0].op
        return is_unknown_feature or any(map(_is_opaque, node.inputs))
    return node.op == Op.UNSEEN
