# Written by tf1migrate. Once edited, this file is never overwritten. Digest: c692eccf16e1
"""Typed hyperparameters, as in `tf.contrib.training.HParams`."""

from __future__ import annotations

import json
import numbers
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

__all__ = ["HParams", "parse_values"]

# Pickles that TF1 wrote name this module.
sys.modules.setdefault("tensorflow.contrib.training.python.training.hparam", sys.modules[__name__])

# name=value, name[index]=value or name=[value, ...]
_ASSIGNMENT = re.compile(r"([a-zA-Z][\w.]*)(?:\[\s*(\d+)\s*\])?\s*=\s*(?:([^,\[]*)|\[([^\]]*)\])(?:$|,\s*)")
_TRUTHS = {"true": True, "True": True, "false": False, "False": False}


class HParams:
    """Each keyword becomes an attribute, whose first value fixes its type and whether it is a list."""

    def __init__(self, hparam_def: None = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def:
            raise TypeError("TensorFlow 2 has no HParamDef; give the values as keywords")
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"the name {name!r} is already in use")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"{name!r} is empty, so the type of its items is unknown")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        setattr(self, name, self._checked(name, value))

    def del_hparam(self, name: str) -> None:
        if hasattr(self, name):
            delattr(self, name)
            del self._hparam_types[name]

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> HParams:
        for name in values_dict:
            self.set_hparam(name, values_dict[name])
        return self

    def set_from_map(self, values_map: Mapping[str, Any]) -> HParams:
        return self.override_from_dict(values_map)

    def parse(self, values: str) -> HParams:
        """Overrides from text such as `rate=0.1,sizes=[64,32]`."""
        types = {name: kind for name, (kind, _) in self._hparam_types.items()}
        return self.override_from_dict(parse_values(values, types))

    def parse_json(self, values_json: str) -> HParams:
        return self.override_from_dict(json.loads(values_json))

    def to_json(
        self, indent: int | None = None, separators: tuple[str, str] | None = None, sort_keys: bool = False
    ) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        """A default of the wrong type is an error even where it is not needed."""
        if key not in self:
            return default
        if default is not None:
            self._checked(key, default)
        return getattr(self, key)

    def get_model_structure(self) -> Any:
        return self._model_structure

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"

    def _checked(self, name: str, value: Any) -> Any:
        kind, is_list = self._hparam_types[name]
        if isinstance(value, list) != is_list:
            raise ValueError(f"{name!r} takes {'a list' if is_list else 'a single value'}, not {value!r}")
        return [_converted(name, kind, item) for item in value] if is_list else _converted(name, kind, value)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def parse_values(values: str, type_map: Mapping[str, type], ignore_unknown: bool = False) -> dict[str, Any]:
    """The assignments in the text. Those to `name[index]` are gathered in a dict by index."""
    parsed: dict[Any, Any] = {}
    while values:
        assignment = _ASSIGNMENT.match(values)
        if assignment is None:
            raise ValueError(f"expected name=value at {values!r}")
        values = values[assignment.end() :]
        name, index, single, items = assignment.groups()
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"there is no hyperparameter {name!r}")
        if items is None:
            value = _read(name, type_map[name], single)
        elif index is None:
            value = [_read(name, type_map[name], item) for item in re.findall("[^ ,]+", items)]
        else:
            raise ValueError(f"{name}[{index}] takes a single value, not a list")
        owner, key = (parsed, name) if index is None else (parsed.setdefault(name, {}), int(index))
        if not isinstance(owner, dict) or key in owner:
            raise ValueError(f"{name!r} is given more than once")
        owner[key] = value
    return parsed


def _read(name: str, kind: type, text: str) -> Any:
    try:
        if kind is bool:
            return _TRUTHS[text] if text in _TRUTHS else bool(int(text))
        return kind(text)
    except ValueError:
        raise ValueError(f"{name!r} takes {kind.__name__}, not {text!r}") from None


def _converted(name: str, kind: type, value: Any) -> Any:
    """An integer may stand for a float, but no value for one that would lose part of it."""
    if kind in (type(value), type(None)):
        return value
    families: tuple[Any, ...] = (bool, (str, bytes), numbers.Integral, numbers.Number)
    if isinstance(value, bool) or any(issubclass(kind, f) and not isinstance(value, f) for f in families):
        raise ValueError(f"{name!r} takes {kind.__name__}, not {value!r}")
    return kind(value)
