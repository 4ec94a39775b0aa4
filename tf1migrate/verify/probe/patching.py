"""Put a handler in front of a function of TensorFlow."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from typing import Any, Callable

# A handler gets the call's arguments by name, and a function that makes the call with them as they then are.
Handler = Callable[["dict[str, Any]", "Callable[[], Any]"], Any]

_replacements: dict[int, Any] = {}


def intercept(owner: Any, name: str, handler: Handler) -> None:
    """Does nothing if this release of TensorFlow lacks the function."""
    original = getattr(owner, name, None)
    if original is None:
        return
    signature = inspect.signature(original)

    # `wraps` also makes AutoGraph take this for a part of TensorFlow, which it leaves unconverted.
    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        try:
            call = signature.bind(*args, **kwargs)
        except TypeError:
            return original(*args, **kwargs)
        call.apply_defaults()
        return handler(call.arguments, lambda: original(*call.args, **call.kwargs))

    setattr(owner, name, replacement)
    _replacements[id(original)] = replacement


def spread() -> None:
    """Carry the replacements to the public modules, which copied the originals when they were imported."""
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("tensorflow") and isinstance(module, types.ModuleType):
            names = object.__getattribute__(module, "__dict__")
            for name in [name for name, value in names.items() if id(value) in _replacements]:
                while id(names[name]) in _replacements:
                    names[name] = _replacements[id(names[name])]
