"""How a new import is written, and where it goes."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import Edit, Insert, InsertAfter
from tf1migrate.core.imports import SUPPORT

_USUAL_NAMES = {"tensorflow": "tf", "numpy": "np", "tf_slim": "slim"}


class ImportPlace(NamedTuple):
    """Beside a top-level statement, which its index names. Places sort in the order of the text."""

    statement: int
    is_after: bool


def names_for(package: str) -> Iterator[str]:
    """The names under which to import a module, best first."""
    words = package.split(".")
    yield _USUAL_NAMES.get(package, words[-1])
    long_name = f"{words[0]}_{words[-1]}" if len(words) > 1 else package
    yield (long_name := long_name.replace("tensorflow_", "tf_").replace(SUPPORT, "tf1"))
    if package == "logging":
        yield "std_logging"
    yield from (f"{long_name}_{number}" for number in range(2, 100))


def import_line(package: str, name: str, support_package: str = SUPPORT) -> str:
    above, _, last = package.rpartition(".")
    above = support_package if above == SUPPORT else above
    return (f"from {above} " if above else "") + f"import {last}" + (f" as {name}" if name != last else "")


def import_lines(names: Mapping[str, str], support_package: str = SUPPORT) -> list[str]:
    """The standard library first, and one `from` line for each source."""
    lines: dict[str, str] = {}
    for package in sorted(names, key=lambda package: (not is_standard(package), package)):
        line = import_line(package, names[package], support_package)
        start, _, alias = line.partition(" import ")
        lines[start] = f"{lines[start]}, {alias}" if start in lines else line
    return list(lines.values())


def insertion(module: Module, at: ImportPlace, names: Mapping[str, str], support_package: str | None) -> Edit:
    """The standard library is a group of its own, above other imports."""
    standard = {package: name for package, name in names.items() if is_standard(package)}
    lines = import_lines(names, support_package or SUPPORT)
    for number, line in enumerate(lines) if support_package is None else ():
        if line.startswith(f"from {SUPPORT} "):  # the file runs both as a script and in its package
            lines[number] = f"if __package__:\n    {line.replace(' ', ' .', 1)}\nelse:\n    {line}"
    following = first_code(module)
    is_above_others = is_import(following) and not is_standard(package_of(following))
    if standard and is_above_others and at == _before(module, following):
        lines.insert(len(import_lines(standard)), "")
    kind = InsertAfter if at.is_after else Insert
    return kind(module.tree.body[at.statement], "".join(f"{line}\n" for line in lines))


def is_standard(package: str) -> bool:
    return package.partition(".")[0] in sys.stdlib_module_names


def is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def package_of(statement: ast.stmt) -> str:
    if isinstance(statement, ast.Import):
        return statement.names[0].name.partition(".")[0]
    is_absolute = isinstance(statement, ast.ImportFrom) and not statement.level
    return (getattr(statement, "module", "") or "").partition(".")[0] if is_absolute else ""


def first_code(module: Module) -> ast.stmt:
    """The first statement that an import may precede."""
    body = module.tree.body
    skipped = ast.get_docstring(module.tree, clean=False) is not None
    return next((s for s in body[skipped:] if package_of(s) != "__future__"), body[-1])


def place(module: Module, package: str, first_use: ast.stmt | None) -> ImportPlace:
    """Beside the imports of its kind, and before the top-level statement that first needs it."""
    top = package.partition(".")[0]
    imports = [s for s in module.tree.body if is_import(s) and package_of(s) != "__future__"]
    tensorflow = [s for s in imports if package_of(s) == "tensorflow"]
    leading = imports[:1]
    for statement in imports[1:]:
        if module.tree.body.index(statement) == module.tree.body.index(leading[-1]) + 1:
            leading.append(statement)
    if is_standard(top):
        standard = [s for s in leading if is_standard(package_of(s))]
        earlier = [s for s in standard if package_of(s) < top]
        at = _after(module, earlier[-1]) if earlier else _before(module, [*leading, first_code(module)][0])
    elif kin := [s for s in leading if package_of(s) == top != "tensorflow"]:
        at = _after(module, kin[-1])
    elif top < "tensorflow" and tensorflow:
        numpy = [s for s in imports if package_of(s) == "numpy" and s.lineno < tensorflow[0].lineno]
        at = _before(module, [*numpy, *tensorflow][0])
    elif top == SUPPORT and tensorflow:
        run = takewhile(is_import, module.tree.body[module.tree.body.index(tensorflow[0]) :])
        at = _after(module, [s for s in run if package_of(s) == "tensorflow"][-1])
    elif tensorflow:
        at = _before(module, tensorflow[0]) if package == "tensorflow" else _after(module, tensorflow[0])
    elif setting := next((s for s in module.tree.body if _sets_keras(s)), None):
        following = takewhile(is_import, module.tree.body[module.tree.body.index(setting) + 1 :])
        at = _after(module, [setting, *following][-1])
    else:
        at = _after(module, leading[-1]) if leading else _before(module, first_code(module))
    return min(at, _before(module, first_use)) if first_use else at


def _before(module: Module, statement: ast.stmt) -> ImportPlace:
    return ImportPlace(module.tree.body.index(statement), False)


def _after(module: Module, statement: ast.stmt) -> ImportPlace:
    return ImportPlace(module.tree.body.index(statement), True)


def _sets_keras(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and "TF_USE_LEGACY_KERAS" in ast.unparse(statement.targets[0])
