"""The functions that single examples pass through on their way to a batch."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Frame,
    Instance,
    Node,
    Value,
    held_by,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.analysis.tf_models.queues import BATCHES
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.pipelines import (
    Examples,
    Pipeline,
    exclude_each_other,
    frames_of,
    is_repeated,
    is_source,
)
from tf1migrate.codemods.data.streams.traces import stack
from tf1migrate.codemods.data.streams.variables import Variables, path_of
from tf1migrate.source.syntax import start_of


@dataclass
class Routes:
    returning: dict[ast.FunctionDef, Module] = field(default_factory=dict)  # will return a dataset
    # Will take a dataset for these parameters.
    taking: dict[ast.FunctionDef, list[str]] = field(default_factory=dict)
    # Leave examples in these attributes.
    keeping: dict[ast.FunctionDef, list[str]] = field(default_factory=dict)
    using: dict[ast.FunctionDef, ast.FunctionDef] = field(default_factory=dict)  # batch what another kept
    relaying: dict[ast.FunctionDef, ast.For] = field(default_factory=dict)  # loop over threads' examples
    has_rivals: bool = False  # several batches take the same examples
    uncalled: set[ast.FunctionDef] = field(default_factory=set)  # of those that take one
    modules: dict[ast.AST, Module] = field(default_factory=dict)
    flowing: set[ast.AST] = field(default_factory=set)  # calls whose examples stay in their dataset


def routes_of(pipeline: Pipeline) -> Routes:
    routes = Routes()
    sources = [(e, node) for e, nodes in pipeline.nodes.items() for node in nodes if is_source(node)]
    for examples, source in sources:
        batches = examples.batches.get(source, [])
        for number, batch in enumerate(batches):
            rivals = (
                other
                for other in batches[:number]
                if not _are_alternatives(other, batch) and not _may_pass_through(source, other, batch)
            )
            routes.has_rivals |= any(rivals) or is_repeated(batch, source)
            _follow(routes, examples, source, batch)
    for examples, source in sources:
        site: ast.AST | None = source.expression
        for frame in frames_of(source):
            is_passed_on = frame.node in routes.returning and source in _in(examples, held_by(frame.result))
            is_kept = frame.node in routes.keeping and source in _in(examples, held_by(_self_of(frame)))
            if site and (examples.batches.get(source) or is_passed_on or is_kept):
                routes.flowing.add(site)
            site = frame.call if frame.node in routes.returning else None
    if not sources:
        _follow_parameters(routes, pipeline)
    return routes


def _are_alternatives(first: Node, second: Node) -> bool:
    in_one_choice = any(isinstance(above, ast.IfExp) for above in ancestors(first.expression))
    return first.step is second.step and in_one_choice or exclude_each_other(first, second)


def _may_pass_through(source: Node, filling: Node, batch: Node) -> bool:
    """Whether the batch takes its examples either as they are, or from the queue that they went into."""
    given = upstream(batch.inputs)
    choices = [node for node in given if node.op == Op.CHOICE]
    return filling.facts.get("queue") in given and source not in upstream(batch.inputs, choices)


def _follow_parameters(routes: Routes, pipeline: Pipeline) -> None:
    """A function that nothing calls may plainly batch what it is given."""
    for batch in (node for nodes in pipeline.sites.values() for node in nodes if node.op in BATCHES):
        frame, given = batch.step.frame, batch.sources.get("tensors")
        items = getattr(given, "elts", None) or getattr(given, "values", [])
        names = {getattr(item, "id", "") for item in items}
        is_plain = isinstance(frame.node, ast.FunctionDef) and parent(frame.node) is frame.module.tree
        is_unset = not any(binding.steps and binding.name in names for binding in frame.history)
        is_plain &= batch.constant("enqueue_many", False) is False  # or callers may pass whole arrays
        if is_plain and is_unset and names and frame.call is None and not nodes_in(batch.facts["example"]):
            function = _function(routes, frame, batch)
            if names.issubset(_parameters(function)):
                routes.taking[function] = [name for name in _parameters(function) if name in names]
                routes.uncalled.add(function)


def _in(examples: Examples, nodes: list[Node]) -> frozenset[Node]:
    return examples.sources_of(*nodes)


def _follow(routes: Routes, examples: Examples, source: Node, batch: Node) -> None:
    outward, inward = frames_of(source), frames_of(batch)
    if outward[-1] is not inward[-1]:
        raise Blocked(batch, "batches examples that another file reads while it is imported")
    common = next(frame for frame in inward if frame in outward)
    outward, inward = [f for f in outward if f not in inward], [f for f in inward if f not in outward]
    if not inward and _is_read_for_later_calls(examples, source, batch, common):
        routes.using[_function(routes, common, batch)] = _function(
            routes, _keeper(routes, examples, source, common, [common]), source
        )
        routes.has_rivals = True
    for frame in inward:
        function = _function(routes, frame, batch)
        given = (b for b in frame.history if not b.steps and b.name in _parameters(function))
        if names := [b.name for b in given if source in _in(examples, nodes_in(b.value))]:
            if loop := _relay(frame, names, batch):
                routes.relaying[function] = loop
                continue
            known = {*routes.taking.get(function, []), *names}
            routes.taking[function] = [name for name in _parameters(function) if name in known]
            continue
        keeper = _keeper(routes, examples, source, frame, outward)
        routes.using[function] = _function(routes, keeper, source)
        outward = outward[: outward.index(keeper)]
        break
    for frame in outward:
        function = _function(routes, frame, source)
        if source not in _in(examples, held_by(frame.result)):
            raise Blocked(
                frame.module.location(function), "hands on its examples other than by returning them"
            )
        routes.returning[function] = frame.module


def _relay(frame: Frame, names: list[str], batch: Node) -> ast.For | None:
    """The loop through which a helper takes the example of each thread of its join from a parameter."""
    variables = Variables(frame.module, frame.node)
    loops = [parent(use) for name in names for use in variables.uses(name)]
    is_own = batch.op.endswith("_join") and batch.frame is frame and len(loops) == 1
    is_plain = is_own and len(variables.scope.bindings[names[0]]) == 1
    return loops[0] if is_plain and isinstance(loops[0], ast.For) and parent(loops[0]) is frame.node else None


def _is_read_for_later_calls(examples: Examples, source: Node, batch: Node, frame: Frame) -> bool:
    """`if is_first_tower: self.image = read()`, and then a batch of `self.image` at each call."""
    read = next((step.statement for step in stack(source.step) if step.frame is frame), None)
    branch = parent(read) if read else None
    if not isinstance(branch, ast.If) or branch.orelse or branch in ancestors(batch.expression):
        return False
    return bool(_held(examples, source, frame))


def _held(examples: Examples, source: Node, user: Frame) -> dict[str, Binding]:
    """The attributes of `self` that a function names, and that hold examples."""
    slots = owner.slots if isinstance(owner := _self_of(user), Instance) else {}
    paths = sorted((node for node in ast.walk(user.node) if isinstance(node, ast.Attribute)), key=start_of)
    return {
        f"self.{node.attr}": binding
        for node in paths
        if path_of(node) == f"self.{node.attr}" and (binding := slots.get(node.attr))
        if source in _in(examples, nodes_in(binding.value))
    }


def _keeper(routes: Routes, examples: Examples, source: Node, user: Frame, makers: list[Frame]) -> Frame:
    """The call that left examples in the attributes of `self` that `user` batches."""
    held = _held(examples, source, user)
    keepers = {step.frame.node for binding in held.values() for step in binding.steps}
    for keeper in (frame for frame in makers if keepers == {frame.node}):
        known = routes.keeping.setdefault(_function(routes, keeper, source), list(held))
        if _self_of(keeper) is _self_of(user) and known == list(held):
            return keeper
    raise Blocked(user.module.location(user.node), "gets its examples other than as arguments")


def _self_of(frame: Frame) -> Value | None:
    return frame.slots["self"].value if "self" in frame.slots else None


def _function(routes: Routes, frame: Frame, node: Node) -> ast.FunctionDef:
    if not isinstance(frame.node, ast.FunctionDef):
        raise Blocked(node, "is a part of the pipeline that stands in a lambda or a class")
    routes.modules[frame.node] = frame.module
    return frame.node


def _parameters(function: ast.FunctionDef) -> list[str]:
    return [parameter.arg for parameter in (*function.args.args, *function.args.kwonlyargs)]
