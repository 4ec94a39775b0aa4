"""Batches of similar examples from queues, as in `tf.contrib.training`. They need queue runners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

__all__ = ["bucket", "bucket_by_sequence_length"]


def bucket(
    tensors: Any,
    which_bucket: tf.Tensor,
    batch_size: Any,
    num_buckets: int,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Sequence[int] | None = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    name: str | None = None,
) -> tuple[tf.Tensor, Any]:
    """The number of a bucket that has filled, and its batch of the list or dict of dense tensors."""
    has_one_size = not isinstance(batch_size, (list, tuple))
    sizes = [batch_size] * num_buckets if has_one_size else batch_size
    capacities = bucket_capacities or [capacity] * num_buckets
    if not len(sizes) == len(capacities) == num_buckets:
        raise ValueError(f"each of the {num_buckets} buckets needs one batch size and one capacity")
    with tf.name_scope(name or "bucket"):
        example = [tf.convert_to_tensor(tensor) for tensor in _as_list(tensors)]
        dtypes = [tensor.dtype.base_dtype for tensor in example]
        shapes = [tf.TensorShape(shape) for shape in shapes or [tensor.shape for tensor in example]]
        kind = tf.queue.PaddingFIFOQueue if dynamic_pad else tf.queue.FIFOQueue
        queues = [kind(room, dtypes, shapes) for room in capacities]
        rows = tf.get_static_value(batch_size) if has_one_size and not allow_smaller_final_batch else None
        batch_shapes = [tf.TensorShape([rows]).concatenate(shape) for shape in shapes]
        ready = tf.queue.PaddingFIFOQueue(capacity, [tf.int32, *dtypes], [[], *batch_shapes])

        def offer(number: int, queue: Any) -> tf.Operation:
            is_its_own = tf.logical_and(keep_input, tf.equal(which_bucket, number))
            return tf.cond(is_its_own, lambda: queue.enqueue(example), tf.no_op)

        def forward(number: int, queue: Any) -> tf.Operation:
            take = queue.dequeue_up_to if allow_smaller_final_batch else queue.dequeue_many
            return ready.enqueue([number, *tf.nest.flatten(take(sizes[number]))])

        sort = tf.group([offer(number, queue) for number, queue in enumerate(queues)])
        _add_runner([sort] * num_threads, queues)
        _add_runner([forward(number, queue) for number, queue in enumerate(queues)], [ready])
        which, *batch = ready.dequeue()
        return which, _like(tensors, batch)


def bucket_by_sequence_length(
    input_length: tf.Tensor,
    tensors: Any,
    batch_size: Any,
    bucket_boundaries: Sequence[int],
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Sequence[int] | None = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    name: str | None = None,
) -> tuple[tf.Tensor, Any]:
    """The lengths of a batch, and the batch. A length that equals a boundary goes in the bucket above it."""
    length = tf.convert_to_tensor(input_length, tf.int32)
    _, (lengths, *batch) = bucket(
        [length, *_as_list(tensors)],
        tf.reduce_sum(tf.cast(length >= bucket_boundaries, tf.int32)),
        batch_size,
        len(bucket_boundaries) + 1,
        num_threads,
        capacity,
        bucket_capacities,
        shapes and [[], *shapes],
        dynamic_pad,
        allow_smaller_final_batch,
        keep_input,
        name or "bucket_by_sequence_length",
    )
    return lengths, _like(tensors, batch, unwrap=False)


def _add_runner(steps: list[tf.Operation], queues: list[Any]) -> None:
    """It closes the queues when its input ends."""
    runner = tf.compat.v1.train.QueueRunner(
        queues[0],
        steps,
        close_op=tf.group([queue.close() for queue in queues]),
        cancel_op=tf.group([queue.close(cancel_pending_enqueues=True) for queue in queues]),
        queue_closed_exception_types=(tf.errors.OutOfRangeError, tf.errors.CancelledError),
    )
    tf.compat.v1.train.add_queue_runner(runner)


def _as_list(tensors: Any) -> list[Any]:
    return [tensors[key] for key in sorted(tensors, key=str)] if isinstance(tensors, dict) else list(tensors)


def _like(tensors: Any, batch: list[tf.Tensor], unwrap: bool = True) -> Any:
    if isinstance(tensors, dict):
        return dict(zip(sorted(tensors, key=str), batch))
    return batch[0] if unwrap and len(batch) == 1 else batch
