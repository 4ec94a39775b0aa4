"""What Keras did in the years of TF1."""

from __future__ import annotations

from typing import Any

__all__ = ["predict_classes"]


def predict_classes(model: Any, x: Any, batch_size: int = 32, verbose: int = 0) -> Any:
    scores = model.predict(x, batch_size=batch_size, verbose=verbose)
    return scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")
