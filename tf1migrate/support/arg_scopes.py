"""Slim's `arg_scope`: default arguments for the functions that are called in a block."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable

__all__ = ["add_arg_scope", "arg_scope", "current_arg_scope", "has_arg_scope"]

Defaults = dict[Any, dict[str, Any]]

_open: list[Defaults] = [{}]


def current_arg_scope() -> Defaults:
    return _open[-1]


@contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[Defaults]:
    """Given what an earlier block yielded, it takes the place of all the defaults that are in force."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("an arg_scope that is entered again takes no more arguments")
        defaults = dict(list_ops_or_scope)
    else:
        defaults = dict(current_arg_scope())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function} is not decorated with add_arg_scope")
            defaults[function.scope_key] = {**defaults.get(function.scope_key, {}), **kwargs}
    _open.append(defaults)
    try:
        yield defaults
    finally:
        _open.pop()


def add_arg_scope(func: Callable[..., Any]) -> Any:
    return scoped(func, getattr(func, "__name__", ""), getattr(func, "scope_key", func))


def scoped(function: Callable[..., Any], name: str, key: Any = None) -> Any:
    """The function under a name of its own, with the defaults that `arg_scope` gives under that name."""

    @functools.wraps(function)
    def with_defaults(*args: Any, **keywords: Any) -> Any:
        return function(*args, **{**current_arg_scope().get(key or name, {}), **keywords})

    with_defaults.__name__ = name  # `repeat` and `stack` name their scopes after it
    vars(with_defaults)["scope_key"] = key or name
    return with_defaults


def has_arg_scope(func: Any) -> bool:
    return hasattr(func, "scope_key")
