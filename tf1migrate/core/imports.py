"""Stand-in names for the modules that new code needs.

A rule writes `f"{NUMPY}.asarray(x)"` without knowing what the file calls NumPy, or whether it
imports it. The last stage puts the file's own name in its place, and adds the import if needed.
"""

from __future__ import annotations

import re

PREFIX = "_tf1migrate_"
SUPPORT = "tf1_support"


def stand_in(module: str) -> str:
    return PREFIX + module.replace(".", "__")


def support(module: str) -> str:
    """The stand-in for a module of `tf1_support`. Using it is all that it takes to have the file written."""
    return stand_in(f"{SUPPORT}.{module}")


def support_modules_in(code: str) -> list[str]:
    return re.findall(rf"{support('')}(\w+)", code)


def module_of(name: str) -> str | None:
    """The module behind a stand-in, or None for any other name."""
    return name[len(PREFIX) :].replace("__", ".") if name.startswith(PREFIX) else None


# Code under this name already has its TF2 meaning, so later stages leave it alone.
TF = stand_in("tensorflow.compat.v2")
NUMPY = stand_in("numpy")


_STAND_IN = re.compile(rf"{PREFIX}\w+")
_USUAL_NAMES = {"tensorflow.compat.v2": "tf", "tensorflow.compat.v1": "tf.compat.v1", "numpy": "np"}


def readable(text: str) -> str:
    """Text with each stand-in under the name that its module usually has."""

    def usual_name(match: re.Match[str]) -> str:
        module = module_of(match[0]) or ""
        return _USUAL_NAMES.get(module, module.rpartition(".")[2])

    return _STAND_IN.sub(usual_name, text) if PREFIX in text else text
