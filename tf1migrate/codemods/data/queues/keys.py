"""The key that a read gives beside its record. A plain dataset has none."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Node, held_by, nodes_in
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_models.queues import options_of
from tf1migrate.codemods.data.queues.pipelines import frames_of
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.flows import Opening
from tf1migrate.codemods.data.streams.structures import Structure
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import Variables, home_of, path_of
from tf1migrate.core.findings import Location


def key_use(traces: Traces, site: QueueCall) -> Location | None:
    above, targets = parent(site.call), _targets(site.call)
    if isinstance(above, ast.Subscript) and ast.unparse(above.slice) in ("1", "-1"):
        return None
    return _key_use(traces, site, targets[0]) if targets else site.nodes[0].location


def opening_of(call: ast.Call, dataset: Chain, noun: str, has_keys: bool) -> Opening:
    """The dataset's element takes the place of the pair, or of its record."""
    if has_keys:
        return Opening(call, dataset, Structure.TUPLE, noun)
    if isinstance(above := parent(call), ast.Subscript):
        return Opening(above, dataset, Structure.SINGLE, noun)
    return Opening(call, dataset, Structure.SINGLE, noun, _targets(call)[1])


def _key_use(traces: Traces, site: QueueCall, target: ast.expr) -> Location | None:
    module, nodes = site.edits.module, set(site.nodes)
    last = (path_of(target) or "").rpartition(".")[2]
    if not last:
        return module.location(target)

    def is_key(node: Node) -> bool:
        return node.arguments.get("self") in nodes and node.constant("of") == "key"

    for trace in traces.reaching(site.call):
        for node, evaluations in trace.evaluations.items():
            if last in (getattr(node, "id", None), getattr(node, "attr", None)):
                for evaluation in evaluations:
                    if any(map(is_key, options_of(nodes_in(evaluation.value)))):
                        return evaluation.step.location
        # An object that goes to a caller out of sight takes its key along.
        for frame in (frames_of(node)[-2:][0] for node in trace.nodes if node in nodes):
            if frame.born > trace.probes_start and any(map(is_key, held_by(frame.result))):
                return module.location(target)
    unseen = Variables(module, home_of(target)).uses(last) if isinstance(target, ast.Name) else []
    return next((module.location(use) for use in unseen if last != "_" and not traces.values(use)), None)


def _targets(call: ast.Call) -> list[ast.expr]:
    """Of `key, value = call`."""
    above = parent(call)
    if isinstance(above, ast.Assign) and len(above.targets) == 1:
        targets: list[ast.expr] = getattr(above.targets[0], "elts", [])
        if len(targets) == 2 and not any(isinstance(target, ast.Starred) for target in targets):
            return targets
    return []
