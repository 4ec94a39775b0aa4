"""Summaries that model code declares, as tensors for its Estimator or its driver to write."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, Callable, Optional

import tensorflow as tf

from . import variables

__all__ = ["audio", "histogram", "image", "merge", "merge_all", "scalar", "tensor_summary", "text"]

Keys = Optional[Iterable[str]]

_FOR_THE_TEXT_PLUGIN = b"\n\x06\n\x04text"  # a SummaryMetadata that names it


def scalar(name: str, tensor: Any, collections: Keys = None, family: str | None = None) -> tf.Tensor:
    return _collected(
        name, collections, family, lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tensor)
    )


def histogram(name: str, values: Any, collections: Keys = None, family: str | None = None) -> tf.Tensor:
    return _collected(
        name, collections, family, lambda tag: tf.raw_ops.HistogramSummary(tag=tag, values=values)
    )


def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Keys = None, family: str | None = None
) -> tf.Tensor:
    def make(tag: str) -> tf.Tensor:
        return tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)

    return _collected(name, collections, family, make)


def audio(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Keys = None,
    family: str | None = None,
) -> tf.Tensor:
    def make(tag: str) -> tf.Tensor:
        rate = tf.cast(sample_rate, tf.float32)
        return tf.raw_ops.AudioSummaryV2(tag=tag, tensor=tensor, sample_rate=rate, max_outputs=max_outputs)

    return _collected(name, collections, family, make)


def text(name: str, tensor: Any, collections: Keys = None) -> tf.Tensor:
    def make(tag: str) -> tf.Tensor:
        return tf.raw_ops.TensorSummaryV2(
            tag=tag, tensor=tensor, serialized_summary_metadata=_FOR_THE_TEXT_PLUGIN
        )

    return _collected(name, collections, None, make)


def tensor_summary(
    name: str, tensor: Any, *, collections: Keys = None, family: str | None = None
) -> tf.Tensor:
    def make(tag: str) -> tf.Tensor:
        return tf.raw_ops.TensorSummaryV2(tag=tag, tensor=tensor, serialized_summary_metadata=b"")

    return _collected(name, collections, family, make)


def merge(inputs: Iterable[tf.Tensor], collections: Keys = None, name: str | None = None) -> tf.Tensor:
    merged = tf.raw_ops.MergeSummary(inputs=list(inputs), name=name)
    variables.add_to_collections(collections or (), merged)
    return merged


def merge_all(
    key: str = variables.GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> tf.Tensor | None:
    found = variables.get_collection(key, scope)
    return merge(found, name=name) if found else None


def _collected(name: str, keys: Keys, family: str | None, make: Callable[[str], tf.Tensor]) -> tf.Tensor:
    start = f"{_clean(family)}/" if family else ""
    with tf.name_scope(start + _clean(name)) as scope:
        summary = make(start + scope.rstrip("/"))
    variables.add_to_collections([variables.GraphKeys.SUMMARIES] if keys is None else keys, summary)
    return summary


def _clean(name: str) -> str:
    return re.sub(r"[^-/\w.]", "_", name).lstrip("/")
