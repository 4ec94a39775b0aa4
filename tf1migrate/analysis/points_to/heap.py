"""Fields of objects, items of containers, and members of classes and modules."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

from tf1migrate.analysis import budget
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.points_to.values import (
    ANY,
    BOXES,
    KEYS,
    NOTHING,
    TENSORS,
    Facts,
    Sort,
    Value,
    Values,
    one,
    union,
)
from tf1migrate.analysis.project import Project

STARS = "*"


class Heap:
    def __init__(self, project: Project, modules: list[Module]) -> None:
        self.project = project
        self.facts = Facts(modules)
        self.has_grown = False
        self._allowance = budget.handovers()
        self.reader: ast.AST  # the function or the module that is being gone through
        self.stale: set[ast.AST] = set()  # those that read a field which has grown since
        self._readers: dict[Hashable, dict[Hashable, set[ast.AST]]] = defaultdict(lambda: defaultdict(set))

    def spend(self, handovers: int) -> None:
        self._allowance -= handovers
        if self._allowance < 0:
            raise budget.Exhausted

    def put(self, holder: Hashable, key: Hashable, values: Values) -> None:
        self.spend(len(values))
        fields = self.facts.heap[holder]
        if not values <= (old := fields.get(key, NOTHING)):
            fields[key] = old | values
            self.has_grown = True
            readers = self._readers[holder]
            self.stale.update(*(readers.values() if key is ANY else (readers[key], readers[ANY])))

    def field(self, holder: Hashable, key: Hashable) -> Values:
        self._readers[holder][key].add(self.reader)
        return self.facts.heap[holder].get(key, NOTHING)

    def get(self, holder: Hashable, key: Hashable) -> Values:
        """With `ANY`, all its items. What was put at an unknown key may be at each."""
        self._readers[holder][key].add(self.reader)
        fields = self.facts.heap[holder]
        if key is ANY:
            return union(values for at, values in fields.items() if at is not KEYS)
        return fields.get(key, NOTHING) | (NOTHING if key is KEYS else fields.get(ANY, NOTHING))

    def box(self, site: ast.AST, items: Values, tag: Hashable = None) -> Values:
        self.put(made := Value(Sort.LIST, site, tag), ANY, items)
        return frozenset([made])

    def row(self, site: ast.AST, columns: Iterable[Values], tag: Hashable = "row") -> Values:
        made = Value(Sort.LIST, site, tag)
        for position, values in enumerate(columns):
            self.put(made, position, values)
        return frozenset([made])

    def item(self, owners: Values, key: Hashable) -> Values:
        found = [self.get(owner, key) for owner in owners if owner.sort in BOXES]
        return union([*found, *(_piece(owner) for owner in owners if owner.sort in TENSORS)])

    def elements(self, owners: Values) -> Values:
        """What iterating gives."""
        dicts = frozenset(owner for owner in owners if owner.sort is Sort.DICT)
        self.facts.read_keys |= dicts
        return self.item(owners - dicts, ANY) | union(self.get(owner, KEYS) for owner in dicts)

    def merge(self, target: Value, sources: Values) -> None:
        """As `dict.update`."""
        for source in sources:
            if source.sort is Sort.DICT:
                self.facts.key_sites[target] |= self.facts.key_sites[source]
                for key, values in list(self.facts.heap[source].items()):
                    self.put(target, key, values)
            elif source.sort is Sort.LIST:
                pairs = self.get(source, ANY)
                self.facts.key_sites[target].add(source.at)
                self.put(target, KEYS, self.item(pairs, 0))
                self.put(target, ANY, self.item(pairs, 1))

    def lineage(self, cls: ast.ClassDef) -> list[Value]:
        """The class, then its bases, each after all that derive from it."""
        found, pending = [], [(Value(Sort.CLASS, cls), {cls})]
        while pending:
            self.spend(1)
            value, path = pending.pop()
            found.append(value)
            for base in reversed(value.at.bases) if value.sort is Sort.CLASS else ():
                options = sorted(self.facts.values[base], key=lambda v: getattr(v.at, "lineno", 0))
                pending += [(option, path | {option.at}) for option in options if option.at not in path]
        return list(reversed(dict.fromkeys(reversed(found))))

    def member(self, lineage: list[Value], name: Hashable) -> Values:
        if name is ANY:
            return union(self.get(base, ANY) for base in lineage if base.sort is Sort.CLASS)
        for base in lineage:
            if base.sort is Sort.CLASS:
                is_defined = name in self.facts.module_of(base.at).scope(base.at).bindings
                if is_defined or name in self.facts.heap[base]:
                    return self.get(base, name)
        return NOTHING

    def global_of(self, path: Path, name: Hashable, seen: frozenset[Path] = frozenset()) -> Values:
        module = self.project.modules.get(path)
        inner = self.project.submodule(path, name) if isinstance(name, str) else None
        found = one(Sort.MODULE, inner) if inner else NOTHING
        if module is None or not module.parses or path in seen:
            return found
        if name is ANY or name in module.index.top.bindings:
            self.facts.exported.add((module.index.top, str(name)))
            return found | self.get(module.index.top, name)
        return found | self.starred(module, str(name), seen | {path})

    def starred(self, module: Module, name: str, seen: frozenset[Path] = frozenset()) -> Values:
        sources = self.field(module.index.top, STARS)
        return union(
            self.global_of(source.at, name, seen) for source in sources if source.sort is Sort.MODULE
        )


def _piece(whole: Value) -> Values:
    return one(Sort.PIECE, whole.at) if whole.sort in (Sort.SOURCE, Sort.PIECE) else one(Sort.TENSOR)
