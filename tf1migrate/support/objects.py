"""Finds and replaces the values that lists, tuples, dicts and the project's own objects hold."""

from __future__ import annotations

import copy
import os
import sys
import types
from collections import deque
from collections.abc import Iterable
from functools import cache
from typing import Any, Callable

import numpy as np

__all__ = ["copied", "copier", "leaves", "replaced"]

Change = Callable[[Any], Any]

LIBRARIES = ("tensorflow.", __name__.rpartition(".")[0], "functools")  # whose objects may hold tensors
_DEFINED_IN_PYTHON = 1 << 9  # among the flags of a class
_PLAIN = {type(None), bool, int, float, complex, str, bytes}
_LARGEST_COPY = 1 << 24  # bytes; a larger array is most likely the data set
_BOXES = (list, dict, deque)
_NAMESPACES = {"Namespace", "SimpleNamespace", "HParams"}


def leaves(value: Any) -> list[Any]:
    """Each object that `value` holds and that cannot be looked into, once."""
    found: list[Any] = []

    def note(leaf: Any) -> Any:
        found.append(leaf)
        return leaf

    replaced(value, note)
    return found


def replaced(value: Any, change: Change) -> Any:
    """`value` with other leaves. All but its tuples change in place."""
    return _mapped(value, change, lambda holder: holder, {})


def copied(value: Any, change: Change = lambda leaf: leaf, in_full: Iterable[Any] = ()) -> Any:
    """The same, on a copy. A large array is shared, unless it is among `in_full`."""
    arrays = {id(item): (item, item.copy()) for item in in_full if _is_table(item)}
    return _mapped(value, change, _shallow_copy, arrays)


def copier() -> Change:
    """Copies each object only once, however often it is given or held."""
    done: dict[int, tuple[Any, Any]] = {}
    return lambda value: _mapped(value, lambda leaf: leaf, _shallow_copy, done)


def _mapped(value: Any, change: Change, prepare: Change, done: dict[int, tuple[Any, Any]]) -> Any:
    def inner(item: Any) -> Any:
        return _mapped(item, change, prepare, done)

    def keep(result: Any) -> Any:
        done[id(value)] = value, result  # with the original, so that its id stays its own
        return result

    kind: Any = type(value)
    if kind in _PLAIN:
        return value
    if id(value) in done:
        return done[id(value)][1]
    if isinstance(value, tuple):
        items = list(map(inner, value))
        is_same = all(new is old for new, old in zip(items, value))
        return keep(value if is_same else tuple.__new__(type(value), items))
    if isinstance(value, types.MethodType):
        return keep(types.MethodType(value.__func__, inner(value.__self__)))
    if isinstance(value, (set, np.ndarray)):
        return keep(prepare(value))
    if not isinstance(value, _BOXES) and not _is_own(kind):
        return keep(change(value))
    result = keep(prepare(value))
    for holder in (result, getattr(result, "__dict__", None)):
        held: Any = holder.values() if isinstance(holder, dict) else holder
        if isinstance(holder, _BOXES) and not _PLAIN.issuperset(map(type, held)):
            for key, item in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
                if (new := inner(item)) is not item:
                    holder[key] = new
    return result


def _is_table(value: Any) -> bool:
    is_of_a_library = type(value).__module__.startswith(("pandas", "scipy.sparse"))
    return isinstance(value, np.ndarray) or is_of_a_library and hasattr(value, "copy")


def _shallow_copy(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.nbytes > _LARGEST_COPY:
        view = value.view()
        view.flags.writeable = False
        return view
    if isinstance(value, (*_BOXES, set, np.ndarray, types.SimpleNamespace)):
        return copy.copy(value)
    result = object.__new__(type(value))  # `copy` would call the class's own `__getattr__` too early
    vars(result).update(vars(value))
    return result


@cache
def _is_own(kind: type) -> bool:
    """Whether instances are just their attributes, and no part of a trace."""
    if getattr(kind, "holds_results", False) or kind.__name__ in _NAMESPACES:
        return bool(kind.__dictoffset__)
    is_of_a_model = any(base.__module__.startswith(LIBRARIES) for base in kind.__mro__)
    is_python = all(base is object or base.__flags__ & _DEFINED_IN_PYTHON for base in kind.__mro__)
    return bool(kind.__dictoffset__) and is_python and not is_of_a_model and _is_own_module(kind.__module__)


def _is_own_module(name: str) -> bool:
    package, file = __name__.rpartition(".")[0], getattr(sys.modules.get(name), "__file__", None)
    if name == "__main__" or name.partition(".")[0] == package.partition(".")[0]:
        return not name.startswith(f"{package}.")
    if file is None or "-packages" in file:
        return False
    return not file.startswith(os.path.dirname(os.__file__) + os.sep)
