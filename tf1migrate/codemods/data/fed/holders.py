"""A variable or an attribute that is given one value, and the places that read it."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.callgraph.callers import Place
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.project import Project, loaded_with, users_of
from tf1migrate.analysis.scopes import class_of, parent
from tf1migrate.codemods.blocked import Blocked


@dataclass
class Holder:
    assignment: ast.Assign
    reads: list[Place]


def holder_of(project: Project, module: Module, name: ast.AST | None) -> Holder:
    """For any mention of it. Raises `Blocked` if it may hold something else too, other than None."""
    places = _places(project, module, name)
    stores = [(other, parent(node)) for other, node in places if not _is_read(node)]
    stores = [
        (other, s) for other, s in stores if ast.unparse(getattr(s, "value", s) or ast.Pass()) != "None"
    ]
    other, assignment = stores[0] if len(stores) == 1 else (None, None)
    if other is not module or not isinstance(assignment, ast.Assign) or len(assignment.targets) > 1:
        raise Blocked(module.location(name or module.tree.body[0]), "is assigned in several places")
    # What is called is a method of that name, since neither a queue nor a tensor can be.
    return Holder(
        assignment, [(other, node) for other, node in places if _is_read(node) and not call_of(node)]
    )


def holder_for(project: Project, module: Module, value: ast.expr) -> Holder:
    """Of what a value is assigned to."""
    above = parent(value)
    return holder_of(project, module, above.targets[0] if isinstance(above, ast.Assign) else value)


def _is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)


def _class_of(attribute: ast.AST) -> ast.ClassDef | None:
    """For `self.name`."""
    return class_of(attribute) if getattr(getattr(attribute, "value", None), "id", "") == "self" else None


def _are_apart(*classes: ast.ClassDef) -> bool:
    return all(last_word(base) in ("object", "Thread") for cls in classes for base in cls.bases)


def _places(project: Project, module: Module, name: ast.AST | None) -> list[Place]:
    word, users = last_word(name), users_of(project, module)
    if isinstance(name, ast.Attribute):
        found: list[Place] = [
            (other, node)
            for other in loaded_with(project, module)
            for node in (other.index.attributes.get(word, ()) if other.parses else ())
            if names_of(project, other).resolve(node) is None
        ]
        # A class that assigns an attribute of that name has its own, unless it is derived from this one.
        own = _class_of(name)
        assigning = {cls for _, node in found if not _is_read(node) and (cls := _class_of(node))}
        apart = {cls for cls in assigning if own and cls is not own and _are_apart(cls, own)}
        return [(other, node) for other, node in found if _class_of(node) not in apart]
    scope = module.index.scope_of(name).owner(word) if isinstance(name, ast.Name) else None
    if scope is None or scope.outer is None and any(word in other.text for other in users[1:]):
        return []
    return [(module, node) for node in (*scope.bindings[word], *module.index.reads_of(scope, word))]
