"""Which of a module's names other modules take from it."""

from __future__ import annotations

import ast

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, names_read_before, taken_names
from tf1migrate.analysis.scopes import bound_name, statement_of


def is_exported(project: Project, module: Module, name: str) -> bool:
    if "__all__" in module.index.top.bindings and name in _listed(module):
        return True
    return bool(takers(project, module, name))


def _listed(module: Module) -> set[object]:
    """The strings in the statements that name `__all__`."""
    index = module.index
    places = [*index.top.bindings["__all__"], *(read for read, _ in index.reads.get("__all__", ()))]
    return {n.value for place in places for n in ast.walk(statement_of(place)) if isinstance(n, ast.Constant)}


def takers(
    project: Project, module: Module, name: str, seen: frozenset[Module] = frozenset()
) -> list[Module]:
    """The modules that get this name from that one, as the project now stands."""
    found = []
    for other in project.importers(module):
        if other in seen:
            continue
        if _is_attribute_of(other, module, name):
            found.append(other)
        for source, names in taken_names(project, other):
            if {name, "*"} & {*names} and source == module.path:
                further = takers(project, other, name, seen | {module})
                is_read = name in other.index.reads and name not in other.index.top.bindings
                # New code may take a `tf` that comes with a star.
                if name in names or further or is_read or name in _unbound_before(project, other):
                    found += [other, *further]
    return found


def is_taken_by_attribute(project: Project, module: Module, name: str) -> bool:
    return any(_is_attribute_of(other, module, name) for other in project.importers(module))


def _unbound_before(project: Project, module: Module) -> set[str]:
    before = names_read_before(project, module)
    return {name for name, is_bound in before.items() if not is_bound}


def _is_attribute_of(user: Module, module: Module, name: str) -> bool:
    """Whether `user` writes `config.name`, where `config` is its name for the module."""
    stem = module.path.parent.name if module.path.name == "__init__.py" else module.path.stem
    if name not in user.text or not user.parses:
        return False
    aliases = (alias for statement in user.index.imports for alias in statement.names)
    attributes = user.index.attributes.get(name, ())
    if not attributes:
        return False
    names = {stem, *(bound_name(a) for a in aliases if a.asname and a.name.rpartition(".")[2] == stem)}
    owners = (getattr(a.value, "id", None) or getattr(a.value, "attr", None) for a in attributes)
    return any(owner in names for owner in owners)
