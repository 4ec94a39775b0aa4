"""The functions and container methods of Python's library through which values pass."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import text_of
from tf1migrate.analysis.plugins import LOADER, plugins_of
from tf1migrate.analysis.points_to import managers, tensorflow
from tf1migrate.analysis.points_to.calls import Arguments, Calls, Given
from tf1migrate.analysis.points_to.values import (
    ANY,
    KEYS,
    MODEL,
    NOTHING,
    RESULT,
    Sort,
    Value,
    Values,
    one,
    sorts,
    union,
)
from tf1migrate.analysis.scopes import class_of, function_of

_COLLECTING = (
    *("list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "filter", "deque", "tqdm"),
    *("chain", "islice", "cycle"),
)
_MAPPINGS = ("dict", "OrderedDict", "defaultdict", "EasyDict", "Namespace", "SimpleNamespace")
_STYLES = {"property": Sort.PROPERTY, "staticmethod": Sort.STATIC, "classmethod": Sort.CLASS_METHOD}
_VIEWS = re.compile(r"(?:iter|view)?(items|keys|values)")
DIVISIONS = ("divide", "divide_in_place", "truediv")
# These only hand on what they are given.
PASSING = {
    *(*_COLLECTING, *_MAPPINGS, *_STYLES),
    *("zip", "izip", "enumerate", "map", "next", "len", "getattr", "setattr", "hasattr", "partial", "copy"),
    *("iteritems", "itervalues", "iterkeys", "super", "namedtuple", "id", "Thread"),
}


class Libraries(Calls):
    def call_library(self, name: str, arguments: Arguments, site: ast.AST) -> Values:
        word, first = name.rpartition(".")[2], arguments.at(0)
        if not isinstance(site, ast.Call) or word in _STYLES:  # a decorator
            style = _STYLES.get(word.removeprefix("cached_"))
            return frozenset(Value(style, v.at) if style and v.sort is Sort.FUNCTION else v for v in first)
        if word == LOADER:
            paths = plugins_of(self.project, self.facts.module_of(site), site)
            return frozenset(Value(Sort.MODULE, path) for path in paths)
        if word == "run" and name.endswith("app.run"):
            named = arguments.keywords.get("main", Given(NOTHING)).values
            main = first or named or self.get(self.facts.module_of(site).index.top, "main")
            return self.call(main, Arguments([]), site)
        if (made := managers.result_of(tensorflow.name_of(name))) is not None:
            row = list(map(Given, managers.given_to_init_fn(tensorflow.name_of(name))))
            self.call(arguments.keywords.get("init_fn", Given(NOTHING)).values, Arguments(row), site, True)
            return made
        if managers.is_of_an_estimator(name):
            if word.endswith("Estimator"):
                self._call_model_fn(arguments, site)
            return NOTHING
        if tensorflow.name_of(name) is not None:
            self._call_back(arguments, NOTHING if is_python_callback(name) else one(Sort.TENSOR), site)
            return tensorflow.result_of(self, name, site, arguments.values)
        if word in PASSING and not name.startswith("numpy"):
            return self._passed(word, arguments, site)
        if word in DIVISIONS:
            return one(Sort.SINGLE) if sorts(arguments.values) & MODEL else NOTHING
        given = arguments.values | self.item(arguments.values, ANY)
        results = self._call_back(arguments, frozenset(v for v in given if v.sort in MODEL), site)
        if word in ("sum", "abs", "pow", "reduce", "deepcopy", "choice", "sample"):
            is_tensor = word != "deepcopy" and sorts(given) & MODEL
            return results | given | (one(Sort.SINGLE) if is_tensor else NOTHING)
        return NOTHING

    def _call_model_fn(self, arguments: Arguments, site: ast.AST) -> None:
        model_fn, params = (
            arguments.keywords.get(name, Given(arguments.at(position)))
            for position, name in ((0, "model_fn"), (3, "params"))
        )
        tensors = Given(one(Sort.TENSOR))
        named = {"features": tensors, "labels": tensors, "params": Given(params.values)}
        self.call(model_fn.values, Arguments([], named), site, is_callback=True)

    def _call_back(self, arguments: Arguments, given: Values, site: ast.AST) -> Values:
        kinds = (Sort.FUNCTION, Sort.PARTIAL, *[Sort.INSTANCE] * bool(given))
        functions = frozenset(v for v in self.facts.within(arguments.values) if v.sort in kinds)
        return self.call(functions, Arguments([], rest=given), site, is_callback=True)

    def _passed(self, word: str, arguments: Arguments, site: ast.Call) -> Values:
        first, columns = arguments.at(0), [given.values for given in arguments.positional]
        if word in _COLLECTING:
            items = self.iterated(union(columns) | arguments.rest, site)
            self._call_back(arguments, items, site)
            return self.box(site, items)
        if word in ("zip", "izip", "enumerate"):
            if arguments.rest:
                return self._columns(arguments.rest, site)
            row = [NOTHING] * (word == "enumerate") + [self.iterated(column, site) for column in columns]
            return self.box(site, self.row(site, row))
        if word == "map":
            row = [self.iterated(column, site) for column in columns[1:]]
            made = self.call(first, Arguments(list(map(Given, row))), site, is_callback=True)
            return self.box(site, made | (union(row) if Sort.LIBRARY in sorts(first) else NOTHING))
        if word in _MAPPINGS:
            mapping = Value(Sort.DICT, site)
            self._update(mapping, arguments)
            self.put(mapping, ANY, self.box(site, NOTHING, "default") if word == "defaultdict" else NOTHING)
            return frozenset([mapping])
        if word == "partial":
            made_partial = Value(Sort.PARTIAL, site, len(columns[1:]))
            fields = [(RESULT, first), *enumerate(columns[1:])]
            for key, values in (*fields, *((k, given.values) for k, given in arguments.keywords.items())):
                self.put(made_partial, key, values)
            return frozenset([made_partial])
        if word == "Thread":
            rows = arguments.keywords.get("args", Given(NOTHING)).values
            given = [Given(self.item(rows, n)) for n in range(8 if rows else 0)]
            target = arguments.keywords.get("target", Given(NOTHING)).values
            self.call(target, Arguments(given), site, is_callback=True)
            return NOTHING
        return self._looked_up(word, arguments, site)

    def _columns(self, rows: Values, site: ast.Call) -> Values:
        """`zip(*rows)`. The items of tuples stay apart."""
        tuples = frozenset(row for row in rows if row.sort is Sort.LIST)
        positions = {key for row in tuples for key in self.facts.heap[row] if isinstance(key, int)}
        unplaced = self.elements(rows - tuples) | union(
            self.facts.heap[row].get(ANY, NOTHING) for row in tuples
        )
        made = self.box(site, self.box(site, unplaced, "column"))
        for position in positions:
            column = self.box(site, self.item(tuples, position), f"column {position}")
            self.put(Value(Sort.LIST, site), position, column)
        return made

    def _looked_up(self, word: str, arguments: Arguments, site: ast.Call) -> Values:
        first, second = arguments.at(0), site.args[1] if len(site.args) > 1 else None
        if word == "getattr":
            return self.attribute(first, text_of(second) or ANY, site) | arguments.at(2)
        if word == "setattr":
            for owner in first:
                self.put(owner, text_of(second) or ANY, arguments.at(2))
        if word == "next":
            return self.iterated(first, site) | arguments.at(1)
        if word == "super" and (method := function_of(site)):
            cls = class_of(site)
            instances = (owner for owner in self.receivers(method) if owner.sort is Sort.INSTANCE)
            return frozenset(Value(Sort.SUPER, cls, owner) for owner in instances)
        if word == "namedtuple" and second:
            texts = [text for node in ast.walk(second) if (text := text_of(node))]
            return one(Sort.RECORD, site, tuple(" ".join(texts).replace(",", " ").split()))
        if _VIEWS.fullmatch(word):
            return union([self.call_box(owner, word, Arguments([]), site) for owner in first])
        return first if word == "copy" else NOTHING

    def _update(self, mapping: Value, arguments: Arguments) -> None:
        self.merge(mapping, arguments.at(0) | arguments.spread)
        for name, given in arguments.keywords.items():
            self.put(mapping, name, given.values)

    def call_box(self, owner: Value, word: str, arguments: Arguments, site: ast.Call) -> Values:
        itself, key = frozenset([owner]), text_of(site.args[0]) if site.args else None
        if word == "_replace" and isinstance(owner.of, tuple):
            for name in arguments.keywords.keys() & set(owner.of):
                self.put(owner, owner.of.index(name), arguments.keywords[name].values)
        if word in ("copy", "_replace"):
            return itself
        if word == "_asdict":
            self.put(mapping := Value(Sort.DICT, site), ANY, self.get(owner, ANY))
            return frozenset([mapping])
        if owner.sort is Sort.LIST:
            if word in ("extend", "update"):
                self.put(owner, ANY, self.iterated(arguments.values, site))
            elif word in ("append", "appendleft", "add", "insert"):
                self.put(owner, ANY, arguments.values)
            if word in ("insert", "pop", "remove", "reverse", "sort"):  # its items move
                self.put(owner, ANY, self.get(owner, ANY))
            return self.get(owner, ANY) if word.startswith("pop") else NOTHING
        if view := _VIEWS.fullmatch(word):
            keys = NOTHING if view[1] == "values" else self.elements(itself)
            values = NOTHING if view[1] == "keys" else self.get(owner, ANY)
            return self.box(site, self.row(site, [keys, values]) if view[1] == "items" else keys | values)
        if word == "update":
            self._update(owner, arguments)
        elif word == "setdefault":
            self.facts.key_sites[owner].update(site.args[:1])
            self.put(owner, KEYS, arguments.at(0))
            self.put(owner, key or ANY, arguments.at(1))
        if word in ("get", "pop", "setdefault"):
            return self.get(owner, key or ANY) | arguments.at(1)
        return NOTHING


def is_python_callback(full: str) -> bool:
    """Whether TensorFlow calls the function that this is given later, with plain values."""
    return full.endswith(("py_func", "numpy_function", "py_function", "from_generator"))
