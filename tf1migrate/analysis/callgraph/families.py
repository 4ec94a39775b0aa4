"""Which classes may share an object, so that `self.name` in one may be what another sets or defines."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable

from tf1migrate.analysis.callgraph.definitions import Definition, Definitions, classes
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import class_of, parent


class Families:
    def __init__(self, project: Project, modules: Iterable[Module]) -> None:
        self._project, self._definitions = project, Definitions(project.root, project.modules)
        self._heirs: dict[ast.AST, set[ast.AST]] = defaultdict(set)  # each class is one of its own
        self._open: set[ast.AST] = set()  # those with an ancestor that does not show
        for module in modules:
            for node in (node for node in module.index.scopes if isinstance(node, ast.ClassDef)):
                for ancestor in self._definitions.lineage(Definition(module, node)):
                    self._heirs[ancestor.node].add(node)
                    if self._has_hidden_base(ancestor):
                        self._open.add(node)

    def may_share(self, one: ast.AST | None, other: ast.AST | None) -> bool:
        """None is a class that is not known."""
        if one is None or other is None:
            return True
        ours, theirs = self._heirs[one], self._heirs[other]
        return not (ours.isdisjoint(theirs) and self._open.isdisjoint(ours) and self._open.isdisjoint(theirs))

    def _has_hidden_base(self, child: Definition) -> bool:
        names = names_of(self._project, child.module)
        return not all(
            getattr(base, "id", "") == "object"
            or names.resolve(base)
            or any(classes(self._definitions.of_expression(child.module, base)))
            for base in getattr(child.node, "bases", ())
        )


def owner_of(member: ast.AST) -> ast.AST | None:
    """The class of a method, or that around `self.name`. None for anything else."""
    if isinstance(member, ast.Attribute) and getattr(member.value, "id", "") != "self":
        return None
    if not isinstance(member, ast.Attribute):
        return above if isinstance(above := parent(member), ast.ClassDef) else None
    return class_of(member)
