"""Follow names from part to part, to find what a program can reach.

A program may reach thousands of parts, so the search goes only as far as each question needs.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from tf1migrate.analysis.callgraph.parts import ANY, GRAPH_NEEDS, LOAD, MAIN, Need, Part, parts
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, is_main_block
from tf1migrate.analysis.tf_references import tensorflow_modules
from tf1migrate.core.findings import Location

Visit = tuple[Module, Part, bool]  # and whether it is reached from inside a graph of the program's own


class Atlas:
    """The modules that lead to TensorFlow, and their parts. No other module can need anything."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.modules = dict.fromkeys(project.closure(tensorflow_modules(project), project.importers))
        self._imports: dict[Module, list[Module]] = {}
        self._links: dict[Part, tuple[list[Part], set[tuple[str, bool]]]] = {}

    def imports(self, module: Module) -> list[Module]:
        if module not in self._imports:
            self._imports[module] = [m for m in self.project.imports(module) if m in self.modules]
        return self._imports[module]

    @cached_property
    def parts(self) -> dict[Module, dict[str, Part]]:
        return {module: parts(self.project, module) for module in self.modules}

    @cached_property
    def loads(self) -> dict[Module, Visit]:
        return {module: (module, named[LOAD], False) for module, named in self.parts.items()}

    @cached_property
    def definitions(self) -> dict[str, list[tuple[Module, Part]]]:
        table = defaultdict(list)
        for module, named in self.parts.items():
            for name, part in named.items():
                if name not in (LOAD, MAIN):
                    table[name].append((module, part))
                    table[ANY].append((module, part))
        return dict(table)

    @cached_property
    def needy(self) -> dict[Need, set[Module]]:
        """The modules in which each need can arise."""
        found: dict[Need, set[Module]] = {need: set() for need in Need}
        for module, named in self.parts.items():
            for part in named.values():
                for need in part.needs:
                    found[need].add(module)
        return found

    def links(self, module: Module, part: Part) -> tuple[list[Part], set[tuple[str, bool]]]:
        """The parts of its own module that a part names; its other names, with whether in an own graph."""
        if part not in self._links:
            siblings, known = parts(self.project, module), self.definitions.keys()
            names = {(name, False) for name in known & part.foreign_names}
            names.update((name, True) for name in known & part.graph_names)
            self._links[part] = [siblings[name] for name in sorted(part.names)], names
        return self._links[part]


def program_of(project: Project, module: Module, statement: ast.stmt) -> Program:
    """All that a top-level definition, or the `__main__` block, can reach."""
    return Program(project, module, [getattr(statement, "name", MAIN)])


def atlas_of(project: Project) -> Atlas:
    return project.fact(Atlas, lambda: Atlas(project))


class Program:
    """What some parts of a module can reach, with all that the module and the plugins load."""

    def __init__(
        self,
        project: Project,
        start: Module,
        first_parts: Iterable[str],
        plugins: Iterable[Module] = (),
        follows_any: bool = True,
    ) -> None:
        self._atlas = atlas = atlas_of(project)
        self.modules = project.closure([start, *plugins], atlas.imports)
        self._loaded = set(self.modules)
        own = parts(project, start)
        self._visits = [(start, own[name], False) for name in first_parts if name in own]
        self._visits += map(atlas.loads.__getitem__, self.modules[1:])
        self._seen = {False: {part for _, part, _ in self._visits}, True: set()}  # by `in_graph`
        self._follows_any = follows_any
        self._named = set() if follows_any else {(ANY, False), (ANY, True)}
        self._followed = 0  # how many visits have had their names followed
        self._places: dict[Need, Location] = {}
        self._read = 0  # how many have had their needs noted

    def has(self, *needs: Need) -> bool:
        """Whether it reaches any of these."""
        sources = {*needs, *GRAPH_NEEDS} if Need.OWN_GRAPH in needs else needs
        if self.modules[0] in self._atlas.modules and all(
            self._loaded.isdisjoint(self._atlas.needy[need]) for need in sources
        ):
            return False
        places = self._places
        if places.keys().isdisjoint(needs):
            for _, part, in_graph in self.visits(self._read):
                self._read += 1
                if part.needs:
                    for need, place in part.needs.items():
                        places.setdefault(Need.OWN_GRAPH if in_graph and need in GRAPH_NEEDS else need, place)
                    if not places.keys().isdisjoint(needs):
                        break
        return not places.keys().isdisjoint(needs)

    def place(self, need: Need) -> Location | None:
        """Of the places that have a need, one near the start."""
        return self._places[need] if self.has(need) else None

    def reaches(self, module: Module, node: ast.AST) -> bool:
        """Whether it may run a node of a module that it loads."""
        top: Any = [node, *ancestors(node)][-2]
        if module not in self._loaded or not (hasattr(top, "name") or is_main_block(top)):
            return True
        return parts(self._atlas.project, module)[getattr(top, "name", MAIN)] in self._reached

    @cached_property
    def _reached(self) -> set[Part]:
        return {part for _, part, _ in self.visits()}

    def visits(self, position: int = 0) -> Iterator[Visit]:
        """All that it reaches, nearest first."""
        visits = self._visits
        while position < len(visits) or self._followed < len(visits):
            if position < len(visits):
                yield visits[position]
                position += 1
            else:
                self._follow(*visits[self._followed])
                self._followed += 1

    def _follow(self, module: Module, part: Part, in_graph: bool) -> None:
        has_all = (ANY, in_graph) in self._named and self._follows_any and module in self._atlas.modules
        if has_all and not part.graph_names:
            return
        siblings, names = self._atlas.links(module, part)
        targets = [(module, sibling, in_graph) for sibling in siblings]
        if in_graph:
            names = {(name, True) for name, _ in names}
        if fresh := names - self._named:
            self._named |= fresh
            for name, is_inside in sorted(fresh):
                targets += [(m, p, is_inside) for m, p in self._atlas.definitions[name] if m in self._loaded]
        for target in targets:
            if target[1] not in (seen := self._seen[target[2]]):
                seen.add(target[1])
                self._visits.append(target)
