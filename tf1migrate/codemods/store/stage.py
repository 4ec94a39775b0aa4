"""Move the programs that share a model to the store together, if that takes some out of graph mode."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from tf1migrate.analysis import budget
from tf1migrate.analysis.callgraph.parts import Need, has_test_case
from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.modes import entry_points, graph_reason, program
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.plugins import unknown_imports
from tf1migrate.analysis.points_to.managers import MONITORS, SLIM_LOOPS
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import mentions, symbol_names, tensorflow_modules
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.precheck import session_in
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.codemods.store.forms import form_of
from tf1migrate.codemods.store.moves import obstacles_by_name, planned_move, reaches
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.groups import joined
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

STORE = Rule(
    "store",
    "A program leaves graph mode, with its variables in a store that keeps their TF1 names.",
    "The model's functions stay as they are, and tf.function traces them: for each mode of an Estimator, or "
    "for each set of fetches of a Session. Placeholders become parameters, and checkpoints keep their names. "
    "Scripts that share the model move to the store too, and may stay in graph mode.",
    before='with tf.variable_scope("head"):\n    logits = tf.layers.dense(hidden, 2)',
    after='with variables.variable_scope("head"):\n    logits = layers.dense(hidden, 2)',
    recipe="The program runs on TF2 as it is. To go native, remove what the finding names and run again.",
)

_SESSIONS = {"Session", "InteractiveSession", "train.Supervisor", *MONITORS, *SLIM_LOOPS}
_TOO_LARGE = "with the programs that share its code, it is too large to follow"
_FREED = "this program is out of graph mode: it keeps its variables by name in tf1_support's store"


def use_store(project: Project, options: Options) -> Iterator[Plan]:
    if options.target != "latest" or not options.adds_files or not options.enables(STORE.name):
        return
    estimators = {m for m in tensorflow_modules(project) if _has_estimator(project, m)}
    sessions = {m for m in tensorflow_modules(project) if symbol_names(project, m) & _SESSIONS}
    if not options.enables(SESSIONS.name):
        sessions.clear()
    if not estimators and not sessions:
        return
    held = {e: _held_back(project, e, True) for e in _loaders(project, sessions) if _is_driver(project, e)}
    for module in project.closure(held, project.imports):  # its `__main__` block may only build a model
        if module not in held and module in entry_points(project) and graph_reason(project, module):
            held[module] = _held_back(project, module, True)
    drivers = held.keys() - _loaders(project, estimators)
    held |= {e: _held_back(project, e, False) for e in _loaders(project, estimators) if is_tf1(project, e)}
    for group in _groups(project, held):
        yield from guarded(
            group[0].path, _plans, project, group, {e: held[e] for e in group if e in held}, drivers
        )


def _loaders(project: Project, modules: set[Module]) -> list[Module]:
    loaders = set(project.closure(modules, project.importers))
    return [entry for entry in entry_points(project) if entry in loaders]


def _is_driver(project: Project, entry: Module) -> bool:
    """A notebook's cells may run in any order, so no function can take their place."""
    if entry.path.suffix == ".ipynb":
        return False
    found = program(project, entry)
    return found.has(Need.SESSION) or any(SLIM_LOOPS & symbol_names(project, m) for m in found.modules)


def _groups(project: Project, held: dict[Module, list[Refusal]]) -> list[list[Module]]:
    """The programs that share any file. One with no TensorFlow in it may still be handed a Session."""
    if all(held.values()):
        return [list(held)] if held else []
    loads = {
        e: frozenset(m.path for m in project.closure([e], project.imports)) for e in entry_points(project)
    }
    return [[entry for entry in loads if entry.path in paths] for paths in joined(loads.values())]


def _plans(
    project: Project, group: list[Module], held: dict[Module, list[Refusal]], drivers: set[Module]
) -> Iterator[Plan]:
    move = None
    while move is None and (freed := [entry for entry, found in held.items() if not found]):
        try:
            move = planned_move(project, group, freed, drivers)
            blamed = move.obstacles()
        except budget.Exhausted:
            blamed = {entry: [Obstacle.TOO_LARGE.at(Location(entry.path), _TOO_LARGE)] for entry in freed}
        if blamed:
            held, move = held | blamed, None
    for entry, found in held.items():
        if found and entry.path in project.writable:
            yield _refusal(project, entry, found, entry in drivers)
    if move:
        findings = [STORE.finding(Level.MIGRATED, Location(entry.path), _FREED) for entry in move.freed]
        findings += (
            SESSIONS.finding(Level.REVIEW, place, message, topic=topic)
            for place, message, topic in move.reviews
        )
        yield Plan(
            STORE.name,
            move.edits,
            findings,
            objection=partial(_objection, [entry for entry in move.freed if entry in drivers]),
            withdraws={(SESSIONS.name, entry.path) for entry in move.freed},
        )


def _has_estimator(project: Project, module: Module) -> bool:
    return any((form := form_of(m)) and form.is_estimator for m in mentions(project, module))


def _held_back(project: Project, entry: Module, has_session: bool) -> list[Refusal]:
    found = program(project, entry)
    held = [o for o in obstacles_by_name(project, entry, has_session) if reaches(project, entry, o.location)]
    for module in found.modules if found.has(Need.PLUGINS) else ():
        unseen = (node for node in unknown_imports(project, module) if found.reaches(module, node))
        reason = "this imports code that cannot be seen"
        held += [Obstacle.UNFOLLOWED_CODE.at(module.location(node), reason) for node in unseen]
    if place := found.place(Need.EAGER):
        held.append(Obstacle.UNFOLLOWED_CODE.at(place, "part of this program is eager"))
    for module in found.modules if has_session and not found.has(Need.SWITCH) else ():
        if symbol_names(project, module) & _SESSIONS and not is_tf1(project, module):
            held.append(Obstacle.UNFOLLOWED_CODE.at(Location(module.path), "this file is written for TF2"))
    if has_session and has_test_case(entry):
        held.append(
            Obstacle.TEST_CASE.at(Location(entry.path), "a test runner calls its methods, in any order")
        )
    return held


def _objection(entries: list[Module], new: Project) -> Finding | None:
    for entry in entries:
        if graph_reason(new, new.modules[entry.path]):
            message = "this program stays in graph mode: some of its code needs the graph itself"
            return STORE.finding(
                Level.COMPAT, Location(entry.path), message, topic=Obstacle.GRAPH_ONLY_CALL.code
            )
    return None


def _refusal(project: Project, entry: Module, found: list[Refusal], has_session: bool) -> Plan:
    """A finding for each kind of obstacle. What only stood in the way of plainer code no longer matters."""
    rule, subject = (SESSIONS, "program") if has_session else (STORE, "Estimator")
    place = Location(entry.path, (session_in(project, entry) or Location(entry.path)).line)
    found, findings = sorted(found, key=lambda one: (one.location, one.reason)), []
    for obstacle in dict.fromkeys(one.obstacle for one in found):
        first, *others = (one for one in found if one.obstacle is obstacle)
        more = f" (and {len(others)} more)" if others else ""
        message = f"this {subject} stays in graph mode, because of {{cause}}: {first.reason}{more}"
        findings.append(rule.finding(Level.COMPAT, place, message, first.location, obstacle.code))
    return Plan(STORE.name, findings=findings, withdraws={(SESSIONS.name, entry.path)})
