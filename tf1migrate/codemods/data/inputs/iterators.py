"""Find the iterators that a function makes only to return them, or their next element."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_references import ITERATOR_METHODS
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.variables import Variables, following, home_of
from tf1migrate.source.syntax import block_of


@dataclass
class Made:
    """An expression for an iterator: `dataset.make_one_shot_iterator()`, or a variable that holds one."""

    call: ast.Call
    dataset: ast.expr
    method: str
    assignment: ast.Assign | None

    def to_dataset(self, edits: ModuleEdits) -> str:
        """Take the iterator away. Returns code for the dataset, to stand where the iterator was used."""
        if self.assignment is None:
            return edits.code(self.dataset)
        code = edits.code(self.dataset)
        variables = Variables(edits.module, home_of(self.assignment))
        if isinstance(self.dataset, ast.Name) and code not in variables.written(*following(self.assignment)):
            edits.remove(self.assignment)
            return code
        name = edits.new_name(self.assignment, "dataset", "input_dataset")
        edits.replace(self.assignment, f"{name} = {code}")
        return name


def iterator_at(project: Project, module: Module, expression: ast.expr) -> Made | None:
    assignment = None
    if isinstance(expression, ast.Name):
        variables = Variables(module, home_of(expression))
        bindings = variables.scope.bindings.get(expression.id, [])
        found = parent(bindings[0]) if len(bindings) == 1 else None
        if (
            not isinstance(found, ast.Assign)
            or len(found.targets) > 1
            or variables.uses(expression.id) != [expression]
        ):
            return None
        # In a loop, `get_next` would be called many times on the one iterator.
        statement = statement_of(expression)
        while statement not in block_of(found) and isinstance(above := parent(statement), ast.With | ast.If):
            statement = above
        if statement not in following(found):
            return None
        assignment, expression = found, found.value
    if not (isinstance(expression, ast.Call) and isinstance(method := expression.func, ast.Attribute)):
        return None
    if method.attr not in ITERATOR_METHODS or expression.keywords:
        return None
    is_function = (names_of(project, module).resolve(method) or "").startswith("tensorflow")
    if len(expression.args) != is_function:
        return None
    return Made(expression, expression.args[0] if is_function else method.value, method.attr, assignment)
