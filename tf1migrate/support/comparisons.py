"""`==` as TF1 had it, for values that may be tensors."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["same"]


def same(one: Any, other: Any) -> Any:
    """A tensor equals only itself."""
    return one is other if tf.is_tensor(one) or tf.is_tensor(other) else one == other
