"""What Python's standard library had before releases 3.11 and 3.12."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import inspect
import re
import sys
from collections import namedtuple
from typing import Any

__all__ = ["LooseVersion", "StrictVersion", "getargspec", "load_source", "strtobool"]

ArgSpec = namedtuple("ArgSpec", "args varargs keywords defaults")


def getargspec(func: Any) -> ArgSpec:
    return ArgSpec(*inspect.getfullargspec(func)[:4])


def load_source(name: str, pathname: str) -> Any:
    loader = importlib.machinery.SourceFileLoader(name, pathname)
    spec = importlib.util.spec_from_file_location(name, pathname, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def strtobool(val: str) -> int:
    for truth, words in enumerate(("n no f false off 0", "y yes t true on 1")):
        if val.lower() in words.split():
            return truth
    raise ValueError(f"{val!r} is neither true nor false")


@functools.total_ordering
class LooseVersion:
    """Versions compare by their numbers and words in turn, with each other or with a string."""

    def __init__(self, vstring: str) -> None:
        self.vstring = vstring
        parts = re.findall(r"\d+|[a-z]+|[^\da-z.]+", vstring)
        self.version = [int(part) if part.isdigit() else part for part in parts]

    def __str__(self) -> str:
        return self.vstring

    def __eq__(self, other: object) -> bool:
        return self._key() == type(self)(str(other))._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < type(self)(str(other))._key()

    def _key(self) -> Any:
        return self.version


class StrictVersion(LooseVersion):
    """1.2 is 1.2.0, and comes after 1.2b1."""

    def _key(self) -> Any:
        count = next((i for i, part in enumerate(self.version) if isinstance(part, str)), len(self.version))
        return [*self.version[:count], 0, 0][:3], self.version[count:] or ["final"]
