"""The project's modules that `importlib.import_module` may load under a computed name."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import TYPE_CHECKING

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent

if TYPE_CHECKING:
    from tf1migrate.analysis.project import Project

LOADER = "import_module"


def loader_calls(module: Module) -> list[ast.Call]:
    uses = module.index.uses(LOADER) if module.parses else []
    return [call for use in uses if isinstance(call := parent(use), ast.Call) and call.func is use]


def plugins_of(project: Project, module: Module, call: ast.Call) -> list[Path]:
    """Those that fit how the name starts, and have all that the code takes from them. Empty if unknown."""
    packages = (*call.args[1:], *(keyword.value for keyword in call.keywords))
    if not call.args or any(getattr(package, "value", 0) is not None for package in packages):
        return []
    name, members = call.args[0], _members_used(module, call)
    if isinstance(name, ast.Constant):
        return list(filter(None, [project.find(module, str(name.value))]))
    package, dot, stem = _start_of(name).rpartition(".")
    home = project.find(module, package) if package else project.root
    if home is None or dot and not package or not (package or stem or members):
        return []
    folder = home.parent if home.name == "__init__.py" else home
    found = []
    for other in project.modules.values():
        path = other.folder if other.path.name == "__init__.py" else other.path
        is_inside = path.parts[:-1][: len(folder.parts)] == folder.parts
        is_named = is_inside and other.path.suffix == ".py" and path.name.startswith(stem)
        if is_named and other.path != module.path and _has_all(other, members):
            found.append(other.path)
    return sorted(found)


def unknown_imports(project: Project, module: Module) -> list[ast.expr]:
    """Where a computed name may load anything."""
    known = [call.func for call in loader_calls(module) if plugins_of(project, module, call)]
    uses = module.index.uses(LOADER, "__import__") if module.parses else []
    computed = (
        use for use in uses if not isinstance((getattr(parent(use), "args", None) or [None])[0], ast.Constant)
    )
    return [use for use in computed if use not in known]


def plugin_paths(project: Project, module: Module) -> list[Path]:
    """With the packages that they are in."""
    plugins = [path for call in loader_calls(module) for path in plugins_of(project, module, call)]
    packages = (folder / "__init__.py" for path in plugins for folder in path.parents)
    return [*plugins, *(p for p in packages if p in project.modules and p.parent not in module.path.parents)]


def _has_all(module: Module, members: set[str]) -> bool:
    may_have = all(member in module.text for member in members)  # spares a parse
    return may_have and module.parses and members <= module.index.top.bindings.keys()


def _start_of(name: ast.expr) -> str:
    """The text that a computed name surely starts with."""
    if isinstance(name, ast.Constant):
        return str(name.value)
    if isinstance(name, ast.JoinedStr):
        return _start_of(name.values[0]) if name.values else ""
    if isinstance(name, ast.BinOp):
        return _start_of(name.left).partition("%")[0]
    function = getattr(name, "func", None)
    if isinstance(function, ast.Attribute) and function.attr == "format":
        return _start_of(function.value).partition("{")[0]
    return ""


def _members_used(module: Module, call: ast.Call) -> set[str]:
    uses: list[ast.AST] = [call]
    statement = parent(call)
    if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
        owner = module.index.scope_of(target).owner(target.id)
        if owner and len(owner.bindings[target.id]) == 1:
            uses = [*module.index.reads_of(owner, target.id)]
    members = (parent(use) for use in uses)
    read = (m.attr for m in members if isinstance(m, ast.Attribute) and isinstance(m.ctx, ast.Load))
    return {member for member in read if not member.startswith("__")}
