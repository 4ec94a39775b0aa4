"""Exports the model of some steps as a SavedModel. In a signature, steps stand for their tensors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from . import objects, saved_models, signatures, steps, store

__all__ = ["Builder", "simple_save"]


class Builder:
    def __init__(self, export_dir: Any) -> None:
        self._folder = os.fsdecode(export_dir)
        self._saved: Any = None
        if tf.io.gfile.exists(self._folder) and tf.io.gfile.listdir(self._folder):
            raise AssertionError(f"Export directory already exists, and isn't empty: {self._folder}")
        tf.io.gfile.makedirs(self._folder)

    def add_meta_graph_and_variables(
        self, tags: Iterable[str], signature_def_map: Mapping[str, signatures.Signature] | None = None
    ) -> None:
        """The variables are saved as they are now."""
        if self._saved is not None:
            raise AssertionError("the model has already been added")
        named = objects.copied(dict(signature_def_map or {}), _as_step)
        leaves = objects.leaves(named)
        kept = leaves[0].model._store if leaves else store.default()
        latest: Any = kept.latest
        traced = objects.copied(named, latest.own)
        self._saved = saved_models.save(
            self._folder,
            latest.root,
            {**kept.locals, **kept.variables},
            {key: signature.as_proto() for key, signature in traced.items()},
            tags,
        )

    def save(self, as_text: bool = False) -> bytes:
        return os.fsencode(saved_models.write(self._folder, self._saved, as_text))


def simple_save(export_dir: Any, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> None:
    builder, signature = Builder(export_dir), signatures.predict_signature_def(inputs, outputs)
    named = {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature}
    builder.add_meta_graph_and_variables([tf.saved_model.SERVING], named)
    builder.save()


def _as_step(leaf: Any) -> Any:
    if isinstance(leaf, steps.Step):
        return leaf
    with getattr(leaf, "stored_in", store.default()):
        return steps.define(tf.identity, leaf)
