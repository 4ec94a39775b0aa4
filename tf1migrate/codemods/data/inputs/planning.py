"""Find the input functions that can return their datasets, and plan the change with their callers."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tf1migrate.analysis.callgraph.callers import CallPaths, Place, references
from tf1migrate.analysis.interpreter.lookups import is_called
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import ITERATOR_METHODS
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.inputs.conversion import CallerChange, convert
from tf1migrate.codemods.data.inputs.estimators import needs_no_change
from tf1migrate.codemods.data.inputs.iterators import iterator_at
from tf1migrate.codemods.data.inputs.rules import INPUT_FUNCTION
from tf1migrate.codemods.data.streams.callers import calls_of
from tf1migrate.codemods.data.streams.module_edits import PlanEdits
from tf1migrate.codemods.data.streams.saved_names import names_matter
from tf1migrate.codemods.data.streams.structures import Structure, must_stay_a_list
from tf1migrate.codemods.data.streams.traces import TOO_LARGE, Traces
from tf1migrate.codemods.data.streams.variables import falls_through, home_of, returns_of
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.groups import joined
from tf1migrate.core.guard import guarded

Functions = dict[ast.FunctionDef, Module]


def input_plans(project: Project, modules: list[Module]) -> Iterator[Plan]:
    """Functions with no file in common among their callers are planned apart."""
    reaches = [_files_involved(project, module) for module in modules]
    groups = [
        [m for m, own in zip(modules, reaches, strict=True) if own & paths] for paths in joined(reaches)
    ]
    for group in groups:
        yield from guarded(group[0].path, _plans, project, group)


def _files_involved(project: Project, module: Module) -> frozenset[Path]:
    try:
        places = _places(dict.fromkeys(_candidates(project, module), module))
        return frozenset(m.path for m in CallPaths(project, places, _may_change).modules)
    except Exception:  # it is raised again, under a guard
        return frozenset([module.path])


def _places(functions: Functions) -> list[Place]:
    return [(module, function.body[0]) for function, module in functions.items()]


def _candidates(project: Project, module: Module) -> Iterator[ast.FunctionDef]:
    """What the text alone allows, so that most files need no trace."""
    makers = (node for method in ITERATOR_METHODS for node in module.index.attributes.get(method, ()))
    for function in dict.fromkeys(map(home_of, makers)):
        if not isinstance(function, ast.FunctionDef) or not _may_change(module, function):
            continue
        methods = [n for n in module.index.attributes.get("get_next", ()) if home_of(n) is function]
        if _is_overriding(module, function) or methods and not any(map(is_called, methods)):
            continue
        if methods and names_matter(project):
            continue  # in a caller, its tensors would have another name
        nexts = [method.value for method in methods]
        values = nexts or [statement.value for statement in returns_of(function) if statement.value]
        made = [iterator_at(project, module, value) for value in values]
        is_own = made and all(found and (not nexts or "one_shot" in found.method) for found in made)
        is_run = any(called_word(node) in ("run", "eval") for node in ast.walk(function))
        if is_own and not (nexts and is_run):
            yield function


def _plans(project: Project, modules: list[Module]) -> Iterator[Plan]:
    functions = {function: module for module in modules for function in _candidates(project, module)}
    traces = Traces(project, _places(functions), _may_change)
    work = _Work(traces)
    for function, module in functions.items():
        if traces.may_have_missed(module):
            yield _cut_off(module, function)
        else:
            work.attempt(module, function)
    yield from work.plans()


class _Work:
    """Converts functions, then those that only pass on what these return. Calls are edited last."""

    def __init__(self, traces: Traces) -> None:
        self.traces = traces
        self.order: Functions = {}
        self.done: dict[ast.FunctionDef, tuple[CallerChange, list[tuple[Module, ast.Call]]]] = {}

    def attempt(self, module: Module, function: ast.FunctionDef) -> None:
        is_seen = self.traces.frames(function)
        if function in self.done or not is_seen or not _may_change(module, function):
            return
        changed = {call: change for change, calls in self.done.values() for _, call in calls}
        try:
            calls = calls_of(self.traces, module, function, partial(needs_no_change, self.traces))
            change = convert(self.traces, PlanEdits(set())[module], function, changed)
        except Blocked:
            return
        if not change.structure and len(calls) < len(references(self.traces.project, module, function)):
            return  # an Estimator takes no iterator
        self.done[function], self.order[function] = (change, calls), module
        for other, call in calls:
            home = home_of(call)
            if isinstance(home, ast.FunctionDef):
                self.attempt(other, home)

    def plans(self) -> Iterator[Plan]:
        taken: set[tuple[ast.AST, str]] = set()
        for group in self._groups():
            files = PlanEdits(taken)
            modules = {call: other for function in group for other, call in self.done[function][1]}
            changed = {
                call: self.done[function][0] for function in group for _, call in self.done[function][1]
            }
            direct = dict(changed)
            for function in group:  # a first pass finds the calls that stay calls of a dataset
                convert(self.traces, PlanEdits(set())[self.order[function]], function, direct)
            for call in direct:
                edits, change = files[modules[call]], changed.pop(call)
                is_list = change.structure is Structure.LIST and must_stay_a_list(self.traces, call)
                code = edits.code(call) + change.suffix
                edits.replace(call, f"list({code})" if is_list else code)
            for function in group:
                convert(self.traces, files[self.order[function]], function, changed)
            yield files.plan(INPUT_FUNCTION.name, [self._finding(function) for function in group])

    def _groups(self) -> list[list[ast.FunctionDef]]:
        """Functions that call one another change together."""
        groups: list[list[ast.FunctionDef]] = []
        for function in self.order:
            homes = {home_of(call) for _, call in self.done[function][1]}
            near = [
                group
                for group in groups
                if homes.intersection(group)
                or any(home_of(call) is function for other in group for _, call in self.done[other][1])
            ]
            groups = [group for group in groups if group not in near]
            groups.append([*(other for group in near for other in group), function])
        return groups

    def _finding(self, function: ast.FunctionDef) -> Finding:
        module, (change, _) = self.order[function], self.done[function]
        place, name = module.location(function), function.name
        if references(self.traces.project, module, function):
            return INPUT_FUNCTION.finding(Level.MIGRATED, place, f"`{name}` now returns its dataset")
        result = "tensors" if change.structure else "an iterator"
        message = (
            f"`{name}` now returns its dataset in place of {result}, "
            "and no caller is in sight; an Estimator needs no change, and other callers loop over the dataset"
        )
        return INPUT_FUNCTION.finding(Level.REVIEW, place, message)


def _may_change(module: Module, function: ast.FunctionDef) -> bool:
    return not falls_through(function.body) and not _is_overriding(module, function)


def _cut_off(module: Module, function: ast.FunctionDef) -> Plan:
    message = f"`{function.name}` keeps its iterator, as it {TOO_LARGE}; return the dataset by hand"
    finding = INPUT_FUNCTION.finding(Level.COMPAT, module.location(function), message)
    return Plan(INPUT_FUNCTION.name, findings=[finding])


def _is_overriding(module: Module, function: ast.FunctionDef) -> bool:
    """A base class may call this method, and expect of it what its own returns."""
    owner = parent(function)
    bases = [ast.unparse(base) for base in owner.bases] if isinstance(owner, ast.ClassDef) else []
    own = {node.name for node in module.tree.body if isinstance(node, ast.ClassDef)}
    return not own.union(["object"]).issuperset(bases)
