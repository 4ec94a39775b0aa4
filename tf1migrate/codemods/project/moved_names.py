"""Give the imports and uses of moved names their new spelling, from a table of `catalog/moves.py`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise
from string import Formatter

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, bound_name, parent, statement_of
from tf1migrate.catalog.moves import Moves
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.project.imports.exports import is_exported
from tf1migrate.core.edits import Edit, Insert, Plan, Remove, Rename, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import SUPPORT, readable, stand_in
from tf1migrate.core.rules import Rule

_FALLBACK_ERRORS = {"AttributeError", "ImportError", "ModuleNotFoundError", "NameError"}
_VERSION_WORDS = {"version", "version_info", "python_version", "hasattr", "py2", "py3", "py3k"}
_OLD_IMAGES = f"{SUPPORT}.scipy_misc:"


def change(rule: Rule, module: Module, node: ast.AST, message: str, *edits: Edit) -> Plan:
    """Edits that keep what the code did."""
    return Plan(
        rule.name, {module.path: edits}, [rule.finding(Level.MIGRATED, module.location(node), message)]
    )


def report(rule: Rule, level: Level, module: Module, node: ast.AST, message: str, topic: str = "") -> Plan:
    return Plan(rule.name, findings=[rule.finding(level, module.location(node), message, topic=topic)])


def has_fallback(node: ast.AST) -> bool:
    """Whether the code already provides for other releases: by a test of the version, or by `except`."""
    for inner, above in pairwise([node, *ancestors(node)]):
        if isinstance(above, ast.If | ast.IfExp) and inner is not above.test:
            words = {last_word(part).lower().removeprefix("is_").strip("_") for part in ast.walk(above.test)}
            if words & _VERSION_WORDS and words.isdisjoint(("tf", "tensorflow")):
                return True
        elif isinstance(above, ast.Try):
            only_binds = all(map(_only_binds, above.body))
            caught = {last_word(n) for h in above.handlers if h.type for n in ast.walk(h.type)}
            if caught & _FALLBACK_ERRORS and len(above.body) <= 2 or only_binds:
                return True
    return False


def _only_binds(statement: ast.stmt) -> bool:
    is_lookup = isinstance(statement, ast.Assign | ast.Expr) and bool(last_word(statement.value))
    return is_lookup or isinstance(statement, ast.Import | ast.ImportFrom)


def code_for(target: str, module: Module, at: ast.AST) -> str:
    """An expression for `module:member`."""
    package, _, member = target.partition(":")
    if package == "builtins" and not module.index.scope_of(at).owner(member):
        return member
    return f"{stand_in(package)}.{member}".rstrip(".")


def filled(code: str, values: dict[str, str]) -> str:
    """A template with its arguments; any other field is a module, with `__` for a dot."""
    fields = (field for _, field, _, _ in Formatter().parse(code) if field)
    return code.format_map({field: stand_in(field) for field in fields} | values)


class MovedNames:
    def __init__(self, project: Project, module: Module, moves: Moves, rule: Rule) -> None:
        self.project, self.module, self.moves, self.rule = project, module, moves, rule
        self.names = names_of(project, module)
        self._dropped: dict[ast.AST, ast.stmt] = {}  # imported names that give way to code at each use
        self._postponed: dict[ast.stmt, list[Edit]] = {}  # imports of what is gone, now beside each use

    def plans(self) -> Iterator[Plan]:
        """An import that goes is in one plan with the uses that it served."""
        imports: dict[ast.stmt, Plan | None] = {
            s: self._import(s)
            for s in self.module.index.imports
            if not has_fallback(s) or any(self._tries_old_images(s, name) for name in _plainly_imported(s))
        }
        references = sorted(self.names.references(*self.moves.packages), key=lambda r: r[1].lineno)
        for node, root, full in references:
            owner = self.module.index.scope_of(root).owner(root.id)
            bindings = owner.bindings[root.id] if owner else []
            statement = next((self._dropped[b] for b in bindings if b in self._dropped), None)
            is_provided_for = has_fallback(node) or len(bindings) > 1 and any(map(has_fallback, bindings))
            if is_provided_for and not statement and not self._tries_old_images(node, full):
                continue
            plan = self._use(node, root, full, is_unbound=statement is not None)
            if plan and plan.edits and statement and (whole := imports[statement]):
                whole.edits = {
                    self.module.path: [*whole.edits[self.module.path], *plan.edits[self.module.path]]
                }
            elif plan:
                yield plan
            if renamed := self._keywords(node, full):
                yield renamed
        yield from filter(None, imports.values())

    def _tries_old_images(self, node: ast.AST, full: str) -> bool:
        """The fallback for SciPy's image functions never ran, and has another scaling or colour order."""
        statement = statement_of(node)
        block = parent(statement)
        is_package = isinstance(node, ast.Import) and full == "scipy.misc"
        is_tried = isinstance(block, ast.Try) and statement in block.body
        return is_tried and (is_package or self.moves.names.get(full, "").startswith(_OLD_IMAGES))

    def _use(self, node: ast.expr, root: ast.Name, full: str, is_unbound: bool) -> Plan | None:
        old = self.moves.longest(full)
        start = self.names.resolve(root) or ""
        if not old or not isinstance(getattr(node, "ctx", None), ast.Load):
            return None
        if len(old) <= len(start) and not is_unbound and old not in self.moves.gone:
            return None  # it is mended where the name is bound
        for _ in range(full.count(".") - max(old.count("."), start.count("."))):
            assert isinstance(node, ast.Attribute)
            node = node.value
        if self.moves.names.get(old, "").replace(":", ".").rstrip(".") == old:
            return None
        if old in self.moves.calls and (found := self._call(node, *self.moves.calls[old])):
            return change(self.rule, self.module, node, f"{old} is gone; this does the same", found)
        if old not in self.moves.names:
            return self._blocked(node, old, full)
        target = _joined(self.moves.names[old], start[len(old) :])
        above, _, word = _dotted(target).rpartition(".")
        edit: Edit = Replace(node, code_for(target, self.module, node))
        if isinstance(node, ast.Attribute) and above == old.rpartition(".")[0] and not is_unbound:
            edit = Rename(node, word) if target[-1] != ":" else edit
        message = f"{old} is now {readable(_dotted(target).removeprefix('builtins.'))}"
        plan = change(self.rule, self.module, node, message, edit)
        plan.if_skipped = self._blocked(node, old, full).findings if plan.support_modules else []
        return plan

    def _call(self, node: ast.expr, parameters: str, code: str) -> Edit | None:
        if not parameters:
            return Replace(node, filled(code, {}))
        defaults = {
            name: value for name, _, value in (p.partition("=") for p in parameters.strip("*").split())
        }
        call = call_of(node)
        arguments = bind(tuple(defaults), call) if call else None
        if call is None or arguments is None:
            return None
        values = defaults | {name: hole(value) for name, value in arguments.items()}
        return Replace(call, filled(code, values)) if all(values.values()) else None

    def _keywords(self, node: ast.expr, full: str) -> Plan | None:
        call, renamed = call_of(node), self.moves.keywords.get(full, {})
        old = [keyword for keyword in (call.keywords if call else ()) if keyword.arg in renamed]
        edits = [Rename(keyword, renamed[keyword.arg or ""]) for keyword in old]
        return change(self.rule, self.module, node, f"{full} has new keywords", *edits) if edits else None

    def _blocked(self, node: ast.AST, old: str, full: str) -> Plan:
        step = self.moves.gone.get(old, "rewrite this use by hand")
        return report(self.rule, Level.BLOCKED, self.module, node, f"{full} has been removed; {step}", old)

    def _import(self, statement: ast.Import | ast.ImportFrom) -> Plan | None:
        source = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        if getattr(statement, "level", 0):
            return None
        lines: list[tuple[str, str]] = []
        for alias in statement.names:
            full = source + alias.name
            package = full.partition(".")[0]
            is_ours = package not in self.moves.packages or self.project.find(self.module, package)
            lines += [_line(source[:-1], alias)] if is_ours else self._imported(statement, alias, full)
        if lines == [_line(source[:-1], alias) for alias in statement.names]:
            return None
        merged: dict[str, list[str]] = {}
        for start, name in dict.fromkeys(lines):
            merged.setdefault(start, []).append(name)
        code = "\n".join(f"{start} {', '.join(names)}" for start, names in merged.items())
        edits = [Replace(statement, code) if code else Remove(statement), *self._postponed.get(statement, ())]
        return change(self.rule, self.module, statement, "this imported what has since moved or gone", *edits)

    def _imported(self, statement: ast.stmt, alias: ast.alias, full: str) -> list[tuple[str, str]]:
        """The start and the end of each line that takes the place of an imported name."""
        old, name = self.moves.longest(full), bound_name(alias)
        kept = [_line(getattr(statement, "module", None) or "", alias)]
        target = _joined(self.moves.names[old], full[len(old) :]) if old in self.moves.names else ""
        is_package = any(key.startswith(f"{full}.") for key in (*self.moves.names, *self.moves.calls))
        if not old and not (is_package and self._is_emptied(full, name)) or _dotted(target) == full:
            return kept
        if isinstance(statement, ast.Import) and "." in full and not alias.asname:
            self._dropped[alias] = statement
            return [("import", name)] if self._stays(name) else []
        if target and not target.startswith((SUPPORT, "builtins")):
            above, _, last = _dotted(target).rpartition(".")
            if full == name and not last.endswith(name) and self._may_rename(name, last):
                self._dropped[alias], name = statement, last
            return [_line(above, ast.alias(last, None if last == name else name))]
        if name == "*":
            return self._starred(full[:-2]) or kept
        self._dropped[alias] = statement
        if target and (has_fallback(statement) or is_exported(self.project, self.module, name)):
            return [(f"{name} =", code_for(target, self.module, alias))]
        if target or self._is_emptied(full, name):
            return []
        return [] if old in self.moves.gone and self._postpone(statement, name, " ".join(kept[0])) else kept

    def _postpone(self, statement: ast.stmt, name: str, line: str) -> bool:
        """Import what is gone just before each use, so that the rest of the file still loads."""
        top = self.module.tree
        users = dict.fromkeys(statement_of(read) for read, _ in self.module.index.reads.get(name, ()))
        # Nothing can go before an `elif`, and in a class the import would make a member.
        is_plain = not any(
            isinstance(u, ast.If) or isinstance(parent(u), ast.Module | ast.ClassDef) for u in users
        )
        if not is_plain or parent(statement) is not top or is_exported(self.project, self.module, name):
            return False
        self._postponed.setdefault(statement, []).extend(Insert(user, line) for user in users)
        return True

    def _may_rename(self, old: str, new: str) -> bool:
        return not self.module.index.is_taken(new) and not is_exported(self.project, self.module, old)

    def _starred(self, package: str) -> list[tuple[str, str]]:
        index = self.module.index
        used = [
            n
            for n in sorted(index.reads)
            if n not in index.top.bindings and f"{package}.{n}" in self.moves.names
        ]
        return [
            (f"{n} =", code_for(self.moves.names[f"{package}.{n}"], self.module, index.top.node))
            for n in used
        ]

    def _uses(self, name: str) -> list[str]:
        references = self.names.references(*self.moves.packages)
        return [full for _, root, full in references if root.id == name]

    def _is_mended(self, full: str) -> bool:
        return (old := self.moves.longest(full)) in self.moves.names or old in self.moves.calls

    def _is_emptied(self, package: str, name: str) -> bool:
        """Whether all that the file takes from a module gets another spelling, so that the import can go."""
        uses = [full for full in self._uses(name) if f"{full}.".startswith(f"{package}.")]
        is_unused = not uses and bool(self.moves.longest(package))
        is_done = bool(uses) and "." in package and all(map(self._is_mended, uses))
        return (is_unused or is_done or package in self.moves.gone and all(map(self._is_mended, uses))) and (
            not is_exported(self.project, self.module, name)
        )

    def _stays(self, name: str) -> bool:
        """Whether `import a.b` must leave `a` behind."""
        bindings = self.module.index.top.bindings.get(name, ())
        is_bound = any(isinstance(b, ast.alias) and b.name == name for b in bindings)
        is_used = not all(map(self._is_mended, self._uses(name)))
        return not is_bound and (is_used or is_exported(self.project, self.module, name))


def _plainly_imported(statement: ast.Import | ast.ImportFrom) -> list[str]:
    """Full names, but not of a module under another name, which a fallback may bind too."""
    if isinstance(statement, ast.ImportFrom):
        return [f"{statement.module}.{alias.name}" for alias in statement.names]
    return [alias.name for alias in statement.names if not alias.asname]


def _line(source: str, alias: ast.alias) -> tuple[str, str]:
    return f"from {source} import" if source else "import", ast.unparse(alias)


def _joined(target: str, rest: str) -> str:
    return (target + rest).replace(":.", ":")


def _dotted(target: str) -> str:
    return target.replace(":", ".").rstrip(".")
