"""Load the user's code."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import os
import sys
import types
from typing import Any

_SESSION_OPENERS = {"Session", "InteractiveSession", "MonitoredTrainingSession", "managed_session"}


class Unusable(Exception):
    """Verification cannot go on, for a reason that is no fault of the code."""


def redirect_imports(sources: list[str], root: str) -> None:
    """Where the search path leads into the real project, make it lead into the copy."""
    for position, entry in enumerate(sys.path):
        source = _project_of(entry, sources)
        if source:
            sys.path[position] = os.path.join(root, os.path.relpath(os.path.realpath(entry), source))


def stray_module(sources: list[str], root: str) -> str | None:
    """A file that was imported from the real project all the same, as an editable install can cause."""
    for name, module in list(sys.modules.items()):
        path = isinstance(module, types.ModuleType) and object.__getattribute__(module, "__dict__").get(
            "__file__"
        )
        is_ours = name == "__main__" or name.startswith(__package__)
        if (
            isinstance(path, str)
            and not is_ours
            and _project_of(path, sources)
            and not _project_of(path, [root])
        ):
            return path
    return None


def _project_of(path: str, sources: list[str]) -> str | None:
    if "site-packages" in path or path.startswith((sys.prefix + os.sep, sys.base_prefix + os.sep)):
        return None
    path = os.path.realpath(path) + os.sep
    return next((source for source in sources if path.startswith(source + os.sep)), None)


def locate(path: str) -> tuple[str, str]:
    """The folder that a file is imported from, and its dotted name there."""
    folder, parts = os.path.dirname(path), [os.path.splitext(os.path.basename(path))[0]]
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    return folder, ".".join(part for part in parts if part != "__init__")


def load_module(path: str, function: str) -> Any:
    """Import a file, but stop a script short of the statement at which it starts to use the function."""
    folder, name = locate(path)
    sys.path[:0] = [folder, os.getcwd()]
    sys.path.append(os.path.dirname(path))
    package = name.rpartition(".")[0]
    if package and importlib.import_module(package) and name in sys.modules:
        return sys.modules[name]
    with open(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    tree.body = _preamble(tree.body, function)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(compile(tree, path, "exec", dont_inherit=True), module.__dict__)
    return module


def _preamble(body: list[ast.stmt], function: str) -> list[ast.stmt]:
    definitions = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
    starts = {function}
    for position, statement in enumerate(body):
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            if statement.name == function:
                starts |= _SESSION_OPENERS
            elif _calls(statement) & starts:
                starts.add(statement.name)
        elif not _is_main_guard(statement) and _calls(statement) & starts:
            return body[:position] + [later for later in body[position:] if isinstance(later, definitions)]
    return body


def _calls(statement: ast.stmt) -> set[str]:
    callees = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
    return {getattr(callee, "id", "") or getattr(callee, "attr", "") for callee in callees}


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in ast.dump(statement.test)
