"""Plan the drivers of some programs together, since they may share code."""

from __future__ import annotations

import ast
from collections.abc import Collection

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, loaded_by
from tf1migrate.codemods.store.drivers.comparisons import check_comparisons
from tf1migrate.codemods.store.drivers.dimensions import check_dimensions
from tf1migrate.codemods.store.drivers.draft import STEPS, Draft
from tf1migrate.codemods.store.drivers.exports import rewrite_exports
from tf1migrate.codemods.store.drivers.files import rewrite_files
from tf1migrate.codemods.store.drivers.first_trace import calls_to_remember
from tf1migrate.codemods.store.drivers.functions import Functions
from tf1migrate.codemods.store.drivers.hazards import check_values
from tf1migrate.codemods.store.drivers.lasting_state import check_lasting_state
from tf1migrate.codemods.store.drivers.loop_lookups import check_loop_lookups
from tf1migrate.codemods.store.drivers.managed import check_hooks, rewrite_managers
from tf1migrate.codemods.store.drivers.names import replace_names
from tf1migrate.codemods.store.drivers.parameters import Parameters
from tf1migrate.codemods.store.drivers.parts import Parts
from tf1migrate.codemods.store.drivers.plumbing import remove_sessions, replace_graphs
from tf1migrate.codemods.store.drivers.profiles import check_profiles
from tf1migrate.codemods.store.drivers.runs import Runs, remove_first_initializers
from tf1migrate.codemods.store.drivers.settings import move_settings
from tf1migrate.codemods.store.drivers.shared_state import check_shared_state
from tf1migrate.codemods.store.drivers.streams import check_streams, set_seeds, starts_streams_again
from tf1migrate.codemods.store.drivers.tables import check_tables
from tf1migrate.core.edits import Replace, hole


def plan_drivers(project: Project, entries: list[Module], left: Collection[ast.stmt]) -> Draft:
    """The edits hold only if there is no obstacle."""
    loaded = {entry: loaded_by(project, entry) for entry in entries}
    draft, parts = _planned(Draft(project, loaded, left))
    if remembered := calls_to_remember(draft.roles, parts):
        draft, _ = _planned(Draft(project, loaded, left, remembered))
        for call in remembered:
            draft.edit(call, Replace(call, f"{STEPS}.once(lambda: {hole(call)})"), works_in_graph_mode=True)
    return draft


def _planned(draft: Draft) -> tuple[Draft, Parts]:
    rewrite_files(draft)
    rewrite_exports(draft)
    rewrite_managers(draft)
    if not starts_streams_again(draft):
        remove_first_initializers(draft)
    move_settings(draft)
    remove_sessions(draft)
    replace_graphs(draft)

    parts = Parts(draft)
    runs = Runs(draft, parts, Parameters(draft, parts))
    functions = Functions(draft, parts)
    runs.write()
    functions.write()
    replace_names(draft)

    set_seeds(draft)
    check_streams(draft)
    check_loop_lookups(draft)
    check_lasting_state(draft, parts, functions)
    check_values(draft, parts)
    check_comparisons(draft, parts, runs.keys)
    check_dimensions(draft, parts)
    check_hooks(draft)
    check_profiles(draft)
    check_tables(draft)
    check_shared_state(draft, parts, functions)
    return draft, parts
