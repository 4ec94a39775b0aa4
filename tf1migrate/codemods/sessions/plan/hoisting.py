"""Find the parts of moved statements that must still be evaluated once, such as new variables."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.lookups import is_called
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Evaluation, Run
from tf1migrate.analysis.interpreter.values import (
    Container,
    Frame,
    Node,
    Step,
    Unknown,
    Value,
    ValueKind,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import fed_dtype, fed_nodes
from tf1migrate.codemods.sessions.plan.kept import Hoist
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.purity import STATE_KINDS
from tf1migrate.codemods.sessions.plan.restarts import stale_variables
from tf1migrate.codemods.sessions.refusals import Gathering, refuse

_RESOURCES = (Op.WEIGHTS, Op.METRIC, Op.ITERATOR)


def is_lasting(program: TracedProgram, expression: ast.expr) -> bool:
    """Whether nothing in an expression is per run."""
    made = program.staging.made_at.get(expression, ())
    if isinstance(expression, ast.Attribute) and is_called(expression):
        return False  # a bound method is no value to keep; its object may be
    if any(node.op == Op.OPTIMIZER for node in made):
        return True
    if program.staging.is_gone_at(expression) or any(node in program.staging.per_run for node in made):
        return False
    for evaluation in program.evaluations(expression):
        if evaluation.binding and program.placement.is_dropped(evaluation.binding):
            return False
    parts = (
        getattr(child, "value", None) if isinstance(child, ast.keyword) else child
        for child in ast.iter_child_nodes(expression)
    )
    parts = (part.value if isinstance(part, ast.Attribute) and is_called(part) else part for part in parts)
    return all(is_lasting(program, part) for part in parts if isinstance(part, ast.expr))


def hoist_value(program: TracedProgram, expression: ast.expr) -> Hoist:
    holds = [(program.units.lexical_frame(s.frame), s.value) for s in program.evaluations(expression)]
    value = holds[0][1] if holds else None
    if isinstance(value, Node) and value.op == Op.OPTIMIZER:
        stem = "optimizer"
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
        and all(program.staging.is_gone(b.value) for b in bindings)
        and bool(bindings)
        and stem not in program.names.given(expression)
    )
    return program.kept.hoist(expression, stem, holds, vacated=is_vacated)


def hoist_state(program: TracedProgram) -> None:
    placement, steps, obstacles = program.placement, program.trace.steps, Gathering()
    with obstacles:
        _name_datasets(program)
    statements = (s for s in placement.moved | placement.gathering_hosts() if steps.get(s))
    for statement in sorted(statements, key=lambda s: steps[s][0].time):
        if value := getattr(statement, "value", None):
            with obstacles:
                _visit(program, value, statement in placement.moved)
    for run in program.trace.runs:
        for variable in stale_variables(program.staging, run):
            with obstacles:
                _name_first_value(program, run, variable)
    refuse(obstacles.found)


def _name_datasets(program: TracedProgram) -> None:
    """A dataset needs a name that lasts if resets make new iterators of it, or its spec is asked for."""
    fed = (node for run in program.trace.runs for node in fed_nodes(run) if not fed_dtype(node))
    described = {node.inputs[0].facts["iterator"] for node in fed if node.op == Op.COMPONENT}
    for node in program.trace.nodes:
        style = node.facts["style"] if node.op == Op.ITERATOR else None
        is_described = style == "one_shot" and node in described
        is_source = (
            style == "initializable" or is_described or node.op == Op.RESET and "dataset" in node.sources
        )
        dataset = node.facts["dataset"] if is_source else None
        if dataset is None or dataset in program.staging.per_run:
            continue
        given = node.sources.get("dataset") or node.receiver_source
        binding = next((s.binding for s in program.evaluations(given) if s.value is dataset), None)
        rebound = binding and any(
            b.name == binding.name
            and b.time > binding.time
            and b.steps[0].statement is not binding.steps[0].statement
            for b in binding.owner.history
            if b.steps and binding.steps
        )
        if binding is None or rebound:
            holds = [(s.frame, s.value) for s in program.evaluations(given)]
            program.kept.hoist(
                given, f"{target_name(given)}_dataset".replace("iterator_", "").lstrip("_"), holds
            )


def _name_first_value(program: TracedProgram, run: Run, variable: Node) -> None:
    """An initializer that runs again needs it, and the code that gave it may mean something else by then."""
    given = variable.sources.get("initial_value") or variable.sources.get("initializer")
    if "owner" in variable.facts or given is None or _means_the_same(program, given, run.step):
        return
    value = variable.arguments.get("initial_value")
    is_fresh = isinstance(given, ast.Call) and isinstance(value, Unknown) and not value.edits
    if not (is_fresh and variable.step.frame in run.step.frame.enclosing()):
        raise Obstacle.REINITIALIZATION.at(
            run.step, "a variable is initialized again, but its first value cannot be had from here"
        )
    holds = [(evaluation.frame, evaluation.value) for evaluation in program.evaluations(given)]
    program.kept.hoist(given, f"initial_{target_name(variable.expression)}", holds)


def _means_the_same(program: TracedProgram, expression: ast.expr, step: Step) -> bool:
    """Whether evaluating an expression at a later step gives what TF1 kept in the graph."""
    names = [node for node in ast.walk(expression) if isinstance(node, ast.Name)]
    if not names:
        return True
    if not program.purity.of_expression(expression) or program.module_of(expression) is not step.frame.module:
        return False
    return all(_still_holds(read, step) for name in names for read in program.evaluations(name))


def _still_holds(read: Evaluation, step: Step) -> bool:
    value, binding, frame = read.value, read.binding, step.frame
    if binding is None:
        return True
    seen = frame.module.index.scopes[frame.node].owner(binding.name)
    is_visible = any(f is binding.owner and (seen is None or seen.node is f.node) for f in frame.enclosing())
    is_rebound = any(b.name == binding.name and read.time < b.time < step.time for b in binding.owner.history)
    is_edited = value.changes if isinstance(value, Container) else isinstance(value, Unknown) and value.edits
    is_tensor = isinstance(value, Node) and value.value_kind is ValueKind.TENSOR
    is_drawn = is_tensor and any(node.kind is Kind.RANDOM for node in upstream(nodes_in(value)))
    return is_visible and not (is_rebound or is_edited or is_drawn)


def _visit(program: TracedProgram, expression: ast.expr, is_moved: bool) -> None:
    made = program.staging.made_at.get(expression, [])
    if is_lasting(program, expression):
        is_reuse = any(node.op == Op.REUSE for node in made)
        if is_moved and not is_reuse and not program.purity.of_expression(expression):
            hoist_value(program, expression)
        return
    resources = [node for node in made if node.op in _RESOURCES]
    is_whole = expression is getattr(statement_of(expression), "value", None)
    if resources and not (resources[0].op == Op.ITERATOR and is_whole):
        holds: list[tuple[Frame, Value]] = [(node.step.frame, node) for node in resources]
        program.kept.hoist(expression, _stem_of(program, resources[0]), holds, is_resource=True)
    elif is_moved and any(node.value_kind in STATE_KINDS and "owner" not in node.facts for node in made):
        raise Obstacle.VARIABLE_CREATION.at(
            made[0], "this is made from a value that only exists during a run"
        )
    layers = (node for node in resources if node.op == Op.WEIGHTS)
    settings = {source for layer in layers for name, source in layer.sources.items() if name != "inputs"}
    for child in ast.iter_child_nodes(expression):
        part = child.value if isinstance(child, ast.keyword) else child
        if isinstance(part, ast.expr) and part not in settings and not isinstance(part, ast.Lambda):
            _visit(program, part, is_moved or program.staging.is_gone_at(expression))


def _stem_of(program: TracedProgram, resource: Node) -> str:
    target = target_name(resource.expression)
    if resource.op == Op.ITERATOR:
        iterators = (n for n in program.trace.nodes if n.op == Op.ITERATOR)
        rivals = {n.expression for n in iterators if n.step.frame is resource.step.frame}
        if len(rivals) > 1 and target:
            return f"{target}_iterator"
        return "batches" if _is_batched(resource) else "iterator"
    if resource.op == Op.METRIC:
        return f"{target or resource.facts['symbol'].rpartition('.')[2]}_metric"
    if isinstance(label := resource.constant("name"), str):
        return label if "layer" in label.lower() else f"{label}_layer"
    return resource.facts["layer_kind"]


def _is_batched(iterator: Node) -> bool:
    return any("batch" in node.op for node in upstream([iterator.facts["dataset"]]))


def target_name(expression: ast.AST) -> str:
    statement = statement_of(expression)
    target: ast.AST | None = statement.targets[0] if isinstance(statement, ast.Assign) else None
    while isinstance(target, ast.Tuple) and parent(expression) is statement:
        target = target.elts[0]
    return getattr(target, "id", "") or getattr(target, "attr", "")
