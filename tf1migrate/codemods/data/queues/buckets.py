"""`bucket_by_sequence_length` of `contrib.training` becomes the dataset method of that name."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Seq, members
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.site import Site
from tf1migrate.codemods.data.streams.draft import Draft, shifted
from tf1migrate.codemods.data.streams.forms import Element, can_tell_from_a_tuple
from tf1migrate.codemods.data.streams.survey import Survey
from tf1migrate.codemods.data.streams.variables import is_unconditional
from tf1migrate.core.imports import TF


class Buckets(Batch):
    """Its elements are pairs of a length and the tensors, as its result was."""

    unwraps_one = False

    def __init__(self, survey: Survey, site: Site) -> None:
        super().__init__(survey, site)
        self._length = site.required("input_length")
        self.carriers = [self._length, self.tensors]
        if site.flag("keep_input", True) is not True:
            raise site.blocked("leaves examples out with `keep_input`")
        given = (node.facts["example"] for node in site.nodes)
        if self.kind == "dict" and any(len(members(tensors)) < 2 for tensors in given):
            raise site.blocked("may bucket a dict of one tensor, which came out inside a list")
        if site.argument("shapes"):
            raise site.blocked("gives `shapes` for its buckets")

    def element(self, tensors: ast.expr) -> Element:
        return Element.of([self.site.draft.code(self._length), super().element(tensors).operand])

    def steps(self) -> str:
        site = self.site
        boundaries, size = self._boundaries(), site.required("batch_size")
        has_one_size = not any(isinstance(node.arguments["batch_size"], Seq) for node in site.nodes)
        sizes = site.draft.code(size)
        if has_one_size:
            listed = getattr(site.required("bucket_boundaries"), "elts", [])
            is_counted = listed and not any(isinstance(item, ast.Starred) for item in listed)
            sizes = f"[{sizes}] * {len(listed) + 1 if is_counted else f'(len({boundaries}) + 1)'}"
        arguments = [
            "element_length_func=lambda length, _: length",
            f"bucket_boundaries={boundaries}",
            f"bucket_batch_sizes={sizes}",
            *["no_padding=True"] * (not self.is_padded()),
            *self.remainder(),
        ]
        lines = shifted(
            "".join(f"\n{argument}," for argument in arguments), new=site.draft.module.indent_unit
        )
        code = f".bucket_by_sequence_length({lines}\n)"
        if has_one_size and self.remainder():
            if site.flag("allow_smaller_final_batch", False) is None:
                raise site.blocked("leaves `allow_smaller_final_batch` to be decided when the program runs")
            # Moves no example, but makes the size of a batch static again.
            code += f".rebatch({site.draft.code(size)}, drop_remainder=True)"
        return f"{code}.prefetch({TF}.data.AUTOTUNE)"

    def as_dequeued(self, draft: Draft, call: ast.Call, element: str) -> str:
        lists = {members(pair)[1] for pair in self.survey.values(call)} if self.kind == "list" else set()
        is_held = isinstance(parent(call), ast.Assign | ast.Return | ast.Subscript)
        if lists and (not is_held or can_tell_from_a_tuple(self.survey, lists)):
            pair = getattr(getattr(parent(call), "targets", [None])[0], "elts", [])
            if len(pair) != 2 or not isinstance(pair[1], ast.Name):
                raise self.site.blocked("passes on a list of batches that a dataset would turn into a tuple")
            draft.put_after(statement_of(call), f"{pair[1].id} = list({pair[1].id})")
        return element

    def _boundaries(self) -> str:
        draft, given = self.site.draft, self.site.required("bucket_boundaries")
        if isinstance(given, ast.Name | ast.Attribute | ast.List | ast.Tuple):
            return draft.code(given)
        if not is_unconditional(given):
            raise self.site.blocked("works out its boundaries inside a larger expression")
        name = draft.new_name(given, "boundaries")
        draft.put_before(statement_of(given), f"{name} = {draft.code(given)}")
        return name
