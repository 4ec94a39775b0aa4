"""Follow a value back to the expressions that may have made it, without running anything.

The order of statements is ignored, and functions and attributes are matched by name. What cannot be followed
further is an origin itself, so a caller that needs certainty can see what it does not know.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import Scope, ancestors, function_of, parent

Key = int | str | None  # of an item; None is any
_NESTING = 4  # deeper items are not told apart, which ends the search in recursive code
_STEPS = 1000  # for one value, nearest first; in a large library, common names link nearly all values
_SAME_ITEMS = ("list", "tuple", "iter")
_REORDERED = ("sorted", "reversed", "set")


class Origin(NamedTuple):
    """A value, or with `keys` an item of it: `node[keys[0]][keys[1]]`."""

    node: ast.AST
    keys: tuple[Key, ...] = ()


def last_word(node: ast.AST | None) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def called_word(node: ast.AST | None) -> str:
    return last_word(node.func) if isinstance(node, ast.Call) else ""


def call_of(node: ast.AST) -> ast.Call | None:
    above = parent(node)
    return above if isinstance(above, ast.Call) and above.func is node else None


def given(call: ast.Call, position: int, name: str) -> ast.expr | None:
    """An argument, whether it is passed by position or by name."""
    if 0 <= position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def is_spread(call: ast.Call) -> bool:
    return any(isinstance(a, ast.Starred) for a in call.args) or any(not k.arg for k in call.keywords)


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


class Origins:
    def __init__(self, project: Project, modules: Iterable[Module]) -> None:
        self.project = project
        self._modules = {module.tree: module for module in modules if module.parses}
        self._found: dict[tuple[Origin, bool], list[Origin]] = {}
        self._sources: dict[bool, dict[Origin, list[Origin] | None]] = {False: {}, True: {}}  # by `surely`
        self._callees: dict[ast.expr, list[ast.AST]] = {}

    def of(self, node: ast.AST, *keys: Key, surely: bool = False) -> list[Origin]:
        """With `surely`, lists and dicts are not looked into, since other code may have changed them."""
        start = Origin(node, keys)
        if (start, surely) not in self._found:
            self._found[start, surely] = list(self.each([start], surely))
        return self._found[start, surely]

    def each(self, starts: list[Origin], surely: bool = False) -> Iterator[Origin]:
        """The origins of several values, each once and only as they are asked for. `starts` may grow."""
        seen: set[Origin] = set()
        known = self._sources[surely]
        for start in starts:
            pending = [] if start in seen else [start]
            seen.add(start)
            for count, origin in enumerate(pending):
                is_followed = len(origin.keys) <= _NESTING and count < _STEPS
                if is_followed and origin not in known:
                    known[origin] = self._steps(origin, surely)
                if (steps := known[origin] if is_followed else None) is None:
                    yield origin
                for step in steps or ():
                    if step not in seen:
                        seen.add(step)
                        pending.append(step)

    def held_by(self, node: ast.AST) -> list[Origin]:
        """As `of` with `surely`, but the target of `x += 1` counts as read."""
        if not isinstance(getattr(node, "ctx", None), ast.Store):
            return self.of(node, surely=True)
        stores = self._attribute(node, surely=True) if isinstance(node, ast.Attribute) else []
        stores = self.bindings(node) if isinstance(node, ast.Name) else stores
        return [origin for store in stores for origin in self.of(store, surely=True)] or [Origin(node)]

    def nodes(self, node: ast.AST, *keys: Key) -> list[ast.AST]:
        """The origins that are the value itself."""
        return [origin.node for origin in self.of(node, *keys) if not origin.keys]

    def covers(self, module: Module) -> bool:
        return module.parses and module.tree in self._modules

    def module_of(self, node: ast.AST) -> Module:
        *_, root = node, *ancestors(node)
        assert isinstance(root, ast.Module)
        return self._modules[root]

    def name(self, node: ast.AST) -> str:
        """The full name of something from outside the project, such as "numpy.array" or "len"; or ""."""
        module = self.module_of(node)
        if full := names_of(self.project, module).resolve(node):
            return full
        return node.id if isinstance(node, ast.Name) and not self.bindings(node) else ""

    def callee(self, node: ast.AST | None) -> str:
        return self.name(node.func) if isinstance(node, ast.Call) else ""

    def comes_from(self, node: ast.AST, package: str) -> bool:
        """Whether a value may be made by a package, directly or by methods of what the package made."""
        pending = [Origin(node)]
        for origin, _ in self.each(pending):
            inner = origin.func if isinstance(origin, ast.Call) else origin
            if self.name(inner).partition(".")[0] == package:
                return True
            if isinstance(inner, ast.Attribute):
                pending.append(Origin(inner.value))
        return False

    def bindings(self, name: ast.Name) -> list[ast.AST]:
        module = self.module_of(name)
        owner = module.index.scope_of(name).owner(name.id)
        return owner.bindings[name.id] if owner else self._exported(module, name.id)

    def reads(self, name: ast.Name) -> list[ast.Name]:
        """Those of the same variable in its own module."""
        index = self.module_of(name).index
        owner = index.scope_of(name).owner(name.id)
        return [read for read, scope in index.reads.get(name.id, ()) if scope.owner(name.id) is owner]

    def is_named(self, word: str) -> bool:
        """Whether any code reads a variable or an attribute of this name."""
        return word in self._uses

    def defines(self, word: str) -> bool:
        """Whether a function, a class or an attribute has this name."""
        return word in self._definitions or word in self._stores

    def _steps(self, origin: Origin, surely: bool) -> list[Origin] | None:
        """Where a value comes from directly. None if that does not show."""
        node, keys = origin
        if isinstance(node, ast.Name | ast.Attribute | ast.Starred) and isinstance(node.ctx, ast.Store):
            return self._assigned(node, keys)
        match node:
            case ast.Name():
                found = [Origin(binding, keys) for binding in self.bindings(node)]
                return found + (self._added(node, keys) if keys and not surely else []) or None
            case ast.Attribute():
                found = [Origin(store, keys) for store in self._attribute(node, surely)]
                return found and found + (self._added(node, keys) if keys and not surely else []) or None
            case ast.alias():
                return [Origin(binding, keys) for binding in self._imported(node)] or None
            case ast.arg():
                return self._passed(node, keys)
            case ast.IfExp():
                return [Origin(node.body, keys), Origin(node.orelse, keys)]
            case ast.BoolOp():
                return [Origin(value, keys) for value in node.values]
            case ast.Subscript(slice=ast.Slice()):
                return [Origin(node.value, (None, *keys[1:]) if keys else ())]
            case ast.Subscript():
                key = node.slice.value if isinstance(node.slice, ast.Constant) else None
                return [Origin(node.value, (key if isinstance(key, int | str) else None, *keys))]
            case ast.Tuple() | ast.List() if keys and (isinstance(node, ast.Tuple) or not surely):
                is_plain = not any(isinstance(item, ast.Starred) for item in node.elts)
                items = node.elts[keys[0] :][:1] if is_plain and isinstance(keys[0], int) else node.elts
                return [Origin(item, keys[1:]) for item in items]
            case ast.ListComp() | ast.GeneratorExp() if keys and not surely:
                return [Origin(node.elt, keys[1:])]
            case ast.Dict() if keys and not surely:
                pairs = zip(node.keys, node.values, strict=True)
                return [Origin(v, keys[1:]) for k, v in pairs if text_of(k) in (keys[0], None)] or None
            case ast.Call():
                return self._returned(node, keys, surely)
        return None

    def _assigned(self, target: ast.AST, keys: tuple[Key, ...]) -> list[Origin] | None:
        above = parent(target)
        while isinstance(above, ast.Tuple | ast.List):
            is_plain = not any(isinstance(item, ast.Starred) for item in above.elts)
            keys = (above.elts.index(target) if is_plain else None, *keys)  # type: ignore[arg-type]
            target, above = above, parent(above)
        if isinstance(above, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return [Origin(above.value, keys)] if above.value else []
        if isinstance(above, ast.For | ast.comprehension):
            return [Origin(above.iter, (None, *keys))]
        if isinstance(above, ast.withitem):
            return [Origin(above.context_expr, keys)]
        return [Origin(above, keys)] if isinstance(above, ast.AugAssign) else None

    def _added(self, holder: ast.Name | ast.Attribute, keys: tuple[Key, ...]) -> list[Origin]:
        """What is put into a list or a dict under this name."""
        index, found = self.module_of(holder).index, []
        reads = self.reads(holder) if isinstance(holder, ast.Name) else index.attributes[holder.attr]
        for above in map(parent, reads):
            if isinstance(above, ast.Attribute) and (call := call_of(above)) and len(call.args) == 1:
                if above.attr in ("append", "extend"):
                    found.append(Origin(call.args[0], keys[above.attr == "append" :]))
            elif isinstance(above, ast.Subscript) and isinstance(above.ctx, ast.Store):
                found += self._assigned(above, keys[1:]) or []
        return found

    def _attribute(self, node: ast.Attribute, surely: bool) -> list[ast.AST]:
        """The assignments to an attribute of this name, and the definitions of a flag of this name."""
        if self.name(node) and "FLAGS" not in self.name(node):
            return []
        stores = self._stores.get(node.attr, [])
        if source := self._module_named(node.value):
            return self._exported(source, node.attr) + stores
        flags = self._flags.get(node.attr, [])
        return stores + flags if flags or not surely or last_word(node.value) == "self" else []

    def _passed(self, parameter: ast.arg, keys: tuple[Key, ...]) -> list[Origin] | None:
        function = function_of(parameter)
        if not isinstance(function, ast.FunctionDef):
            return None
        owner, signature = parent(function), function.args
        names = [*signature.posonlyargs, *signature.args]
        is_method = isinstance(owner, ast.ClassDef)
        if parameter not in names[is_method:]:
            return None
        position = names.index(parameter)
        default = signature.defaults[position - len(names) :][:1]
        default = default if len(names) - position <= len(signature.defaults) else []
        word = (
            owner.name if isinstance(owner, ast.ClassDef) and function.name == "__init__" else function.name
        )
        calls = [call_of(use) for use in self._uses.get(word, ())]
        found: list[ast.AST] = []
        for call in calls:
            argument = call and not is_spread(call) and given(call, position - is_method, parameter.arg)
            found += [argument] if argument else default
            if call is None or is_spread(call) or function.decorator_list:
                found.append(function)  # stands for an argument that cannot be seen
        return [Origin(node, keys) for node in found] or None

    def _returned(self, call: ast.Call, keys: tuple[Key, ...], surely: bool) -> list[Origin] | None:
        name, arguments = self.callee(call), call.args
        if keys and arguments and not is_spread(call):
            if name in _SAME_ITEMS + _REORDERED:
                return [Origin(arguments[0], (keys[0] if name in _SAME_ITEMS else None, *keys[1:]))]
            if name == "zip" and keys[1:] and isinstance(keys[1], int):
                return [Origin(argument, (None, *keys[2:])) for argument in arguments[keys[1] :][:1]]
            if name == "enumerate" and keys[1:2] == (1,):
                return [Origin(arguments[0], (None, *keys[2:]))]
        if name == "next" and len(arguments) == 1:
            return [Origin(arguments[0], (None, *keys))]
        if isinstance(call.func, ast.Attribute) and call.func.attr == "next" and not self.defines("next"):
            return [Origin(call.func.value, (None, *keys))]
        found: list[Origin] = []
        for function in [] if name else self._functions(call.func, surely):
            if not isinstance(function, ast.FunctionDef) or function.decorator_list:
                return None
            for end in self._ends.get(function, ()):
                if isinstance(end, ast.Yield) and not keys:
                    return None
                found += [Origin(end.value, keys[isinstance(end, ast.Yield) :])] if end.value else []
        return found or None

    def _functions(self, callee: ast.expr, surely: bool) -> list[ast.AST]:
        if isinstance(callee, ast.Attribute) and not self._module_named(callee.value):
            is_ours = last_word(callee.value) == "self" or not surely and callee.attr not in ("run", "eval")
            return list(self._definitions.get(callee.attr, ())) if is_ours else []
        if isinstance(callee, ast.Name | ast.Attribute) and callee not in self._callees:
            self._callees[callee] = []  # `f = f(x)` asks about `f` again
            self._callees[callee] = list(self._until_no_function(callee))
        return self._callees.get(callee, [])

    def _until_no_function(self, callee: ast.expr) -> Iterator[ast.AST]:
        """One origin that is no function hides the call's result, whatever the others are."""
        for node, keys in self.each([Origin(callee)]):
            if not keys:
                yield node
                if not isinstance(node, ast.FunctionDef):
                    return

    def _module_named(self, node: ast.expr) -> Module | None:
        for alias in self.bindings(node) if isinstance(node, ast.Name) else ():
            statement = parent(alias)
            if isinstance(alias, ast.alias) and isinstance(statement, ast.Import | ast.ImportFrom):
                dotted = f"{getattr(statement, 'module', None) or ''}.{alias.name}".strip(".")
                return self._find(statement, dotted)
        return None

    def _imported(self, alias: ast.alias) -> list[ast.AST]:
        statement = parent(alias)
        source = isinstance(statement, ast.ImportFrom) and self._find(statement, statement.module or "")
        return self._exported(source, alias.name) if source else []

    def _find(self, statement: ast.stmt, dotted: str) -> Module | None:
        path = self.project.find(self.module_of(statement), dotted, getattr(statement, "level", 0))
        module = self.project.modules.get(path) if path else None
        return module if module and self.covers(module) else None

    def _exported(self, module: Module, name: str) -> list[ast.AST]:
        """The top-level bindings of a name, also those that come by `import *`."""
        sources = [module]
        for source in sources:
            top = source.index.top.bindings
            if name in top:
                return top[name]
            for statement in map(parent, top.get("*", ())):
                assert isinstance(statement, ast.ImportFrom)
                other = self._find(statement, statement.module or "")
                sources += [other] if other and other not in sources else []
        return []

    def _scopes(self) -> Iterator[Scope]:
        return (scope for module in self._modules.values() for scope in module.index.scopes.values())

    @cached_property
    def _uses(self) -> dict[str, list[ast.expr]]:
        found: dict[str, list[ast.expr]] = defaultdict(list)
        for module in self._modules.values():
            for word, reads in module.index.reads.items():
                found[word] += [read for read, _ in reads]
            for word, attributes in module.index.attributes.items():
                found[word] += attributes
        return dict(found)

    @cached_property
    def _stores(self) -> dict[str, list[ast.AST]]:
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for module in self._modules.values():
            for word, attributes in module.index.attributes.items():
                found[word] += [node for node in attributes if isinstance(node.ctx, ast.Store)]
        for scope in self._scopes():
            for word, bindings in scope.bindings.items() if isinstance(scope.node, ast.ClassDef) else ():
                found[word] += bindings
        return {word: stores for word, stores in found.items() if stores}

    @cached_property
    def _definitions(self) -> dict[str, list[ast.AST]]:
        found = defaultdict(list)
        for scope in self._scopes():
            if isinstance(scope.node, ast.FunctionDef | ast.ClassDef):
                found[scope.node.name].append(scope.node)
        return dict(found)  # type: ignore[arg-type]

    @cached_property
    def _ends(self) -> dict[ast.AST | None, list[ast.Return | ast.Yield]]:
        found: dict[ast.AST | None, list[ast.Return | ast.Yield]] = defaultdict(list)
        for node in (node for module in self._modules.values() for node in module.nodes):
            if type(node) in (ast.Return, ast.Yield):
                found[function_of(node)].append(node)
        return found

    @cached_property
    def _flags(self) -> dict[str, list[ast.AST]]:
        """The calls that define command-line options, by the attribute that each is read as."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for word, uses in self._uses.items():
            for call in map(call_of, uses) if word == "add_argument" or word.startswith("DEFINE_") else ():
                names = (
                    [given(call, -1, "dest"), *call.args[: 1 + (word == "add_argument")][::-1]]
                    if call
                    else []
                )
                if call and (name := next(filter(None, map(text_of, names)), None)):
                    found[name.lstrip("-").replace("-", "_")].append(call)
        return dict(found)
