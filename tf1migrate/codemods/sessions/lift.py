"""Settle the lift of a traced program. Each part is decided once, and nothing here makes an edit."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.sessions.checks.functions import check_functions
from tf1migrate.codemods.sessions.checks.graph import check_graph, uninitialized
from tf1migrate.codemods.sessions.checks.nodes import check_nodes
from tf1migrate.codemods.sessions.checks.runs import check_runs
from tf1migrate.codemods.sessions.checks.timing import check_timing
from tf1migrate.codemods.sessions.checks.trace import check_trace
from tf1migrate.codemods.sessions.checks.unseen import check_unseen_code
from tf1migrate.codemods.sessions.lift_plan import LiftPlan
from tf1migrate.codemods.sessions.plan.files import check_meta_files
from tf1migrate.codemods.sessions.plan.hoisting import hoist_state
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.timers import timed_steps
from tf1migrate.codemods.sessions.refusals import refuse
from tf1migrate.codemods.sessions.runs.iterators import Iterators
from tf1migrate.codemods.sessions.runs.planning import plan_runs
from tf1migrate.codemods.sessions.translators import load_translators

load_translators()


def plan_lift(project: Project, trace: Trace) -> LiftPlan:
    """Raises all the obstacles that can be known."""
    program, gaps = TracedProgram(project, trace), check_trace(trace)
    found = [*gaps, *check_functions(program), *check_nodes(program), *check_meta_files(project, trace)]
    if not gaps:  # what a run needs is only known if the whole graph is
        found += [*check_graph(program), *check_runs(program), *check_timing(program)]
        found += program.randomness.check()
    refuse(found)
    hoist_state(program)
    runs = plan_runs(program)
    iterators = Iterators(program, runs)
    refuse(check_unseen_code(program))
    return LiftPlan(program, runs, iterators, timed_steps(program.staging), uninitialized(program))
