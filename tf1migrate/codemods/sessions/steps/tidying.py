"""Put the statements of a new function in order, and drop what is spare."""

from __future__ import annotations

import ast
from dataclasses import replace

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES
from tf1migrate.codemods.sessions.plan.requests import Request
from tf1migrate.codemods.sessions.steps.items import Item


def tidied(items: list[Item], request: Request, returned: set[str]) -> list[Item]:
    items = [item for item in items if not item.assignment or item.assignment.target != item.assignment.value]
    return _without_spare_names(_feeds_when_needed(_updates_last(items, request)), returned)


def _updates_last(items: list[Item], request: Request) -> list[Item]:
    """A run's other fetches saw the variables as they were before the update."""
    used = {
        source for node in request.needed if node.op != Op.GROUP for source in node.inputs + node.controls
    }
    early: list[Item] = []
    late: list[Item] = []
    for number, item in enumerate(items):
        updates = [node for node in item.nodes if node.op in UPDATES]
        rest = items[number + 1 :]
        is_free = not any(
            item.reads.intersection(o.writes) or o.reads.intersection(item.writes) for o in rest
        )
        (late if updates and is_free and not used.intersection(updates) else early).append(item)
    return early + late


def _feeds_when_needed(items: list[Item]) -> list[Item]:
    """A feed is converted right before its first use, so that steps with other feeds can share the rest."""
    ordered: list[Item] = []
    waiting: list[Item] = []
    for item in items:
        if item.nodes and all(node.op == Op.PLACEHOLDER for node in item.nodes) and not item.is_compound:
            waiting.append(item)
            continue
        due = [
            feed
            for feed in waiting
            if {*item.reads, *item.writes} & set(feed.writes) or set(item.writes) & feed.reads
        ]
        ordered += [*due, item]
        waiting = [feed for feed in waiting if feed not in due]
    return ordered + waiting


def _without_spare_names(items: list[Item], returned: set[str]) -> list[Item]:
    """An effect whose value nothing reads needs no name."""
    read = returned.union(*(item.reads for item in items))
    return [
        replace(item, lines=[item.assignment.value])
        if item.assignment and len(item.writes) == 1 and item.writes[0] not in read
        else item
        for item in items
    ]


def check_order(items: list[Item], inputs: dict[Node, str], place: Node) -> None:
    known = {name for names in inputs.values() for name in names.split(", ")}
    local = {name for item in items for name in item.writes}
    for item in items:
        is_one_step = (
            len(item.tree.body) == 1
            and not item.is_compound
            and not isinstance(item.tree.body[0], ast.FunctionDef)
        )
        free = item.reads - _inner_names(item) - (set() if is_one_step else set(item.writes))
        if early := (free & local) - known:
            raise Obstacle.MIXED_STATEMENT.at(
                item.nodes[0] if item.nodes else place, f"`{min(early)}` would be used before it is computed"
            )
        known.update(item.writes)


def _inner_names(item: Item) -> set[str]:
    nodes = list(ast.walk(item.tree))
    targets = (n for node in nodes if isinstance(node, ast.comprehension) for n in ast.walk(node.target))
    return {n.id for n in targets if isinstance(n, ast.Name)} | {
        n.arg for n in nodes if isinstance(n, ast.arg)
    }
