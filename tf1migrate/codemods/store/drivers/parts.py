"""Find the stretches of the driver that build the model. Each becomes a function that can be traced again.

A statement that only builds is taken whole, with all that it calls. One that also does something else is
looked into, and so are its callees.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tf1migrate.analysis.points_to import tensorflow
from tf1migrate.analysis.points_to.values import HOLDERS, KEYS, TRACED, Callable_, Sort, sorts
from tf1migrate.analysis.scopes import ancestors, is_main_block, parent, statement_of
from tf1migrate.catalog.symbols import Kind, lookup
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.lazy import is_lazy
from tf1migrate.codemods.store.drivers.roles import Does, Run, body_of, own_nodes
from tf1migrate.source.syntax import walk

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_STAY = (
    ast.Import,
    ast.ImportFrom,
    ast.Global,
    ast.Nonlocal,
    ast.Delete,
    ast.Return,
    ast.Yield,
    ast.YieldFrom,
)
_SCOPES = ("variable_scope", "name_scope", "arg_scope")
_AT_ONCE = ("assign", "scatter_", "zero_state", "group", "read_value")


@dataclass(eq=False)
class Part:
    roots: list[ast.AST]  # statements in a row, or one expression
    inputs: list[str] = field(default_factory=list)
    is_scope: bool = False  # it is entered, for a block of the driver
    is_lazy: bool = False  # the read of a property that builds only once

    @cached_property
    def nodes(self) -> set[ast.AST]:
        return {node for root in self.roots for node in walk(root)}


class Parts:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._roles = draft, draft.roles
        self.found: list[Part] = []
        self.mixed: list[ast.AST] = []  # what would be a part, but for something that cannot be repeated
        self.eager: set[ast.AST] = set()  # fetches that need no model, and so are computed on the spot
        self.outside: set[Callable_] = set()  # the functions of the driver
        for tree in draft.facts.modules:
            self._block(tree.body)
        for function in self._roles.functions:
            if Does.DRIVE in self._roles.of_function[function]:
                self._function(function)

    @cached_property
    def of_node(self) -> dict[ast.AST, Part]:
        return {node: part for part in self.found for node in part.nodes}

    @cached_property
    def inside(self) -> set[ast.AST]:
        """All the code that runs while a part is traced."""
        return self.reached_from(set(self.of_node))

    def holds_trace(self, node: ast.AST) -> bool:
        """Whether a value has tensors in it, or is a function that may bring some along."""
        facts = self._draft.facts
        held = facts.within(facts.values[node], HOLDERS)
        functions = [value for value in held if value.sort in (Sort.FUNCTION, Sort.PARTIAL)]
        receivers = (value.of for value in functions if value.sort is Sort.FUNCTION and value.of)
        has_tensors = not TRACED.isdisjoint(sorts(held | facts.within(receivers, HOLDERS)))
        return has_tensors or any(value.at in self.inside for value in functions)

    def reached_from(self, nodes: set[ast.AST]) -> set[ast.AST]:
        found, entered = set(nodes), set[Callable_]()
        pending = list(found)
        while pending:
            for function in self._roles.called(pending.pop()) - entered:
                entered.add(function)
                fresh = {node for root in body_of(function) for node in own_nodes(root)} - found
                found |= fresh
                pending += fresh
        return found

    def _function(self, function: Callable_) -> None:
        if function not in self.outside:
            self.outside.add(function)
            if isinstance(function, ast.Lambda):
                self._expression(function.body)
            else:
                self._block(function.body)

    def _block(self, body: list[ast.stmt]) -> None:
        stretch: list[ast.stmt] = []
        for statement in body:
            if statement in self._draft.removed and statement not in self._draft.restarts:
                continue
            if self._can_move(statement):
                stretch.append(statement)
            else:
                self._take(stretch)
                stretch = []
                self._look_into(statement)
        self._take(stretch)

    def _can_move(self, statement: ast.stmt) -> bool:
        does, nodes = self._roles.does(statement), list(own_nodes(statement))
        if Does.ONCE in does or is_main_block(statement) or not self._draft.restarts.isdisjoint(nodes):
            return False
        if isinstance(statement, _DEFINITIONS):
            return self._only_builds(statement)
        if Does.BUILD not in does and any(map(self._changes_data, nodes)):
            return False
        return not any(isinstance(node, _STAY) or _jumps_out(node, statement) for node in nodes)

    def _changes_data(self, node: ast.AST) -> bool:
        """What this changes may be older than the part, and would then change again with each trace."""
        is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        is_unfollowed = is_method and not self._draft.facts.sorts(node.func.value)  # type: ignore[attr-defined]
        return self._roles.changes_in_place(node) or is_unfollowed and self._roles.is_fresh(node)

    def _only_builds(self, definition: ast.FunctionDef | ast.ClassDef) -> bool:
        """A definition that the driver needs too has to stay where the driver sees it."""
        functions = [node for node in walk(definition) if isinstance(node, Callable_)]
        does = [self._roles.of_function[function] for function in functions]
        return not any(Does.ONCE in one for one in does)

    def _take(self, stretch: list[ast.stmt]) -> None:
        building = [n for n, statement in enumerate(stretch) if Does.BUILD in self._roles.does(statement)]
        if building:
            first, last = building[0], building[-1]
            first = min([first, *self._readers(stretch[:first], stretch[first : last + 1])])
            if self._hides_a_name(stretch[first : last + 1]) and self._divide(stretch, first, building):
                return
            only = stretch[first]
            is_short = first == last and isinstance(only, ast.Assign) and self._is_short(only)
            self.found.append(Part([only.value] if is_short else list(stretch[first : last + 1])))  # type: ignore[attr-defined]

    def _hides_a_name(self, statements: list[ast.stmt]) -> bool:
        """Whether they call code that stays outside their function, and that reads a name which they bind."""
        own = {node for statement in statements for node in walk(statement)}
        reaching = self._draft.facts.reaching
        return any(not own.isdisjoint(reaching.get(node, ())) for node in self.reached_from(own) - own)

    def _divide(self, stretch: list[ast.stmt], first: int, building: list[int]) -> bool:
        """End a part before the first statement that calls such code, so that the name is there by then."""
        cut = next((n for n in building if n >= first and self._hides_a_name(stretch[first : n + 1])), None)
        if cut is None:
            return False
        if not self._hides_a_name([stretch[cut]]):
            pieces = stretch[:cut], stretch[cut:]
        elif isinstance(stretch[cut], ast.With | ast.If):
            self._take(stretch[:cut])
            self._look_into(stretch[cut])
            pieces = [], stretch[cut + 1 :]
        else:
            return False
        for piece in pieces:
            self._take(piece)
        return True

    def _is_short(self, statement: ast.Assign) -> bool:
        """A brief expression with no input needs no function of its own."""
        nodes = list(own_nodes(statement.value))
        is_plain = not any(
            self._roles.called(n)
            or self._draft.facts.sorts(n) & {Sort.INPUT, Sort.SOURCE}
            and isinstance(n, ast.Call)
            for n in nodes
        )
        builds_only_there = not any(Does.BUILD in self._roles.does(target) for target in statement.targets)
        return is_plain and builds_only_there and statement.lineno == statement.end_lineno

    def _readers(self, earlier: list[ast.stmt], statements: list[ast.stmt]) -> Iterator[int]:
        """The earlier definitions that read what these statements bind, and so must move with them."""
        bound = {node for statement in statements for node in walk(statement)}
        for number, statement in enumerate(earlier):
            sources = (self._draft.facts.reaching.get(node, ()) for node in walk(statement))
            if isinstance(statement, _DEFINITIONS) and not all(map(bound.isdisjoint, sources)):
                yield number

    def _look_into(self, statement: ast.AST) -> None:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            for node in own_nodes(statement):
                if Does.BUILD in self._roles.own(node):
                    self._refuse(node, "a default value or a decorator builds part of the model")
            return
        for _, value in ast.iter_fields(statement):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                self._block(value)
                continue
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.ExceptHandler | ast.match_case):
                    self._look_into(child)
                elif isinstance(child, ast.AST):
                    self._expression(child)
        self._descend(statement)

    def _expression(self, node: ast.AST) -> None:
        does = self._roles.does(node)
        if Does.BUILD not in does or node in self._draft.removed:
            return
        is_value = isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_callee = getattr(parent(node), "func", None) is node
        if isinstance(parent(node), ast.withitem) and Does.ONCE not in does:
            self.mixed.append(statement_of(node))
            if self._is_scope(node):
                self.found.append(Part([node], is_scope=True))
            else:
                cause = self._roles.first_once(statement_of(node))
                self._refuse(cause, "this cannot be repeated, and is inside a scope of the model")
        elif (
            Does.ONCE in does
            or not is_value
            or is_callee
            or isinstance(node, ast.Starred | ast.FormattedValue)
        ):
            for child in ast.iter_child_nodes(node):
                self._expression(child)
            self._descend(node)
        elif is_lazy(self._roles, node) and Does.BUILD not in self._roles.does(getattr(node, "value", node)):
            self.found.append(Part([node], is_lazy=True))
        elif isinstance(node, ast.List | ast.Tuple) and any(is_lazy(self._roles, item) for item in node.elts):
            for item in node.elts:
                self._expression(item)
        elif self._is_fetched(node) and self._needs_no_model(node):
            self.eager.add(node)
        else:
            self.found.append(Part([node]))

    def _is_scope(self, entered: ast.AST) -> bool:
        """One that bears only on what is built, so that it means nothing to the rest of its block."""
        names = self._roles.names(entered)
        return bool(names) and all(name.endswith(_SCOPES) for name in names)

    def _descend(self, node: ast.AST) -> None:
        does = {function: self._roles.of_function[function] for function in self._roles.called(node)}
        if Does.BUILD in self._roles.own(node) or any(one == Does.BUILD for one in does.values()):
            self.mixed.append(node)
            self._refuse(
                self._roles.first_once(node), "this cannot be repeated, and the model is built from it"
            )
        for function in (function for function, one in does.items() if Does.BUILD in one):
            self._function(function)

    def _is_fetched(self, node: ast.AST) -> bool:
        runs = (self._roles.runs.get(above) for above in ancestors(node) if isinstance(above, ast.Call))
        return any(run and run.fetches is node and not self._feeds_a_variable(run) for run in runs)

    def _feeds_a_variable(self, run: Run) -> bool:
        facts = self._draft.facts
        boxes = facts.values[run.feeds] if run.feeds else ()
        return any(Sort.VARIABLE in sorts(facts.heap[box].get(KEYS, ())) for box in boxes)

    def _needs_no_model(self, fetches: ast.AST) -> bool:
        """Steps may stand beside what it computes, but not in it."""
        if isinstance(fetches, ast.List | ast.Tuple):
            items = [item for item in fetches.elts if Does.BUILD in self._roles.does(item)]
            is_all = not any(
                self._draft.facts.holds(item, TRACED) for item in fetches.elts if item not in items
            )
            return is_all and all(map(self._needs_no_model, items))
        return all(map(self._is_eager, own_nodes(fetches)))

    def _is_eager(self, node: ast.AST) -> bool:
        facts, roles = self._draft.facts, self._roles
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and facts.holds(node, TRACED):
            is_cell = getattr(parent(node), "attr", "") == "zero_state"
            is_field = Sort.INSTANCE in facts.sorts(getattr(node, "value", None))
            return is_cell or Does.BUILD in roles.own(node) and not is_field
        if any(Does.BUILD in roles.of_function[function] for function in roles.called(node)):
            return False
        if not isinstance(node, ast.Call) or Does.BUILD not in roles.own(node):
            return True
        symbols = [lookup(name) for name in roles.names(node)]
        is_plain = symbols and all(s and s.kind in (Kind.PURE, Kind.RANDOM) for s in symbols)
        word = ast.unparse(node.func).rpartition(".")[2]
        is_placeholder = set(roles.names(node)) & set(tensorflow.PLACEHOLDERS)
        return (
            bool(is_plain and not is_placeholder)
            or word.startswith(_AT_ONCE)
            or facts.sorts(node) == {Sort.INITIALIZER}
        )

    def _refuse(self, node: ast.AST, reason: str) -> None:
        self._draft.refuse(Obstacle.MIXED_STATEMENT, node, reason)


def _jumps_out(node: ast.AST, statement: ast.stmt) -> bool:
    if not isinstance(node, ast.Break | ast.Continue):
        return False
    loop = next(above for above in ancestors(node) if isinstance(above, ast.For | ast.While))
    return statement is not loop and statement not in ancestors(loop)
