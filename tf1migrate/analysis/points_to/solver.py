"""Go through the functions and modules again and again, until no value is new.

Within one function, each read of a local variable sees only the assignments that can reach it.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from typing import Any

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.points_to.calls import Arguments, Given
from tf1migrate.analysis.points_to.expressions import Expressions
from tf1migrate.analysis.points_to.heap import STARS
from tf1migrate.analysis.points_to.values import (
    ANY,
    BOXES,
    NOTHING,
    RESULT,
    UNBOUND,
    Callable_,
    Facts,
    Held,
    Sort,
    Value,
    Values,
    one,
)
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import Scope, bound_name, function_of, parent
from tf1migrate.core.imports import SUPPORT

_FOREIGN = object()  # with a scope: what other functions assign to its variables
_SESSION_NAMES = ("sess", "session")


_Locals = dict[tuple[Scope, str], Held]


def solve(project: Project, modules: list[Module], skipped: Collection[ast.stmt] = ()) -> Facts:
    solver = _Solver(project, modules, skipped)
    solver.settle()
    solver.seed_uncalled()
    solver.settle()
    return solver.facts


class _Solver(Expressions):
    def __init__(self, project: Project, modules: list[Module], skipped: Collection[ast.stmt]) -> None:
        super().__init__(project, modules)
        self._skipped = skipped
        self._functions: dict[Callable_, Module] = {}
        self._module: Module
        self._function: Callable_ | None
        self._locals: _Locals | None  # None where nothing can reach
        self._jumps: list[list[_Locals | None]] = []  # of each open loop

    def settle(self) -> None:
        """A worklist does most of it. Only a whole pass that finds nothing new ends it."""
        self.has_grown = True
        while self.has_grown:
            while self.stale:
                self._go_through(only_stale=True)
            self.has_grown = False
            self._go_through(only_stale=False)

    def _go_through(self, only_stale: bool) -> None:
        for tree, module in reversed(self.facts.modules.items()):
            if not only_stale or tree in self.stale:
                self._begin(module, None)
                self._block(tree.body)
        for function, module in list(self._functions.items()):
            if not only_stale or function in self.stale:
                self._begin(module, function)
                self._body(function)

    def _begin(self, module: Module, function: Callable_ | None) -> None:
        self._module, self._function, self._locals = module, function, {}
        self.reader = function or module.tree
        self.stale.discard(self.reader)

    def seed_uncalled(self) -> None:
        """Code that nothing calls still has to be rewritten, so guess its receiver and its Session."""
        called = set().union(*self.facts.callees.values(), *self.facts.callbacks.values())
        instances = [v for v in list(self.facts.heap) if isinstance(v, Value) and v.sort is Sort.INSTANCE]
        for function in (function for function in self._functions if function not in called):
            cls, parameters = parent(function), function.args.args
            if isinstance(cls, ast.ClassDef) and parameters and not getattr(function, "decorator_list", ()):
                made = frozenset(v for v in instances if Value(Sort.CLASS, cls) in self.lineage(v.at))
                self.put(function, parameters[0], made or one(Sort.INSTANCE, cls))
            for parameter in (parameter for parameter in parameters if parameter.arg in _SESSION_NAMES):
                self.put(function, parameter, one(Sort.SESSION))
                self._seed_receivers(function, parameter, instances)

    def _seed_receivers(self, function: Callable_, session: ast.arg, instances: list[Value]) -> None:
        """In `model.test(sess)`, `model` is of the one class that has such a method."""
        unknown = {p.arg: p for p in function.args.args if not self.facts.heap[function].get(p)}
        for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
            match call.func:
                case ast.Attribute(value=ast.Name(id=name), attr=method) if name in unknown:
                    fitting = frozenset(v for v in instances if self.member(self.lineage(v.at), method))
                    is_given = any(getattr(argument, "id", "") == session.arg for argument in call.args)
                    if is_given and len({instance.at for instance in fitting}) == 1:
                        self.put(function, unknown[name], fitting)

    def define(self, node: Callable_) -> Values:
        if node not in self._functions:
            self._functions[node], self.has_grown = self._module, True
            self.stale.add(node)
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        defaults = zip(reversed(positional), reversed(signature.defaults), strict=False)
        for parameter, default in (*defaults, *zip(signature.kwonlyargs, signature.kw_defaults, strict=True)):
            self.put(node, parameter, self.evaluate(default) if default else NOTHING)
        return one(Sort.FUNCTION, node)

    def _body(self, function: Callable_) -> None:
        for parameter in (node for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)):
            values = self.facts.values[parameter] = self.field(function, parameter)
            self._bind_name(self._module.scope(function), parameter.arg, parameter, values)
        if isinstance(function, ast.Lambda):
            self.put(function, RESULT, self.evaluate(function.body))
        else:
            self._block(function.body)

    def _is_local(self, owner: Scope) -> bool:
        home = owner.node if isinstance(owner.node, Callable_) else function_of(owner.node)
        return home is self._function

    def read(self, node: ast.Name) -> Values:
        module = self._module
        owner = module.index.scope_of(node).owner(node.id)
        if owner is None:
            meaning = names_of(self.project, module).resolve(node)
            return self.starred(module, node.id) or one(Sort.LIBRARY, meaning or f"builtins.{node.id}")
        if self._locals is None or not self._is_local(owner):
            self.facts.reaching[node].update(owner.bindings[node.id])
            return self.field(owner, node.id)
        held = self._locals.get((owner, node.id), UNBOUND)
        self.facts.reaching[node].update(filter(None, held.bindings))
        return held.values | self.field((owner, _FOREIGN), node.id)

    def _bind_name(self, scope: Scope, name: str, binding: ast.AST, values: Values) -> None:
        owner = scope.owner(name) or self._module.index.top
        self.put(owner, name, values)
        if isinstance(owner.node, ast.ClassDef):
            self.put(Value(Sort.CLASS, owner.node), name, values)
        if not self._is_local(owner):
            self.put((owner, _FOREIGN), name, values)
        elif self._locals is not None:
            self._locals[owner, name] = Held(values, frozenset([binding]))

    def _bind_here(self, name: str, binding: ast.AST, values: Values) -> None:
        self._bind_name(self._module.index.scope_of(binding), name, binding, values)

    def assign(self, target: ast.expr, values: Values) -> None:
        self.facts.values[target] |= values
        if isinstance(target, ast.Name):
            self._bind_here(target.id, target, values)
        elif isinstance(target, ast.Attribute):
            for owner in self.evaluate(target.value):
                module = self.project.modules.get(owner.at) if owner.sort is Sort.MODULE else None
                if module or owner.sort in (Sort.INSTANCE, Sort.CLASS, Sort.DICT):
                    self.put(module.index.top if module else owner, target.attr, values)
        elif isinstance(target, ast.Subscript):
            owners, keys = self.evaluate(target.value), self.evaluate(target.slice)
            self.special(owners, "__setitem__", target, keys, values)
            for owner in (owner for owner in owners if owner.sort in BOXES):
                self.store_item(owner, target.slice, keys, values)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, self.box(target, values))
        elif isinstance(target, ast.Tuple | ast.List):
            is_open = any(isinstance(element, ast.Starred) for element in target.elts)
            for position, element in enumerate(target.elts):
                self.assign(element, self.item(values, ANY if is_open else position))

    def _block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            if self._locals is not None:
                self.facts.bound[statement] = dict(self._locals)
            if statement not in self._skipped:
                getattr(self, f"_{type(statement).__name__}", self._simple)(statement)

    def _arm(self, start: _Locals | None, body: list[ast.stmt]) -> _Locals | None:
        self._locals = None if start is None else dict(start)
        self._block(body)
        return self._locals

    def _simple(self, statement: Any) -> None:
        self._other(statement)
        if isinstance(statement, ast.Break | ast.Continue):
            self._jumps[-1].append(self._locals)
        if isinstance(statement, ast.Break | ast.Continue | ast.Raise):
            self._locals = None

    def _Return(self, statement: ast.Return) -> None:
        self.put(self._function, RESULT, self.evaluate(statement.value) if statement.value else NOTHING)
        self._locals = None

    def _Assign(self, statement: ast.Assign | ast.AnnAssign) -> None:
        if statement.value:
            values = self.evaluate(statement.value)
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                self.assign(target, values)

    _AnnAssign = _Assign

    def _AugAssign(self, statement: ast.AugAssign) -> None:
        old, operand = self.evaluate(statement.target), self.evaluate(statement.value)
        lists = frozenset(owner for owner in old if owner.sort is Sort.LIST)
        for owner in lists:
            self.put(owner, ANY, self.item(operand, ANY))
        self.assign(statement.target, lists | self.operate(statement, old - lists, operand))

    def _If(self, statement: ast.If) -> None:
        self.evaluate(statement.test)
        start = self._locals
        self._locals = _joined([self._arm(start, statement.body), self._arm(start, statement.orelse)])

    def _Match(self, statement: ast.Match) -> None:
        self.evaluate(statement.subject)
        start = self._locals
        self._locals = _joined([start, *(self._arm(start, case.body) for case in statement.cases)])

    def _For(self, statement: ast.For | ast.While) -> None:
        """What only the body binds counts as bound after it."""
        self._jumps.append([])
        items = (
            self.iterated(self.evaluate(statement.iter), statement)
            if isinstance(statement, ast.For)
            else None
        )
        for _ in range(2):
            start = self._locals and dict(self._locals)
            if isinstance(statement, ast.For):
                self.assign(statement.target, items or NOTHING)
            else:
                self.evaluate(statement.test)
            end = _joined([self._arm(self._locals, statement.body), *self._jumps[-1]])
            self._locals = _joined([start if start is None else (end or {}) | start, end])
            if self._locals == start:
                break
        self._jumps.pop()
        self._locals = _joined([self._locals, self._arm(self._locals, statement.orelse)])

    _While = _For

    def _Try(self, statement: ast.Try) -> None:
        stages = [self._locals]
        for inner in statement.body:
            stages.append(self._arm(stages[-1], [inner]))
        ends = [self._arm(stages[-1], statement.orelse)]
        for handler in statement.handlers:
            self._locals = _joined(stages)
            self._other(handler)  # type: ignore[arg-type]
            ends.append(self._arm(self._locals, handler.body))
        if statement.finalbody:
            self._arm(_joined([*stages, *ends]), statement.finalbody)
        self._locals = self._arm(_joined(ends), statement.finalbody)

    def _With(self, statement: ast.With) -> None:
        for item in statement.items:
            values = self.evaluate(item.context_expr)
            entered = self.special(values, "__enter__", item) | self.elements(values)
            self.special(values, "__exit__", item)
            if item.optional_vars:
                plain = frozenset(v for v in values if v.sort not in (Sort.INSTANCE, Sort.LIST))
                self.assign(item.optional_vars, entered | plain)
        self._block(statement.body)

    def _FunctionDef(self, statement: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._bind_here(statement.name, statement, self._decorated(statement, self.define(statement)))

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, statement: ast.ClassDef) -> None:
        for base in statement.bases:
            self.evaluate(base)
        self._block(statement.body)
        self._bind_here(statement.name, statement, self._decorated(statement, one(Sort.CLASS, statement)))

    def _decorated(self, definition: Any, values: Values) -> Values:
        for decorator in reversed(definition.decorator_list):
            makers = self.evaluate(decorator)
            is_own = any(maker.sort is not Sort.LIBRARY and maker.sort in _CALLABLE for maker in makers)
            # A decorator that is a call has its own place in the tables.
            made = self.call(makers, Arguments([Given(values)]), definition)
            values = made if is_own or Sort.LIBRARY in {maker.sort for maker in makers} else values
        return values

    def _Import(self, statement: ast.Import) -> None:
        for alias in statement.names:
            name = alias.name if alias.asname else bound_name(alias)
            self._bind_here(bound_name(alias), alias, self._imported(name, 0))

    def _ImportFrom(self, statement: ast.ImportFrom) -> None:
        source = self._imported(statement.module or "", statement.level)
        for alias in statement.names:
            if alias.name == "*":
                self.put(self._module.index.top, STARS, source)
            else:
                self._bind_here(bound_name(alias), alias, self.attribute(source, alias.name, alias))

    def _imported(self, name: str, level: int) -> Values:
        if SUPPORT in name.split("."):
            return one(Sort.LIBRARY, name[name.index(SUPPORT) :])
        path = self.project.find(self._module, name, level)
        return one(Sort.MODULE, path) if path else one(Sort.LIBRARY, name)


_CALLABLE = (Sort.FUNCTION, Sort.CLASS, Sort.INSTANCE, Sort.PARTIAL)


def _joined(ends: Iterable[_Locals | None]) -> _Locals | None:
    reached = [end for end in ends if end is not None]
    if not reached:
        return None
    joined = dict(reached[0])
    for end in reached[1:]:
        for key in {key for key, _ in joined.items() ^ end.items()}:
            ours, theirs = joined.get(key, UNBOUND), end.get(key, UNBOUND)
            joined[key] = Held(ours.values | theirs.values, ours.bindings | theirs.bindings)
    return joined
