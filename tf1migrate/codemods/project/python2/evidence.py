"""Which files ran on Python 2. Files that import each other ran on the same Python."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from tf1migrate.analysis.dialect import has_tf1_names
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins, called_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.analysis.tf_programs import program_groups, program_modules, program_origins
from tf1migrate.codemods.project.moved_names import has_fallback
from tf1migrate.codemods.project.python2 import callbacks, division, lists, names
from tf1migrate.codemods.project.python2.code import Code

_SHEBANG = re.compile(r"#!.*\bpython([23])")
_NEW_SYNTAX = (ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.YieldFrom, ast.AsyncFunctionDef, ast.NamedExpr)
_MAY_BE_NEW = (ast.Call, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.Starred, ast.BinOp)
_NEW_MODULES = ("asyncio", "dataclasses", "pathlib", "queue", "urllib.parse", "urllib.request")
_NEW_KEYWORDS = {("makedirs", "exist_ok"), ("mkdir", "exist_ok")}


def python2_files(project: Project, converted: Collection[Path]) -> list[Code]:
    """`converted` are the files that had Python 2's syntax."""
    origins, modules = program_origins(project), program_modules(project)
    codes = {module: Code(module, origins) for module in modules}
    certain = [m for m in modules if m.path in converted or shebang(m) == "2" and has_tf1_names(project, m)]
    signs = {module: found for module in modules if (found := list(_python2_signs(codes[module])))}
    if not certain and not signs:
        return []
    others = [module for module in modules if module not in certain]
    newer = {module for module in others if _needs_python3(codes[module])}
    against = newer | {module for module in others if _prints_as_python3(codes[module])}
    # A name of Python 2 in a function that nothing calls may be a leftover in code for Python 3.
    shown = {module for module, found in signs.items() if any(_is_live(origins, sign) for sign in found)}
    shown.update(certain)

    sure = set(project.closure(project.closure(certain, project.importers), project.imports))
    sure = sure.difference(project.closure(newer, project.imports)).union(certain)
    likely = set(signs) | set(project.closure(certain, project.imports))
    groups = list(map(set, program_groups(project)))
    for group in groups:
        if group & shown and not group & newer:
            (likely if group & against else sure).update(group)
    folders = {module.folder for module in sure} - {module.folder for module in against}
    for group in groups:
        if not group & against and any(m.folder in folders and has_tf1_names(project, m) for m in group):
            sure.update(group)
    return [Code(module, origins, module in sure) for module in modules if module in sure or module in likely]


def shebang(module: Module) -> str:
    found = _SHEBANG.match(module.line(1))
    return found[1] if found else ""


def _python2_signs(code: Code) -> Iterator[ast.AST]:
    """What would raise on Python 3. The rules mend each of them, so a second run finds none."""
    yield from names.signs(code)
    yield from lists.signs(code)
    yield from division.signs(code)
    yield from callbacks.signs(code)


def _is_live(origins: Origins, node: ast.AST) -> bool:
    function = function_of(node)
    name = getattr(function, "name", "main")
    return name == "main" or name.startswith("__") or origins.is_named(name)


def _needs_python3(code: Code) -> bool:
    nodes = code.module.nodes_of(*_NEW_SYNTAX, *_MAY_BE_NEW)
    return shebang(code.module) == "3" or any(_is_new(code, node) for node in nodes)


def _is_new(code: Code, node: ast.AST) -> bool:
    match node:
        case ast.Call():
            word, keywords = called_word(node), {keyword.arg for keyword in node.keywords}
            if word in ("super", "print", "open") and code.origins.callee(node) == word:
                is_new_print = word == "print" and bool(keywords) and not code.has_future("print_function")
                is_new = is_new_print or word == "super" and not node.args or "encoding" in keywords
                return is_new and not has_fallback(node)
            return any((word, keyword) in _NEW_KEYWORDS for keyword in keywords)
        case ast.Import() | ast.ImportFrom():
            sources = [getattr(node, "module", None) or alias.name for alias in node.names]
            return any(source in _NEW_MODULES for source in sources) and not has_fallback(node)
        case ast.FunctionDef():
            return bool(node.returns or node.args.kwonlyargs or any(a.annotation for a in node.args.args))
        case ast.Starred():
            return not isinstance(parent(node), ast.Call)
        case ast.BinOp():
            return isinstance(node.op, ast.MatMult)
    return isinstance(node, _NEW_SYNTAX)


def _prints_as_python3(code: Code) -> bool:
    """Python 2 would print `print("loss", x)` as a tuple, which some authors put up with."""
    return not code.has_future("print_function") and any(len(c.args) > 1 for c in code.builtin_calls("print"))
