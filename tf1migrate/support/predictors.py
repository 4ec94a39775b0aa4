"""A loaded model as a function from arrays to arrays, as in `tf.contrib.predictor`."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import meta_graphs

__all__ = ["from_saved_model"]

v1 = tf.compat.v1
_DEFAULT = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY


class Predictor:
    def __init__(self, graph: tf.Graph, session: Any, signature: Any) -> None:
        self.graph, self.session = graph, session
        self.feed_tensors = {k: graph.get_tensor_by_name(v.name) for k, v in signature.inputs.items()}
        self.fetch_tensors = {k: graph.get_tensor_by_name(v.name) for k, v in signature.outputs.items()}

    def __call__(self, input_dict: dict[str, Any]) -> Any:
        if unknown := input_dict.keys() - self.feed_tensors.keys():
            raise ValueError(f"the model takes {sorted(self.feed_tensors)}, and not {sorted(unknown)}")
        feeds = {self.feed_tensors[name]: value for name, value in input_dict.items() if value is not None}
        return self.session.run(self.fetch_tensors, feeds)


def from_saved_model(
    export_dir: Any,
    signature_def_key: str | None = None,
    *,
    tags: str | None = None,
    graph: tf.Graph = None,
    config: Any = None,
) -> Predictor:
    """`tags` are separated by commas."""
    graph = graph or tf.Graph()
    with graph.as_default():
        session = v1.Session(config=config)
        loaded = meta_graphs.load(session, (tags or tf.saved_model.SERVING).split(","), export_dir)
    return Predictor(graph, session, chosen_signature(loaded.signature_def, signature_def_key))


def chosen_signature(signatures: Any, key: str | None) -> Any:
    if (key or _DEFAULT) not in signatures:
        raise ValueError(f"the model has the signatures {sorted(signatures)}, and not {key or _DEFAULT!r}")
    return signatures[key or _DEFAULT]
