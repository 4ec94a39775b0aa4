"""What each piece of a Session program does: build the model, drive it, or what must happen once."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from enum import Flag, auto
from functools import cache, cached_property
from typing import NamedTuple

from tf1migrate.analysis.origins import given
from tf1migrate.analysis.points_to import managers, tensorflow
from tf1migrate.analysis.points_to.expressions import picks_from_structure
from tf1migrate.analysis.points_to.libraries import DIVISIONS, PASSING, is_python_callback
from tf1migrate.analysis.points_to.values import (
    BOXES,
    MODEL,
    TENSORS,
    TRACED,
    Callable_,
    Facts,
    Sort,
)
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.catalog.symbols import canonical
from tf1migrate.codemods.store.drivers import purity
from tf1migrate.codemods.store.drivers.aliases import Aliases
from tf1migrate.source.syntax import children, start_of, walk

# These only tell eager code what the store has, or go without a trace.
_NEUTRAL = {
    *("train.get_global_step", "train.Saver", "device", "get_default_graph", "get_default_session"),
    *("ConfigProto", "GPUOptions", managers.LOADER, *tensorflow.SESSIONS),
    *(tensorflow.TENSOR_INFO, *tensorflow.SIGNATURES),
}
_OF_AVERAGES = ("average", "average_name", "variables_to_restore")
_LAYERS = ("Cell", "Wrapper", "Layer", "Optimizer", "Attention", "Decoder", "Helper")
_ONCE = {
    "Graph",
    "reset_default_graph",
    "summary.FileWriter",
    "disable_v2_behavior",
    "disable_eager_execution",
}


class Does(Flag):
    NOTHING = 0
    BUILD = auto()
    ONCE = auto()  # cannot be repeated with no harm
    DRIVE = auto()  # runs a step, or uses a checkpoint


class Run(NamedTuple):
    call: ast.Call
    fetches: ast.expr
    feeds: ast.expr | None


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """What runs with a statement or an expression, in that order. A function's body does not."""
    if isinstance(node, Callable_):
        defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        inner = [*getattr(node, "decorator_list", ()), *defaults]
    else:
        inner = children(node)
    for child in inner:
        yield from own_nodes(child)
    yield node


def body_of(function: Callable_) -> list[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else list(function.body)


def root_of(node: ast.AST) -> ast.AST:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node


class Roles:
    def __init__(self, facts: Facts, remembered: Collection[ast.AST]) -> None:
        """The calls in `remembered` are made only in the first trace, and so count for nothing."""
        self.facts = facts
        self._unseen = {node for call in remembered for node in walk(call)}
        self.nodes = [node for module in facts.modules.values() for node in module.nodes]
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]
        self.functions = [node for node in self.nodes if isinstance(node, Callable_)]
        self.runs = {call: run for call in self.calls if (run := self._run(call))}
        self.own = cache(self._own)
        self.children = cache(children)  # each tally goes through the whole program

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases(self.facts, self.nodes)

    @cached_property
    def _shuffled(self) -> set[ast.AST]:
        calls = (call for call in self.calls if purity.shuffles_a_name(self.facts.libraries(call.func), call))
        return {call.args[0] for call in calls}

    @cached_property
    def lookups(self) -> set[ast.AST]:
        """The scopes with `reuse=True` in which the driver only finds variables to run, and those calls."""
        found: set[ast.AST] = set()
        for scope in self.calls_of("variable_scope"):
            block, reuse = statement_of(scope), given(scope, -1, "reuse")
            if not isinstance(block, ast.With) or getattr(reuse, "value", None) is not True:
                continue
            calls = [node for inner in block.body for node in walk(inner) if isinstance(node, ast.Call)]
            calls += [node for node in walk(scope) if isinstance(node, ast.Call) and node is not scope]
            words = {name for call in calls for name in self.names(call)}
            is_plain = words <= {"get_variable", "assign"} and not any(map(self._builds_within, calls))
            if is_plain and any(c in self.runs or self.method(c, Sort.VARIABLE) == "load" for c in calls):
                found |= {scope, *(call for call in calls if "get_variable" in self.names(call))}
        return found

    def _builds_within(self, call: ast.Call) -> bool:
        """Whether it may be a call of model code, as far as can be told before the roles are known."""
        if self.method(call, Sort.OBJECT) or self.facts.sorts(call.func) & {Sort.OBJECT, Sort.INSTANCE}:
            return True
        inner = (node for function in self.called(call) for node in walk(function))
        return any(self.names(node) or self.called(node) for node in inner)

    def names(self, node: ast.AST) -> list[str]:
        """The symbols of TensorFlow's that a node may call."""
        libraries = self.facts.libraries(node.func) if isinstance(node, ast.Call) else []
        return [name for name in map(tensorflow.name_of, libraries) if name is not None]

    def calls_of(self, *names: str) -> list[ast.Call]:
        wanted = set(map(canonical, names))
        return [call for call, called in self._named_calls if not wanted.isdisjoint(called)]

    @cached_property
    def _named_calls(self) -> list[tuple[ast.Call, list[str]]]:
        return [(call, names) for call in self.calls if (names := self.names(call))]

    def method(self, node: ast.AST | None, *owners: Sort) -> str:
        """The name of the method that a node calls on one of these, or ""."""
        function = getattr(node, "func", None)
        is_meant = isinstance(function, ast.Attribute) and self.facts.sorts(function.value) & set(owners)
        return function.attr if is_meant and function else ""

    def called(self, node: ast.AST) -> set[Callable_]:
        """The project's functions that run within a node's own call."""
        if node in self._unseen:
            return set()
        is_later = isinstance(node, ast.Call) and any(
            map(is_python_callback, self.facts.libraries(node.func))
        )
        return self.facts.callees.get(node, set()) | (
            set() if is_later else self.facts.callbacks.get(node, set())
        )

    def does(self, node: ast.AST) -> Does:
        """With all that it calls."""
        found = Does.NOTHING
        for inner in own_nodes(node):
            found |= self.own(inner)
            for function in self.called(inner):
                found |= self.of_function[function]
        return found

    def first_once(self, node: ast.AST, seen: frozenset[ast.AST] = frozenset()) -> ast.AST:
        """The place, in a node or in what it calls, that cannot be repeated."""
        roots = body_of(node) if isinstance(node, Callable_) and seen else [node]
        for inner in (inner for root in roots for inner in own_nodes(root)):
            if Does.ONCE in self.own(inner):
                return inner
            for function in sorted(self.called(inner) - seen, key=start_of):
                if Does.ONCE in self.of_function[function]:
                    return self.first_once(function, seen | {function})
        return node

    @cached_property
    def of_function(self) -> dict[Callable_, Does]:
        found = dict.fromkeys(self.functions, Does.NOTHING)
        callers: dict[Callable_, set[Callable_]] = {function: set() for function in self.functions}
        for function in self.functions:
            for node in (node for part in body_of(function) for node in own_nodes(part)):
                found[function] |= self.own(node)
                for callee in self.called(node):
                    callers[callee].add(function)
        pending = list(self.functions)
        while pending:
            callee = pending.pop()
            for caller in (caller for caller in callers[callee] if found[callee] not in found[caller]):
                found[caller] |= found[callee]
                pending.append(caller)
        return found

    def _run(self, call: ast.Call) -> Run | None:
        if self.method(call, Sort.SESSION) == "run":
            fetches = given(call, 0, "fetches")
            return Run(call, fetches, given(call, 1, "feed_dict")) if fetches else None
        if self.method(call, *MODEL) in ("eval", "run") and isinstance(call.func, ast.Attribute):
            takes_feeds = self.facts.sorts(call.func.value) != {Sort.VARIABLE}
            return Run(call, call.func.value, given(call, 0, "feed_dict") if takes_feeds else None)
        step = given(call, 1, "global_step_tensor") if "train.global_step" in self.names(call) else None
        return Run(call, step, None) if step else None

    def _own(self, node: ast.AST) -> Does:
        if node in self._unseen or node in self.lookups:
            return Does.NOTHING
        if isinstance(node, ast.Call):
            return self._of_call(node)
        if isinstance(node, Callable_) and not self.runs.keys().isdisjoint(walk(node)):
            return Does.ONCE  # what it closes over has to be steps
        if self.changes_in_place(node) and not self.is_fresh(node):
            return Does.ONCE
        return Does.BUILD if self._is_operation(node) else Does.NOTHING

    def _is_operation(self, node: ast.AST) -> bool:
        facts = self.facts
        if isinstance(node, ast.Attribute) and getattr(parent(node), "func", None) is not node:
            owners = facts.sorts(node.value)
            if node.attr == "initializer":
                return bool(owners & MODEL - {Sort.ITERATOR})
            is_in_layer = self._is_layer(node.value, Sort.INSTANCE) and facts.holds(node, TRACED)
            return is_in_layer or node.attr not in ("c", "h") and bool(owners & TRACED)
        if isinstance(node, ast.Subscript):
            owners_ = (v for v in facts.values.get(node.value, ()) if v.sort in (*TENSORS, Sort.VARIABLE))
            return not all(picks_from_structure(node, owner) for owner in owners_)
        if isinstance(node, ast.FormattedValue):
            return facts.holds(node.value, TRACED)
        if isinstance(node, ast.BinOp) and Sort.TEXT in facts.sorts(node.left):
            return facts.holds(node.right, TRACED)
        is_operator = isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.AugAssign)
        return is_operator and bool(facts.sorts(getattr(node, "target", node)) & TENSORS)

    def _is_layer(self, node: ast.AST, sort: Sort) -> bool:
        """Whether it derives from a cell, a layer or the like, and so belongs to one trace."""
        classes = (value.at for value in self.facts.values.get(node, ()) if value.sort is sort)
        return any(
            any(tensorflow.name_of(name) and name.endswith(_LAYERS) for name in self.facts.libraries(base))
            or base is not node and self._is_layer(base, Sort.CLASS)
            for cls in classes
            for base in cls.bases
        )  # fmt: skip

    def _of_call(self, call: ast.Call) -> Does:
        facts = self.facts
        if self._is_layer(call.func, Sort.CLASS):
            return Does.BUILD
        if call in self.runs or self.method(call, Sort.SAVER) or self.method(call, Sort.VARIABLE) == "load":
            return Does.ONCE | Does.DRIVE
        if self._manages(call):
            return Does.ONCE | Does.DRIVE
        if self.method(call, Sort.OBJECT) in _OF_AVERAGES and not self.is_given(call, TRACED):
            return Does.NOTHING
        if word := self.method(call, *MODEL):
            is_static = word in tensorflow.STATIC and not self.method(call, *TRACED)
            is_view = word in ("items", "keys", "values", "get") and not self.method(call, Sort.OBJECT)
            return Does.NOTHING if is_static or is_view else Does.BUILD
        if self.method(call, Sort.WRITER, Sort.GRAPH):
            return Does.ONCE
        found = Does.BUILD if facts.sorts(call.func) & {*MODEL, Sort.MAKER} else Does.NOTHING
        for library in facts.libraries(call.func):
            found |= self._of_library(library, call)
        instances = (v for v in facts.values.get(call.func, ()) if v.sort is Sort.INSTANCE)
        if any(instances) and facts.sorts(call) & TENSORS:
            return found | Does.BUILD
        if facts.values.get(call.func) or self.method(call, *BOXES, Sort.SESSION, Sort.SUPER):
            return found
        if not isinstance(call.func, ast.Attribute):  # such as an activation that nothing here passes
            return Does.BUILD if self.is_given(call, MODEL) else Does.NOTHING
        found = Does.BUILD if self.is_given(call, TRACED) else Does.NOTHING
        if found and self.method(call, Sort.INSTANCE):  # inherited from a library's class, or chosen by name
            return found
        return (
            found if purity.is_repeatable_method(call.func.attr, self.is_fresh(call)) else found | Does.ONCE
        )

    def _manages(self, call: ast.Call) -> bool:
        """Whether it sets up, starts or asks what watches over a Session."""
        is_made = any(managers.result_of(name) is not None for name in self.names(call))
        is_asked = self.method(call, Sort.SUPERVISOR) or self.method(call, Sort.SESSION) == "should_stop"
        is_loader = self.facts.sorts(call) == {Sort.LOADER}
        return bool(is_made and not is_loader or is_asked or Sort.LOADER in self.facts.sorts(call.func))

    def _of_library(self, library: str, call: ast.Call) -> Does:
        word, name = library.rpartition(".")[2], tensorflow.name_of(library)
        builds = Does.BUILD if self.is_given(call, TRACED) else Does.NOTHING
        if name is None:
            is_passing = word in PASSING or word == "isinstance" and "tf" not in ast.unparse(call.args[-1])
            if word in ("sum", "abs", "pow", *DIVISIONS) and self.is_given(call, MODEL):
                return Does.BUILD
            once = not (purity.is_repeatable(library, call) or library.endswith("app.run"))
            return (Does.NOTHING if is_passing else builds) | (Does.ONCE if once else Does.NOTHING)
        if name in _ONCE:
            return Does.ONCE
        is_list = tensorflow.lists_variables(name, call)
        if name in _NEUTRAL or is_list or self.facts.sorts(call) == {Sort.MAKER} and not builds:
            return Does.NOTHING
        if tensorflow.is_host(library):
            return builds if builds or purity.is_repeatable_in_tensorflow(name, call) else Does.ONCE
        return Does.BUILD

    def is_given(self, call: ast.Call, wanted: set[Sort]) -> bool:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        return any(self.facts.holds(argument, wanted) for argument in arguments)

    def changes_in_place(self, node: ast.AST) -> bool:
        """Whether it may change an array, or another object that the analysis does not follow."""
        if isinstance(node, ast.AugAssign):
            is_count = isinstance(node.value, ast.Constant) and isinstance(node.value.value, int)
            adds = isinstance(node.op, ast.Add | ast.Sub)
            if is_count and adds or self.facts.sorts(node.target):
                return False
            return bool(self.facts.sorts(node.value) & BOXES) or not self.aliases.is_number(node.target)
        if isinstance(node, ast.Name) and node in self._shuffled:
            return True
        is_store = isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
        return is_store and not self.facts.sorts(getattr(node, "value", None)) & {*BOXES, Sort.INSTANCE}

    def is_fresh(self, change: ast.AST) -> bool:
        """Whether what a node changes was made in the same function."""
        root = root_of(getattr(change, "target", None) or getattr(change, "func", change))
        if not isinstance(root, ast.Name):
            return isinstance(root, ast.Call)
        scope = self.facts.module_of(root).index.scope_of(root)
        statements = [parent(binding) for binding in self.facts.reaching.get(root, ())]
        made = (isinstance(s, ast.AugAssign | ast.withitem) or _makes_new(s) for s in statements)
        is_own = root.id in scope.bindings or not isinstance(scope.node, Callable_ | ast.Module)
        return is_own and all(made)


def _makes_new(statement: ast.AST | None) -> bool:
    return isinstance(statement, ast.Assign) and not isinstance(root_of(statement.value), ast.Name)
