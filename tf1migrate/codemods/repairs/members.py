"""Edit the members of an argument where they are written out, and else where the argument is passed."""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.values import Map, Value, literal, members
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, users_of
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.repairs.components import Key, children, display, key_code
from tf1migrate.core.edits import AsTuple, Edit, Replace, original


class CannotEdit(Exception):
    pass


def only_assignment(project: Project, module: Module, name: ast.expr) -> ast.Assign | None:
    """The one statement that sets a variable which nothing but this expression reads."""
    if not isinstance(name, ast.Name):
        return None
    scope = module.index.scope_of(name).owner(name.id)
    targets = scope.bindings[name.id] if scope else []
    reads = module.index.reads_of(scope, name.id)
    statement = parent(targets[0]) if len(targets) == 1 and reads == [name] else None
    if not isinstance(statement, ast.Assign) or statement.targets != targets:
        return None
    return None if scope is module.index.top and is_named_elsewhere(project, module, name.id) else statement


def is_named_elsewhere(project: Project, module: Module, name: str) -> bool:
    importers = users_of(project, module)[1:]
    return any(name in other.index.attributes or name in other.index.reads for other in importers)


@dataclass
class Member:
    """A value, and the code that yields it. `node` is None for a member of something not written out."""

    project: Project
    module: Module
    value: Value
    node: ast.expr | None
    code: str
    edits: list[Edit]

    @classmethod
    def at(cls, project: Project, module: Module, value: Value, node: ast.expr, edits: list[Edit]) -> Member:
        return cls(project, module, value, node, original(node), edits)

    def _spelled_out(self) -> ast.expr | None:
        """The display of this structure: here, or assigned to its name in the same block."""
        node = self.node
        assignment = node and only_assignment(self.project, self.module, node)
        # Elsewhere, a tensor put into it might be made in another graph.
        if node and assignment and parent(assignment) is parent(statement_of(node)):
            node = assignment.value
        return node if node and _displayed(node, self.value) else None

    def _is_worked_out(self) -> bool:
        """A comprehension or a product, all of whose members are known numbers."""
        known = [literal(member) for member in members(self.value)]
        is_computed = isinstance(self.node, ast.DictComp | ast.ListComp | ast.BinOp)
        return is_computed and all(isinstance(v, int | float) and math.isfinite(v) for v in known)

    def member(self, key: Key) -> Member:
        value = (children(self.value) or {})[key]
        if (node := self._spelled_out()) and (nodes := _displayed(node, self.value)):
            return Member.at(self.project, self.module, value, nodes[key], self.edits)
        if self._is_worked_out():
            return Member(self.project, self.module, value, None, repr(literal(value)), self.edits)
        return Member(self.project, self.module, value, None, f"{self.code}[{key_code(key)}]", self.edits)

    def put(self, code: str) -> str | None:
        """Make the edit; or, if that is the enclosing structure's to do, return the code."""
        if self.node is None:
            return code
        self.edits.append(Replace(self.node, code))
        return None

    def rebuilt(self, changed: dict[Key, str | None], as_tuple: bool = False) -> str | None:
        """Finish a structure, given what `put` returned for its members."""
        if node := self._spelled_out():
            if as_tuple and isinstance(node, ast.List):
                self.edits.append(AsTuple(node))
            return None
        if not any(changed.values()):
            return self.put(f"tuple({self.code})") if as_tuple else None
        if (
            getattr(self.value, "fields", ())
            or self.node
            and not (is_plain(self.node) or self._is_worked_out())
        ):
            raise CannotEdit
        items = {key: changed.get(key) or self.member(key).code for key in children(self.value) or ()}
        return self.put(display(self.value, items))


def is_plain(node: ast.expr) -> bool:
    """Whether evaluating it again does nothing."""
    return not any(
        isinstance(part, ast.Call | ast.NamedExpr | ast.Yield | ast.Await) for part in ast.walk(node)
    )


def _displayed(node: ast.expr, value: Value) -> dict[Key, ast.expr] | None:
    """The expression of each member, if the node spells them all out."""
    keys = list(children(value) or ())
    nodes: list[ast.expr] = []
    if getattr(value, "changes", ()):
        return None
    if isinstance(node, ast.Tuple | ast.List) and not any(isinstance(e, ast.Starred) for e in node.elts):
        nodes = node.elts
    elif isinstance(node, ast.Dict) and None not in node.keys:
        nodes = node.values
    elif isinstance(node, ast.Call) and isinstance(value, Map) and getattr(node.func, "id", "") == "dict":
        is_spelled = [k.arg for k in node.keywords] == [literal(e.key) for e in value.entries.values()]
        nodes = [keyword.value for keyword in node.keywords] if is_spelled else []
    return dict(zip(keys, nodes, strict=True)) if keys and len(keys) == len(nodes) else None
