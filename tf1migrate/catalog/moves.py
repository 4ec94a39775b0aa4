"""What became of the names of libraries other than TensorFlow.

Each table in `moved/` has these sections, keyed by old dotted names. A name stands for all inside it too.

- `names`: the new name as `module:member`, which takes the same arguments.
- `calls`: the old parameters, and code in which `{x}` is an argument or else a module. The
  parameters are "*" for a call without any, and "" for a name that is not called.
- `gone`: what a person can do about a name that has no successor.
- `keywords`: the new names of a function's keywords.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


@dataclass
class Moves:
    names: dict[str, str] = field(default_factory=dict)
    calls: dict[str, list[str]] = field(default_factory=dict)
    gone: dict[str, str] = field(default_factory=dict)
    keywords: dict[str, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def packages(self) -> set[str]:
        return {name.partition(".")[0] for name in (*self.names, *self.calls, *self.gone, *self.keywords)}

    def longest(self, name: str) -> str:
        """The longest start of a dotted name that has moved or is gone, or ""."""
        while name and name not in self.names and name not in self.calls and name not in self.gone:
            name = name.rpartition(".")[0]
        return name


@cache
def moves(table: str) -> Moves:
    return Moves(**tomllib.loads((Path(__file__).with_name("moved") / f"{table}.toml").read_text("utf-8")))
