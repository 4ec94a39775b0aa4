"""`tf.train.batch` and its kin become the last steps of a dataset."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Map, Node, Seq, Value, nodes_in
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.data.queues.iterators import Iterators
from tf1migrate.codemods.data.queues.joins import copies_in
from tf1migrate.codemods.data.queues.producers import seed_of
from tf1migrate.codemods.data.queues.site import Site
from tf1migrate.codemods.data.streams.draft import Draft, Drafts
from tf1migrate.codemods.data.streams.flows import Chain
from tf1migrate.codemods.data.streams.forms import Element, Form, form_of, must_stay_a_list
from tf1migrate.codemods.data.streams.survey import Survey
from tf1migrate.codemods.data.streams.variables import is_unconditional
from tf1migrate.core.imports import TF

_SPARSE_OPS = ("SparseTensor", "string_split", "strings.split", "sparse.reshape", "sparse.from_dense")


class Batch:
    unwraps_one = True  # a list of one tensor comes out as that tensor

    def __init__(self, survey: Survey, site: Site) -> None:
        self.survey = survey
        self.site = site
        self.tensors = site.required("tensors", "tensors_list", "vals")
        self.carriers = [self.tensors]
        self.replaced: list[ast.stmt] = []  # other statements that go with it
        self.copies = copies_in(site, self.tensors) if site.op.endswith("_join") else None
        self.members: list[ast.expr] = []  # of a `_join` form whose threads do not do the same
        if site.op.endswith("_join") and not self.copies:
            self.members = self.tensors.elts if isinstance(self.tensors, ast.List | ast.Tuple) else []
            if not self.members or any(isinstance(member, ast.Starred) for member in self.members):
                raise site.blocked("joins examples that are not plainly copies of one another")
        kinds = {self._kind(node.facts["example"]) for node in site.nodes}
        if len(kinds) > 1:
            raise site.blocked("batches a different structure for each of its callers")
        self.kind = kinds.pop()
        for parameter in ("batch_size", "capacity"):
            if any(nodes_in(node.arguments[parameter]) for node in site.nodes if parameter in node.arguments):
                raise site.blocked(f"has a tensor for its `{parameter}`")

    def _kind(self, example: Value) -> str:
        """A "dict", a "list", the "one" item of a list, or "some": a list that may have only one."""
        if isinstance(example, Map) or isinstance(example, Node) and "parse_" in _maker(example).op:
            return "dict"
        listed = example.arguments.get("record_defaults") if isinstance(example, Node) else example
        if isinstance(listed, Seq) and listed.exact:
            return "one" if len(listed.items) == 1 and self.unwraps_one else "list"
        if not nodes_in(example):
            raise self.site.blocked("takes tensors that cannot be followed back to their source")
        if isinstance(example, Seq) or form_of([example]) is Form.LIST:
            return "some" if self.unwraps_one else "list"
        raise self.site.blocked("batches a structure of tensors whose form is not known")

    def element(self, tensors: ast.expr) -> Element:
        draft, items = self.site.draft, getattr(tensors, "elts", [])
        is_replaced = self.copies and tensors is self.copies.whole
        if items and not is_replaced and not any(isinstance(item, ast.Starred) for item in items):
            return Element.of(self._with_shapes([draft.code(item) for item in items]), not self.unwraps_one)
        if self.site.argument("shapes") and self.site.flag("dynamic_pad", False) is False:
            raise self.site.blocked("gives `shapes` for tensors that it does not list")
        code = draft.operand(tensors)
        return Element({"dict": code, "one": f"{code}[0]"}.get(self.kind, f"tuple({code})"))

    def finish(self, chain: Chain, iterators: Iterators, drafts: Drafts) -> None:
        call, steps = self.site.call, self.steps()
        is_own_step = is_unconditional(call)
        self.read(
            chain.in_variable(self.site.draft, call, steps) if is_own_step else chain.code + steps,
            iterators,
            drafts,
        )

    def read(self, dataset: str, iterators: Iterators, drafts: Drafts) -> None:
        """Take from the finished dataset what was taken from the queue."""
        draft, call = self.site.draft, self.site.call
        draft.replace(call, self.as_dequeued(draft, call, iterators.next_of(draft, call, dataset)))

    def as_dequeued(self, draft: Draft, call: ast.Call, element: str) -> str:
        """Code for an element in the form that the call gave it."""
        if self.kind in ("list", "some") and must_stay_a_list(self.survey, call):
            element = f"list({element})"
        targets = getattr(parent(call), "targets", [None])
        if self.kind != "some" or len(getattr(targets[0], "elts", ())) > 1:
            return element
        if not is_unconditional(call):
            raise draft.blocked(call, "takes a list whose length is not known, inside a larger expression")
        name = draft.new_name(call, "batch", "tensors")
        draft.put_before(statement_of(call), f"{name} = {element}")
        code = f"{name} if len({name}) > 1 else {name}[0]"
        is_whole = isinstance(parent(call), ast.stmt) or call in getattr(parent(call), "args", ())
        return code if is_whole else f"({code})"

    def _with_shapes(self, items: list[str]) -> list[str]:
        shapes, draft = self.site.argument("shapes"), self.site.draft
        if shapes is None or self.site.flag("dynamic_pad", False) is not False:
            return items
        if self._is_many():
            raise self.site.blocked("gives `shapes` together with `enqueue_many`")
        listed = shapes.elts if isinstance(shapes, ast.List | ast.Tuple) else []
        codes = [*map(draft.code, listed)] or [f"{draft.operand(shapes)}[{n}]" for n in range(len(items))]
        if len(codes) != len(items):
            raise self.site.blocked("does not give one shape for each tensor")
        return [f"{TF}.ensure_shape({item}, {shape})" for item, shape in zip(items, codes, strict=True)]

    def steps(self) -> str:
        site = self.site
        code = ".unbatch()" * self._is_many()
        if "shuffle" in site.op:
            code += f".shuffle({site.draft.code(site.required('capacity'))}{seed_of(site)})"
        arguments = [site.draft.code(site.required("batch_size"))]
        is_padded = self.is_padded()
        if is_padded and site.argument("shapes"):
            arguments.append(f"padded_shapes={self._padded_shapes()}")
        arguments += self.remainder()
        return f"{code}.{'padded_' * is_padded}batch({', '.join(arguments)}).prefetch({TF}.data.AUTOTUNE)"

    def is_padded(self) -> bool:
        site = self.site
        if site.flag("dynamic_pad", False) is False:
            return False
        if any(_is_sparse(node) for made in site.nodes for node in nodes_in(made.facts["example"])):
            raise site.blocked("pads a batch that holds a sparse tensor, which `padded_batch` refuses")
        return True

    def remainder(self) -> list[str]:
        """The argument that drops a short last batch, if it is needed."""
        smaller = self.site.flag("allow_smaller_final_batch", False)
        if smaller is None:
            test = self.site.draft.operand(self.site.required("allow_smaller_final_batch"))
            return [f"drop_remainder=not {test}"]
        return [] if smaller else ["drop_remainder=True"]

    def _padded_shapes(self) -> str:
        shapes, draft = self.site.required("shapes"), self.site.draft
        if self.kind == "dict":
            raise self.site.blocked("gives a list of `shapes` for a dict")
        if isinstance(shapes, ast.List | ast.Tuple):
            return Element.of([draft.code(shape) for shape in shapes.elts]).operand
        return f"{draft.operand(shapes)}[0]" if self.kind == "one" else f"tuple({draft.code(shapes)})"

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
        return "" if is_one and self.site.code("num_threads") in ("", "1") else self.site.code("num_threads")


def _maker(node: Node) -> Node:
    source = node.arguments.get("self")
    return source if node.op == "item" and isinstance(source, Node) and node.constant("key") is ... else node


def _is_sparse(node: Node) -> bool:
    if node.op == "feature":
        return any(
            spec.op.endswith(("VarLenFeature", "SparseFeature")) for spec in nodes_in(node.arguments["spec"])
        )
    if node.op in ("cast", "dtypes.cast", "to_int32", "to_int64", "to_float", "choice"):
        return any(map(_is_sparse, node.inputs))
    return node.op.endswith(_SPARSE_OPS)
