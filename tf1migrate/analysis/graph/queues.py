"""Queue runners: producers, readers, batches and the coordinator of their threads.

What comes out of a queue is a `dequeued` node. Its arguments are the call that dequeues ("self") and
what it is made "of": the tensor that went in, or "key" or "value" for a read.
"""

from __future__ import annotations

from tf1migrate.analysis.graph.containers import copy_of
from tf1migrate.analysis.graph.tensorflow import Call, function, method
from tf1migrate.analysis.graph.values import Const, Map, Node, Role, Seq, Unknown, Value
from tf1migrate.api.catalogue import Kind

SLICE_PRODUCER = "train.slice_input_producer"
PRODUCERS = (
    "train.input_producer",
    "train.string_input_producer",
    "train.range_input_producer",
    SLICE_PRODUCER,
)
READERS = ("TFRecordReader", "TextLineReader", "FixedLengthRecordReader", "WholeFileReader")
READS = (".read", ".read_up_to")
DEQUEUES = (".dequeue", ".dequeue_many", ".dequeue_up_to")
BATCHES = ("train.batch", "train.shuffle_batch", "train.batch_join", "train.shuffle_batch_join")


@function("train.start_queue_runners")
def _start_threads(call: Call) -> Value:
    call.marker("start_threads")
    return Unknown()


@function(*PRODUCERS, *READERS)
def _queue(call: Call) -> Value:
    queue = call.node(Role.QUEUE, kind=Kind.GRAPH)
    if call.name != SLICE_PRODUCER:
        return queue
    given = call["tensor_list"]
    columns = given.items if isinstance(given, Seq) else [given]
    rows: list[Value] = [_dequeued(call, queue, column) for column in columns]
    return call.machine.seq(rows, exact=isinstance(given, Seq) and given.exact)


@method(Role.QUEUE, "read read_up_to", "queue num_records")
def _read(call: Call) -> Value:
    whole = call.node(Role.TENSOR, kind=Kind.GRAPH)
    return call.machine.seq([_dequeued(call, whole, Const(part)) for part in ("key", "value")], "tuple")


@method(Role.QUEUE, "dequeue")
@method(Role.QUEUE, "dequeue_many dequeue_up_to", "n")
def _dequeue(call: Call) -> Value:
    return _dequeued(call, call.node(Role.TENSOR, kind=Kind.GRAPH), Const("value"))


@function(*BATCHES)
def _batch(call: Call) -> Value:
    """A dict for a dict, a tensor for a list of one, and else a list."""
    whole = call.node(Role.TENSOR, kind=Kind.GRAPH)
    given = call.arguments.get("tensors") or call["tensors_list"]
    if call.name.endswith("_join") and isinstance(given, Seq) and given.items:
        given = given.items[0]
    whole.facts["example"] = given
    if isinstance(given, Map):
        batch = copy_of(call.machine, given)
        for entry in batch.entries.values():
            entry.value = _dequeued(call, whole, entry.value)
        return batch
    if not isinstance(given, Seq):
        return _dequeued(call, whole, given)
    columns: list[Value] = [_dequeued(call, whole, item) for item in given.items]
    return columns[0] if given.exact and len(columns) == 1 else call.machine.seq(columns, exact=given.exact)


def _dequeued(call: Call, whole: Node, of: Value) -> Node:
    return call.machine.node("dequeued", Role.TENSOR, call.site, {"self": whole, "of": of}, inputs=[whole])
