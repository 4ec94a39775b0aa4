"""Find the handler of a symbol, under whichever alias it was registered."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from tf1migrate.analysis.tf_references import Name
from tf1migrate.catalog.symbols import longest
from tf1migrate.codemods import calls
from tf1migrate.codemods.calls.use import HANDLERS, Handler


def load_handlers() -> None:
    """Importing a module of this package registers its rules."""
    for found in pkgutil.iter_modules(calls.__path__, f"{calls.__name__}."):
        importlib.import_module(found.name)


@cache
def handler_of(name: Name) -> tuple[Handler, str, int] | None:
    """The handler, the spelling that it knows, and how many words that goes on past the symbol."""
    rest = name.written[len(name.spelling) :].split(".")[1:]
    canonical = name.symbol.name if name.symbol else name.spelling
    for depth in range(min(len(rest), 2), -1, -1):
        written, shared = (".".join([start, *rest[:depth]]) for start in (name.spelling, canonical))
        if key := written if written in HANDLERS else _keys().get(shared):
            return HANDLERS[key], key, depth
    for spelling in (name.spelling, canonical):
        if handler := HANDLERS.get(spelling.rpartition(".")[0] + ".*"):
            return handler, spelling, 0
    return None


@cache
def _keys() -> dict[str, str]:
    """The registered spelling of each canonical name."""
    keys: dict[str, str] = {}
    for key in HANDLERS:
        spelling, symbol = longest(key) or (key, None)
        keys.setdefault(symbol.name + key[len(spelling) :] if symbol else key, key)
    return keys
