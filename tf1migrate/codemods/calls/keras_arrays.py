"""The helpers of Keras that work on NumPy arrays."""

from __future__ import annotations

from tf1migrate.codemods.calls.call import Call, rewrites_call
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

ONE_HOT_ARRAYS = Rule(
    "to-categorical",
    "to_categorical keeps its dtype.",
    "Keras 3 gives float64, and no longer takes a dtype.",
    before="tf.keras.utils.to_categorical(labels, 10)",
    after='tf.keras.utils.to_categorical(labels, 10).astype("float32")',
)

_FLOAT32 = '"float32"'


@rewrites_call(ONE_HOT_ARRAYS, "keras.utils.to_categorical")
def to_categorical(call: Call) -> str | None:
    if not call.file.is_tf1:
        return None
    rest = f"{call.keywords('num_classes')}).astype({call.optional('dtype', _FLOAT32)})"
    return f"{TF}.keras.utils.to_categorical({call['y']}{rest}"
