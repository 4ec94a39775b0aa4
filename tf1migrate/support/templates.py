"""`tf.make_template`: a function that makes its variables at its first call, and shares them after."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import tensorflow as tf

from . import store, variables

__all__ = ["make_template"]


class Template:
    def __init__(self, name: str, func: Callable[..., Any], unique_name: str | None, getter: Any) -> None:
        self.name, self.func = name, func
        self.variable_scope: Any = None
        self._unique_name, self._getter = unique_name, getter
        self._called_in: store.Pass | None = None  # the object may outlive a trace

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        is_first, self._called_in = self._called_in is not store.current(), store.current()
        if self.variable_scope is None:
            opening = self.open()
        else:
            opening = variables.variable_scope(self.variable_scope, reuse=not is_first)
        with opening as scope:
            self.variable_scope = self.variable_scope or scope
            return self.func(*args, **keywords)

    def open(self, **settings: Any) -> Any:
        return variables.variable_scope(self._unique_name, self.name, custom_getter=self._getter, **settings)

    @property
    def trainable_variables(self) -> list[tf.Variable]:
        return self.variable_scope.trainable_variables() if self.variable_scope else []

    @property
    def global_variables(self) -> list[tf.Variable]:
        return self.variable_scope.global_variables() if self.variable_scope else []


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    template = Template(name_, partial(func_, **kwargs) if kwargs else func_, unique_name_, custom_getter_)
    if create_scope_now_:
        with template.open(auxiliary_name_scope=False) as template.variable_scope:
            pass
    return template
