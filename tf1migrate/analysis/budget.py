"""The one limit on effort. Whatever it cuts short gets a finding."""

# Statements, expressions and graph operations in one program. Few real ones need a quarter of it.
STEPS = 150_000

# The rules ask about hundreds of values in a program, and in a large library common names link nearly all.
_VALUES = 150

# Points-to analysis passes each value on many times, for far less than a step costs.
_HANDOVERS = 20


class Exhausted(Exception):
    """An analysis that is of no use in part has reached the limit."""


def handovers() -> int:
    """How often points-to analysis may call or store a value."""
    return STEPS * _HANDOVERS


def steps_for_a_value() -> int:
    """The share of one search for a value's origins."""
    return STEPS // _VALUES
