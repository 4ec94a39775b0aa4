"""The buckets of `contrib.training` become `Dataset.bucket_by_sequence_length`."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Seq, members
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Element, can_tell_from_a_tuple
from tf1migrate.codemods.data.streams.variables import is_unconditional
from tf1migrate.core.imports import TF, support


class Buckets(Batch):
    """Its elements are pairs of a length and the tensors, as its result was."""

    unwraps_one = False

    def __init__(self, work: Work, site: QueueCall) -> None:
        super().__init__(work, site)
        self._length = site.required("input_length", "which_bucket")
        self.carriers = [self._length, self.tensors]
        if site.flag("keep_input", True) is not True:
            raise site.blocked("leaves examples out with `keep_input`")
        if self.kind in ("any", "some"):
            raise site.blocked("buckets a structure of tensors whose form is not known")
        given = (node.facts["example"] for node in site.nodes)
        if (
            self.kind == "dict"
            and not self.unwraps_one
            and any(len(members(tensors)) < 2 for tensors in given)
        ):
            raise site.blocked("may bucket a dict of one tensor, which came out inside a list")
        if site.argument("shapes"):
            raise site.blocked("gives `shapes` for its buckets")

    def element(self, tensors: ast.expr) -> Element:
        return Element.of([self.site.edits.code(self._length), super().element(tensors).operand])

    def steps(self) -> list[str]:
        site = self.site
        boundaries, size = self._boundaries(), site.required("batch_size")
        has_one_size = not any(isinstance(node.arguments["batch_size"], Seq) for node in site.nodes)
        sizes = site.edits.code(size)
        if self.is_padded() and self.may_be_sparse():
            listed = ", ".join([boundaries, sizes, *self.remainder()])
            return [f".apply({support('pipelines')}.padded_buckets({listed}))", self.prefetching]
        if has_one_size:
            items = getattr(site.argument("bucket_boundaries"), "elts", [])
            is_counted = items and not any(isinstance(item, ast.Starred) for item in items)
            sizes = f"[{sizes}] * {len(items) + 1 if is_counted else self._count(boundaries)}"
        arguments = [
            "element_length_func=lambda length, _: length",
            f"bucket_boundaries={boundaries}",
            f"bucket_batch_sizes={sizes}",
            *["no_padding=True"] * (not self.is_padded()),
            *self.remainder(),
        ]
        steps = [f".bucket_by_sequence_length({', '.join(arguments)})"]
        if has_one_size and self.remainder():
            if site.flag("allow_smaller_final_batch", False) is None:
                raise site.blocked("leaves `allow_smaller_final_batch` to be decided when the program runs")
            # Moves no example, but makes the size of a batch static again.
            steps.append(f".rebatch({site.edits.code(size)}, drop_remainder=True)")
        return [*steps, self.prefetching]

    def as_dequeued(self, edits: ModuleEdits, call: ast.Call, element: str) -> str:
        lists = {members(pair)[1] for pair in self.traces.values(call)} if self.kind == "list" else set()
        is_held = isinstance(parent(call), ast.Assign | ast.Return | ast.Subscript)
        if lists and (not is_held or can_tell_from_a_tuple(self.traces, lists)):
            pair = getattr(getattr(parent(call), "targets", [None])[0], "elts", [])
            if len(pair) != 2 or not isinstance(pair[1], ast.Name):
                raise self.site.blocked("passes on a list of batches that a dataset would turn into a tuple")
            edits.put_after(statement_of(call), f"{pair[1].id} = list({pair[1].id})")
        return element

    def _count(self, boundaries: str) -> str:
        return f"(len({boundaries}) + 1)"

    def _boundaries(self) -> str:
        edits, given = self.site.edits, self.site.required("bucket_boundaries")
        if isinstance(given, ast.Name | ast.Attribute | ast.List | ast.Tuple):
            return edits.code(given)
        if not is_unconditional(given):
            raise self.site.blocked("works out its boundaries inside a larger expression")
        name = edits.new_name(given, "boundaries")
        edits.put_before(statement_of(given), f"{name} = {edits.code(given)}")
        return name


class NumberedBuckets(Buckets):
    """`bucket`: a bucket's number serves as the length of its examples."""

    unwraps_one = True

    def element(self, tensors: ast.expr) -> Element:
        number = f"{TF}.convert_to_tensor({self.site.edits.code(self._length)}, {TF}.int32)"
        return Element.of([number, Batch.element(self, tensors).operand])

    def steps(self) -> list[str]:
        *steps, last = super().steps()
        return [*steps, ".map(lambda numbers, batch: (numbers[0], batch))", last]

    def _count(self, boundaries: str) -> str:
        return self.site.code("num_buckets")

    def _boundaries(self) -> str:
        if any(isinstance(node, ast.Call) for node in ast.walk(self.site.required("num_buckets"))):
            raise self.site.blocked("works out the number of its buckets in the call")
        return f"list(range(1, {self.site.code('num_buckets')}))"
