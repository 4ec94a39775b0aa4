"""The ways in which code runs though nothing names it: registries, and imports by a computed name."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of
from tf1migrate.analysis.project import Project

IMPORTERS = ("__import__", "import_module")
_KEEPS_NO_REGISTRY = re.compile(
    r"tensorflow|tf_slim|tf1_support|functools|contextlib|dataclasses|six|typing|abc"
)


def may_be_registered(project: Project, module: Module, definition: ast.AST) -> bool:
    """Whether a decorator may keep a function or a class, for other code to find."""
    decorators = getattr(definition, "decorator_list", ())
    functions = (node.func if isinstance(node, ast.Call) else node for node in decorators)
    return not all(_KEEPS_NO_REGISTRY.match(names_of(project, module).resolve(f) or "") for f in functions)


def import_calls(module: Module) -> list[ast.Call]:
    return [call for call in map(call_of, module.index.uses(*IMPORTERS)) if call]
