"""TF1's ways to place operations, for a program that runs in one process. None of them changes a result."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import tensorflow as tf

__all__ = ["NodeDef", "colocate_with", "container", "device", "replica_device_setter"]

# Device functions test for this class, which has no public name in TF2.
NodeDef = type(tf.Graph().as_graph_def().node.add())


def device(device_name_or_function: Any) -> Any:
    """A function places the operations of a trace. It is not asked about those that run eagerly."""
    if not callable(device_name_or_function):
        return tf.device(device_name_or_function)
    return nullcontext() if tf.executing_eagerly() else tf.no_op().graph.device(device_name_or_function)


def replica_device_setter(
    ps_tasks: int = 0,
    ps_device: str = "/job:ps",
    worker_device: str = "/job:worker",
    merge_devices: bool = True,
    *,
    ps_ops: Any = None,
    ps_strategy: Any = None,
) -> str | None:
    """There are no other tasks, so all goes to the worker's kind of device."""
    worker = tf.DeviceSpec.from_string(worker_device)
    local = tf.DeviceSpec(device_type=worker.device_type, device_index=worker.device_index)
    return local.to_string() if ps_tasks else None


def colocate_with(op: Any, ignore_existing: bool = False) -> Any:
    """TF2 puts an operation beside the variables that it uses."""
    return nullcontext()


def container(container_name: str) -> Any:
    """A store already keeps its variables apart from those of any other."""
    return nullcontext(container_name)
