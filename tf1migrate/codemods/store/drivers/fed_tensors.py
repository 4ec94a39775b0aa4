"""Where an input can take the place of a computed tensor that a run feeds, for all that reads the tensor."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf1migrate.analysis.origins import is_none
from tf1migrate.analysis.points_to.values import TENSORS, Facts, Sort
from tf1migrate.analysis.scopes import function_of, own_returns, parent
from tf1migrate.codemods.store.drivers.roles import Roles

Sites = set[ast.expr]  # values, or else the targets that a call's results are unpacked into


class _Unknown(Exception):
    pass


def sites_of(roles: Roles, key: ast.AST) -> Sites:
    """Empty if the tensor cannot be followed back to where it is made."""
    try:
        return _Search(roles).origins(key) if roles.facts.sorts(key) - {Sort.NONE} <= TENSORS else set()
    except _Unknown:
        return set()


class _Search:
    def __init__(self, roles: Roles) -> None:
        self._roles, self._facts = roles, roles.facts
        self._seen: set[ast.AST] = set()

    def origins(self, node: ast.AST) -> Sites:
        if node in self._seen or is_none(node):
            return set()
        self._seen.add(node)
        if isinstance(node, ast.IfExp):
            return self._all([node.body, node.orelse])
        if isinstance(node, ast.Name) and self._facts.reaching.get(node):
            return set().union(*map(self._bound_to, self._facts.reaching[node]))
        if isinstance(node, ast.Attribute) and not self._facts.callees.get(node):
            return set().union(*map(self._bound_to, self._stores(node)))
        if isinstance(node, ast.Call) and not self._is_new(node, None):
            return self._all(self._returned(node, None))
        if isinstance(node, ast.Call | ast.BinOp | ast.UnaryOp):
            return {node}
        raise _Unknown

    def _all(self, nodes: Iterable[ast.AST]) -> Sites:
        return set().union(*map(self.origins, nodes))

    def _stores(self, read: ast.Attribute) -> list[ast.Attribute]:
        values = self._facts.values
        if self._facts.sorts(read.value) - {Sort.NONE} != {Sort.INSTANCE}:
            raise _Unknown
        same = (
            node for node in self._roles.nodes if isinstance(node, ast.Attribute) and node.attr == read.attr
        )
        stores = [n for n in same if isinstance(n.ctx, ast.Store) and values[n.value] & values[read.value]]
        if not values[read] <= frozenset().union(*(values[store] for store in stores)):
            raise _Unknown  # `setattr`, or the class, gives it too
        return stores

    def _bound_to(self, target: ast.AST) -> Sites:
        above = parent(target)
        if isinstance(target, ast.arg):
            return self._all(self._facts.arguments_for(target))
        if isinstance(above, ast.Assign):
            return self.origins(above.value)
        statement = above and parent(above)
        if not (isinstance(above, ast.Tuple) and isinstance(statement, ast.Assign)) or _is_open(above):
            raise _Unknown
        assert isinstance(target, ast.expr)
        value, position = statement.value, above.elts.index(target)
        if isinstance(value, ast.Tuple) and not _is_open(value):
            return self._all(value.elts[position : position + 1])
        if not isinstance(value, ast.Call) or len(statement.targets) > 1:
            raise _Unknown
        return {target} if self._is_new(value, position) else self._all(self._returned(value, position))

    def _returned(self, call: ast.Call, position: int | None) -> list[ast.expr]:
        found = []
        for function in self._facts.callees.get(call, ()):
            returns = own_returns(function)
            values = [function.body] if isinstance(function, ast.Lambda) else [n.value for n in returns]
            for value in filter(None, values):
                if position is None:
                    found.append(value)
                elif isinstance(value, ast.Tuple) and not _is_open(value):
                    found += value.elts[position : position + 1]
                else:
                    raise _Unknown
        return found

    def _is_new(self, node: ast.AST, position: int | None, depth: frozenset[ast.AST] = frozenset()) -> bool:
        """Whether nothing has read or kept this tensor yet."""
        if node in depth:
            return False
        if isinstance(node, ast.Call):
            return all(self._is_new(value, None, depth | {node}) for value in self._returned(node, position))
        if not isinstance(node, ast.Name):
            return isinstance(node, ast.BinOp | ast.UnaryOp)
        statements = [parent(binding) for binding in self._facts.reaching.get(node, ())]
        return _is_only_returned(self._facts, node) and all(
            isinstance(statement, ast.Assign)
            and len(statement.targets) == 1
            and self._is_new(statement.value, None, depth | {node})
            for statement in statements
        )


def _is_only_returned(facts: Facts, name: ast.Name) -> bool:
    bindings = facts.reaching.get(name, set())
    reads = (read for read, _ in facts.module_of(name).index.reads[name.id] if read is not name)
    is_local = all(function_of(binding) is function_of(name) for binding in bindings)
    return is_local and all(
        bindings.isdisjoint(facts.reaching.get(read, ())) or isinstance(parent(read), ast.Return)
        for read in reads
    )


def _is_open(items: ast.Tuple) -> bool:
    return any(isinstance(item, ast.Starred) for item in items.elts)
