"""Move the programs that share a model to the store together, if that frees an Estimator."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.callgraph.parts import Need, parts
from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.modes import entry_points, program
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.analysis.tf_references import Mention, mentions
from tf1migrate.codemods.store import obstacles
from tf1migrate.codemods.store.forms import form_of
from tf1migrate.codemods.store.obstacles import Obstacle
from tf1migrate.core.edits import Edit, Plan, Replace, hole
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.groups import joined
from tf1migrate.core.guard import guarded
from tf1migrate.core.imports import support
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

STORE = Rule(
    "store",
    "An Estimator program leaves graph mode, with its variables in a store that keeps their TF1 names.",
    "The model's functions stay as they are, and `model_fn` is traced by tf.function. Checkpoints keep their "
    "names. Scripts that share the model move to the store too, and may stay in graph mode.",
    before='with tf.variable_scope("head"):\n    logits = tf.layers.dense(hidden, 2)',
    after='with variables.variable_scope("head"):\n    logits = layers.dense(hidden, 2)',
    recipe="The program runs on TF2 as it is. To go native, remove what the finding names and run again.",
)


def use_store(project: Project, options: Options) -> Iterator[Plan]:
    if options.target != "latest" or not options.adds_files or not options.enables(STORE.name):
        return
    if not any(_estimators(project, module) for module in project.modules.values() if module.parses):
        return
    loads = {
        e: frozenset(m.path for m in program(project, e).modules if mentions(project, m) or m is e)
        for e in entry_points(project)
    }
    for paths in joined(loads.values()):
        group = [entry for entry in loads if entry.path in paths]
        yield from guarded(group[0].path, _plans, project, group)


def _plans(project: Project, group: list[Module]) -> Iterator[Plan]:
    drivers = [
        e
        for e in group
        if is_tf1(project, e) and any(_estimators(project, m) for m in program(project, e).modules)
    ]
    held = {entry: _held_back(project, entry) for entry in drivers}
    freed = [entry for entry in drivers if not held[entry]]
    traced = {module for entry in freed for module in program(project, entry).modules}
    sharing, shared = _sharing(project, [entry for entry in group if entry not in freed], traced)
    common = [obstacle for entry in sharing for obstacle in _to_sharing(project, entry, traced)]
    edits = {module.path: _edits(project, module, module in traced) for module in traced | shared}
    common += [
        Obstacle(Location(p), "this file has to change too, but is not being rewritten")
        for p in sorted(edits)
        if edits[p] and p not in project.writable
    ]
    refusals = [_refusal(entry, held[entry] or common) for entry in drivers if held[entry] or common]
    yield Plan(
        STORE.name, findings=[finding for finding in refusals if finding.location.path in project.writable]
    )
    if freed and not common:
        message = "this program is out of graph mode: it keeps its variables by name in tf1_support's store"
        yield Plan(
            STORE.name, edits, [STORE.finding(Level.MIGRATED, Location(e.path), message) for e in freed]
        )


def _sharing(project: Project, others: list[Module], traced: set[Module]) -> tuple[list[Module], set[Module]]:
    """The scripts in graph mode that would mix two kinds of scope, and the modules that only they load."""
    sharing: list[Module] = []
    moved = set(traced)
    while fresh := [
        e
        for e in others
        if e not in sharing
        and any(_edits(project, m, m in traced) for m in moved.intersection(program(project, e).modules))
    ]:
        sharing += fresh
        moved.update(module for entry in fresh for module in program(project, entry).modules)
    return sharing, moved - traced


def _estimators(project: Project, module: Module) -> list[Mention]:
    return [m for m in mentions(project, module) if (form := form_of(m)) and form.is_estimator]


def _held_back(project: Project, entry: Module) -> list[Obstacle]:
    found = program(project, entry)
    held = [obstacle for module in found.modules for obstacle in obstacles.to_tracing(project, module)]
    for need, reason in (
        (Need.PLUGINS, "this imports code that cannot be seen"),
        (Need.KERAS, "Keras keeps its own variables"),
    ):
        held += [Obstacle(place, reason)] if (place := found.place(need)) else []
    return held


def _to_sharing(project: Project, entry: Module, traced: set[Module]) -> Iterator[Obstacle]:
    found = program(project, entry)
    reached = {part for _, part, _ in found.visits()}
    for module in found.modules:
        if module not in traced:
            yield from obstacles.to_sharing(project, module)
            continue
        for mention in mentions(project, module):
            top = getattr([mention.node, *ancestors(mention.node)][-2], "name", None)
            is_reached = top is None or parts(project, module)[top] in reached
            if (form := form_of(mention)) and not form.works_in_graph_mode and is_reached:
                yield Obstacle(
                    module.location(mention.node), f"{entry.path.name} stays in graph mode, and uses this too"
                )


def _edits(project: Project, module: Module, is_traced: bool) -> list[Edit]:
    edits: list[Edit] = []
    for mention in mentions(project, module):
        form = form_of(mention)
        if (
            form
            and (is_traced or form.uses_scopes)
            and not (mention.is_aliased and _is_assigned(module, mention))
        ):
            edits.append(Replace(mention.node, f"{support(form.module.name)}.{form.member}"))
        elif is_traced and mention.call and obstacles.is_assertion(mention):
            edits.append(Replace(mention.call, f"{support('store')}.effect(lambda: {hole(mention.call)})"))
    return edits


def _is_assigned(module: Module, mention: Mention) -> bool:
    """`AUTO = tf.AUTO_REUSE` changes where it is assigned."""
    owner = module.index.scope_of(mention.root).owner(mention.root.id)
    return owner is not None and isinstance(owner.bindings[mention.root.id][0], ast.Name)


def _refusal(entry: Module, found: list[Obstacle]) -> Finding:
    more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    message = f"this Estimator stays in graph mode, because of {{cause}}: {found[0].reason}{more}"
    return STORE.finding(Level.COMPAT, Location(entry.path), message, found[0].place)
