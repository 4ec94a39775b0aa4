"""The edits that take some programs out of graph mode, and what they mean for the others that share code."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from tf1migrate.analysis.callgraph.parts import Need
from tf1migrate.analysis.callgraph.programs import Program, program_of
from tf1migrate.analysis.modes import program
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, loaded_by
from tf1migrate.analysis.tf_references import Mention, mentions
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.store import obstacles, sharing
from tf1migrate.codemods.store.drivers.plan import plan_drivers
from tf1migrate.codemods.store.estimators.plan import plan_estimators
from tf1migrate.codemods.store.forms import form_of
from tf1migrate.codemods.store.reference_variables import uses_of_references
from tf1migrate.core.edits import Edit, Replace, hole
from tf1migrate.core.findings import Location
from tf1migrate.core.imports import support


def planned_move(
    project: Project, group: list[Module], freed: list[Module], drivers: Collection[Module]
) -> Move:
    """Code that none of the freed programs reaches moves with them, unless it has an obstacle."""
    left: set[ast.stmt] = set()
    for entry in freed:
        places = (refusal.location for refusal in obstacles_by_name(project, entry, entry in drivers))
        left.update(filter(None, (sharing.statement_at(project, place) for place in places)))
    if unreached := _mostly_unreached(project, freed):
        least = Move(project, group, freed, drivers, left | unreached)
        if least.is_hopeless:
            return least
    move = Move(project, group, freed, drivers, left)
    while more := move.to_leave():
        left |= more
        move = Move(project, group, freed, drivers, left)
    return move


def _mostly_unreached(project: Project, entries: list[Module]) -> set[ast.stmt]:
    """The definitions that they load and do not reach, if those are the most, as with a large library."""
    definitions: set[ast.stmt] = set()
    reached: set[ast.stmt] = set()
    for found in (program(project, entry) for entry in entries):
        for module in (module for module in found.modules if module.parses):
            own = [statement for statement in module.tree.body if hasattr(statement, "name")]
            definitions.update(own)
            reached.update(statement for statement in own if found.reaches(module, statement))
    return definitions - reached if 2 * len(reached) < len(definitions) else set()


def obstacles_by_name(project: Project, entry: Module, has_session: bool) -> list[Refusal]:
    check = obstacles.to_steps if has_session else obstacles.to_tracing
    return [refusal for module in program(project, entry).modules for refusal in check(project, module)]


def reaches(project: Project, entry: Module, place: Location) -> bool:
    statement = sharing.statement_at(project, place)
    return statement is None or program(project, entry).reaches(project.modules[place.path], statement)


class Move:
    def __init__(
        self,
        project: Project,
        group: list[Module],
        freed: list[Module],
        drivers: Collection[Module],
        left: set[ast.stmt],
    ) -> None:
        self._project, self.freed, self._left = project, freed, left
        self._edits_of: dict[Module, list[Edit]] = {}
        self._others = [entry for entry in group if entry not in freed]
        self._draft = plan_drivers(project, [entry for entry in freed if entry in drivers], left)
        self._draft.absorb(plan_estimators(project, [entry for entry in freed if entry not in drivers], left))
        self._traced = dict.fromkeys(module for entry in freed for module in self._modules(entry))
        self._of_estimators = {m for entry in freed if entry not in drivers for m in self._modules(entry)}
        self.reviews = [
            (self._draft.facts.location(n), text, topic) for n, text, topic in self._draft.reviews
        ]

    @property
    def is_hopeless(self) -> bool:
        """Whether each of the programs reaches an obstacle."""
        blamed = {entry for refusal in self._draft.obstacles for entry in self._reaching(refusal.location)}
        return blamed.issuperset(self.freed)

    def to_leave(self) -> set[ast.stmt]:
        """What else has to stay in graph mode, and can."""
        places = [refusal.location for _, refusal in self._obstacles]
        for module in self._traced if self._left else ():
            nodes = self._traced_only(module)
            places += (self._draft.facts.location(node) for node in nodes if self._calls_what_is_left(node))
        unreached = (place for place in places if not self._reaching(place))
        return set(filter(None, (sharing.statement_at(self._project, p) for p in unreached))) - self._left

    def obstacles(self) -> dict[Module, list[Refusal]]:
        """Those of each program that cannot move after all."""
        found: dict[Module, list[Refusal]] = defaultdict(list)
        for paths, refusal in self._obstacles:
            loaders = [e for e in self.freed if any(module.path in paths for module in self._modules(e))]
            reaching = [entry for entry in self._reaching(refusal.location) if entry in loaders]
            for entry in reaching or loaders or self.freed:
                found[entry].append(refusal)
        return found

    @cached_property
    def edits(self) -> dict[Path, list[Edit]]:
        shared = (module for entry in self._sharing for module in self._moved_with(entry))
        found = {module.path: self._edits(module) for module in (*self._traced, *shared)}
        for entry in (entry for entry in self._sharing if any(self._used_by(entry))):
            found[entry.path].append(sharing.applying_graph_forms(entry, entry in self._traced))
        return self._draft.edits | found

    @cached_property
    def _obstacles(self) -> list[tuple[set[Path], Refusal]]:
        """Each with the files whose programs it holds back."""
        if self._draft.obstacles:
            return [({refusal.location.path}, refusal) for refusal in self._draft.obstacles]
        found = []
        for entry in self._sharing:
            paths = self._changed_for(entry)
            found += [(paths, refusal) for refusal in self._to_sharing(entry)]
        for module in self._traced if self._left else ():
            found += [({module.path}, refusal) for refusal in self._to_leaving(module)]
        for path in sorted(path for path, edits in self.edits.items() if edits):
            if path not in self._project.writable:
                reason = "this file has to change too, but is not being rewritten"
                found.append(({path}, Obstacle.SHARED_CODE.at(Location(path), reason)))
        return found or list(self._uses_of_references())  # which takes an analysis of each script

    def _uses_of_references(self) -> Iterator[tuple[set[Path], Refusal]]:
        project = self._project
        for entry in self._sharing:
            if not sharing.is_eager(project, entry) and program(project, entry).has(Need.SESSION):
                yield from ((self._changed_for(entry), one) for one in uses_of_references(project, entry))

    def _changed_for(self, script: Module) -> set[Path]:
        return {module.path for module in self._modules(script) if self.edits[module.path]}

    def _modules(self, entry: Module) -> list[Module]:
        return loaded_by(self._project, entry)

    def _reaching(self, place: Location) -> list[Module]:
        """The freed programs that may run this line. All may, if it is in another script's file."""
        module = self._project.modules[place.path]
        loaders = [entry for entry in self.freed if module in self._modules(entry)]
        return [entry for entry in loaders if reaches(self._project, entry, place)] if loaders else self.freed

    @cached_property
    def _sharing(self) -> list[Module]:
        """The scripts in graph mode that would mix two kinds of scope."""
        found: list[Module] = []
        moved = set(self._traced)
        while fresh := [
            entry
            for entry in self._others
            if entry not in found and any(map(self._edits, moved.intersection(self._modules(entry))))
        ]:
            found += fresh
            moved.update(module for entry in fresh for module in self._moved_with(entry))
        return found

    def _moved_with(self, script: Module) -> list[Module]:
        """The files whose scopes a sharing script takes to the store. An eager one has none."""
        return [] if sharing.is_eager(self._project, script) else self._modules(script)

    def _traced_only(self, module: Module) -> list[ast.AST]:
        return sharing.traced_only(self._project, self._draft, module) if module in self._traced else []

    def _used(self, user: Program, start: Module) -> Iterator[ast.AST]:
        """What code in graph mode would run of the forms that need a trace."""
        for module in self._modules(start):
            yield from (node for node in self._traced_only(module) if user.reaches(module, node))

    def _used_by(self, entry: Module) -> Iterator[ast.AST]:
        return self._used(program(self._project, entry), entry)

    def _to_sharing(self, entry: Module) -> Iterator[Refusal]:
        for module in (module for module in self._moved_with(entry) if module not in self._traced):
            yield from obstacles.to_sharing(self._project, module)
        for node in (node for node in self._used_by(entry) if not sharing.has_graph_form(self._draft, node)):
            yield self._shared(node, entry.path.name)

    def _to_leaving(self, module: Module) -> Iterator[Refusal]:
        project = self._project
        refusals = obstacles.to_sharing(project, module)
        yield from (one for one in refusals if sharing.statement_at(project, one.location) in self._left)
        users = [program(project, entry) for entry in self._sharing if module in self._modules(entry)]
        for statement in (statement for statement in module.tree.body if statement in self._left):
            if not any(user.reaches(module, statement) for user in users):
                name = f"`{getattr(statement, 'name', '__main__')}` in {module.path.name}"
                used = self._used(program_of(project, module, statement), module)
                yield from (self._shared(node, name) for node in used)

    def _calls_what_is_left(self, node: ast.AST) -> bool:
        facts, place = self._draft.facts, self._draft.facts.location(node)
        if self._reaching(place) or not (statement := sharing.statement_at(self._project, place)):
            return False
        user = program_of(self._project, facts.module_of(node), statement)
        return any(
            facts.module_of(s) in user.modules and user.reaches(facts.module_of(s), s) for s in self._left
        )

    def _shared(self, node: ast.AST, user: str) -> Refusal:
        place = self._draft.facts.location(getattr(node, "context_expr", node))
        return Obstacle.SHARED_CODE.at(place, f"{user} stays in graph mode, and uses this too")

    def _edits(self, module: Module) -> list[Edit]:
        if module not in self._edits_of:
            self._edits_of[module] = self._find_edits(module)
        return list(self._edits_of[module])

    def _find_edits(self, module: Module) -> list[Edit]:
        edits = list(self._draft.edits.get(module.path, ()))
        for mention in mentions(self._project, module):
            if self._draft.is_gone(mention.node):
                continue
            form, is_traced = (
                form_of(mention),
                module in self._traced and not self._draft.is_left(mention.node),
            )
            if form and (is_traced or form.uses_scopes) and not _is_assigned(module, mention):
                edits.append(Replace(mention.node, form.code_in(self._project)))
            elif (
                is_traced
                and module in self._of_estimators
                and mention.call
                and obstacles.is_assertion(mention)
            ):
                edits.append(
                    Replace(mention.call, f"{support('store')}.effect(lambda: {hole(mention.call)})")
                )
        return edits


def _is_assigned(module: Module, mention: Mention) -> bool:
    """`AUTO = tf.AUTO_REUSE` changes where it is assigned."""
    owner = module.index.scope_of(mention.root).owner(mention.root.id)
    return (
        mention.is_aliased and owner is not None and isinstance(owner.bindings[mention.root.id][0], ast.Name)
    )
