"""What each part of a module needs of the process that runs it, and which other parts it names.

A part is a top-level function or class, the `__main__` block, or the rest of the top level.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cache
from typing import Any

from tf1migrate.analysis.callgraph.unnamed import IMPORTERS, import_calls, may_be_registered
from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.handed_modules import indirect_mentions
from tf1migrate.analysis.keras_use import GENERATOR_METHODS, had_keras, keras_references, keras_use
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.project import (
    Project,
    defined_names,
    names_read_before,
    of_own_names,
    per_module,
    users_of,
)
from tf1migrate.analysis.scopes import ancestors, function_of, is_main_block, parent
from tf1migrate.analysis.tf_references import (
    Mention,
    Name,
    Route,
    iterator_calls,
    mentions,
    tensorflow_modules,
)
from tf1migrate.catalog.symbols import Kind, Needs
from tf1migrate.core.findings import Location

LOAD, MAIN = "<load>", "<main>"
ANY = "<any>"  # among the names of a part that looks up definitions by a computed name
SWITCHES = ("disable_v2_behavior", "disable_eager_execution")
_NEEDY = (*SWITCHES, "enable_", "keras")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_RAISES_EAGERLY = re.compile(
    r"(\w+\.)?placeholder|\w+Reader$|gradients|hessians|metrics\.|summary\.(FileWriter$|merge)|losses\.get_total"
    r"|data\.(make_init|Iterator\.)|train\.(\w*batch|\w*input_producer|Supervisor|\w*Monitored|import_meta)"
)
# Their threads are outside any `with graph.as_default()`, and would read the global step eagerly.
_THREADED = ("train.Supervisor", "contrib.slim.learning.train")
_OPENERS = ("Session", "managed_session", "wait_for_session")
_LOOKUPS = ("globals", "eval", *IMPORTERS)
_TEST_SESSIONS = ("test_session", "cached_session", "session")
_CHANGED_KERAS_METHODS = ("save_weights", "load_weights", "add_weight", "add_variable", "get_updates")


class Need(IntEnum):
    GRAPH = auto()  # raises under eager execution
    GRAPH_MEANING = auto()  # runs eagerly, but not as it did in a graph
    OWN_GRAPH = auto()  # either of those, inside a graph of its own
    TENSORS = auto()  # makes tensors, so the mode must be set before it runs
    KERAS = auto()
    KERAS_2 = auto()
    ESTIMATOR = auto()  # or anything else that only TF 2.15 still has
    PLUGINS = auto()  # imports a module by a computed name
    SWITCH = auto()  # turns eager execution off
    EAGER = auto()  # turns it on
    SESSION = auto()  # may open one


GRAPH_NEEDS = (Need.GRAPH, Need.GRAPH_MEANING)


@dataclass(eq=False)
class Part:
    names: set[str] = field(default_factory=set)  # of this module's parts
    foreign_names: set[str] = field(default_factory=set)  # of any module's
    graph_names: set[str] = field(default_factory=set)  # of either kind, named only inside an own graph
    needs: dict[Need, Location] = field(default_factory=dict)  # the first place for each
    graph_calls: dict[str, tuple[Need, Location]] = field(default_factory=dict)  # the same, by symbol


@per_module
def parts(project: Project, module: Module) -> dict[str, Part]:
    if any(mention.name.route is Route.SLIM for mention in mentions(project, module)):
        return _PartReader(project, module).parts  # whether its alias is still used depends on its importers
    return _own_parts(project, module)


@of_own_names
def _own_parts(project: Project, module: Module) -> dict[str, Part]:
    return _PartReader(project, module).parts


def _defined_anywhere(project: Project) -> set[str]:
    """The attributes that may lead to a part. One that a later stage defines is new to unedited code."""

    def find() -> set[str]:
        users = project.closure(tensorflow_modules(project), project.importers)
        return {"import_module"}.union(*(defined_names(project, module) for module in users))

    return project.fact(_defined_anywhere, find)


def _is_unused_alias(project: Project, module: Module, mention: Mention) -> bool:
    """`slim = tf.contrib.slim`, once all that used it is native."""
    above = parent(mention.node)
    target = above.targets[0] if isinstance(above, ast.Assign) and len(above.targets) == 1 else None
    if not isinstance(target, ast.Name) or target.id in module.index.reads:
        return False
    users = users_of(project, module)[1:]
    was_read = target.id in names_read_before(project, module)
    return was_read and not any(user.parses and _names(user, target.id) for user in users)


def _names(module: Module, word: str) -> bool:
    imported = (alias.name for statement in module.index.imports for alias in statement.names)
    return word in module.index.reads or word in module.index.attributes or word in imported


def has_test_case(module: Module) -> bool:
    """Whether a class has a base such as `tf.test.TestCase`, or one of the project's that is named so."""
    classes = (node for node in module.index.scopes if isinstance(node, ast.ClassDef))
    return any("TestCase" in last_word(base) for node in classes for base in node.bases)


@cache
def _may_need(name: Name) -> bool:
    """Most names are plain operations, which need nothing wherever they stand."""
    symbol = name.symbol
    return (
        name.route is Route.SLIM
        or name.support is not None
        or (
            symbol is not None
            and (
                symbol.kind is Kind.GRAPH
                or symbol.needs is not Needs.NOTHING
                or symbol.name.startswith(_NEEDY)
            )
        )
    )


def _needs_of(project: Project, module: Module, mention: Mention) -> Iterator[Need]:
    route, symbol = mention.name.route, mention.name.symbol
    if route is Route.SLIM and _is_unused_alias(project, module, mention):
        return
    if route is Route.SLIM or symbol and symbol.needs is Needs.SLIM:
        yield Need.KERAS_2
    # An alias of a contrib module either goes, or becomes a mention of tf1_support.
    if mention.name.support and (mention.name.support[1] or route is not Route.CONTRIB):
        source, member = mention.name.support
        yield from [Need.GRAPH_MEANING] * source.needs("graph", member)
        yield from [Need.ESTIMATOR] * (source.is_estimator and source.needs("graph", member))
        yield from [Need.KERAS_2] * source.needs("keras2", member)
    if symbol is None or mention.name.is_new:
        return
    if symbol.name in SWITCHES:
        yield Need.SWITCH
    elif symbol.name in ("enable_eager_execution", "enable_v2_behavior"):
        conditions = (above for above in ancestors(mention.node) if isinstance(above, ast.If))
        if all(map(is_main_block, conditions)):
            yield Need.EAGER
    elif symbol.name.startswith("keras"):
        yield Need.KERAS
    if symbol.needs is Needs.TF_2_15 and symbol.kind is Kind.GONE:
        yield Need.ESTIMATOR
    if route is Route.V2 or symbol.kind is not Kind.GRAPH and symbol.needs is not Needs.KERAS_2:
        return
    if route is Route.BARE and symbol.survives and not is_tf1(project, module):
        return
    if symbol.needs is Needs.KERAS_2 and (route is Route.V1 or not symbol.survives):
        yield Need.KERAS_2
    if symbol.kind is not Kind.GRAPH or symbol.native or _has_own_graph(mention):
        return
    is_run = symbol.name.endswith("Session") and {"run", "eval"} & module.index.attributes.keys()
    yield Need.GRAPH if is_run or _RAISES_EAGERLY.match(symbol.name) else Need.GRAPH_MEANING


def _first_word(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return last_word(node)


def _makes_tensors(mention: Mention) -> bool:
    symbol = mention.name.symbol
    is_operation = symbol is not None and not mention.name.is_new and symbol.kind is not Kind.HOST
    return is_operation and bool(mention.call) and not isinstance(function_of(mention.node), ast.Lambda)


def _has_own_graph(mention: Mention) -> bool:
    if mention.name.spelling != "Session" or (call := mention.call) is None:
        return False
    graph = next((keyword.value for keyword in call.keywords if keyword.arg == "graph"), None)
    is_default = graph is not None and any("default" in last_word(node) for node in ast.walk(graph))
    return graph is not None and not isinstance(graph, ast.Constant) and not is_default


class _PartReader:
    def __init__(self, project: Project, module: Module) -> None:
        self.project, self.module = project, module
        self.parts = {LOAD: Part(), MAIN: Part()}
        self._part_at = [self.parts[LOAD]] * len(module.line_starts)
        self._headers: dict[int, Part] = {}
        self._graph_lines: set[int] = set()
        if module.parses:
            self._divide()
            self._find_own_graphs()
            self._note_needs()
            self._note_sessions()
            self._note_keras()
            self._note_names()

    def _divide(self) -> None:
        for statement in self.module.tree.body:
            if isinstance(statement, _DEFINITIONS):
                part = self.parts.setdefault(statement.name, Part())
                if may_be_registered(self.project, self.module, statement):
                    self.parts[LOAD].names.add(statement.name)
            elif is_main_block(statement):
                part = self.parts[MAIN]
            else:
                continue
            assert isinstance(statement, (*_DEFINITIONS, ast.If))
            # A header, with its bases and defaults, is evaluated when the module loads.
            first = max(
                statement.body[0].lineno, statement.lineno + (statement.lineno != statement.end_lineno)
            )
            self._headers |= dict.fromkeys(range(statement.lineno, first), part)
            last = statement.body[-1].end_lineno or first
            self._part_at[first : last + 1] = [part] * (last + 1 - first)

    def _find_own_graphs(self) -> None:
        """The lines under `with graph.as_default():` and `with tf.Session(graph=graph):`."""
        found = mentions(self.project, self.module)
        made = [m.call for m in found if m.name.spelling == "Graph" and m.call]
        holders = {ast.unparse(a.targets[0]) for call in made if isinstance(a := parent(call), ast.Assign)}
        contexts = [m.call for m in found if _has_own_graph(m)]
        for method in self.module.index.attributes.get("as_default", ()):
            if method.value in made or ast.unparse(method.value) in holders:
                contexts.append(parent(method))  # type: ignore[arg-type]
        for context in contexts:
            if context and isinstance(parent(context), ast.withitem):
                block = next(above for above in ancestors(context) if isinstance(above, ast.stmt))
                self._graph_lines.update(range(context.lineno, (block.end_lineno or 0) + 1))

    def _note_needs(self) -> None:
        project, module = self.project, self.module
        for mention in mentions(project, module) + indirect_mentions(project, module):
            if Need.TENSORS not in self._part_at[mention.node.lineno].needs and _makes_tensors(mention):
                self._note(Need.TENSORS, mention.node)
            for need in _needs_of(project, module, mention) if _may_need(mention.name) else ():
                self._note(need, mention.node)
                if need in GRAPH_NEEDS:
                    self._note_call(need, mention)
                if need in GRAPH_NEEDS and mention.name.symbol and mention.name.symbol.name in _THREADED:
                    needs = self._part_at[mention.node.lineno].needs
                    needs.setdefault(Need.GRAPH, module.location(mention.node))
            found = mention.name.route is Route.SUPPORT and mention.name.support
            if found and found[0].imports_only_on_keras_2:  # that import runs whoever reaches this use
                self.parts[LOAD].needs.setdefault(Need.KERAS_2, module.location(mention.node))
        for call in iterator_calls(project, module):
            self._note(Need.GRAPH_MEANING if "one_shot" in last_word(call.func) else Need.GRAPH, call)
        for call in import_calls(module):
            if call.args and not isinstance(call.args[0], ast.Constant):
                self._note(Need.PLUGINS, call.func)

    def _note_sessions(self) -> None:
        index = self.module.index
        words = [word for word in index.reads | index.attributes if word.endswith(_OPENERS)]
        openers = index.uses(*words)
        spelled = (m for m in mentions(self.project, self.module) if "." not in m.name.spelling)
        openers += [mention.node for mention in spelled if mention.name.spelling.endswith(_OPENERS)]
        for opener in sorted(openers, key=lambda node: node.lineno):
            self._note(Need.SESSION, opener)
        is_switched = any(Need.SWITCH in part.needs for part in self.parts.values())
        if has_test_case(self.module) and (is_switched or is_tf1(self.project, self.module)):
            for method in (method for name in _TEST_SESSIONS for method in index.attributes.get(name, ())):
                if call_of(method) and last_word(method.value) == "self":
                    self._note(Need.GRAPH_MEANING, method)

    def _note_keras(self) -> None:
        project, module = self.project, self.module
        use = keras_use(project, module)
        # What another stage wrote into a file without Keras is meant for Keras 3.
        if use.needs_keras_2 and had_keras(project, module):
            for node, _ in keras_references(project, module):
                for need in [Need.KERAS, Need.KERAS_2] + [Need.GRAPH] * use.needs_graph:
                    self._note(need, node)
        if any(Need.KERAS in part.needs for part in self.parts.values()):
            for name in GENERATOR_METHODS + _CHANGED_KERAS_METHODS * is_tf1(project, module):
                for method in module.index.attributes.get(name, ()):
                    self._note(Need.KERAS_2, method)

    def _note(self, need: Need, node: ast.expr) -> None:
        if node.lineno in self._graph_lines and need in GRAPH_NEEDS:
            need = Need.OWN_GRAPH
        if need not in (needs := self._part_at[node.lineno].needs):
            needs[need] = self.module.location(node)

    def _note_call(self, need: Need, mention: Mention) -> None:
        line, symbol = mention.node.lineno, mention.name.symbol
        calls = self._part_at[line].graph_calls
        if symbol and symbol.name not in calls and mention.call and line not in self._graph_lines:
            calls[symbol.name] = need, self.module.location(mention.node)

    def _note_names(self) -> None:
        index = self.module.index
        special_lines, part_at = self._graph_lines.union(self._headers), self._part_at
        known = {*index.aliases, *self.parts, *_LOOKUPS}
        for name, reads in index.reads.items():
            if name not in known and "*" not in index.aliases:
                continue
            bindings = index.top.bindings.get(name, [])
            imported = [b.name for b in bindings if isinstance(b, ast.alias)]
            if not bindings and "*" in index.aliases or name in index.aliases and not bindings:
                imported = [name]
            if name in _LOOKUPS:
                imported = [ANY]
            if imported or name in self.parts:
                own = [name] if name in self.parts else []
                # One use in each part will do, of those on ordinary lines.
                uses = {n if n.lineno in special_lines else part_at[n.lineno]: n for n, _ in reads}
                for node in uses.values():
                    self._name(node, own, imported)
        for word in _defined_anywhere(self.project).intersection(index.attributes):
            name = ANY if word == "import_module" else word
            for attribute in index.attributes[word]:
                owner: Any = attribute.value
                if isinstance(owner, ast.Name) and owner.id in ("self", "tf"):
                    continue
                self._name(attribute, [], [name])
        for node, _ in index.reads.get("getattr", ()):
            arguments = getattr(parent(node), "args", None)
            if arguments and _first_word(arguments[0]) in index.aliases - {"tf"}:
                self._name(node, [], [ANY])

    def _name(self, node: ast.expr, own: list[str], foreign: list[str]) -> None:
        part = self._part_at[node.lineno]
        if node.lineno in self._headers and getattr(parent(node), "func", None) is not node:
            part = self._headers[node.lineno]  # a base or a default runs only if its owner does
        if node.lineno in self._graph_lines:
            part.graph_names.update(own, foreign)
        else:
            part.names.update(own)
            part.foreign_names.update(foreign)
