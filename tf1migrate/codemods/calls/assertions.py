"""Assertions that name the data to show."""

from __future__ import annotations

from tf1migrate.codemods.calls.call import Call, rewrites_call
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

ASSERTIONS = Rule(
    "assertions",
    "An assertion with `data` becomes tf.debugging.Assert.",
    "TF2's comparing assertions take only a message.",
    before='tf.assert_positive(size, ["empty:", size])',
    after='tf.debugging.Assert(tf.reduce_all(tf.greater(size, 0)), ["empty:", size])',
)

_BETWEEN_TWO = {
    **{name: name for name in ("equal", "greater", "greater_equal", "less", "less_equal")},
    "none_equal": "not_equal",
}
_WITH_ZERO = {
    "negative": "less",
    "non_negative": "greater_equal",
    "non_positive": "less_equal",
    "positive": "greater",
}


@rewrites_call(ASSERTIONS, *(f"debugging.assert_{name}" for name in _BETWEEN_TWO | _WITH_ZERO))
def with_data(call: Call) -> str | None:
    if "data" not in call:
        return None
    call.drop("message")  # TF1 showed it only in place of the data
    kind = call.short_name.removeprefix("assert_")
    other = call["y"] if kind in _BETWEEN_TWO else "0"
    holds = f"{TF}.reduce_all({TF}.{(_BETWEEN_TWO | _WITH_ZERO)[kind]}({call['x']}, {other}))"
    return f"{TF}.debugging.Assert({holds}, {call['data']}{call.keywords('summarize', 'name')})"
