"""Link regions by imports, by the functions and classes that they name, and by the methods that they call."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from tf1migrate.analysis.callgraph.conditions import Condition
from tf1migrate.analysis.callgraph.definitions import (
    Definition,
    Definitions,
    Meaning,
    class_around,
    classes,
    root_of,
)
from tf1migrate.analysis.callgraph.regions import Region, Regions
from tf1migrate.analysis.callgraph.unnamed import import_calls, may_be_registered
from tf1migrate.analysis.modes import is_entry_point
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of, called_word, last_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import Function, parent

_OWN_LOOKUPS = ("globals", "locals", "vars", "eval", "Fire")
_TYPE_TESTS = ("isinstance", "issubclass", "super")
_ALWAYS_CALLED = ("__init__", "__new__", "__call__")
_CALLED_BY_LIBRARIES = re.compile(r"_?(call|build)|setUp\w*|test\w*")


class Links:
    """The regions of all that some entry points load. `modules` also has the files that cannot be read."""

    def __init__(self, project: Project, modules: Mapping[Path, Module]) -> None:
        self.project = project
        self.definitions = Definitions(project.root, modules)
        self.regions: dict[Module, Regions] = {}
        self._unlinked: list[Regions] = []
        self._classes: list[Definition] = []
        self._lookups: dict[Module, Region] = {}
        self._calls: dict[tuple[Definition | None, str], Region] = defaultdict(Region)

    def starts(self, entries: Sequence[Module], is_driven: Sequence[bool]) -> list[Region]:
        """Where each program begins. In a driven one, such as a test, a runner calls the definitions."""
        starts = list(map(self._start, entries, is_driven))
        while self._unlinked:
            self._link(self._unlinked.pop())
        names = {name for owner in self._classes for name in self.definitions.methods(owner)}
        for regions in self.regions.values():
            self._link_method_calls(regions, names)
        self._dispatch()
        return starts

    def _regions(self, module: Module) -> Regions:
        if module not in self.regions:
            self.regions[module] = regions = Regions(module)
            self._unlinked += [regions] * module.parses
        return self.regions[module]

    def _use(self, definition: Definition) -> Region:
        return self._regions(definition.module).uses[definition.node]

    def _start(self, entry: Module, is_driven: bool) -> Region:
        start = Region()
        start.runs(self._regions(entry).load)
        for definition in _top_level(entry):
            name = getattr(definition.node, "name", "")
            is_test = name.startswith("test") or isinstance(definition.node, ast.ClassDef)
            if is_driven and is_test or name == "main" and _runs_main_unnamed(entry):
                start.runs(self._use(definition))
        return start

    def _link(self, regions: Regions) -> None:
        module = regions.module
        for statement in module.index.imports:
            self._load(regions.around(statement), self.definitions.imported(module, statement))
        for name, reads in module.index.reads.items():
            for root, scope in reads:
                if self.definitions.of_name(module, scope, name):
                    self._link_name(regions, *self.definitions.of_chain(module, scope, root))
        for node in module.index.scopes:
            if isinstance(node, ast.ClassDef):
                self._classes.append(Definition(module, node))
        for definition in _top_level(module):
            if may_be_registered(self.project, module, definition.node):
                self._offer(regions.load, definition)
        for call in _calls_of(module, _OWN_LOOKUPS):
            if not call.args or called_word(call) == "eval" and not _is_plain_value(call):
                regions.around(call).options.append(self._lookup(module))
        for call in import_calls(module):
            self._link_import_call(module, regions.around(call), call)

    def _load(self, region: Region, paths: Iterable[Path]) -> None:
        for module in filter(None, map(self.definitions.modules.get, dict.fromkeys(paths))):
            region.runs(self._regions(module).load)

    def _link_import_call(self, module: Module, region: Region, call: ast.Call) -> None:
        name = getattr(call.args[0], "value", None) if call.args else None
        if isinstance(name, str):
            paths = self.definitions.resolver.along(module.folder, name)
            self._load(region, paths)
            region.options += map(self._lookup, filter(None, map(self.definitions.modules.get, paths[-1:])))
        else:
            region.options.append(self._plugins)

    @cached_property
    def _plugins(self) -> Region:
        """A computed name may load any library that nothing imports."""
        project, plugins = self.project, Region()
        for module in project.modules.values():
            if (
                module.names_tensorflow
                and not project.importers(module)
                and not is_entry_point(project, module)
            ):
                loading = plugins.option(Condition(f"`{module.path.stem}` is imported by name"))
                loading.runs(self._regions(module).load)
                loading.options.append(self._lookup(module))
        return plugins

    def _link_name(self, regions: Regions, node: ast.expr, meanings: list[Meaning]) -> None:
        above = parent(node)
        if isinstance(above, ast.ClassDef) and node in above.bases or _only_names_a_type(node):
            return
        arms = []
        for meaning in meanings:
            if isinstance(meaning, Path):
                # A module as a value, as in `getattr(models, name)`.
                if module := self.definitions.modules.get(meaning):
                    regions.using(node).options.append(self._lookup(module))
            elif isinstance(meaning.node, ast.ClassDef) and isinstance(above, ast.Attribute):
                arms += self._through_class(meaning, above.attr)
            else:
                arms.append(self._use(meaning))
        if arms:
            regions.using(node).choices.append(arms)

    def _through_class(self, owner: Definition, name: str) -> list[Region]:
        if (method := self.definitions.methods(owner).get(name)) is None:
            return []
        region = Region()
        region.runs(self._use(method))
        if "classmethod" in map(last_word, getattr(method.node, "decorator_list", ())):
            region.runs(self._use(owner))
        return [region]

    def _lookup(self, module: Module) -> Region:
        """Any of a module's functions and classes, found by a computed name."""
        if module not in self._lookups:
            self._lookups[module] = Region()
            for definition in _top_level(module):
                self._offer(self._lookups[module], definition)
        return self._lookups[module]

    def _offer(self, region: Region, definition: Definition, words: str = "is chosen") -> None:
        name = getattr(definition.node, "name", "")
        region.option(Condition(f"`{name}` {words}")).runs(self._use(definition))

    def _link_method_calls(self, regions: Regions, names: set[str]) -> None:
        module = regions.module
        if not module.parses:
            return
        for name in filter(names.__contains__, module.index.attributes):
            for node in module.index.attributes[name]:
                if isinstance(node.ctx, ast.Load):
                    for target in self._targets(module, node):
                        regions.using(node).runs(target)
        for call in _calls_of(module, ["getattr"]):
            owner = class_around(module, call)
            if owner and last_word(next(iter(call.args), None)) == "self":
                for method in self.definitions.methods(owner).values():
                    self._offer(regions.around(call), method)

    def _targets(self, module: Module, node: ast.Attribute) -> Iterator[Region]:
        receiver, root = node.value, root_of(node)
        if called_word(receiver) == "super" and (owner := class_around(module, node)):
            inherited = (
                self.definitions.methods(base).get(node.attr) for base in self.definitions.bases(owner)
            )
            yield from map(self._use, list(filter(None, inherited))[:1])
        elif isinstance(receiver, ast.Name) and receiver.id == "self":
            yield self._calls[class_around(module, node), node.attr]
        elif not (isinstance(root, ast.Name) and self._is_namespace(module, root, receiver)):
            yield self._calls[None, node.attr]

    def _is_namespace(self, module: Module, root: ast.Name, receiver: ast.expr) -> bool:
        """A module or a class, whose members are found by name; or anything of another library."""
        if root.id not in module.index.top.bindings and root.id not in module.index.aliases:
            return False
        meanings = self.definitions.of_expression(module, receiver)
        is_ours = any(isinstance(meaning, Path) for meaning in meanings) or any(classes(meanings))
        return is_ours or bool(names_of(self.project, module).resolve(root))

    def _dispatch(self) -> None:
        """A call of a method runs that of any class that the program makes and the receiver may have."""
        available: dict[Definition, Region] = defaultdict(Region)
        families: dict[Definition | None, list[Definition]] = defaultdict(list)
        by_name: dict[str, dict[Definition, None]] = defaultdict(dict)
        for owner in self._classes:
            self._link_implicit_calls(owner)
            for ancestor in self.definitions.lineage(owner):
                families[ancestor].append(owner)
            for name, method in self.definitions.methods(owner).items():
                self._use(owner).options.append(available[method])
                by_name[name][method] = None
        for (receiver, name), call in self._calls.items():
            own = (self.definitions.methods(child).get(name) for child in families[receiver])
            methods = dict.fromkeys(filter(None, own)) if receiver else by_name[name]
            for method, arm in zip(methods, call.choice(*[None] * len(methods)), strict=True):
                arm.needs = (call, available[method])
                arm.runs(self._use(method))
                available[method].options.append(arm)

    def _link_implicit_calls(self, owner: Definition) -> None:
        """The methods that Python calls, or a base class of another library."""
        made, lineage = self._use(owner), self.definitions.lineage(owner)
        has_foreign_base = any(
            last_word(base) != "object" and not any(classes(self.definitions.of_expression(module, base)))
            for module, node in lineage
            for base in getattr(node, "bases", ())
        )
        for name, method in self.definitions.methods(owner).items():
            if name in _ALWAYS_CALLED or has_foreign_base and _CALLED_BY_LIBRARIES.fullmatch(name):
                made.runs(self._use(method))
            elif has_foreign_base or name.startswith("__") and name.endswith("__"):
                self._offer(made, method, "is called")


def _top_level(module: Module) -> list[Definition]:
    body = module.tree.body if module.parses else ()
    return [Definition(module, node) for node in body if isinstance(node, Function | ast.ClassDef)]


def _calls_of(module: Module, words: Iterable[str]) -> Iterator[ast.Call]:
    for word in words:
        names = [name for name, _ in module.index.reads.get(word, ())]
        attributes = module.index.attributes.get(word, ()) if word == "Fire" else ()
        yield from filter(None, map(call_of, [*names, *attributes]))


def _is_plain_value(evaluation: ast.Call) -> bool:
    """As `eval(args.sizes)`, which reads a list from a flag."""
    return isinstance(evaluation.args[0], ast.Attribute) and not call_of(evaluation)


def _runs_main_unnamed(module: Module) -> bool:
    """As `tf.app.run()` does."""
    return any(last_word(run.value) == "app" for run in module.index.attributes.get("run", ()))


def _only_names_a_type(node: ast.expr) -> bool:
    above = parent(node)
    if isinstance(above, ast.Tuple):
        return _only_names_a_type(above)
    return (
        isinstance(above, ast.arg | ast.ExceptHandler)
        or called_word(above) in _TYPE_TESTS
        or getattr(above, "returns", None) is node
    )
