"""Parts that a loop of the driver runs again and again.

Each part is traced again with every later one. So a part that only computes from other steps gets a small
model of its own, and any other is left as it is only if no step has run, or each round initializes:
such loops are short.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to import tensorflow
from tf1migrate.analysis.points_to.values import HOLDERS, TENSORS, TRACED, Sort
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.catalog.symbols import Kind, Needs, lookup
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.parts import Part, Parts
from tf1migrate.codemods.store.drivers.purity import CHANGES
from tf1migrate.codemods.store.drivers.roles import Does
from tf1migrate.codemods.store.drivers.tally import ENDLESS

_STATELESS = re.compile(
    r"assign(_add|_sub)?|scatter_\w+|group|no_op|control_dependencies|name_scope|io\.read_file"
    r"|debugging\.(check_numerics|assert_\w+)"
)
# What an input has in common with the tensor that it stands for.
_SAME_MEMBERS = {
    *("shape", "get_shape", "dtype", "op", "values", "indices", "dense_shape", "c", "h"),
    *("items", "keys", "get", "append", "extend"),
}
_HANDING_ON = (ast.List, ast.Tuple, ast.Dict, ast.Starred, ast.IfExp, ast.BinOp, ast.Subscript, ast.keyword)


def derived_parts(draft: Draft, parts: Parts) -> set[Part]:
    roles, found = draft.roles, set[Part]()
    initializers = [run.call for run in roles.runs.values() if _starts_a_model(draft, run.fetches)]
    for part in parts.found:
        part.is_lazy &= not part.inputs
    candidates = _endless(draft, [part for part in parts.found if not part.is_lazy])  # rules out most
    for part in (part for part in candidates if _endless(draft, [part])):
        if (search := _Search(draft, parts)).is_derived(part):
            found |= search.parts
        elif _endless(draft, [part], initializers) and draft.tally(roles.runs).before.get(part.roots[-1]):
            draft.refuse(Obstacle.LINE_VARIES, part.roots[0], "a loop of the driver adds to the model here")
    for call in (call for call in roles.calls if call in roles.lookups and call in parts.inside):
        if call in parts.of_node and (search := _Search(draft, parts)).is_derived(parts.of_node[call]):
            found |= search.parts  # only these see the driver's variable scope
        else:
            draft.refuse(Obstacle.MIXED_STATEMENT, call, "both the model and the driver are in this scope")
    return found


def _endless(draft: Draft, parts: list[Part], resets: Iterable[ast.AST] = ()) -> list[Part]:
    restarts = {*draft.new_graphs, *draft.roles.calls_of("Graph"), *resets}
    counts = draft.tally({part.roots[-1] for part in parts}, resets=restarts).before
    return [part for part in parts if counts.get(part.roots[-1], 0) >= ENDLESS]


def _starts_a_model(draft: Draft, fetches: ast.expr) -> bool:
    """Metrics are started again for each epoch."""
    return draft.facts.holds(fetches, {Sort.INITIALIZER}) and "local" not in called_word(fetches)


class _Search:
    """Follows the results of a part, which only runs and other derived parts may get."""

    def __init__(self, draft: Draft, parts: Parts) -> None:
        self._facts, self._roles, self._all = draft.facts, draft.roles, parts
        self._fetches = {run.fetches for run in draft.roles.runs.values()}
        self._seen: set[ast.AST] = set()
        self.parts: set[Part] = set()

    def is_derived(self, part: Part) -> bool:
        if part in self.parts:
            return True
        self.parts.add(part)
        if (
            part.inputs
            or part.is_scope
            or not all(map(self._is_stateless, self._all.reached_from(part.nodes)))
        ):
            return False
        if isinstance(part.roots[0], ast.expr):
            return self._is_consumed(part.roots[0])
        stores = (node for node in part.nodes if isinstance(getattr(node, "ctx", None), ast.Store))
        has_definition = any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in part.nodes)
        return not has_definition and all(self._reads_are_consumed(store, part) for store in stores)

    def _is_stateless(self, node: ast.AST) -> bool:
        facts, roles = self._facts, self._roles
        if node in roles.lookups:
            return True
        if facts.sorts(node) & {Sort.OBJECT, Sort.ITERATOR, Sort.INITIALIZER}:
            return isinstance(parent(node), ast.withitem) and called_word(node) == "name_scope"
        if isinstance(node, ast.Attribute | ast.Subscript):
            is_stored = isinstance(node.ctx, ast.Store) and facts.holds(node, TRACED, HOLDERS)
            if is_stored or getattr(node, "attr", "") in CHANGES and facts.holds(node.value, TRACED, HOLDERS):
                return self._is_made_here(node.value)
        if isinstance(node, ast.Attribute) and facts.sorts(node.value) & TENSORS:
            return node.attr in _SAME_MEMBERS
        if not isinstance(node, ast.Call) or Does.BUILD not in roles.own(node):
            return not isinstance(node, ast.Global | ast.Nonlocal)
        if libraries := facts.libraries(node.func):
            return all(map(_makes_no_state, libraries))
        return bool(roles.method(node, *TENSORS, Sort.VARIABLE) or facts.callees.get(node))

    def _is_made_here(self, box: ast.expr) -> bool:
        """A list or a dict that model code makes, and so hands on only by its name."""
        made = map(parent, self._facts.reaching.get(box) or [box])
        return all(
            isinstance(statement, ast.Assign)
            and isinstance(statement.value, ast.List | ast.Dict)
            and function_of(statement) is function_of(box)
            and self._all.of_node.get(statement) is self._all.of_node.get(box)
            for statement in made
        )

    def _reads_are_consumed(self, binding: ast.AST, home: Part | None = None) -> bool:
        facts = self._facts
        if not self._all.holds_trace(binding):
            return True
        if isinstance(binding, ast.Tuple | ast.List):
            return all(self._reads_are_consumed(item, home) for item in binding.elts)
        if not isinstance(binding, ast.Name | ast.arg):
            return home is not None  # `_is_stateless` has seen it
        name = binding.id if isinstance(binding, ast.Name) else binding.arg
        index = facts.module_of(binding).index
        reads = (read for read, _ in index.reads.get(name, ()) if binding in facts.reaching.get(read, ()))
        is_private = (index.scope_of(binding), name) not in facts.exported
        return is_private and all(
            self._is_consumed(read) for read in reads if not home or read not in home.nodes
        )

    def _is_consumed(self, node: ast.AST) -> bool:
        if node in self._seen:
            return True
        self._seen.add(node)
        facts, above = self._facts, parent(node)
        if (part := self._all.of_node.get(node)) and part not in self.parts:
            return self.is_derived(part)
        if part and node is not part.roots[0] or node in self._fetches or isinstance(above, ast.Expr):
            return True
        if node in self._all.inside and not part:
            return False
        if takers := facts.parameters.get(node):
            return all(map(self._reads_are_consumed, takers))
        if isinstance(above, ast.Assign):
            return all(map(self._reads_are_consumed, above.targets))
        if isinstance(above, ast.For):
            return self._reads_are_consumed(above.target)
        if isinstance(above, ast.Return):
            calls = (call for call in self._roles.nodes if function_of(above) in self._roles.called(call))
            return all(map(self._is_consumed, calls))
        is_key = node in getattr(above, "keys", ()) or node is getattr(above, "slice", None)
        return isinstance(above, _HANDING_ON) and not is_key and self._is_consumed(above)


def _makes_no_state(library: str) -> bool:
    name = tensorflow.name_of(library)
    if name is None or tensorflow.is_host(library):
        return name != "get_static_value"
    symbol = lookup(name)
    is_pure = symbol and symbol.kind in (Kind.PURE, Kind.RANDOM) and symbol.needs is Needs.NOTHING
    return bool(is_pure and not name.startswith("losses.") or _STATELESS.fullmatch(name))
