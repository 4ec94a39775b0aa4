"""Plan what stands in the place of each run: a call of a new function, or its few lines in place."""

from __future__ import annotations

import ast
from collections import Counter
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.paths import Paths
from tf1migrate.codemods.sessions.plan import fetches
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.refusals import Gathering, refuse
from tf1migrate.codemods.sessions.runs.functions import run_step
from tf1migrate.codemods.sessions.runs.placing import can_precede, is_vacant
from tf1migrate.codemods.sessions.runs.run_step import RunStep, element_path
from tf1migrate.codemods.sessions.steps.function_table import FunctionTable, folded
from tf1migrate.codemods.sessions.steps.step_functions import StepFunction
from tf1migrate.codemods.sessions.steps.unused_outputs import unfetched


@dataclass(frozen=True)
class RunPlan:
    steps: dict[Run, RunStep]
    functions: list[StepFunction]  # to be defined


def plan_runs(program: TracedProgram) -> RunPlan:
    paths, obstacles = Paths(program, program.kept.spelling, adds_fields=True), Gathering()
    steps: list[RunStep] = []
    for runs in program.staging.runs_at.values():
        with obstacles:
            steps += _steps_at(paths, runs)
    with obstacles:
        spare = unfetched(program)
    refuse(obstacles.found)
    return RunPlan({step.run: step for step in steps}, _functions(program, steps, spare))


def _steps_at(paths: Paths, runs: list[Run]) -> list[RunStep]:
    """For all the times that one call makes a run, which must come to the same code."""
    working = [run for run in runs if paths.program.staging.work_of(run)]
    if working and any(fetches.wanted(paths.program, run)[0] for run in runs):
        working = runs
    steps = [run_step(paths, run) for run in working]
    if len({_likeness(paths, step) for step in steps}) > 1:
        raise Obstacle.FETCHES.at(runs[0].step, "this run fetches other things at other times")
    if not all(_is_in_reach(paths, step) for step in steps):
        raise Obstacle.OUT_OF_SCOPE.at(
            runs[0].step, "the step that this run stands for cannot be reached from here"
        )
    return steps


def _likeness(paths: Paths, step: RunStep) -> object:
    """Equal for the times that a run can be written in one way."""
    function, run = step.function, step.run
    if function is None:
        things = (reset.facts[part] for reset in step.resets for part in ("iterator", "dataset"))
        return tuple(paths.to(thing, run.step.frame, run.time) for thing in things)
    codes = (item.code for item in function.items)
    read = (step.request.iterators[node].expression for node in step.request.supplied)
    return function.unit.definition, function.place, function.result, *function.parameters, *codes, *read


def _is_in_reach(paths: Paths, step: RunStep) -> bool:
    frame, time = step.run.step.frame, step.run.time
    things = [reset.facts["iterator"] for reset in step.resets]
    things += [] if step.function else [reset.facts["dataset"] for reset in step.resets]
    if not all(paths.to(thing, frame, time) for thing in things):
        return False
    return step.function is None or paths.prefix(step.function.unit, frame, time) is not None


def _functions(program: TracedProgram, steps: list[RunStep], spare: list[StepFunction]) -> list[StepFunction]:
    """Choose which steps are written in place, and name the others."""
    pairs = [(step, step.function) for step in steps if step.function]
    users = {(statement, step.run.call) for step, function in pairs for statement in function.statements}
    uses = Counter(statement for statement, _ in users)
    uses.update(statement for function in spare for statement in function.statements)
    reserved: set[str] = set()
    for step, function in pairs:
        step.is_inline = _fits_in_place(program, step, function, uses)
        reserved |= _names_bound(step, function, with_body=step.is_inline)
    table = FunctionTable(program, reserved)
    named = (function for step, function in pairs if not step.is_inline)
    for function in [*sorted(named, key=lambda function: function.result is None), *spare]:
        table.add(function)
    table.share()
    return table.functions


def _fits_in_place(
    program: TracedProgram, step: RunStep, function: StepFunction, uses: Counter[ast.stmt]
) -> bool:
    run = step.run
    if function.is_compiled or function.gradients or step.resets:
        return False
    if any(node not in step.request.supplied for node in function.inputs):
        return False
    if element_path(program.staging, step) is not None:
        return True
    others = function.statements - {statement_of(run.call)}
    if function.unit.home is not run.step.frame or any(uses[statement] > 1 for statement in others):
        return False
    if not (folded(function)[0] or function.inputs):
        return True
    names = _names_bound(step, function, with_body=True)
    return can_precede(program, run.call) and all(is_vacant(program, run.step.frame, n) for n in names)


def _names_bound(step: RunStep, function: StepFunction, with_body: bool) -> set[str]:
    """Where the run stood: for the elements that it takes, and by its lines if they are written there."""
    elements = (function.inputs[read] for read in step.request.supplied if read in function.inputs)
    items = folded(function)[0] if with_body else []
    return {*(n for names in elements for n in names.split(", ")), *(n for i in items for n in i.writes)}
