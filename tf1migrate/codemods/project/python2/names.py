"""Built-in names, modules, methods and imports that Python 3 has dropped."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.modes import is_entry_point
from tf1migrate.analysis.origins import call_of, given, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.moves import moves
from tf1migrate.codemods.file_rules import PYTHON2
from tf1migrate.codemods.project.moved_names import MovedNames, code_for, has_fallback
from tf1migrate.codemods.project.python2.code import HELPERS, Code
from tf1migrate.codemods.project.python2.lists import old_dict_calls
from tf1migrate.core.edits import Edit, InsertAfter, Plan, Remove, Rename, Replace, hole
from tf1migrate.core.imports import stand_in

_BUILTINS = {
    "StandardError": "builtins:Exception",
    "basestring": "builtins:str",
    "cmp": "tf1_support.python2:cmp",
    "intern": "sys:intern",
    "long": "builtins:int",
    "raw_input": "builtins:input",
    "reduce": "functools:reduce",
    "reload": "importlib:reload",
    "unichr": "builtins:chr",
    "unicode": "builtins:str",
    "xrange": "builtins:range",
}
_CALLED_BUILTINS = ("apply", "execfile", "file")
_SPECIAL_METHODS = {"next": "__next__", "__nonzero__": "__bool__", "__div__": "__truediv__"}
_ATTRIBUTES = {
    "func_name": "__name__",
    "func_code": "__code__",
    "func_defaults": "__defaults__",
    "im_func": "__func__",
}


def signs(code: Code) -> Iterator[ast.AST]:
    yield from code.builtins(*_BUILTINS)
    yield from (call for call, _ in old_dict_calls(code))
    for statement in code.module.index.imports:
        source = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        for name in (source + alias.name for alias in statement.names):
            is_old = moves("python2").longest(name) in moves("python2").names
            is_ours = getattr(statement, "level", 0) or code.origins.project.find(
                code.module, name.split(".")[0]
            )
            if is_old and not is_ours and not has_fallback(statement):
                yield statement


def builtins(code: Code) -> Iterator[Plan]:
    for read in code.builtins(*_BUILTINS, *_CALLED_BUILTINS):
        if edit := _builtin(code, read):
            yield code.change(read, f"Python 3 has no {read.id}", edit)
    for word, new in _ATTRIBUTES.items():
        for attribute in code.module.index.attributes.get(word, ()) if not code.origins.defines(word) else ():
            if code.is_sure and not has_fallback(attribute):
                yield code.change(attribute, f"{word} is now {new}", Rename(attribute, new))
    for setter in code.module.index.attributes.get("setdefaultencoding", ()):
        if isinstance(statement := parent(parent(setter) or setter), ast.Expr) and not has_fallback(setter):
            yield code.change(setter, "Python 3 needs no default encoding", Remove(statement))


def _builtin(code: Code, read: ast.Name) -> Edit | None:
    call = call_of(read)
    arguments = list(map(hole, call.args)) if call else []
    if read.id == "unicode" and call and len(call.args) + len(call.keywords) > 1:
        return Replace(read, f"{HELPERS}.decode")
    statement = call and parent(call)
    if read.id == "reload" and isinstance(statement, ast.Expr) and ast.unparse(statement) == "reload(sys)":
        return Remove(statement)  # it only brought setdefaultencoding back
    if read.id in _BUILTINS:
        return Replace(read, code_for(_BUILTINS[read.id], code.module, read))
    if not call or not arguments:
        return None
    if read.id == "apply":
        rest = (stars + argument for stars, argument in zip(("*", "**"), arguments[1:], strict=False))
        return Replace(call, f"{arguments[0]}({', '.join(rest)})")
    if read.id == "execfile":
        source = f"{stand_in('pathlib')}.Path({arguments[0]}).read_bytes()"
        return Replace(call, f"exec({', '.join([source, *arguments[1:]])})")
    return Replace(read, code_for("builtins:open", code.module, read))


def modules(code: Code) -> Iterator[Plan]:
    return MovedNames(code.origins.project, code.module, moves("python2"), PYTHON2).plans()


def protocols(code: Code) -> Iterator[Plan]:
    """Iterators, truth, division and order, which Python 3 asks of an object in other ways."""
    for scope in code.module.index.scopes.values():
        for old, new in _SPECIAL_METHODS.items() if isinstance(scope.node, ast.ClassDef) else ():
            method = scope.bindings.get(old, [None])[-1]
            is_special = old != "next" or "__iter__" in scope.bindings
            if isinstance(method, ast.FunctionDef) and is_special and new not in scope.bindings:
                yield code.change(method, f"Python 3 calls {new}", InsertAfter(method, f"\n{new} = {old}"))
    for call, step in code.method_calls("next"):
        if not call.args and not call.keywords:
            function = (
                f"{HELPERS}.next"
                if code.origins.defines("next")
                else code_for("builtins:next", code.module, call)
            )
            yield code.change(
                step, "an iterator has no next method now", Replace(call, f"{function}({hole(step.value)})")
            )
    sorts = [(call, 1) for call in code.builtin_calls("sorted")]
    sorts += [
        (call, 0)
        for call, sort in code.method_calls("sort")
        if not code.origins.comes_from(sort.value, "numpy")
    ]
    for call, position in sorts:
        compare = given(call, position, "cmp")
        if compare and not isinstance(compare, ast.Constant) and not given(call, position + 1, "key"):
            named = (
                Rename(compare, "key=") if compare in call.args else Rename(parent(compare) or compare, "key")
            )
            key = Replace(compare, f"{stand_in('functools')}.cmp_to_key({hole(compare)})")
            yield code.change(call, "Python 3 sorts by a key, not by a comparison", named, key)


def relative_imports(code: Code) -> Iterator[Plan]:
    """Inside a package, `import sibling` found the neighbouring file."""
    project, module = code.origins.project, code.module
    package = project.modules.get(module.folder / "__init__.py")
    if package is None or code.has_future("absolute_import"):
        return
    absolute = (s for s in module.index.imports if not getattr(s, "level", 0) and not _is_chosen(s))
    forms = {statement: list(_as_relative(code, statement)) for statement in absolute}
    forms = {s: lines for s, lines in forms.items() if any(line.startswith("from .") for line in lines)}
    if not forms:
        return
    members = [m for m in project.modules.values() if m.folder == module.folder]
    outside = [
        (m, s)
        for member in members
        for m in project.importers(member)
        if m.folder != module.folder
        for s in m.index.imports
        if member in project.imported_by(m, s)
    ]
    as_package = [package in project.imported_by(importer, statement) for importer, statement in outside]
    if not any(as_package):
        return
    is_also_plain = not all(as_package) or any(is_entry_point(project, member) for member in members)
    for statement, lines in forms.items():
        new = "\n".join(lines)
        if is_also_plain:
            new = "\n    ".join(["if __package__:", *lines]) + f"\nelse:\n    {ast.unparse(statement)}"
        yield code.change(
            statement, "Python 3 does not look for a module in the package", Replace(statement, new)
        )


def _is_chosen(statement: ast.stmt) -> bool:
    above = parent(statement)
    return has_fallback(statement) or isinstance(above, ast.If) and last_word(above.test) == "__package__"


def _as_relative(code: Code, statement: ast.Import | ast.ImportFrom) -> Iterator[str]:
    def is_sibling(name: str) -> bool:
        found = code.origins.project.submodule(code.module.folder, name.partition(".")[0])
        return found is not None and found != code.module.path

    if isinstance(statement, ast.ImportFrom):
        if is_sibling(statement.module or ""):
            yield f"from .{statement.module} import {', '.join(map(ast.unparse, statement.names))}"
        return
    for alias in statement.names:
        above, _, last = alias.name.rpartition(".")
        if not is_sibling(alias.name) or above and not alias.asname:
            yield f"import {ast.unparse(alias)}"
        else:
            yield f"from .{above} import {ast.unparse(ast.alias(last, alias.asname))}"
