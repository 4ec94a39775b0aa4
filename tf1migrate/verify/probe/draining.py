"""Take batches from whatever an input function returned: datasets, iterators, or tensors of a graph."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Mapping
from typing import Any, Iterator

import numpy as np
import tensorflow as tf
from tensorflow.python.data.ops import dataset_ops

from .loading import Unusable

v1 = tf.compat.v1

MAX_BYTES = 32 << 20
MIN_BATCHES = 8
_SOURCES = ("IteratorV2", "OneShotIterator", "IteratorFromStringHandleV2")
_ENQUEUES = ("QueueEnqueueV2", "QueueEnqueueManyV2")


class NoStream(Exception):
    """The result holds nothing that yields batches."""


def flatten(value: Any, path: str = "") -> dict[str, Any]:
    """The leaves by their place, such as `[0]['ids']`. Lists and tuples are alike, as queues return lists."""
    if isinstance(value, (tf.SparseTensor, v1.SparseTensorValue)):
        parts = {f".{name}": getattr(value, name) for name in ("dense_shape", "indices", "values")}
    elif isinstance(value, tf.RaggedTensor):
        parts = {".row_splits": value.row_splits, ".values": value.values}
    elif isinstance(value, Mapping):
        parts = {f"[{key!r}]": value[key] for key in sorted(value, key=str)}
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        parts = {f".{name}": getattr(value, name) for name in value._fields}
    elif isinstance(value, (list, tuple)):
        parts = {f"[{position}]": item for position, item in enumerate(value)}
    else:
        return {path: value}
    return {place: leaf for step, part in parts.items() for place, leaf in flatten(part, path + step).items()}


def is_dataset(value: Any) -> bool:
    return isinstance(value, dataset_ops.DatasetV2)


def is_stream(value: Any) -> bool:
    return is_dataset(value) or hasattr(value, "get_next") or hasattr(value, "__next__")


def drain(streams: Any, limit: int, budget: bool) -> dict[str, Any]:
    """Up to `limit` batches, whether the data ends there, and the exception that cut it short, if any."""
    batches: list[dict[str, Any]] = []
    size, ended, error = 0, False, None
    try:
        with streams.opened() as running:
            while True:
                steps = [(stream, next(stream, None)) for stream in running]
                running = [stream for stream, step in steps if step is not None]
                ended = not running
                full = budget and size > MAX_BYTES and len(batches) >= MIN_BATCHES
                if ended or full or len(batches) == limit:
                    break
                batch = dict(streams.constants)
                for _, step in steps:
                    batch.update(step or {})
                batches.append({place: encode(leaf) for place, leaf in batch.items()})
                size += sum(len(leaf["data"]) for leaf in batches[-1].values())
    except Exception as raised:
        ended, error = False, raised
    return {"batches": batches, "ended": ended, "error": error}


class EagerStreams:
    racing = False

    def __init__(self, result: Any) -> None:
        leaves = flatten(result)
        self._streams = {place: leaf for place, leaf in leaves.items() if is_stream(leaf)}
        self.constants = {
            place: leaf for place, leaf in leaves.items() if _is_plain(leaf) or tf.is_tensor(leaf)
        }
        if not self._streams:
            raise NoStream(
                "it returns no dataset or iterator; with eager execution, tensors are one batch only"
            )

    @contextlib.contextmanager
    def opened(self) -> Iterator[list[Any]]:
        yield [_iterate(stream, place) for place, stream in self._streams.items()]


class GraphStreams:
    """Tensors that share an iterator or a queue are fetched together; each such group ends on its own."""

    def __init__(self, result: Any) -> None:
        already_read = upstream([leaf.op for leaf in flatten(result).values() if tf.is_tensor(leaf)])

        def is_machinery(item: Any) -> bool:
            resource = getattr(item, "_iterator_resource", None)
            return isinstance(item, tf.Operation) or (resource is not None and resource.op in already_read)

        if type(result) in (list, tuple) and any(map(is_machinery, result)):  # TF2 has no place for it.
            result = [item for item in result if not is_machinery(item)]
            result = result[0] if len(result) == 1 else result
        leaves = {place: leaf for place, leaf in flatten(result).items() if not is_machinery(leaf)}
        self.constants = {place: leaf for place, leaf in leaves.items() if _is_plain(leaf)}
        tensors = {place: leaf for place, leaf in leaves.items() if tf.is_tensor(leaf)}
        self._python_streams = {}
        for place, leaf in leaves.items():
            if is_dataset(leaf):
                tensors.update(flatten(v1.data.make_initializable_iterator(leaf).get_next(), place))
            elif hasattr(leaf, "_iterator_resource"):
                tensors.update(flatten(leaf.get_next(), place))
            elif is_stream(leaf):
                self._python_streams[place] = leaf
        self._groups = _groups(tensors)
        if not self._groups and not self._python_streams:
            raise NoStream("it returns no dataset, iterator, or tensor that is read from one or from a queue")
        self._graph = next((tensor.graph for tensor in tensors.values()), v1.get_default_graph())
        needed = upstream([tensor.op for tensor in tensors.values()])
        self._initializers = _first_initializers(needed)
        for op in needed | upstream(self._initializers):
            if op.type == "Placeholder":
                raise Unusable(f"it needs a value fed for the placeholder {op.name}; compare it with --run")
        self._runners = [
            r for r in self._graph.get_collection("queue_runners") if r.queue.queue_ref.op in needed
        ]
        self.racing = any([_use_one_thread(runner) for runner in self._runners])  # noqa: C419

    @contextlib.contextmanager
    def opened(self) -> Iterator[list[Any]]:
        with self._graph.as_default(), v1.Session() as session:
            session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
            session.run(v1.tables_initializer())
            session.run(self._initializers)
            coordinator = tf.train.Coordinator()
            threads = []
            for runner in self._runners:
                threads += runner.create_threads(session, coordinator, daemon=True, start=True)
            try:
                yield [
                    *(_fetch(session, group) for group in self._groups),
                    *(_iterate(stream, place) for place, stream in self._python_streams.items()),
                ]
            finally:
                # A failed thread closes its queue, which looks like the end of the data until this raises.
                coordinator.request_stop()
                coordinator.join(threads, stop_grace_period_secs=2, ignore_live_threads=True)


def _is_plain(leaf: Any) -> bool:
    return isinstance(leaf, (bool, int, float, str, bytes, np.ndarray, np.generic))


def _iterate(stream: Any, path: str) -> Iterator[dict[str, Any]]:
    for element in stream:
        yield {place: leaf for place, leaf in flatten(element, path).items() if leaf is not None}


def _fetch(session: Any, tensors: dict[str, Any]) -> Iterator[dict[str, Any]]:
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while True:
            yield session.run(tensors)


def upstream(start: list[Any]) -> set[Any]:
    """The operations that these depend on, through queues too."""
    found, pending = set(start), list(start)
    while pending:
        op = pending.pop()
        above = [*(tensor.op for tensor in op.inputs), *op.control_inputs]
        if op.type.endswith("QueueV2"):
            above += [user for user in op.outputs[0].consumers() if user.type in _ENQUEUES]
        pending += set(above) - found
        found.update(above)
    return found


def _sources(op: Any) -> set[Any]:
    return {above for above in upstream([op]) if above.type in _SOURCES or above.type.endswith("QueueV2")}


def _groups(tensors: dict[str, Any]) -> list[dict[str, Any]]:
    groups: list[tuple[set[Any], dict[str, Any]]] = []
    unsourced = {}
    for place, tensor in tensors.items():
        sources, members = _sources(tensor.op), {place: tensor}
        if not sources:
            unsourced.update(members)
            continue
        for group in [group for group in groups if group[0] & sources]:
            sources, members = sources | group[0], {**group[1], **members}
        groups = [group for group in groups if not group[0] & sources] + [(sources, members)]
    return [{**members, **unsourced} for _, members in groups]


def _first_initializers(ops: set[Any]) -> list[Any]:
    found = []
    for iterator in (op for op in ops if op.type == "IteratorV2"):
        initializers = [user for user in iterator.outputs[0].consumers() if user.type == "MakeIterator"]
        if len(initializers) > 1:
            raise Unusable("its iterator is switched between several datasets; compare it with --run")
        found += initializers
    return found


def _use_one_thread(runner: Any) -> bool:
    """Threads fill a queue in any order. Returns whether they were different readers, racing each other."""
    ops = runner.enqueue_ops
    racing = len(set(ops)) > 1
    if len({frozenset(s for t in list(op.inputs)[1:] for s in _sources(t.op)) for op in ops}) == 1:
        del ops[1:]
    return racing


def encode(leaf: Any) -> dict[str, Any]:
    leaf = leaf.numpy() if tf.is_tensor(leaf) else leaf
    array = np.asarray(leaf, dtype=object if isinstance(leaf, (bytes, str)) else None)
    if array.dtype.kind in "OSU":
        items = [tf.compat.as_bytes(item) for item in array.ravel().tolist()]
        dtype, data = "string", b"".join(len(item).to_bytes(4, "little") + item for item in items)
    elif array.dtype.name == "bfloat16":
        dtype, data = "bfloat16", array.astype("<f4").tobytes()
    else:
        dtype, data = array.dtype.name, array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"dtype": dtype, "shape": list(array.shape), "data": base64.b64encode(data).decode()}
