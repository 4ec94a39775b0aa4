"""Find the parts of moved statements that must still be evaluated once, such as new variables."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.lookups import is_called
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Frame, Node, Value, ValueKind, upstream
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_models.layers import shaped_settings
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES, fed_dtype, fed_nodes
from tf1migrate.codemods.sessions.plan.function_kinds import Form, nodes_under
from tf1migrate.codemods.sessions.plan.purity import STATE_KINDS
from tf1migrate.codemods.sessions.plan.shared import Hoist, Shared, identifier
from tf1migrate.codemods.sessions.syntax import blocks_of

_MADE: dict[str, str] = {Op.WEIGHTS: "layer", Op.METRIC: "metric", Op.ITERATOR: "iterator"}


def is_lasting(shared: Shared, expression: ast.expr) -> bool:
    """Whether nothing in an expression is per run."""
    if expression not in shared.lasting:
        shared.lasting[expression] = _is_lasting(shared, expression)
    return shared.lasting[expression]


def _is_lasting(shared: Shared, expression: ast.expr) -> bool:
    made = shared.staging.made_at.get(expression, ())
    if isinstance(expression, ast.Attribute) and is_called(expression):
        return False  # a bound method is no value to keep; its object may be
    if any(node.op == Op.OPTIMIZER for node in made):
        return True
    if shared.staging.is_gone_at(expression) or any(node in shared.staging.per_run for node in made):
        return False
    for evaluation in shared.evaluations(expression):
        if evaluation.binding and shared.placement.is_dropped(evaluation.binding):
            return False
    parts = (
        getattr(child, "value", None) if isinstance(child, ast.keyword) else child
        for child in ast.iter_child_nodes(expression)
    )
    parts = (part.value if isinstance(part, ast.Attribute) and is_called(part) else part for part in parts)
    return all(is_lasting(shared, part) for part in parts if isinstance(part, ast.expr))


def hoist_value(shared: Shared, expression: ast.expr) -> Hoist:
    holds = [(shared.units.lexical_frame(s.frame), s.value) for s in shared.evaluations(expression)]
    value = holds[0][1] if holds else None
    if isinstance(value, Node) and value.op == Op.OPTIMIZER:
        stem = "optimizer"
    elif isinstance(value, Node) and value.value_kind is ValueKind.AVERAGES:
        stem = "ema"
    elif (
        isinstance(value, Node)
        and isinstance(name := value.facts.get("name"), str)
        and "Variable" not in name
    ):
        stem = name.rpartition("/")[2]
    elif isinstance(expression, ast.Name | ast.Attribute):
        stem = f"initial_{getattr(expression, 'id', '') or getattr(expression, 'attr', '')}"
    else:
        kind = value.value_kind.name.lower() if isinstance(value, Node) else "constant"
        target = target_name(expression)
        stem = f"{target}_{kind}" if target else kind
    # `optimizer = Adam().minimize(loss)` named the step, and can now name the optimizer.
    bindings = [binding for frame, _ in holds for binding in frame.history if binding.name == stem]
    is_vacated = (
        stem == "optimizer" == target_name(expression)
        and all(shared.staging.is_gone(b.value) for b in bindings)
        and bool(bindings)
        and stem not in shared.given(expression)
    )
    return shared.hoist(expression, "value", stem, holds, is_vacated)


def name_variable(shared: Shared, variable: Node, viewer: Frame) -> None:
    """Give a variable a name of its own, where the program dropped the one that it had or used it again."""
    for frame in variable.step.frame.callers():
        if shared.units.form(frame) >= Form.LAYER or frame in viewer.enclosing():
            inner = next(
                (f for f in variable.step.frame.callers() if f.caller and f.caller.frame is frame), None
            )
            call = inner.call if inner else variable.expression
            own = [
                evaluation.value
                for evaluation in shared.evaluations(call or frame.node)
                if evaluation.frame is frame
            ]
            if isinstance(call, ast.Call) and own == [variable] and call not in shared.hoists:
                hoist_value(shared, call)
            return


def hoist_state(shared: Shared) -> None:
    _name_datasets(shared)
    for statement in sorted(
        shared.placement.moved | shared.placement.gathering_hosts(),
        key=lambda s: shared.trace.steps[s][0].time if shared.trace.steps.get(s) else 0,
    ):
        if not blocks_of(statement) and shared.trace.steps.get(statement):
            for child in ast.iter_child_nodes(statement):
                if isinstance(child, ast.expr) and child is getattr(statement, "value", None):
                    _visit(shared, child, statement in shared.placement.moved)
    for expression in shared.reuse.across_passes:
        if expression not in shared.hoists and isinstance(expression, ast.expr):
            hoist_value(shared, expression)


def _name_datasets(shared: Shared) -> None:
    """A dataset needs a name that lasts if resets make new iterators of it, or its spec is asked for."""
    fed = (node for run in shared.trace.runs for node in fed_nodes(run) if not fed_dtype(node))
    described = {node.inputs[0].facts["iterator"] for node in fed if node.op == Op.COMPONENT}
    for node in shared.trace.nodes:
        style = node.facts["style"] if node.op == Op.ITERATOR else None
        is_described = style == "one_shot" and (node in described or shared.staging.builds_early)
        is_source = (
            style == "initializable" or is_described or node.op == Op.RESET and "dataset" in node.sources
        )
        dataset = node.facts["dataset"] if is_source else None
        if dataset is None or dataset in shared.staging.per_run:
            continue
        given = node.sources.get("dataset") or node.receiver_source
        binding = next((s.binding for s in shared.evaluations(given) if s.value is dataset), None)
        rebound = binding and any(
            b.name == binding.name
            and b.time > binding.time
            and b.steps[0].statement is not binding.steps[0].statement
            for b in binding.owner.history
            if b.steps and binding.steps
        )
        if binding is None or rebound:
            holds = [(s.frame, s.value) for s in shared.evaluations(given)]
            shared.hoist(
                given, "value", f"{target_name(given)}_dataset".replace("iterator_", "").lstrip("_"), holds
            )


def _visit(shared: Shared, expression: ast.expr, is_moved: bool) -> None:
    staging = shared.staging
    made = [node for node in staging.made_at.get(expression, ()) if not shared.is_in_twin(node.step.frame)]
    frames = [frame for frame in staging.called_at.get(expression, ()) if not shared.is_in_twin(frame)]
    called = staging.called_at.get(expression, ())
    if called and shared.units.form(called[0]) in (Form.LAYER, Form.BUILDER):
        _hoist_module(shared, expression, frames)
        arguments = [
            *getattr(expression, "args", ()),
            *(k.value for k in getattr(expression, "keywords", ())),
        ]
        for argument in arguments:
            if not is_lasting(shared, argument):
                _visit(shared, argument, True)
        return
    if is_lasting(shared, expression):
        is_reuse = any(node.op == Op.REUSE for node in made) or called and not frames
        if (
            is_moved
            and (expression in shared.reuse or not is_reuse)
            and not shared.purity.of_expression(expression)
        ):
            hoist_value(shared, expression)
        return
    things = [node for node in made if node.op in _MADE]
    if things and (
        things[0].op != Op.ITERATOR or expression is not getattr(statement_of(expression), "value", None)
    ):
        thing = things[0]
        if thing.op == Op.WEIGHTS and any(staging.per_run.intersection(shaped_settings(t)) for t in things):
            for layer in things:
                layer.facts["deferred"] = True
        rivals = {
            n.expression for n in shared.trace.nodes if n.op == thing.op and n.step.frame is thing.step.frame
        }
        stem = _stem_of(shared, thing, target_name(expression), len(rivals) > 1)
        held: list[tuple[Frame, Value]] = [(node.step.frame, node) for node in things]
        shared.hoist(expression, _MADE[thing.op], stem, held + _reused(shared, expression))
    elif updates := [node for node in made if node.op == Op.UPDATE_AVERAGES]:
        shared.hoist(expression, "averages", "averages", [(node.step.frame, node) for node in updates])
    elif late := [node for node in made if "deferred" in node.facts]:
        if len({node.step.frame for node in late}) < len(late) or expression in shared.reuse:
            raise Obstacle.VARIABLE_CREATION.at(
                late[0], "a variable whose shape depends on a run is made in a loop, or shared"
            )
        stem = target_name(expression) if parent(expression) is statement_of(expression) else "variable"
        frame = late[0].step.frame
        is_attribute = shared.units.form(frame) in (Form.LAYER, Form.BUILDER) and stem not in shared.given(
            expression
        )
        holds: list[tuple[Frame, Value]] = [(node.step.frame, node) for node in late]
        shared.hoist(
            expression, "deferred", stem if is_attribute else f"{stem}_variable", holds, is_attribute
        )
        return
    elif is_moved and any(
        node.value_kind in STATE_KINDS and "owner" not in node.facts and node.op not in _MADE for node in made
    ):
        raise Obstacle.VARIABLE_CREATION.at(
            made[0], "this is made from a value that only exists during a run"
        )
    skipped = {
        source
        for node in things
        if node.op != Op.ITERATOR
        for name, source in node.sources.items()
        if name not in ("inputs", "training") and node.op == Op.WEIGHTS
    }
    for child in ast.iter_child_nodes(expression):
        part = child.value if isinstance(child, ast.keyword) else child
        if isinstance(part, ast.expr) and part not in skipped and not isinstance(part, ast.Lambda):
            _visit(shared, part, is_moved or staging.is_gone_at(expression))


def _hoist_module(shared: Shared, call: ast.expr, frames: list[Frame]) -> None:
    if not frames:
        return
    function = frames[0].node
    sites = {f.call for f in shared.units.contexts[function] if not shared.is_in_twin(f)}
    labels = (getattr(argument, "value", None) for argument in frames[0].arguments.values())
    label = next((text for text in labels if isinstance(text, str)), target_name(call).replace("_output", ""))
    name = getattr(function, "name", "")
    made = nodes_under(*frames[0].steps)
    if shared.units.form(frames[0]) is Form.BUILDER and any(
        n.op in (Op.PLACEHOLDER, Op.ITERATOR) for n in made
    ):
        stem = "model" if any(node.value_kind is ValueKind.VARIABLE for node in made) else "inputs"
    elif len(sites) > 1 or len(frames) > 1:
        stem = _layer_stem(shared, label or name, call)
    elif any(node.op in UPDATES for node in made) and not any(node.op == Op.PLACEHOLDER for node in made):
        stem = "trainer"
    elif (
        shared.units.form(frames[0]) is Form.BUILDER
        or sum(node.value_kind is ValueKind.VARIABLE for node in made) > 2
    ):
        is_taken = shared.module_of(call).index.is_taken("model") or "model" in shared.given(call)
        stem = f"{name}_model" if is_taken else "model"
    else:
        stem = _layer_stem(shared, name, call)
    holds: list[tuple[Frame, Value]] = [(f.caller.frame, shared.units.of_home(f)) for f in frames if f.caller]
    shared.hoist(call, "module", stem, holds + _reused(shared, call))


def _reused(shared: Shared, expression: ast.expr) -> list[tuple[Frame, Value]]:
    return [(frame, value) for frame, value in shared.reuse.across_calls.get(expression, {}).items() if value]


def _layer_stem(shared: Shared, label: str, near: ast.AST) -> str:
    """`hidden` gives `hidden_layer`. A label that has the word already does not get it twice."""
    if "layer" not in label.lower():
        return f"{label}_layer"
    return f"{label}_module" if shared.module_of(near).index.is_taken(identifier(label)) else label


def _stem_of(shared: Shared, thing: Node, target: str, has_rivals: bool) -> str:
    if thing.op == Op.ITERATOR:
        return (
            f"{target}_iterator" if has_rivals and target else "batches" if _is_batched(thing) else "iterator"
        )
    if thing.op == Op.METRIC:
        return f"{target or thing.facts['symbol'].rpartition('.')[2]}_metric"
    if isinstance(named := thing.constant("name"), str):
        return _layer_stem(shared, named, thing.expression)
    return str(thing.facts.get("stem", thing.facts["layer_kind"]))


def _is_batched(iterator: Node) -> bool:
    return any("batch" in node.op for node in upstream([iterator.facts["dataset"]]))


def target_name(expression: ast.AST) -> str:
    statement = statement_of(expression)
    target: ast.AST | None = statement.targets[0] if isinstance(statement, ast.Assign) else None
    while isinstance(target, ast.Tuple) and parent(expression) is statement:
        target = target.elts[0]
    return getattr(target, "id", "") or getattr(target, "attr", "")
