"""New code, as the templates that `cst/` prints: flat expressions, and statements indented by four spaces.

Old code enters a template as a copy with edits of its own, since one statement may go into several steps.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping, Sequence
from textwrap import indent
from typing import Any, NamedTuple, TypeVar

from tf1migrate.codemods.sessions.syntax import contains, tree_of
from tf1migrate.core.edits import Copy, Edit, Replace, address, comments_of, copies_in, copy_name
from tf1migrate.source.syntax import parent

Lines = list[str]
Changes = Mapping[ast.expr, str]  # new code for parts of old code
E = TypeVar("E", bound=Edit)
_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List, ast.ListComp, ast.Dict)


class Assignment(NamedTuple):
    target: str
    value: str

    @property
    def names(self) -> list[str]:
        """Those of `a` or `a, b`; none for any other target."""
        names = [name.strip() for name in self.target.split(",")]
        return names if all(map(str.isidentifier, names)) else []


class Copies:
    def __init__(self) -> None:
        self._codes: dict[object, str] = {}
        self._copied: dict[str, tuple[ast.AST, Changes]] = {}

    def of(self, node: ast.AST, changes: Changes | None = None) -> str:
        """Stands for an old expression or statement. A name is written out, so that code can be compared."""
        changes = self.effective(changes or {})
        if (simple := _names(node, changes) if changes else _simple(node)) is not None:
            return simple
        if isinstance(node, ast.Attribute) and _is_dotted(owner := changes.get(node.value, "")):
            return f"{owner}.{node.attr}"
        key = (node, *changes.items())
        if key not in self._codes:
            self._codes[key] = copy_name(len(self._codes))
            self._copied[self._codes[key]] = (node, changes)
        return self._codes[key]

    def effective(self, changes: Changes) -> dict[ast.expr, str]:
        """Only what changes, with each change as deep in the tree as it can be."""
        found: dict[ast.expr, str] = {}
        for part, code in changes.items():
            node, inner = self._copied.get(code, (None, {}))
            if node is part:
                found |= inner
            elif code != _simple(part):
                found[part] = code
        return found

    def edit(self, kind: type[E], node: ast.AST, code: str | Lines) -> E:
        lines = code.split("\n") if isinstance(code, str) else code
        edit = kind(node, "\n".join(self._written_out(line, tree_of(node)) for line in lines))
        for name in copies_in(edit.code):
            copied, changes = self._copied[name]
            edit.copies[name] = Copy(address(copied), tuple(self.replacing(changes)))
        return edit

    def replacing(self, changes: Changes) -> list[Edit]:
        return [self.edit(Replace, part, code) for part, code in self.effective(changes).items()]

    def plain(self, code: str) -> str:
        """The code with its copies written out, in one spelling and with no comments."""
        return ast.unparse(ast.fix_missing_locations(self._expanded(ast.parse(code), {})))

    def tree(self, code: str) -> ast.Module:
        return ast.parse(self.plain(code))

    def assignment(self, lines: Sequence[str]) -> Assignment | None:
        """The two sides, if the lines are one plain assignment."""
        code = "\n".join(lines)
        node, changes = self._copied.get(code, (None, {}))
        if isinstance(node, ast.Assign) and len(node.targets) == 1:
            sides = (
                changes.get(side) or self.of(side, {p: c for p, c in changes.items() if contains(side, p)})
                for side in (node.targets[0], node.value)
            )
            return Assignment(*sides)
        match ast.parse(code).body:
            case [ast.Assign([target], value)]:
                return Assignment(*(ast.get_source_segment(code, side) or "" for side in (target, value)))
        return None

    def _written_out(self, line: str, file: ast.AST) -> str:
        """Code from another file cannot be copied, and so loses its layout."""
        for name in copies_in(line):
            copied = self._copied[name][0]
            if tree_of(copied) is not file and isinstance(copied, ast.stmt):
                return indent(self.plain(name), line.removesuffix(name))
            if tree_of(copied) is not file:
                line = line.replace(name, operand(self.plain(f"({name},)")[1:-2]))
        return line

    def _expanded(self, node: Any, changes: Changes) -> Any:
        if isinstance(node, list):
            return [self._expanded(item, changes) for item in node]
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.expr) and node in changes:
            return self._expanded(ast.parse(f"({changes[node]})", mode="eval").body, {})
        inner = node.value if isinstance(node, ast.Expr) else node
        if isinstance(inner, ast.Attribute) and isinstance(inner.value, ast.Name):
            copied, own = self._copied.get(f"{inner.value.id}.{inner.attr}", (None, {}))
            if copied and isinstance(copied, ast.stmt) == isinstance(node, ast.stmt):
                return self._expanded(copied, own)
        return type(node)(**{name: self._expanded(value, changes) for name, value in ast.iter_fields(node)})


def _simple(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool)):
        return repr(node.value)
    if isinstance(node, ast.Attribute) and not isinstance(node.value, ast.Tuple | ast.Constant):
        owner = _simple(node.value)
        return owner and f"{owner}.{node.attr}"
    return _names(node, {})


def _names(node: ast.AST, changes: Changes) -> str | None:
    """`a, b`, as the target of a statement."""
    is_target = isinstance(getattr(node, "ctx", None), ast.Store) and isinstance(parent(node), ast.stmt)
    names = [changes.get(item) or getattr(item, "id", "") for item in getattr(node, "elts", ())]
    return ", ".join(names) if is_target and len(names) > 1 and all(map(str.isidentifier, names)) else None


def _is_dotted(code: str) -> bool:
    return all(map(str.isidentifier, code.split("."))) and not copies_in(code)


def call(function: str, arguments: Iterable[str]) -> str:
    return f"{function}({', '.join(arguments)})"


def dictionary(entries: Iterable[str]) -> str:
    return f"{{{', '.join(entries)}}}"


def string(text: str) -> str:
    quoted = repr(text)
    return quoted if {"'", '"'} & set(text) else f'"{quoted[1:-1]}"'


def operand(code: str) -> str:
    """Code that can stand before a dot or beside an operator."""
    return code if isinstance(ast.parse(code, mode="eval").body, _ATOMS) else f"({code})"


def items_of(code: str) -> list[str] | None:
    """The code for each member of a tuple that is spelled out."""
    node = ast.parse(code, mode="eval").body
    return [ast.get_source_segment(code, e) or "" for e in node.elts] if isinstance(node, ast.Tuple) else None


def indented(lines: Iterable[str]) -> Lines:
    return [line and f"    {line}" for line in lines]


def clause(header: str, body: Lines) -> Lines:
    has_code = any(line.strip()[:1] not in ("", "#") for line in body)
    return [f"{header}:", *indented(body if has_code else [*body, "pass"])]


def commented(statement: ast.stmt | None, lines: Lines) -> Lines:
    """Lines that stand for an old statement, and so get its comments."""
    if statement is None or not lines:
        return lines
    return [comments_of(statement, len(ast.parse("\n".join(lines)).body)), *lines]
