"""Calls of the project's functions and classes, and attributes, which may be calls too."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import NamedTuple

from tf1migrate.analysis.points_to import tensorflow
from tf1migrate.analysis.points_to.heap import Heap
from tf1migrate.analysis.points_to.values import (
    ANY,
    BOXES,
    KEYS,
    NOTHING,
    RESULT,
    Callable_,
    Sort,
    Value,
    Values,
    one,
    union,
)
from tf1migrate.analysis.scopes import parent

_LONGEST_NAME = 8  # words; `x = x.parent` in a loop would not end


class Given(NamedTuple):
    values: Values
    node: ast.AST | None = None


class Arguments(NamedTuple):
    positional: list[Given]
    keywords: dict[str, Given] = {}
    rest: Values = NOTHING  # by `*`: may go to any parameter that is left
    spread: Values = NOTHING  # the dicts given by `**`

    @property
    def values(self) -> Values:
        return union(
            [self.rest, self.spread, *(g.values for g in (*self.positional, *self.keywords.values()))]
        )

    def at(self, position: int) -> Values:
        return self.positional[position].values if position < len(self.positional) else self.rest

    def after(self, first: Values) -> Arguments:
        return self._replace(positional=[Given(first), *self.positional])


class Calls(Heap):
    def call_library(self, name: str, arguments: Arguments, site: ast.AST) -> Values:
        raise NotImplementedError

    def call(self, callees: Values, arguments: Arguments, site: ast.AST, is_callback: bool = False) -> Values:
        self.spend(len(callees))
        return callees and union([self._call(callee, arguments, site, is_callback) for callee in callees])

    def _call(self, callee: Value, arguments: Arguments, site: ast.AST, is_callback: bool) -> Values:
        if callee.sort is Sort.FUNCTION:
            (self.facts.callbacks if is_callback else self.facts.callees)[site].add(callee.at)
            self._bind(callee.at, arguments.after(frozenset([callee.of])) if callee.of else arguments)
            return self.field(callee.at, RESULT)
        if callee.sort is Sort.CLASS:
            lineage = self.lineage(callee.at)
            if record := next((base for base in lineage if base.sort is Sort.RECORD), None):
                return self._call(record, arguments, site, is_callback)
            made = one(Sort.INSTANCE, callee.at)
            self.call(self.attribute(made, "__init__", site), arguments, site, is_callback)
            return made
        if callee.sort is Sort.RECORD:
            return self._record(callee.of, arguments, site)
        if callee.sort is Sort.INSTANCE:
            return self._call_instance(callee, arguments, site, is_callback)
        if callee.sort is Sort.PARTIAL:
            fields = dict(self.facts.heap[callee])
            fixed = [Given(fields.get(position, NOTHING)) for position in range(callee.of)]
            named = {key: Given(values) for key, values in fields.items() if isinstance(key, str)}
            joined = arguments._replace(
                positional=[*fixed, *arguments.positional], keywords=named | arguments.keywords
            )
            targets = frozenset(v for v in fields.get(RESULT, NOTHING) if v.sort is not Sort.PARTIAL)
            return self.call(targets, joined, site, is_callback)
        if callee.sort is Sort.LIBRARY and not is_callback:
            return self.call_library(callee.at, arguments, site)
        return one(Sort.TENSOR) if callee.sort in (Sort.OBJECT, Sort.TENSOR, Sort.MAKER) else NOTHING

    def _call_instance(self, owner: Value, arguments: Arguments, site: ast.AST, is_callback: bool) -> Values:
        """A base class of TensorFlow's calls `build` and `call`."""
        instance = frozenset([owner])
        is_layer = self.derives_from_tensorflow(owner)
        names = ("__call__", "build", "call") if is_layer else ("__call__",)
        methods = union(self.attribute(instance, name, site) for name in names)
        functions = frozenset(method for method in methods if method.sort is Sort.FUNCTION)
        return self.call(functions, arguments, site, is_callback) | (
            one(Sort.TENSOR) if is_layer else NOTHING
        )

    def derives_from_tensorflow(self, instance: Value) -> bool:
        bases = self.lineage(instance.at)
        return any(base.sort is Sort.LIBRARY and tensorflow.name_of(base.at) for base in bases)

    def _record(self, fields: tuple[str, ...], arguments: Arguments, site: ast.AST) -> Values:
        made = Value(Sort.LIST, site, fields)
        for position, name in enumerate(fields):
            named = arguments.keywords.get(name, Given(self.item(arguments.spread, name))).values
            self.put(made, position, named | arguments.at(position))
        return frozenset([made])

    def _bind(self, function: Callable_, arguments: Arguments) -> None:
        signature = function.args
        positional = [*signature.posonlyargs, *signature.args]
        left = dict(arguments.keywords)
        for position, parameter in enumerate([*positional, *signature.kwonlyargs]):
            if position < min(len(positional), len(arguments.positional)):
                given = arguments.positional[position]
            else:
                spread = arguments.rest | self.item(arguments.spread, parameter.arg)
                given = left.pop(parameter.arg, Given(spread))
            self.put(function, parameter, given.values)
            if given.node:
                self.facts.parameters[given.node].add(parameter)
        if rest := signature.vararg:
            extra = [given.values for given in arguments.positional[len(positional) :]]
            self.put(function, rest, self.row(rest, extra, None) | self.box(rest, arguments.rest))
        if signature.kwarg:
            self.merge(named := Value(Sort.DICT, signature.kwarg), arguments.spread)
            for name, given in left.items():
                self.put(named, name, given.values)
            self.put(function, signature.kwarg, frozenset([named]))

    def attribute(self, owners: Values, name: Hashable, site: ast.AST) -> Values:
        return owners and union([self._attribute(owner, name, site) for owner in owners])

    def _attribute(self, owner: Value, name: Hashable, site: ast.AST) -> Values:
        if owner.sort is Sort.LIBRARY:
            is_named = isinstance(name, str) and owner.at.count(".") < _LONGEST_NAME
            return (
                one(Sort.LIBRARY, f"{owner.at}.{name}") if is_named and "FLAGS" not in owner.at else NOTHING
            )
        if owner.sort is Sort.MODULE:
            return self.global_of(owner.at, name)
        if owner.sort in BOXES:
            fields = owner.of if owner.sort is Sort.LIST and isinstance(owner.of, tuple) else ()
            is_field = name in fields or owner.sort is Sort.DICT and name is not KEYS
            return self.get(owner, fields.index(name) if name in fields else name) if is_field else NOTHING
        if owner.sort is Sort.INSTANCE:
            if name == "__class__":
                return one(Sort.CLASS, owner.at)
            if name == "__dict__":
                self.put(fields_dict := Value(Sort.DICT, site), ANY, self.get(owner, ANY))
                return frozenset([fields_dict])
            members = self.member(self.lineage(owner.at), name)
            found = self.get(owner, name) | self._bound(members, owner, owner.at, site)
            return found or (one(Sort.OBJECT) if self._is_inherited(owner, name) else NOTHING)
        if owner.sort is Sort.SUPER:
            lineage = self.lineage(owner.of.at)
            later = (
                lineage[lineage.index(start) + 1 :]
                if (start := Value(Sort.CLASS, owner.at)) in lineage
                else []
            )
            return self._bound(self.member(later, name), owner.of, owner.of.at, site)
        if owner.sort is Sort.CLASS:
            return self._bound(self.member(self.lineage(owner.at), name), None, owner.at, site)
        return tensorflow.attribute_of(owner, name) if isinstance(name, str) else NOTHING

    def _is_inherited(self, owner: Value, name: Hashable) -> bool:
        return name in ("zero_state", "minimize", "compute_gradients") and self.derives_from_tensorflow(owner)

    def _bound(self, members: Values, instance: Value | None, cls: ast.ClassDef, site: ast.AST) -> Values:
        found = []
        for member in members:
            if member.sort is Sort.PROPERTY and instance:
                found.append(self.call(one(Sort.FUNCTION, member.at, instance), Arguments([]), site))
            elif member.sort is Sort.FUNCTION and not member.of:
                found.append(one(Sort.FUNCTION, member.at, instance))
            elif member.sort in (Sort.STATIC, Sort.CLASS_METHOD):
                receiver = Value(Sort.CLASS, cls) if member.sort is Sort.CLASS_METHOD else None
                found.append(one(Sort.FUNCTION, member.at, receiver))
            else:
                found.append(frozenset([member]))
        return union(found)

    def special(self, owners: Values, name: str, site: ast.AST, *given: Values) -> Values:
        """Call a method such as `__iter__` on the instances among `owners`."""
        instances = frozenset(owner for owner in owners if owner.sort is Sort.INSTANCE)
        methods = self.attribute(instances, name, site) if instances else NOTHING
        return self.call(methods, Arguments(list(map(Given, given))), site)

    def iterated(self, owners: Values, site: ast.AST) -> Values:
        iterators = self.special(owners, "__iter__", site)
        return self.elements(owners | iterators) | self.special(owners | iterators, "__next__", site)

    def receivers(self, method: ast.AST) -> Values:
        """What a method's first parameter holds, for `super`."""
        is_method = isinstance(method, ast.FunctionDef) and isinstance(parent(method), ast.ClassDef)
        first = method.args.args[:1] if isinstance(method, ast.FunctionDef) and is_method else []
        return union(self.field(method, parameter) for parameter in first)
