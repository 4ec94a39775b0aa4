"""What a ConfigProto said about threads and GPUs. It now holds for the whole process."""

from __future__ import annotations

from collections.abc import Mapping

import tensorflow as tf

__all__ = ["configure"]


def configure(
    *,
    intra_op_parallelism_threads: int | None = None,
    inter_op_parallelism_threads: int | None = None,
    visible_device_list: str | None = None,
    device_count: Mapping[str, int] | None = None,
) -> None:
    """TensorFlow takes these only before its first tensor. Later they are logged and left out."""
    try:
        if intra_op_parallelism_threads:
            tf.config.threading.set_intra_op_parallelism_threads(intra_op_parallelism_threads)
        if inter_op_parallelism_threads:
            tf.config.threading.set_inter_op_parallelism_threads(inter_op_parallelism_threads)
        if visible_device_list and (gpus := tf.config.list_physical_devices("GPU")):
            tf.config.set_visible_devices([gpus[int(n)] for n in visible_device_list.split(",")], "GPU")
        if device_count and "GPU" in device_count:
            tf.config.set_visible_devices(tf.config.get_visible_devices("GPU")[: device_count["GPU"]], "GPU")
    except RuntimeError as error:
        tf.get_logger().warning("A setting comes too late, and has no effect: %s", error)
