"""Who may call a function: found by name, through imports, with no trace."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import cached_property

from tf1migrate.analysis.callgraph.definitions import root_of
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project, loaded_with, users_of
from tf1migrate.analysis.scopes import Function, ancestors, function_of, is_main_block, parent
from tf1migrate.source.syntax import walk

Place = tuple[Module, ast.AST]
MayChange = Callable[[Module, ast.FunctionDef], bool]


class CallPaths:
    """The functions and branches through which a program may come to some places."""

    def __init__(self, project: Project, places: list[Place], may_change: MayChange | None = None) -> None:
        """The callers of a function are followed if it holds a place, or if `may_change` allows."""
        self.homes = {function_of(node) for _, node in places}
        self.functions: dict[ast.AST, Module] = {}  # that hold a place, or lead to one
        self.named: set[ast.AST] = set()  # those of them that another leads to
        self.modules: dict[Module, None] = {}
        self._around: set[ast.AST] = set()  # the branches that hold a place or a call
        seen = set(places)
        while places:
            uses = (use for place in places for use in self._widen(project, *place, may_change))
            places = [use for use in dict.fromkeys(uses) if use not in seen]
            seen.update(places)

    @cached_property
    def branches(self) -> frozenset[ast.AST]:
        """Those on the way."""
        inside = (node for function in self.functions for node in walk(function))
        return frozenset(self._around).union(node for node in inside if isinstance(node, ast.If | ast.IfExp))

    def _widen(
        self, project: Project, module: Module, node: ast.AST, may_change: MayChange | None
    ) -> Iterator[Place]:
        self.modules[module] = None
        for above in ancestors(node):
            if isinstance(above, ast.IfExp) or isinstance(above, ast.If) and not is_main_block(above):
                self._around.add(above)
            if isinstance(above, ast.FunctionDef) and above not in self.functions:
                self.functions[above] = module
                is_followed = above in self.homes or not may_change or may_change(module, above)
                if found := is_followed and references(project, module, above):
                    self.named.add(above)
                    yield from found


def called_as(function: Function) -> str:
    owner = parent(function)
    return (
        owner.name
        if isinstance(owner, ast.ClassDef) and function.name in ("__init__", "__call__")
        else function.name
    )


def references(project: Project, module: Module, function: Function) -> list[Place]:
    """Every name and attribute that may stand for a function; for `__init__`, for its class."""
    return project.fact((references, function), lambda: list(_references(project, module, function)))


def references_among(
    project: Project, module: Module, function: Function, others: list[Module]
) -> list[Place]:
    """As `references`, but any value in these modules may be its module, as `import_module(name)` is."""
    return list(_references(project, module, function, others))


def _references(
    project: Project, module: Module, function: Function, among: list[Module] | None = None
) -> Iterator[Place]:
    home = module.index.scope_of(function)
    name, is_method = called_as(function), isinstance(home.node, ast.ClassDef)
    if name != function.name:
        is_method, home = False, module.index.scope_of(home.node)
    yield from ((module, read) for read in module.index.reads_of(home, name))
    if not is_method and function_of(function) and home.outer:
        return
    # An object can be handed to a module that never imports its class.
    for other in (loaded_with if is_method else users_of)(project, module) if among is None else among:
        if not other.may_name(name):
            continue
        for attribute in other.index.attributes.get(name, ()):
            is_ours = isinstance(attribute.ctx, ast.Load) and not names_of(project, other).resolve(attribute)
            if is_ours and (is_method or among or _in_module(other, attribute)):
                yield other, attribute
        if not is_method and other is not module and not other.import_words.isdisjoint((name, "*")):
            yield from ((other, node) for node in _imported_reads(other, name))


def _in_module(module: Module, attribute: ast.Attribute) -> bool:
    """Whether what stands before the dot may be a module."""
    root = root_of(attribute)
    if not isinstance(root, ast.Name):
        return False
    owner = module.index.scope_of(root).owner(root.id)
    is_imported = owner is None or root.id in module.index.aliases
    is_given = owner is not None and isinstance(owner.bindings[root.id][0], ast.arg) and root.id != "self"
    return is_imported or is_given and isinstance(parent(attribute), ast.Call)


def _imported_reads(module: Module, name: str) -> Iterator[ast.Name]:
    for statement in module.index.imports:
        for alias in statement.names if isinstance(statement, ast.ImportFrom) else ():
            if alias.name in (name, "*"):
                local = alias.asname or name
                yield from module.index.reads_of(module.index.scope_of(statement).owner(local), local)
