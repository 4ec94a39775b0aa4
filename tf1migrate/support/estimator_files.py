"""The results of an evaluation in graph mode, for the log and for TensorBoard."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

__all__ = ["write_metrics"]

v1 = tf.compat.v1


def write_metrics(folder: str, metrics: dict[str, Any], checkpoint: str | None) -> None:
    """Logs the results of an evaluation, and adds them to the folder's event file."""
    step = metrics["global_step"]
    shown = (f"{name} = {value!s}" for name, value in sorted(metrics.items()) if not isinstance(value, bytes))
    tf.get_logger().info("Saving dict for global step %d: %s", step, ", ".join(shown))
    summary = v1.Summary()
    for name, value in metrics.items():
        if isinstance(value, np.ndarray):
            summary.value.add(tag=name, node_name=name, tensor=tf.make_tensor_proto(value))
        elif isinstance(value, bytes):
            with suppress(DecodeError):  # a string that is no summary
                for index, part in enumerate(v1.Summary.FromString(value).value):
                    part.tag = f"{name}/{index}"
                    summary.value.append(part)
        elif isinstance(value, np.number) and name != "global_step":
            summary.value.add(tag=name, simple_value=float(value))
    if checkpoint:
        text = v1.SummaryMetadata(plugin_data={"plugin_name": "text"})
        summary.value.add(tag="checkpoint_path", tensor=tf.make_tensor_proto(checkpoint), metadata=text)
    writer = v1.summary.FileWriterCache.get(folder)
    writer.add_summary(summary, step)
    writer.flush()
