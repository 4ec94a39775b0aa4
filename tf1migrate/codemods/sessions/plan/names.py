"""What the program called each node, and names for what is new."""

from __future__ import annotations

import ast
import keyword
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import count

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Binding, Graph, Node, literal, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.sessions.syntax import tree_of
from tf1migrate.core.imports import stand_in


class Names:
    def __init__(self, trace: Trace, modules: Mapping[ast.AST, Module]) -> None:
        self._trace, self._modules = trace, modules
        self._fresh: dict[object, str] = {}
        # Each new name, with the top-level functions that it is local to; None stands for the whole file.
        self._given: dict[ast.AST, dict[str, set[ast.AST | None]]] = defaultdict(dict)
        self._makers: dict[tuple[str, Graph], list[ast.AST]] = defaultdict(list)
        self._keys: dict[tuple[ast.AST, str], str] = {}

    @cached_property
    def bindings(self) -> list[Binding]:
        """All of them, in the order of time."""
        spaces = (*self._trace.frames, *self._trace.instances)
        return sorted((b for space in spaces for b in space.history), key=lambda binding: binding.time)

    @cached_property
    def bindings_of(self) -> dict[Node, list[Binding]]:
        """Those whose value holds each node."""
        found = defaultdict(list)
        for binding in self.bindings:
            for node in nodes_in(binding.value):
                found[node].append(binding)
        return found

    def name_of(self, node: Node, default: str = "value") -> str:
        """What the program first called a node."""
        bindings = self.bindings_of[node]
        lasting = (b for b in bindings if not any(isinstance(step.statement, ast.For) for step in b.steps))
        direct = (binding.name for binding in lasting if binding.value is node)
        entries = (entry for binding in bindings for entry in getattr(binding.value, "entries", {}).values())
        labels = (node.constant("name"), *(literal(entry.key) for entry in entries if entry.value is node))
        label = next((identifier(text) for text in labels if isinstance(text, str)), default)
        return next((name for name in direct if name != "_"), label)

    def key_of(self, node: Node) -> str:
        """The name that a fed node goes by, as a parameter and as the key of a feed dict."""
        name = self.name_of(node, "batch" if node.op == Op.GET_NEXT else "inputs")
        maker = node.expression if node.op == Op.PLACEHOLDER else node.step.statement
        if (maker, name) not in self._keys:
            rivals = self._makers[name, node.graph]
            rivals.append(maker)
            self._keys[maker, name] = _numbered(name, len(rivals))
        return self._keys[maker, name]

    def fresh(self, key: object, stem: str, near: ast.AST, vacated: bool = False) -> str:
        """A name that nothing else in the file has. `vacated` says that the stem's old meaning is gone."""
        if key not in self._fresh:
            tree, stem = tree_of(near), identifier(stem)
            module, given = self._modules[tree], self._given[tree]
            # A hoisted name is local to its function, so another top-level function may have it too.
            top = next((above for above in ancestors(near) if above in module.tree.body), None)
            home = top if key is near and isinstance(top, ast.FunctionDef) else None

            def is_free(name: str) -> bool:
                is_used = module.index.is_taken(name) or _is_on_self(module, name)
                is_given = name in given and (home is None or bool(given[name] & {None, home}))
                return not is_given and (vacated and name == stem or not is_used)

            self._fresh[key] = next(filter(is_free, (_numbered(stem, number) for number in count(1))))
            given.setdefault(self._fresh[key], set()).add(home)
        return self._fresh[key]

    def given(self, near: ast.AST) -> set[str]:
        """The new names of a file so far."""
        return set(self._given[tree_of(near)])

    def builtin(self, name: str, near: ast.AST) -> str:
        """TF1 tutorials like to call an iterator `iter`."""
        scopes = self._modules[tree_of(near)].index.scopes.values()
        return f"{stand_in('builtins')}.{name}" if any(name in scope.bindings for scope in scopes) else name


def _numbered(stem: str, number: int) -> str:
    return f"{stem}_{number}" if number > 1 else stem


def _is_on_self(module: Module, name: str) -> bool:
    return any(getattr(use.value, "id", "") == "self" for use in module.index.attributes.get(name, ()))


def identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text).strip("_") or "value"
    return f"_{name}" if name[0].isdigit() else f"{name}_" if keyword.iskeyword(name) else name
