"""Queue runners: producers, readers, batches and the coordinator of their threads.

What comes out of a queue is a `dequeued` node. Its arguments are the call that dequeues ("self") and
what it is made "of": the tensor that went in, or "key" or "value" for a read.
"""

from __future__ import annotations

from tf1migrate.analysis.interpreter.containers import copy_of
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import Arguments
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, function, method
from tf1migrate.analysis.interpreter.values import (
    Class,
    Const,
    Function,
    Instance,
    Map,
    Method,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    nodes_in,
)
from tf1migrate.catalog.symbols import Kind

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
PROVIDER = "contrib.slim.dataset_data_provider.DatasetDataProvider"
PARALLEL_READ = "contrib.slim.parallel_reader.parallel_read"
SLIM_DATASET = "contrib.slim.dataset.Dataset"
BUCKETS = "contrib.training.bucket_by_sequence_length"
NUMBERED_BUCKETS = "contrib.training.bucket"
PREFETCH = "contrib.slim.prefetch_queue.prefetch_queue"
QUEUES = ("queue.FIFOQueue", "queue.PaddingFIFOQueue", "queue.RandomShuffleQueue")
RUNNER = "train.queue_runner.QueueRunner"
START = "train.queue_runner.start_queue_runners"
SLIM_START = "contrib.slim.queues.QueueRunners"
FILTERING = ("train.maybe_batch", "train.maybe_shuffle_batch")
_PLAIN_BATCHES = (
    "train.batch",
    "train.shuffle_batch",
    "train.batch_join",
    "train.shuffle_batch_join",
    *FILTERING,
)
BATCHES = (
    *_PLAIN_BATCHES,
    BUCKETS,
    NUMBERED_BUCKETS,
    PREFETCH,
    Op.FILLING,
)  # all that take examples into a queue


@function(START)
def _start_threads(call: TracedCall) -> Value:
    call.marker(Op.START_THREADS)
    return Unknown()


@function(SLIM_START)
def _start_threads_in_block(call: TracedCall) -> Value:
    return call.marker(Op.START_THREADS)


@function(*PRODUCERS, *READERS, PROVIDER)
def _queue(call: TracedCall) -> Value:
    queue = call.node(ValueKind.QUEUE, kind=Kind.GRAPH)
    for dataset in nodes_in(call["dataset"]) if call.name == PROVIDER else ():
        _decode(call, dataset.arguments.get("decoder"))
        if isinstance(maker := dataset.arguments.get("reader"), Class | Function):
            dataset.facts["reader"] = call.interpreter.call(maker, Arguments(open=True))
    if call.name != SLICE_PRODUCER:
        return queue
    given = call["tensor_list"]
    columns = given.items if isinstance(given, Seq) else [given]
    rows: list[Value] = [_dequeued(call, queue, column) for column in columns]
    return call.interpreter.seq(rows, exact=isinstance(given, Seq) and given.exact)


def _decode(call: TracedCall, decoder: Value | None) -> None:
    """A decoder of the program's own builds its part of the graph while the provider is made."""
    if isinstance(decoder, Instance):
        found = (cls.body.slots["decode"].value for cls in decoder.of.lineage() if "decode" in cls.body.slots)
        if isinstance(decode := next(found, None), Function):
            record = call.interpreter.node(Op.ARGUMENT, ValueKind.TENSOR, call.site, inputs=[])
            call.interpreter.call(Method(decoder, decode), Arguments([record, Unknown()]))


@function(PARALLEL_READ)
@method(ValueKind.QUEUE, "read read_up_to", "queue num_records")
def _read(call: TracedCall) -> Value:
    whole = call.node(ValueKind.QUEUE if call.name == PARALLEL_READ else ValueKind.TENSOR, kind=Kind.GRAPH)
    return call.interpreter.seq([_dequeued(call, whole, Const(part)) for part in ("key", "value")], "tuple")


@method(ValueKind.QUEUE, "dequeue")
@method(ValueKind.QUEUE, "dequeue_many dequeue_up_to", "n")
def _dequeue(call: TracedCall) -> Value:
    whole = call.node(ValueKind.TENSOR, kind=Kind.GRAPH)
    queue = call.receiver
    declared = queue.arguments.get("dtypes") if "names" not in queue.arguments else None
    is_listed = isinstance(declared, Seq) and queue.op in QUEUES
    return _like(call, whole, queue.facts.get("example") or is_listed and declared or Const("value"))


@function(*QUEUES)
def _plain_queue(call: TracedCall) -> Value:
    return call.node(ValueKind.QUEUE, inputs=[])


@method(ValueKind.QUEUE, "enqueue enqueue_many", "vals")
def _enqueue(call: TracedCall) -> Value:
    call.receiver.facts.setdefault("example", call["vals"])
    return call.node(ValueKind.TENSOR, kind=Kind.GRAPH, queue=call.receiver, example=call["vals"])


@function(RUNNER)
def _runner(call: TracedCall) -> Value:
    runner, queues = call.node(ValueKind.QUEUE, inputs=[]), nodes_in(call["queue"])
    for enqueue in options_of(nodes_in(call["enqueue_ops"])):
        if (queue := enqueue.facts.get("queue")) in queues and queue.op in QUEUES:
            enqueue.op, enqueue.inputs = Op.FILLING, nodes_in(enqueue.facts["example"])
            enqueue.facts["runner"] = runner
            queue.facts.setdefault("fillings", {})[enqueue] = None
        else:
            runner.inputs.append(enqueue)
    return runner


def options_of(nodes: list[Node]) -> list[Node]:
    """With each choice replaced by all that it may be."""
    return [
        found for node in nodes for found in (options_of(node.inputs) if node.op == Op.CHOICE else [node])
    ]


@function(SLIM_DATASET)
def _slim_dataset(call: TracedCall) -> Value:
    return call.node(ValueKind.OBJECT)


@method(ValueKind.QUEUE, "get", "items")
def _get(call: TracedCall) -> Value:
    items = call["items"]
    names = items.items if isinstance(items, Seq) else [items]
    decoded: list[Value] = [call.node(ValueKind.TENSOR, Op.DECODED) for _ in names]
    return call.interpreter.seq(decoded, exact=isinstance(items, Seq) and items.exact)


@method(ValueKind.QUEUE, "num_samples")
def _num_samples(call: TracedCall) -> Value:
    return Unknown()


@function(PREFETCH)
def _prefetch(call: TracedCall) -> Value:
    return call.node(ValueKind.QUEUE, kind=Kind.GRAPH, example=call["tensors"])


@function(BUCKETS, NUMBERED_BUCKETS)
def _buckets(call: TracedCall) -> Value:
    whole = call.node(ValueKind.TENSOR, example=call["tensors"])
    keys = _dequeued(call, whole, call["input_length" if call.name == BUCKETS else "which_bucket"])
    return call.interpreter.seq([keys, _like(call, whole, call["tensors"], call.name != BUCKETS)], "tuple")


@function(*_PLAIN_BATCHES)
def _batch(call: TracedCall) -> Value:
    whole = call.node(ValueKind.TENSOR, kind=Kind.GRAPH)
    given = call.arguments.get("tensors") or call["tensors_list"]
    if call.name.endswith("_join") and isinstance(given, Seq) and given.items:
        given = given.items[0]
    whole.facts["example"] = given
    return _like(call, whole, given)


def _like(call: TracedCall, whole: Node, given: Value, unwraps_one: bool = True) -> Value:
    """A dict for a dict, a tensor for a list of one, and else a list."""
    if isinstance(given, Map):
        batch = copy_of(call.interpreter, given)
        for entry in batch.entries.values():
            entry.value = _dequeued(call, whole, entry.value)
        return batch
    if not isinstance(given, Seq):
        return _dequeued(call, whole, given)
    columns: list[Value] = [_dequeued(call, whole, item) for item in given.items]
    is_one = unwraps_one and given.exact and len(columns) == 1
    return columns[0] if is_one else call.interpreter.seq(columns, exact=given.exact)


def _dequeued(call: TracedCall, whole: Node, of: Value) -> Node:
    return call.interpreter.node(
        Op.DEQUEUED, ValueKind.TENSOR, call.site, {"self": whole, "of": of}, inputs=[whole]
    )
