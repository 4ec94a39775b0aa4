"""What the slices and the code that stays must agree on: new names, and where values are kept."""

from __future__ import annotations

import ast
import keyword
import re
from collections import defaultdict
from collections.abc import Callable, Sized
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Evaluation, Trace
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Frame,
    Graph,
    Imported,
    Namespace,
    Node,
    Value,
    leaves,
    literal,
    nodes_in,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import Staging
from tf1migrate.codemods.sessions.plan.function_kinds import Form, Units
from tf1migrate.codemods.sessions.plan.optimizers import keras_will_do
from tf1migrate.codemods.sessions.plan.placement import Placement
from tf1migrate.codemods.sessions.plan.purity import Purity
from tf1migrate.codemods.sessions.plan.randomness import Randomness
from tf1migrate.codemods.sessions.plan.reuse import Reuse, Reused, find_twins
from tf1migrate.codemods.sessions.syntax import blocks_of
from tf1migrate.codemods.sessions.templates import Copies, Lines
from tf1migrate.core.findings import Finding, Location
from tf1migrate.core.imports import stand_in
from tf1migrate.source.syntax import block_of, is_elif

_ITERATING = ("zip", "map", "filter", "enumerate", "reversed", "iter")
_MODULE_ATTRIBUTES = ("name", "name_scope", "variables", "trainable_variables", "submodules")


@dataclass(eq=False)
class Hoist:
    """Part of a moved statement that is still evaluated once, where the statement stood."""

    name: str
    expression: ast.expr
    what: str  # "value", or the "layer", "metric", "module" or "iterator" that the expression makes
    holds: list[tuple[Frame, Value]]
    statement: ast.stmt  # that it goes before: its own, or a loop that makes it once and then reuses it


class Shared:
    def __init__(self, project: Project, trace: Trace, builds_early: bool, sliced: set[ast.AST]) -> None:
        self.project, self.trace = project, trace
        self.staging = Staging(trace, builds_early)
        while True:
            self.purity = Purity(self.staging)
            self.units = Units(self.staging, self.purity, sliced)
            self.placement = Placement(self.staging, self.units)
            if not (stale := self.placement.stale_tensors()):
                break
            self.staging.mark(stale)
        self.modules: dict[ast.AST, Module] = {frame.module.tree: frame.module for frame in trace.frames}
        self.twins = find_twins(self.units)
        self._in_twin = {frame for frame in trace.frames if any(f in self.twins for f in frame.callers())}
        self.reuse = Reuse(self.units, self.twins, self._in_twin)
        self.handed: dict[ast.AST, dict[str, Reused]] = defaultdict(dict)  # parameters for what is reused
        self.hoists: dict[ast.AST, Hoist] = {}
        self.promoted: dict[tuple[ast.AST, str], str] = {}  # (function, local) to its attribute on `self`
        self.carried: dict[ast.stmt, dict[str, None]] = defaultdict(dict)  # what a loop hands to its slices
        self.definitions: dict[Module, dict[str, Lines]] = defaultdict(dict)  # small classes to add
        self.built_with: set[tuple[ast.AST, str]] = set()  # parameters that a layer's constructor reads
        self.called_with: set[tuple[ast.AST, str]] = set()  # and those that its `__call__` reads
        self.threaded: dict[ast.AST, dict[str, None]] = defaultdict(dict)  # parameters that take a step
        self.passed_steps: dict[tuple[ast.AST, str], ast.AST] = {}  # the run that a parameter now stands for
        self.declared: set[ast.AST] = set()  # iterators that another function binds anew
        self.replacements: dict[ast.AST, str] = {}
        self.selections: set[ast.AST] = set()  # expressions that pick variables by name
        self.randomness = Randomness(self.staging)
        self.uses_keras_optimizers = keras_will_do(self.staging)
        self.timed_steps: set[ast.stmt] = set()  # after which a monitored Session may have saved
        self.new_imports: set[ast.stmt] = set()
        self.keeps_names = False  # the program reads the names of its variables
        self.op_names: dict[ast.AST, ast.expr] = {}  # each `variable.op.name`, with its variable
        self.needs_keras_3 = False  # the new code would not work with Keras 2
        self.edited: set[Module] = set()
        self.lasting: dict[ast.expr, bool] = {}
        self.identity_tests = {node for node, _, traced in trace.comparisons if not traced}
        self.one_pass = {  # iterators, which are empty the second time
            evaluation.value
            for expression, evaluations in trace.evaluations.items()
            if isinstance(expression, ast.GeneratorExp)
            or isinstance(expression, ast.Call)
            and getattr(expression.func, "id", "") in _ITERATING
            for evaluation in evaluations
        } | {frame.result for frame in trace.frames if frame.node.__dict__.get("is_generator")}
        self.outer_reads: dict[Frame, list[Evaluation]] = defaultdict(list)
        self._first_seen: dict[Node, list[tuple[int, ast.AST, Frame]]] = defaultdict(list)
        for expression, evaluations in trace.evaluations.items():
            for evaluation in evaluations:
                if evaluation.binding and evaluation.binding.owner is not evaluation.frame:
                    self.outer_reads[evaluation.frame].append(evaluation)
                if not evaluation.binding:
                    for node in self.staging.computed_in(evaluation.value):
                        self._first_seen[node].append((evaluation.time, expression, evaluation.frame))
        self._keys: dict[tuple[ast.AST, str], tuple[str, Graph]] = {}
        self.findings: dict[Finding, None] = {}
        self.copies = Copies()
        self._names: dict[object, str] = {}
        self._given: dict[Module, dict[str, set[ast.AST | None]]] = defaultdict(dict)
        self._firsts: dict[ast.stmt, ast.stmt] = {}
        self._histories: dict[tuple[Namespace, str], list[Binding]] = defaultdict(list)
        self.bindings_of: dict[Node, list[Binding]] = defaultdict(list)
        for binding in sorted(
            (b for s in (*trace.frames, *trace.instances) for b in s.history), key=lambda b: b.time
        ):
            self._histories[binding.owner, binding.name].append(binding)
            for node in nodes_in(binding.value):
                self.bindings_of[node].append(binding)

    @property
    def size(self) -> int:
        """Grows while writing finds more to share; the text is final once it stops."""
        found: list[Sized] = [self.hoists, self.promoted, self.built_with, self.called_with, self.declared]
        return sum(map(len, [*found, *self.carried.values(), *self.threaded.values(), *self.handed.values()]))

    def is_in_twin(self, frame: Frame) -> bool:
        return self.units.lexical_frame(frame) in self._in_twin

    def evaluations(self, expression: ast.AST) -> list[Evaluation]:
        return self.trace.evaluations.get(expression, [])

    def first_of_block(self, statement: ast.stmt) -> ast.stmt:
        if statement not in self._firsts:
            block = block_of(statement)
            self._firsts.update(dict.fromkeys(block, block[0]))
        return self._firsts[statement]

    def history(self, space: Namespace, name: str) -> list[Binding]:
        """All the bindings of one name."""
        return self._histories.get((space, name), [])

    def module_of(self, node: ast.AST) -> Module:
        *_, tree = node, *ancestors(node)
        return self.modules[tree]

    def at(self, node: ast.AST) -> Location:
        return self.module_of(node).location(node)

    def fresh(self, key: object, stem: str, near: ast.AST, vacated: bool = False) -> str:
        """A name that nothing else in the file has. `vacated` says that the stem's old meaning is gone."""
        if key not in self._names:
            module, stem = self.module_of(near), identifier(stem)
            index, given = module.index, self._given[module]
            attributes = {
                name
                for name, uses in index.attributes.items()
                if any(getattr(use.value, "id", "") == "self" for use in uses)
            }

            # A hoisted name is local to its function, so another top-level function may have it too.
            top = next((above for above in ancestors(near) if above in module.tree.body), None)
            home = top if key is near and isinstance(top, ast.FunctionDef) else None

            def is_free(name: str) -> bool:
                is_used = index.is_taken(name) or name in attributes or name in _MODULE_ATTRIBUTES
                is_given = name in given and (home is None or bool(given[name] & {None, home}))
                return not is_given and (vacated and name == stem or not is_used)

            self._names[key] = next(
                filter(is_free, (f"{stem}_{n}" if n > 1 else stem for n in range(1, 10_000)))
            )
            given.setdefault(self._names[key], set()).add(home)
        return self._names[key]

    def imports_from(self, module: Module, source: Frame) -> list[ast.ImportFrom]:
        """The top-level `from source import ...` statements of a module."""
        tops = (frame for frame in self.trace.frames if frame.module is module and frame.outer is None)
        steps = (
            step
            for binding in (binding for frame in tops for binding in frame.history)
            for value in leaves(binding.value)
            if isinstance(value, Imported) and value.path == source.module.path and source.outer is None
            for step in binding.steps
        )
        return [
            s
            for s in dict.fromkeys(step.statement for step in steps)
            if isinstance(s, ast.ImportFrom) and s in module.tree.body
        ]

    def builtin(self, name: str, near: ast.AST) -> str:
        """TF1 tutorials like to call an iterator `iter`."""
        scopes = self.module_of(near).index.scopes.values()
        return f"{stand_in('builtins')}.{name}" if any(name in scope.bindings for scope in scopes) else name

    def given(self, near: ast.AST) -> set[str]:
        return set(self._given[self.module_of(near)])

    def name_of(self, node: Node, default: str = "value") -> str:
        """What the program first called a node."""
        bindings = self.bindings_of.get(node, ())
        lasting = (b for b in bindings if not any(isinstance(step.statement, ast.For) for step in b.steps))
        direct = (binding.name for binding in lasting if binding.value is node)
        entries = (entry for binding in bindings for entry in getattr(binding.value, "entries", {}).values())
        labels = (node.constant("name"), *(literal(entry.key) for entry in entries if entry.value is node))
        label = next((identifier(text) for text in labels if isinstance(text, str)), default)
        return next((name for name in direct if name != "_"), label)

    def key_of(self, node: Node) -> str:
        """The name that a fed or captured node goes by, as a parameter and as the key of a feed dict."""
        name = self.name_of(node, "batch" if node.op == Op.GET_NEXT else "inputs")
        key = node.expression if node.op == Op.PLACEHOLDER else node.step.statement
        rivals = [
            other for other, (stem, graph) in self._keys.items() if stem == name and graph is node.graph
        ]
        if (key, name) not in self._keys:
            self._keys[key, name] = (name, node.graph)
            rivals.append((key, name))
        place = rivals.index((key, name)) if (key, name) in rivals else 0
        return f"{name}_{place + 1}" if place else name

    def expression_of(self, node: Node, is_own: Callable[[Frame], bool]) -> ast.expr | None:
        """The first expression, in certain frames, whose value holds a node."""
        own = (seen for seen in self._first_seen[node] if is_own(self.units.lexical_frame(seen[2])))
        first = min(own, key=lambda seen: seen[0], default=None)
        return first[1] if first and isinstance(first[1], ast.expr) else None

    def is_whole(self, loop: ast.stmt) -> bool:
        """Whether a loop moves as it is, since no part of it stays."""
        inner = [node for node in ast.walk(loop) if isinstance(node, ast.stmt) and not blocks_of(node)]
        is_hoisted_from = any(hoist.statement in inner for hoist in self.hoists.values())
        return not is_hoisted_from and all(
            s in self.placement.moved or isinstance(s, ast.Pass) for s in inner
        )

    def carrier(self, loop: ast.stmt) -> str:
        """The list in which a loop that stays hands its variables to the copy that moves."""
        return self.fresh(loop, "layers", loop)

    def hoist(
        self,
        expression: ast.expr,
        what: str,
        stem: str,
        holds: list[tuple[Frame, Value]],
        vacated: bool = False,
    ) -> Hoist:
        if expression not in self.hoists:
            statement = statement_of(expression)
            inside = list(ancestors(expression))
            guards: tuple[type, ...] = (ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)
            guards += () if isinstance(expression, ast.Name) or what != "value" else (ast.IfExp,)
            is_guarded = any(isinstance(above, guards) for above in inside[: inside.index(statement)])
            in_inner_function = any(above in self.placement.moved for above in ancestors(statement))
            if (
                is_guarded
                or is_elif(statement)
                or in_inner_function
                or self.placement.is_steered(statement)
                and not isinstance(statement, ast.For)
            ):
                raise Obstacle.VARIABLE_CREATION.at(
                    self.at(expression),
                    "this must be evaluated once, but stands in code that runs with each step",
                )
            name = self.fresh(expression, stem, expression, vacated)
            place = self.reuse.across_passes.get(expression, statement)
            self.hoists[expression] = Hoist(name, expression, what, holds, place)
        return self.hoists[expression]

    def define(self, module: Module, name: str, text: str) -> None:
        """Add a definition after the imports."""
        self.definitions[module][name] = text.split("\n")
        self.needs_keras_3 |= ".keras." in text  # a subclass leans on how its base works

    def is_renamed(self, function: ast.AST, name: str) -> bool:
        """Whether a local that is kept on `self` is written as `self.name` throughout."""
        bindings = self.module_of(function).index.scopes[function].bindings.get(name, ())
        return all(isinstance(b, ast.Name) and isinstance(statement_of(b), ast.Assign) for b in bindings)

    def promote(self, function: ast.AST, name: str) -> str:
        """Keep a local of a constructor on `self`; return the attribute's name."""
        if (function, name) not in self.promoted:
            frame = self.units.contexts[function][0]
            taken = set(_MODULE_ATTRIBUTES) | {
                new for (other, _), new in self.promoted.items() if other is function
            }
            if self.units.form(frame) is Form.MEMBER:
                taken = {*frame.module.index.attributes, *self.promoted.values()} - {"shape"}
                taken |= {
                    n
                    for scope in frame.module.index.scopes.values()
                    if isinstance(scope.node, ast.ClassDef)
                    for n in scope.bindings
                }
            is_new = name in self._given[frame.module]
            self.promoted[function, name] = next(
                n for n in (name + "_" * k for k in range(99)) if is_new or n not in taken
            )
        return self.promoted[function, name]


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text).strip("_") or "value"
    return f"_{name}" if name[0].isdigit() else f"{name}_" if keyword.iskeyword(name) else name
