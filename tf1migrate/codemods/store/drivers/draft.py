"""What the parts of this rule share: the analysis, and the edits and obstacles so far."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from tf1migrate.analysis.points_to.solver import solve
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.store.drivers.roles import Roles
from tf1migrate.codemods.store.drivers.tally import Programs, Tally
from tf1migrate.codemods.store.drivers.unused import unused_functions
from tf1migrate.core.edits import Edit, Remove
from tf1migrate.core.imports import support

STEPS = support("steps")


class Draft:
    def __init__(
        self,
        project: Project,
        programs: Programs,
        left: Collection[ast.stmt],
        remembered: Collection[ast.AST] = (),
    ) -> None:
        """`left` has top-level statements that none of the programs reaches, and that stay in graph mode."""
        self.project, self.programs, self._left = project, programs, left
        loaded = dict.fromkeys(module for modules in programs.values() for module in modules)
        self.facts = solve(project, list(loaded), left)
        self.roles = Roles(self.facts, remembered)
        self.edits: dict[Path, list[Edit]] = defaultdict(list)
        self.obstacles: list[Refusal] = []
        self.removed: set[ast.AST] = set()
        self.driving: set[ast.AST] = set()  # the edited nodes that no longer work in graph mode
        self.called_forms: dict[ast.AST, str] = {}  # of those, each that became a call of this support name
        self.restarts: set[ast.AST] = set()  # the statements that start the streams again
        self.managed: set[ast.AST] = set()  # the Sessions and graphs that `managed` has seen to
        self.reviews: list[tuple[ast.AST, str, str]] = []  # each with its message and its topic
        blocks = (node for node in self.roles.nodes if isinstance(node, ast.With))
        self.new_graphs: set[ast.AST] = {
            *self.roles.calls_of("reset_default_graph"),
            *(block for block in blocks if any(self._enters_new_graph(item) for item in block.items)),
        }

    def absorb(self, other: Draft) -> None:
        """Take over the results for other programs, which may share files with these."""
        for path, edits in other.edits.items():
            self.edits[path] += [edit for edit in edits if edit not in self.edits[path]]
        self.obstacles += other.obstacles
        self.removed |= other.removed
        self.driving |= other.driving
        self.called_forms |= other.called_forms
        self.reviews += other.reviews
        self.facts.modules |= other.facts.modules

    def edit(self, node: ast.AST, edit: Edit, works_in_graph_mode: bool = False) -> None:
        if not self.is_left(node):
            self.edits[self.facts.module_of(node).path].append(edit)
            self.driving.update([] if works_in_graph_mode else [node])

    def remove(self, node: ast.AST) -> None:
        if node not in self.removed and not self.is_left(node):
            self.removed.add(node)
            self.edit(node, Remove(node))

    def is_gone(self, node: ast.AST) -> bool:
        return not self.removed.isdisjoint((node, *ancestors(node)))

    def is_unused(self, node: ast.AST) -> bool:
        return not self._unused.isdisjoint(ancestors(node))

    @cached_property
    def _unused(self) -> set[ast.AST]:
        return unused_functions(self.roles)

    def is_left(self, node: ast.AST) -> bool:
        return bool(self._left) and any(above in self._left for above in (node, *ancestors(node)))

    def refuse(self, obstacle: Obstacle, node: ast.AST, reason: str) -> None:
        if not self.is_left(node):
            self.obstacles.append(obstacle.at(self.facts.location(node), reason))

    def tally(
        self, marks: Collection[ast.AST], releases: Collection[ast.AST] = (), resets: Collection[ast.AST] = ()
    ) -> Tally:
        return Tally(self.roles, self.programs, marks, releases, resets)

    def _enters_new_graph(self, item: ast.withitem) -> bool:
        """`tf.Graph().as_default()`, or the same for a graph that is entered only here."""
        entered = item.context_expr
        if self.roles.method(entered, Sort.GRAPH) != "as_default":
            return False
        graphs = self.facts.values[entered]
        entries = (c for c in self.roles.calls if self.roles.method(c, Sort.GRAPH) == "as_default")
        is_only = not any(call is not entered and self.facts.values[call] & graphs for call in entries)
        same_block = self.facts.module_of(entered).index.scope_of
        return is_only and all(graph.at and same_block(graph.at) is same_block(entered) for graph in graphs)
