"""Placeholders for what TensorFlow 2 has no form of. A module can load with them; using one raises."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

__all__ = ["call", "decorator", "symbol"]


def symbol(name: str) -> Any:
    return _Removed(name)


def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """In place of the result of calling it with these arguments."""
    return _Removed(name)


def decorator(name: str, /, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
    """What it decorates can no longer be used."""
    return lambda decorated: _Removed(name)


class _Removed:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<removed {self._name}>"

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(f"{self._name} is not in TensorFlow 2")
        return _Removed(f"{self._name}.{attribute}")

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type]:
        """A class can derive from it, but has no instances."""
        return (type("Removed", (), {"__new__": lambda *args, **kwargs: self._refuse()}),)

    def __instancecheck__(self, instance: object) -> bool:
        return False

    def __hash__(self) -> int:
        return hash(self._name)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"{self._name} is not in TensorFlow 2")

    __call__ = __bool__ = __eq__ = __getitem__ = __iter__ = __str__ = __format__ = _refuse
