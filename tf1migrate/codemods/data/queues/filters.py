"""`maybe_batch` and `maybe_shuffle_batch` leave out the examples for which `keep_input` is false."""

from __future__ import annotations

import ast

from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.structures import Element


class FilteredBatch(Batch):
    """Its elements are pairs of `keep_input` and the tensors, until they are filtered."""

    def __init__(self, work: Work, site: QueueCall) -> None:
        super().__init__(work, site)
        self._keep = site.required("keep_input")
        self.carriers = [self._keep, self.tensors]
        if site.flag("enqueue_many", False) is not False:
            raise site.blocked("leaves some of several examples out with `keep_input`")

    def element(self, tensors: ast.expr) -> Element:
        return Element.of([self.site.edits.code(self._keep), super().element(tensors).operand])

    def mixing(self) -> list[str]:
        return [".filter(lambda keep, _: keep).map(lambda _, example: example)", *super().mixing()]
