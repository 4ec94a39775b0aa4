"""Estimator's other spellings: its own package, and the private modules that define its classes."""

from __future__ import annotations

import re

from tf1migrate.catalog import support
from tf1migrate.catalog.symbols import lookup

PACKAGE = "tensorflow_estimator"
_PRIVATE = re.compile(r"tensorflow(?:_estimator)?\.(?:contrib\.estimator\.)?python\.estimator\.(.+)")
_HOMES = ("estimator", "estimator.export", "estimator.inputs", "estimator.experimental", "contrib.estimator")


def respelled(full: str) -> str | None:
    """The name inside `tensorflow` that one of those spellings stands for. None for any other name."""
    if private := _PRIVATE.fullmatch(full):
        words = private[1].split(".")
        homes = ("estimator.tpu",) if "tpu" in words else _HOMES
        for at, word in enumerate(words):
            for home in homes:
                if (symbol := lookup(f"{home}.{word}")) and not symbol.is_module:
                    return ".".join([home, *words[at:]])
        inside = f"python.estimator.{private[1]}"
        return inside if support.replacement(inside) or full.startswith(PACKAGE) else None
    package, _, rest = full.partition(".")
    return (rest or "estimator") if package == PACKAGE else None
