"""A batch whose size is a tensor takes that many examples from an iterator at each run."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.pipelines import is_fed
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.core.imports import support


class FedSize(Batch):
    takes_any_size = True

    def __init__(self, work: Work, site: QueueCall) -> None:
        super().__init__(work, site)
        may_end = any(
            other.argument("num_epochs") or other.op == Op.GET_NEXT for other in work.sites.values()
        )
        if may_end or self.is_padded():
            raise site.blocked("has a tensor for its `batch_size`, and its data may end or is padded")
        if any(is_fed(other.nodes[0]) for other in work.sites.values()):
            # A dataset that still waits for such a queue can crash the process as it ends.
            raise site.blocked(
                "has a tensor for its `batch_size`, and takes from a queue that the program feeds"
            )

    def steps(self) -> list[str]:
        """A run takes single examples, so as many wait as did in the queue."""
        if "shuffle" in self.site.op:
            return [*self.mixing(), self.prefetching]
        capacity = self.site.whole_number("capacity") if self.site.argument("capacity") else "32"
        return [*self.mixing(), f".prefetch({capacity})"]

    def read(self, dataset: str) -> None:
        edits, call = self.site.edits, self.site.call
        iterator = self.work.iterators.over(edits, call, dataset)
        batch = f"{support('pipelines')}.next_batch({iterator}, {self.site.code('batch_size')})"
        edits.replace(call, self.as_dequeued(edits, call, batch))
