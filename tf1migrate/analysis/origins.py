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

from tf1migrate.analysis import budget
from tf1migrate.analysis.callgraph.callers import called_as, references_among
from tf1migrate.analysis.callgraph.families import Families, owner_of
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project, of_own_text
from tf1migrate.analysis.scopes import Scope, function_of, parent
from tf1migrate.source.syntax import start_of

Key = int | str | None  # of an item; None is any
_NESTING = 4  # deeper items are not told apart, which ends the search in recursive code
_FLAG_MAKERS = ("add_argument", "DEFINE_")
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


def with_keyword(value: ast.AST) -> ast.AST:
    """The `name=value` around an argument that is passed by name, or else the value itself."""
    return above if isinstance(above := parent(value), ast.keyword) else value


def taker_of(value: ast.AST) -> ast.AST | None:
    """Its parent; for an argument that is the call, however it is passed."""
    return parent(with_keyword(value))


def named_arguments(call: ast.Call, positional: Iterable[str]) -> list[tuple[str, ast.expr]]:
    """In the call's order. A `**` has an empty name, and arguments past `positional` are left out."""
    return [*zip(positional, call.args, strict=False), *((k.arg or "", k.value) for k in call.keywords)]


def given(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    """An argument, whether it is passed by position or by one of these names. None if a `*` may hide it."""
    if 0 <= position < len(call.args) and not any(
        isinstance(a, ast.Starred) for a in call.args[: position + 1]
    ):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def is_spread(call: ast.Call) -> bool:
    return any(isinstance(a, ast.Starred) for a in call.args) or any(not k.arg for k in call.keywords)


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


class Origins:
    def __init__(self, project: Project, modules: Iterable[Module]) -> None:
        self.project = project
        self._modules = {module.tree: module for module in modules if module.parses}
        self._covered = set(self._modules.values())
        self._found: dict[tuple[Origin, bool], list[Origin]] = {}
        self._sources: dict[bool, dict[Origin, list[Origin] | None]] = {False: {}, True: {}}  # by `surely`
        self._callers: dict[ast.FunctionDef, list[ast.Call | None]] = {}
        self._callees: dict[ast.expr, list[ast.AST]] = {}
        self._names: dict[ast.AST, str] = {}

    def of(self, node: ast.AST, *keys: Key, surely: bool = False) -> list[Origin]:
        """With `surely`, lists and dicts are not looked into, since other code may have changed them."""
        start = Origin(node, keys)
        if (start, surely) not in self._found:
            self._found[start, surely] = list(self.each([start], surely))
        return self._found[start, surely]

    def each(self, starts: list[Origin], surely: bool = False) -> Iterator[Origin]:
        """The origins of several values, each once and only as they are asked for. `starts` may grow."""
        reached_from: dict[Origin, Origin | None] = {}
        met: set[ast.AST] = set()
        known, limit = self._sources[surely], budget.steps_for_a_value()
        for start in starts:
            pending = [] if start in reached_from else [start]
            reached_from.setdefault(start, None)
            for count, origin in enumerate(pending):
                if count == limit:
                    self.project.unfollowed.append(self.module_of(start.node).location(start.node))
                is_deep = (
                    len(origin.keys) > _NESTING or origin.node in met and _is_circle(origin, reached_from)
                )
                met.add(origin.node)
                is_followed = count < limit and not is_deep
                if is_followed and origin not in known:
                    known[origin] = self._steps(origin, surely)
                if (steps := known[origin] if is_followed else None) is None:
                    yield origin
                for step in steps or ():
                    if step not in reached_from:
                        reached_from[step] = origin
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
        return module in self._covered

    def module_of(self, node: ast.AST) -> Module:
        while not isinstance(node, ast.Module):
            node = node.parent  # type: ignore[attr-defined]
        return self._modules[node]

    def name(self, node: ast.AST) -> str:
        """The full name of something from outside the project, such as "numpy.array" or "len"; or ""."""
        if node not in self._names:
            full = names_of(self.project, self.module_of(node)).resolve(node)
            self._names[node] = full or (
                node.id if type(node) is ast.Name and not self.bindings(node) else ""
            )
        return self._names[node]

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
        return self.module_of(name).index.reads_like(name)

    def is_named(self, word: str) -> bool:
        """Whether any code reads a variable or an attribute of this name."""
        return any(word in m.index.reads or word in m.index.attributes for m in self._naming[word])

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
        stores = self._of_its_object(node, self._stores.get(node.attr, ()))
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
        found: list[ast.AST] = []
        for call in self._calls(function):
            argument = call and not is_spread(call) and given(call, position - is_method, parameter.arg)
            found += [argument] if argument else default
            if call is None or is_spread(call) or function.decorator_list:
                found.append(function)  # stands for an argument that cannot be seen
        return [Origin(node, keys) for node in found] or None

    def _calls(self, function: ast.FunctionDef) -> list[ast.Call | None]:
        """None stands for each use that is no call."""
        if function not in self._callers:
            word = called_as(function)
            uses = references_among(self.project, self.module_of(function), function, self._naming[word])
            self._callers[function] = [
                call_of(use) for use in self._of_its_object(function, (u for _, u in uses))
            ]
        return self._callers[function]

    def _of_its_object(self, member: ast.AST, others: Iterable[ast.AST]) -> list[ast.AST]:
        """Less the members of classes that have nothing to do with this one's."""
        if (owner := owner_of(member)) is None:
            return list(others)
        return [o for o in others if self._families.may_share(owner, owner_of(o))]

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
            return self._of_its_object(callee, self._definitions.get(callee.attr, ())) if is_ours else []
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
    def _naming(self) -> dict[str, list[Module]]:
        """The modules that have each word in their code."""
        found = defaultdict(list)
        for module in self._modules.values():
            for word in {*module.index.reads, *module.index.attributes, *module.import_words}:
                found[word].append(module)
        return found

    @cached_property
    def _families(self) -> Families:
        return Families(self.project, self._modules.values())

    @cached_property
    def _stores(self) -> dict[str, list[ast.AST]]:
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for module in self._modules.values():
            for node in _stored_attributes(self.project, module):
                found[node.attr].append(node)
        for scope in self._scopes():
            for word, bindings in scope.bindings.items() if isinstance(scope.node, ast.ClassDef) else ():
                found[word] += bindings
        return dict(found)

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
        for module in self._modules.values():
            ends: list[ast.Return | ast.Yield] = [*module.nodes_of(ast.Return), *module.nodes_of(ast.Yield)]
            for node in sorted(ends, key=start_of):
                found[function_of(node)].append(node)
        return found

    @cached_property
    def _flags(self) -> dict[str, list[ast.AST]]:
        """The calls that define command-line options, by the attribute that each is read as."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for index in (module.index for module in self._modules.values()):
            for word in (word for word in index.attributes | index.reads if word.startswith(_FLAG_MAKERS)):
                uses = [*index.attributes.get(word, ()), *(read for read, _ in index.reads.get(word, ()))]
                for call in filter(None, map(call_of, uses)):
                    found[_flag_name(call)].append(call)
        return dict(found)


@of_own_text
def _stored_attributes(_: Project, module: Module) -> list[ast.Attribute]:
    return [n for nodes in module.index.attributes.values() for n in nodes if type(n.ctx) is ast.Store]


def _flag_name(call: ast.Call) -> str:
    spellings = call.args[: 2 if called_word(call) == "add_argument" else 1]
    names = map(text_of, [given(call, -1, "dest"), *reversed(spellings)])
    return next(filter(None, names), "").lstrip("-").replace("-", "_")


def _is_circle(origin: Origin, reached_from: dict[Origin, Origin | None]) -> bool:
    """Whether the way here came by the same node for a shallower item, as in `while x: x = x[1]`."""
    earlier = reached_from[origin] if origin.keys else None
    while earlier and not (earlier.node is origin.node and len(earlier.keys) < len(origin.keys)):
        earlier = reached_from[earlier]
    return earlier is not None
