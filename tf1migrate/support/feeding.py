"""For a Session that feeds a computed tensor."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["config"]


def config(base: Any = None) -> Any:
    """`base` without constant folding, which can make a run evaluate the op that a feed bypasses."""
    result = tf.compat.v1.ConfigProto()
    if base is not None:
        result.CopyFrom(base)
    options = result.graph_options.rewrite_options
    options.constant_folding = options.OFF
    return result
