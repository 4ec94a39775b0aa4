"""Stand-in names for the modules that new code needs.

A rule writes `f"{NUMPY}.asarray(x)"` without knowing what the file calls NumPy, or whether it
imports it. The last stage puts the file's own name in its place, and adds the import if needed.
"""

from __future__ import annotations

PREFIX = "_tf1migrate_"


def stand_in(module: str) -> str:
    return PREFIX + module.replace(".", "__")


def module_of(name: str) -> str | None:
    """The module behind a stand-in, or None for any other name."""
    return name[len(PREFIX) :].replace("__", ".") if name.startswith(PREFIX) else None


# Code under this name already has its TF2 meaning, so later stages leave it alone.
TF = stand_in("tensorflow.compat.v2")
NUMPY = stand_in("numpy")
