"""Follow calls into the project's functions and classes."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial

from tf1migrate.analysis.interpreter import builtins, containers, tensorflow
from tf1migrate.analysis.interpreter.lookups import Lookups
from tf1migrate.analysis.interpreter.ops import ApiName
from tf1migrate.analysis.interpreter.state import Arguments
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Class,
    Const,
    Entry,
    External,
    Frame,
    Function,
    Instance,
    Map,
    Method,
    NamedTuple,
    Node,
    Partial,
    Seq,
    Unknown,
    Value,
    ValueKind,
    graph_values_in,
    is_data,
    key_of,
    literal,
    nodes_in,
    view_of,
)
from tf1migrate.analysis.tf_references import ITERATOR_METHODS
from tf1migrate.catalog import support

_DEPTH_LIMIT = 40
_TEXT_METHODS = ("format", "lower", "upper", "startswith", "endswith", "replace", "strip")
_CHANGING_METHODS = {
    *("append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault", "add"),
    *("sort", "reverse", "fill", "resize", "put", "itemset", "partition"),
}
_VIEW_METHODS = ("reshape", "ravel", "squeeze", "transpose", "view", "swapaxes", "get", "values", "items")
_READING_METHODS = ("format", "write", "join", "append", "extend", "update", "dot", "info", "debug")


class Calls(Lookups):
    def run_block(self, body: list[ast.stmt]) -> bool:
        raise NotImplementedError

    def define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
        signature = node.args
        positional = [*signature.posonlyargs, *signature.args]
        given = [
            *zip(positional[len(positional) - len(signature.defaults) :], signature.defaults, strict=True),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        return Function(node, self.frame, {name.arg: self.evaluate(value) for name, value in given if value})

    def _Lambda(self, node: ast.Lambda) -> Value:
        return self.define(node)

    def _Call(self, node: ast.Call) -> Value:
        callee = self.evaluate(node.func)
        arguments = Arguments([], {}, {})
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                more = containers.items_of(self, self.evaluate(argument.value), argument)
                arguments.positional += more.items
                arguments.open |= not more.exact
            else:
                arguments.sources[len(arguments.positional)] = argument
                arguments.positional.append(self.evaluate(argument))
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg:
                arguments.keywords[keyword.arg], arguments.sources[keyword.arg] = value, keyword.value
            elif isinstance(value, Map) and containers.is_closed(value):
                arguments.keywords |= {
                    str(literal(entry.key)): entry.value for entry in value.entries.values()
                }
            else:
                self.lose_sight([value], "`**`")
                arguments.open = True
        return self.call(callee, arguments, node)

    def call(self, callee: Value, arguments: Arguments, site: ast.Call | None = None) -> Value:
        at: ast.AST = site or self.step.statement
        if isinstance(callee, Function):
            return self._enter(callee, arguments, site)
        if isinstance(callee, Method):
            if isinstance(callee.function, Function):
                return self._enter(callee.function, arguments, site, callee.receiver)
            return self._call_method(callee.receiver, callee.function, arguments, at)
        if isinstance(callee, External):
            name = support.original(callee.name)  # so that a second run judges it as the first did
            if name.startswith(tensorflow.PACKAGES) and name not in builtins.MODELS:
                return tensorflow.call_function(self, name, arguments, at)
            return builtins.call_external(self, callee.name, arguments, at)
        if isinstance(callee, Class):
            return self._instantiate(callee, arguments, site)
        if isinstance(callee, NamedTuple):
            rest = [
                arguments.keywords.get(name, Unknown()) for name in callee.fields[len(arguments.positional) :]
            ]
            maker = site.func if site else None
            return Seq(
                [*arguments.positional, *rest], "tuple", callee.fields, maker, exact=not arguments.open
            )
        if isinstance(callee, Partial):
            joined = Arguments(
                [*callee.positional, *arguments.positional], callee.keywords | arguments.keywords
            )
            return self.call(callee.function, replace(joined, open=arguments.open))
        if isinstance(callee, Choice):
            return self._call_each(
                [option for option in callee.options if literal(option) is ...], arguments, site
            )
        if isinstance(callee, Instance) and isinstance(method := self._field(callee, "__call__")[0], Method):
            return self.call(method, arguments, site)
        if isinstance(callee, Node):
            return tensorflow.call_method(self, callee, "__call__", arguments, at)
        if not isinstance(callee, Const):  # a call of None is only reached by a forced branch
            builtins.call_unseen(self, arguments, "a function that cannot be followed")
        return Unknown()

    def _call_each(self, callees: list[Value], arguments: Arguments, site: ast.Call | None) -> Value:
        results: list[Value] = []

        def arm(callee: Value) -> bool:
            results.append(self.call(callee, arguments, site))
            return True

        self.branch(site or self.step.statement, [partial(arm, callee) for callee in callees])
        return self.merge(results)

    def _call_method(self, owner: Value, name: str, arguments: Arguments, site: ast.AST) -> Value:
        if isinstance(owner, Node):
            return tensorflow.call_method(self, owner, name, arguments, site)
        if isinstance(owner, Seq):
            return containers.call_seq_method(self, owner, name, arguments, site)
        if isinstance(owner, Map):
            return containers.call_map_method(self, owner, name, arguments, site)
        if name in ITERATOR_METHODS and isinstance(owner, Unknown) and not self.project.defines(name):
            return tensorflow.call_function(self, f"tensorflow.data.{name}", Arguments([owner]), site)
        values = arguments.values()
        known = [literal(value) for value in (owner, *arguments.positional)]
        if (
            isinstance(known[0], str)
            and name in _TEXT_METHODS
            and ... not in known
            and not arguments.keywords
        ):
            try:
                return (
                    Unknown()
                    if name == "format" and ":" in known[0]
                    else Const(getattr(known[0], name)(*known[1:]))
                )
            except (TypeError, ValueError, LookupError, AttributeError):
                return Unknown()
        if (
            isinstance(known[0], str)
            and name == "split"
            and known[1:] in ([], [" "])
            and not arguments.keywords
        ):
            return self.seq([Const(word) for word in known[0].split(*known[1:])])
        shapes = graph_values_in(*values)
        if isinstance(owner, Const) and shapes and all(node.value_kind is ValueKind.SHAPE for node in shapes):
            return self.node(ApiName(f".{name}"), ValueKind.SHAPE, site, builtins.numbered(values))
        if name in _CHANGING_METHODS:
            self.note_change(owner, surely=True)
        elif name == "shuffle":
            self.note_change(*values[:1], surely=True)
        builtins.call_unseen(self, arguments, f"`.{name}`", may_change=name not in _READING_METHODS)
        result = view_of([owner]) if name in _VIEW_METHODS else Unknown()
        return builtins.returned_by(self, f".{name}", arguments, result, owner)

    def _instantiate(self, cls: Class, arguments: Arguments, site: ast.Call | None) -> Value:
        bases = [base for ancestor in cls.lineage() for base in ancestor.bases]
        if named := next((base for base in bases if isinstance(base, NamedTuple)), None):
            return self.call(named, arguments, site)
        instance = Instance(cls, self.step, born=self.tick())
        self.trace.instances.append(instance)
        initializer = self._field(instance, "__init__")[0]
        self.call(initializer, arguments, site)
        return instance

    def _enter(
        self, function: Function, arguments: Arguments, site: ast.Call | None, receiver: Value | None = None
    ) -> Value:
        callers = list(self.frame.callers())
        same = [frame for frame in callers if frame.node is function.node]
        if len(same) > 1 and all(map(is_data, arguments.values())) and _is_plain_recursion(same[0]):
            self.note_change(*arguments.values())
            return view_of(arguments.values())
        too_deep = len(callers) > _DEPTH_LIMIT
        if too_deep or len(same) > 1 and not self._counts_down(same, arguments):
            if too_deep:
                self.trace.too_deep = True
            else:
                self.trace.recursive.add(function.node)
            self.lose_sight(arguments.values(), "a call that is recursive, or nested too deeply")
            if too_deep or self.trace.nodes[-1:] and self.trace.nodes[-1].time > self.frame.born:
                self.escape("calls are recursive, or nested too deeply")
            return Unknown()
        if function.style == "wrapped":
            self.lose_sight(arguments.values(), "a decorator")
        outside, step = self.frame, self.step
        frame = Frame(
            function.outer.module, function.node, function.outer, step, site, function, born=self.tick()
        )
        self.trace.frames.append(frame)
        step.calls.append(frame)
        self.frame = frame
        try:
            self._bind_parameters(function, arguments, receiver)
            if isinstance(function.node, ast.Lambda):
                frame.result = self.evaluate(function.node.body)
            elif _is_generator(frame):
                self.run_block(function.node.body)
                frame.result = self.seq(
                    [value for value in frame.returns if literal(value) is not None], exact=False
                )
            else:
                falls_through = self.run_block(function.node.body)
                frame.result = self.merge(frame.returns + [Const(None)] * falls_through)
        finally:
            self.frame, self.step = outside, step
        if function.style == "wrapped" and not is_data(frame.result):
            self.lose_sight([frame.result], "a decorator")
        return frame.result

    def _counts_down(self, same: list[Frame], arguments: Arguments) -> bool:
        """Whether a recursion builds a chain, and only known tests have led to this call."""
        is_chain = all(sum(len(step.calls) for step in frame.steps) <= 1 for frame in same)
        is_sure = same[-1].caller is not None and same[-1].caller.control == self.control
        return is_chain and is_sure and not self.frame.may_have_left and bool(nodes_in(*arguments.values()))

    def _bind_parameters(self, function: Function, arguments: Arguments, receiver: Value | None) -> None:
        frame, signature = self.frame, function.node.args
        names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        shift = int(receiver is not None)
        positional = [receiver, *arguments.positional] if receiver else arguments.positional
        values = dict(zip(names, positional, strict=False))
        if function.owner and function.style != "staticmethod" and positional:
            frame.receiver = positional[0]
        frame.arguments = {
            name: arguments.sources[n - shift]
            for n, name in enumerate(names)
            if n - shift in arguments.sources
        }
        if arguments.open:
            self.lose_sight(arguments.positional, "`*`")
        extra: dict[object, Entry] = {}
        keyword_names = names + [parameter.arg for parameter in signature.kwonlyargs]
        for name, value in arguments.keywords.items():
            if name in keyword_names:
                values[name] = value
                frame.arguments |= {name: arguments.sources[name]} if name in arguments.sources else {}
            else:
                extra[key_of(Const(name))] = Entry(Const(name), value)
        for name in keyword_names:
            if name not in values:
                default = function.defaults.get(name)
                values[name] = default if default and not (arguments.open and is_data(default)) else Unknown()
        if signature.vararg:
            values[signature.vararg.arg] = self.seq(positional[len(names) :], "tuple", not arguments.open)
        if signature.kwarg:
            values[signature.kwarg.arg] = Map(extra, exact=not arguments.open, control=self.control)
        for name, value in values.items():
            self.bind(frame, name, value, parameter=True)


def _is_plain_recursion(frame: Frame) -> bool:
    """Whether a function names only itself, its own variables and builtins, and was given only data."""
    node, module = frame.node, frame.module
    if frame.outer is None or frame.outer.outer or "*" in frame.outer.slots:
        return False
    own = {*module.scope(node).bindings, getattr(node, "name", "")}
    outer = module.scope(module.tree).bindings.keys() - own
    for inner in ast.walk(node):
        if isinstance(inner, ast.Global | ast.Nonlocal | ast.Import | ast.ImportFrom):
            return False
        if isinstance(inner, ast.Name) and inner.id in outer:
            return False
    return all(is_data(binding.value) for binding in frame.history if not binding.steps)


def _is_generator(frame: Frame) -> bool:
    node = frame.node
    if "is_generator" not in node.__dict__:
        pending = list(ast.iter_child_nodes(node)) if "yield" in frame.module.source(node) else []
        while pending and not isinstance(pending[-1], ast.Yield | ast.YieldFrom):
            child = pending.pop()
            if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
                pending += ast.iter_child_nodes(child)
        node.__dict__["is_generator"] = bool(pending)
    return bool(node.__dict__["is_generator"])
