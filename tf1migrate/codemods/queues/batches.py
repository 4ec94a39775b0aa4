"""`tf.train.batch` and its kin become the last steps of a dataset."""

from __future__ import annotations

import ast

from tf1migrate.analysis.graph.values import Map, Node, Seq, Value, nodes_in
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.queues.joins import copies_in
from tf1migrate.codemods.queues.producers import seed_of
from tf1migrate.codemods.queues.site import Site
from tf1migrate.codemods.streams.forms import Element, Form, form_of
from tf1migrate.core.imports import TF

_SPARSE_OPS = ("SparseTensor", "string_split", "strings.split", "sparse.reshape", "sparse.from_dense")


class Batch:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.tensors = site.required("tensors", "tensors_list")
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
        if isinstance(example, Map) or isinstance(example, Node) and "parse_" in _maker(example).op:
            return "dict"
        if isinstance(example, Seq) and example.exact:
            return "one" if len(example.items) == 1 else "list"
        # A list of one gives a tensor, so a list whose length is not known must be seen to be longer.
        defaults = example.arguments.get("record_defaults") if isinstance(example, Node) else None
        if isinstance(defaults, Seq) and defaults.exact:
            return "one" if len(defaults.items) == 1 else "list"
        targets = getattr(parent(self.site.call), "targets", [None])
        is_list = isinstance(example, Seq) or form_of([example]) is Form.LIST
        if is_list and len(getattr(targets[0], "elts", ())) > 1:
            return "list"
        if not nodes_in(example):
            raise self.site.blocked("takes tensors that cannot be followed back to their source")
        raise self.site.blocked("batches a structure of tensors whose form is not known")

    def element(self, tensors: ast.expr) -> Element:
        draft, items = self.site.draft, getattr(tensors, "elts", [])
        is_replaced = self.copies and tensors is self.copies.whole
        if items and not is_replaced and not any(isinstance(item, ast.Starred) for item in items):
            return Element.of(self._with_shapes([draft.code(item) for item in items]))
        if self.site.argument("shapes") and self.site.flag("dynamic_pad", False) is False:
            raise self.site.blocked("gives `shapes` for tensors that it does not list")
        code = draft.operand(tensors)
        return Element({"dict": code, "one": f"{code}[0]", "list": f"tuple({code})"}[self.kind])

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
        is_padded = site.flag("dynamic_pad", False) is not False
        if is_padded:
            if any(_is_sparse(node) for made in site.nodes for node in nodes_in(made.facts["example"])):
                raise site.blocked("pads a batch that holds a sparse tensor, which `padded_batch` refuses")
            if site.argument("shapes"):
                arguments.append(f"padded_shapes={self._padded_shapes()}")
        smaller = site.flag("allow_smaller_final_batch", False)
        if smaller is None:
            arguments.append(
                f"drop_remainder=not {site.draft.operand(site.required('allow_smaller_final_batch'))}"
            )
        elif not smaller:
            arguments.append("drop_remainder=True")
        return f"{code}.{'padded_' * is_padded}batch({', '.join(arguments)}).prefetch({TF}.data.AUTOTUNE)"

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
