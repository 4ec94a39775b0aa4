"""Write each part as a function of what it reads, which returns what later code reads."""

from __future__ import annotations

import ast
import builtins
import itertools
import textwrap
from collections.abc import Iterable
from functools import cached_property

from tf1migrate.analysis.points_to.values import HOLDERS, Sort
from tf1migrate.analysis.scopes import Scope, ancestors, function_of, parent, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.changes import Change, changes_of
from tf1migrate.codemods.store.drivers.derived import derived_parts
from tf1migrate.codemods.store.drivers.draft import STEPS, Draft
from tf1migrate.codemods.store.drivers.parts import Part, Parts
from tf1migrate.codemods.store.drivers.roles import root_of
from tf1migrate.core.edits import Insert, Replace, hole, moved
from tf1migrate.core.imports import support
from tf1migrate.source.syntax import block_of, first_line, start_of

_WIDTH = 100


class Functions:
    def __init__(self, draft: Draft, parts: Parts) -> None:
        self._draft, self._facts, self._parts = draft, draft.facts, parts
        self._names: set[tuple[Scope, str]] = set()
        self.passed: set[ast.Name] = set()  # the reads that now get an argument
        self._tally = draft.tally({part.roots[-1] for part in parts.found})

    def is_late(self, node: ast.AST) -> bool:
        """Whether the driver may run this after a part, and so before that part is traced again."""
        function = function_of(node)
        is_driving = function in self._parts.outside  # with no call in sight, it may run at any time
        count = self._tally.before.get(statement_of(node), is_driving)
        return node not in self._parts.inside and bool(count or function in self._resumed)

    @cached_property
    def _resumed(self) -> set[ast.AST]:
        """The functions that run on after the statement that calls them."""
        roles = self._draft.roles
        generators = (function_of(node) for node in roles.nodes if isinstance(node, ast.Yield))
        exits = (function for function in roles.functions if getattr(function, "name", "") == "__exit__")
        return {function for function in (*generators, *exits) if function}

    def write(self) -> None:
        derived = derived_parts(self._draft, self._parts)
        for part in self._parts.found:
            member = "scope" if part.is_scope else "define"
            self._write(part, f"{support('derived') if part in derived else STEPS}.{member}")

    def _write(self, part: Part, define: str) -> None:
        first = part.roots[0]
        scope = self._facts.module_of(first).index.scope_of(first)
        bound = {name for name, bindings in scope.bindings.items() if not part.nodes.isdisjoint(bindings)}
        arguments = self._arguments(part, scope, bound)
        if part.is_scope and part.inputs:
            self._draft.refuse(Obstacle.FEEDS, first, "an input is made as this scope is entered")
        if part.is_lazy and isinstance(first, ast.Attribute):
            self._draft.edit(first, Replace(first, f'{STEPS}.lazy({hole(first.value)}, "{first.attr}")'))
            return
        if not isinstance(first, ast.stmt):
            assert isinstance(first, ast.expr)
            signature = _signature(arguments, part.inputs)
            function = f"lambda {signature}: {hole(first)}" if signature else f"lambda: {hole(first)}"
            is_bare = isinstance(first, ast.Call) and not (signature or first.args or first.keywords)
            if isinstance(first, ast.Call) and is_bare and isinstance(root_of(first.func), ast.Name):
                function = hole(first.func)
            self._draft.edit(first, Replace(first, f"{define}({', '.join([function, *arguments])})"))
            return
        if isinstance(scope.node, ast.ClassDef):
            self._draft.refuse(Obstacle.OUT_OF_SCOPE, first, "the body of a class builds part of the model")
        statements = [root for root in part.roots if isinstance(root, ast.stmt)]
        results = self._results(part, scope, bound)
        unsure = [name for name in results if name not in _surely_bound(statements) and name not in arguments]
        arguments += [name for name in unsure if None not in self._facts.bindings_at(first, scope, name)]
        name, listed = self._name(scope, first, results), ", ".join(results)
        last = statements[-1]
        is_direct = [ast.unparse(target).strip("()") for target in getattr(last, "targets", ())] == [listed]
        if isinstance(last, ast.Assign) and is_direct:
            self._draft.edit(last, Replace(last, f"return {hole(last.value)}"))
        targets = _bracketed(listed, start_of(first)[1] + len(f" = steps.define({name}"), " ")
        returned = _bracketed(listed, start_of(first)[1] + len("    return ("), " " * len("    return ("))
        lines = [
            *[""] * (block_of(statements[0])[0] is not first and not self._has_gap(statements[0])),
            _filled(f"def {name}({_signature(arguments, part.inputs)}):", start_of(first)[1], " " * 8),
            *(f"    {name} = None" for name in unsure if name not in arguments),
            f"    {moved(statements)}",
            *([f"    return {returned}"] if results and not is_direct else []),
            "",
            f"{targets}{' = ' * bool(results)}{define}({', '.join([name, *arguments])})",
        ]
        self._draft.edit(first, Insert(first, "\n".join(lines)))

    def _has_gap(self, statement: ast.stmt) -> bool:
        """Whether a blank line stands above a statement and its comments."""
        lines = self._facts.module_of(statement).lines[: first_line(statement) - 1]
        return not next((line.strip() for line in reversed(lines) if not line.lstrip().startswith("#")), "")

    def _arguments(self, part: Part, scope: Scope, bound: set[str]) -> list[str]:
        """What may change, or hold steps. The function finds all else where it stands."""
        index = self._facts.module_of(part.roots[0]).index
        found: dict[str, None] = {}
        reads = [node for node in part.nodes if isinstance(node, ast.Name) and node in self._facts.reaching]
        for read in sorted(reads, key=start_of):
            owner = index.scope_of(read).owner(read.id)
            is_gone = self._draft.is_gone(read)
            if (
                owner is None
                or owner.node in part.nodes
                or is_gone
                or Sort.SESSION in self._facts.sorts(read)
            ):
                continue
            before = self._facts.bindings_at(statement_of(part.roots[0]), owner, read.id)
            if owner is scope and read.id in bound:
                if self._facts.reaching[read] <= part.nodes or before == {None}:
                    continue
            elif not self._may_change(read, owner, scope):
                continue
            if before and None in before and not _is_certain(read, part):
                self._bind_early(read, owner)
            found[read.id] = None
            self.passed.add(read)
        return list(found)

    def _bind_early(self, read: ast.Name, owner: Scope) -> None:
        """An argument needs a value even where the part will not read it."""
        bindings, index = owner.bindings[read.id], self._facts.module_of(read).index
        is_asked = index.uses("NameError", "UnboundLocalError", "locals", "globals", "vars")
        is_deleted = any(isinstance(getattr(binding, "ctx", None), ast.Del) for binding in bindings)
        hides = owner is index.top and (hasattr(builtins, read.id) or "*" in index.top.bindings)
        first = min([read, *bindings], key=start_of)
        place = next(above for above in (first, *ancestors(first)) if parent(above) is owner.node)
        if isinstance(first, ast.arg) and not is_deleted:
            return
        if is_asked or is_deleted or hides or not isinstance(place, ast.stmt):
            self._draft.refuse(Obstacle.OUT_OF_SCOPE, read, f"`{read.id}` may have no value here")
        elif (owner, read.id) not in self._names:
            self._names.add((owner, read.id))
            if part := self._parts.of_node.get(place):
                place = part.roots[0]
            self._draft.edit(place, Insert(place, f"{read.id} = None"), works_in_graph_mode=True)

    def _may_change(self, read: ast.Name, owner: Scope, scope: Scope) -> bool:
        if self._parts.holds_trace(read) or read.id in self._changed_roots:
            return True
        is_near = owner is scope or owner.outer is not None
        is_followed = is_near and self._facts.sorts(read) & HOLDERS and self._is_changed(read)
        return bool(is_followed) or self.is_rebound(read)

    def is_rebound(self, read: ast.Name) -> bool:
        """Whether the driver may give this name another value after a part."""
        index = self._facts.module_of(read).index
        owner = index.scope_of(read).owner(read.id)
        every = owner.bindings[read.id] if owner else []
        late = (b for b in every if not isinstance(b, ast.arg | ast.alias) and self.is_late(b))
        return any(len(every) > 1 or _is_in_loop(b) or index.scope_of(b) is not owner for b in late)

    def _is_changed(self, read: ast.Name) -> bool:
        held = self._facts.within(self._facts.values[read], HOLDERS)
        return any(not held.isdisjoint(self._facts.values[owner]) for owner, _ in self.changes)

    @cached_property
    def changes(self) -> list[Change]:
        """Each object that a part or later code changes, and where."""
        return changes_of(self._draft, self._parts.inside, self.is_late)

    @cached_property
    def _changed_roots(self) -> set[str]:
        roots = (root_of(owner) for owner, _ in self.changes if not self._facts.sorts(owner))
        return {root.id for root in roots if isinstance(root, ast.Name) and not self._facts.libraries(root)}

    def _results(self, part: Part, scope: Scope, bound: set[str]) -> list[str]:
        index = self._facts.module_of(part.roots[0]).index

        def is_read_later(name: str) -> bool:
            updates = [b for b in scope.bindings[name] if isinstance(parent(b), ast.AugAssign | ast.Delete)]
            for read in [*(read for read, _ in index.reads.get(name, ())), *updates]:
                reaching = self._facts.reaching.get(read, scope.bindings[name])
                is_live = read not in part.nodes and not self._draft.is_gone(read)
                if is_live and not part.nodes.isdisjoint(reaching):
                    return True
            return (scope, name) in self._facts.exported

        stored = (n for n in part.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        outer = {node.id for node in stored if node.id in scope.declared_outside}
        places = {name: min(map(start_of, part.nodes.intersection(scope.bindings[name]))) for name in bound}
        return [*sorted(filter(is_read_later, bound), key=places.__getitem__), *sorted(outer)]

    def _name(self, scope: Scope, first: ast.stmt, results: list[str]) -> str:
        index = self._facts.module_of(first).index
        stem = f"build_{results[0].strip('_')}" if len(results) == 1 else "build_model"
        options = itertools.chain(
            [stem, stem.replace("build", "define", 1)], (f"{stem}_{n}" for n in itertools.count(2))
        )
        name = next(name for name in options if not index.is_taken(name) and (scope, name) not in self._names)
        self._names.add((scope, name))
        return name


def _filled(names: str, margin: int, indent: str) -> str:
    """A list in brackets, broken at its commas where it is too long."""
    words = textwrap.fill(
        names.replace(" ", "\0").replace(",\0", ", "),
        _WIDTH - margin,
        subsequent_indent=indent,
        break_long_words=False,
    )
    return words.replace("\0", " ")


def _bracketed(names: str, margin: int, indent: str) -> str:
    """A tuple, which needs brackets only if it is broken."""
    filled = _filled(names, margin, indent)
    return f"({filled})" if "\n" in filled else filled


def _signature(arguments: list[str], inputs: list[str]) -> str:
    return ", ".join([*arguments, *["*"] * bool(inputs), *inputs])


def _is_in_loop(node: ast.AST) -> bool:
    return any(isinstance(above, ast.For | ast.While) for above in ancestors(node))


def _is_certain(read: ast.Name, part: Part) -> bool:
    """Whether the part reads this name on every path, so that it failed before too if it has no value."""
    same = (node for node in part.nodes if isinstance(node, ast.Name) and node.id == read.id)
    conditions = ast.If | ast.IfExp | ast.Try | ast.BoolOp | ast.FunctionDef | ast.Lambda
    return any(not any(a in part.nodes and isinstance(a, conditions) for a in ancestors(n)) for n in same)


def _surely_bound(body: Iterable[ast.stmt]) -> set[str]:
    found: set[str] = set()
    for statement in body:
        if isinstance(statement, ast.If):
            arms = [
                arm
                for arm in (statement.body, statement.orelse)
                if not arm or not isinstance(arm[-1], ast.Raise)
            ]
            found |= set.intersection(*map(_surely_bound, arms)) if arms else set()
        elif isinstance(statement, ast.With):
            found |= _surely_bound(statement.body) | _stored(statement.items)
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found.add(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            found |= _stored([statement])
    return found


def _stored(roots: Iterable[ast.AST]) -> set[str]:
    names = (node for root in roots for node in ast.walk(root) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
