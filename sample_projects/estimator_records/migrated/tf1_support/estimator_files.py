# Written by tf1migrate. Once edited, this file is never overwritten. Digest: 4af2c04cab1e
"""What an Estimator reads and writes besides its checkpoints: metrics, exports and a model to start from."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from . import estimator_specs

__all__ = ["new_export", "read_metrics", "warm_start_settings", "write_metrics"]

v1 = tf.compat.v1


def warm_start_settings(source: Any) -> estimator_specs.WarmStartSettings | None:
    """`source` may also be a checkpoint, its folder, or a SavedModel."""
    if source is None or isinstance(source, estimator_specs.WarmStartSettings):
        return source
    path = os.fsdecode(source)
    saved_model = os.path.join(path, "variables", "variables")
    is_saved_model = tf.io.gfile.exists(f"{saved_model}.index")
    return estimator_specs.WarmStartSettings(saved_model if is_saved_model else path)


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


def read_metrics(pattern: str) -> Iterator[tuple[int, dict[str, float]]]:
    """The step and the scalars of each evaluation in the event files that match."""
    with suppress(tf.errors.NotFoundError):  # nothing has been evaluated yet
        for path in sorted(tf.io.gfile.glob(pattern)):
            for event in v1.train.summary_iterator(path):
                scalars = {v.tag: v.simple_value for v in event.summary.value if v.HasField("simple_value")}
                if scalars:
                    yield event.step, scalars


@contextmanager
def new_export(base: Any, extra_assets: dict[str, str] | None) -> Iterator[tuple[str, str]]:
    """Gives a folder to fill, and the name that it gets once it is complete: a server may be watching."""
    base = os.fsdecode(base)
    while tf.io.gfile.exists(folder := os.path.join(base, str(int(time.time())))):
        time.sleep(0.2)
    draft = os.path.join(base, f"temp-{os.path.basename(folder)}")
    yield draft, folder
    for name, source in (extra_assets or {}).items():
        target = os.path.join(draft, "assets.extra", name)
        tf.io.gfile.makedirs(os.path.dirname(target))
        tf.io.gfile.copy(source, target)
    tf.io.gfile.rename(draft, folder)
