"""The stages, in order. Each reads the text that the one before it left."""

from __future__ import annotations

from tf1migrate.codemods.calls.flags import parse_flags
from tf1migrate.codemods.calls.paired_seeds import pair_seeds
from tf1migrate.codemods.calls.stage import rewrite_calls, rewrite_calls_again
from tf1migrate.codemods.data.fed.stage import convert_fed_queues
from tf1migrate.codemods.data.inputs.stage import return_datasets
from tf1migrate.codemods.data.queues.stage import convert_buffers, convert_queues, remove_threads
from tf1migrate.codemods.project.aliases import split_aliases
from tf1migrate.codemods.project.blocked_uses import defer_blocked_uses
from tf1migrate.codemods.project.computed_feeds import guard_feeds
from tf1migrate.codemods.project.dialect_marks import mark_dialects
from tf1migrate.codemods.project.imports.stage import fix_imports
from tf1migrate.codemods.project.keras.stage import keep_keras
from tf1migrate.codemods.project.libraries.stage import mend_calls, move_names
from tf1migrate.codemods.project.meta_graphs import read_meta_graphs
from tf1migrate.codemods.project.notebook_magics import notebook_magics
from tf1migrate.codemods.project.remaining import report_leftovers
from tf1migrate.codemods.project.requirements import update_requirements
from tf1migrate.codemods.project.run_time_limits import report_limits
from tf1migrate.codemods.project.runtime_flags import set_modes
from tf1migrate.codemods.project.slim_fixes import apply_slim_fixes
from tf1migrate.codemods.project.static_shapes import keep_shapes
from tf1migrate.codemods.repairs.stage import repair, repair_lifted
from tf1migrate.codemods.sessions.stage import lift_graphs
from tf1migrate.codemods.store.stage import use_store
from tf1migrate.engine.workspace import Stage

# repairs, queues to datasets, graph lift, calls, mode switches, imports
STAGES: list[Stage] = [
    notebook_magics,
    split_aliases,
    keep_keras,
    repair,
    convert_queues,
    return_datasets,
    convert_buffers,
    convert_fed_queues,
    remove_threads,
    lift_graphs,
    repair_lifted,
    parse_flags,
    rewrite_calls,
    mend_calls,
    keep_shapes,
    use_store,
    rewrite_calls_again,
    pair_seeds,
    apply_slim_fixes,
    move_names,
    guard_feeds,
    read_meta_graphs,
    defer_blocked_uses,
    set_modes,
    fix_imports,
    mark_dialects,
    update_requirements,
    report_leftovers,
    report_limits,
]

# Those whose plans tell, without being applied, whether a file runs on TF2 as it is.
TELLING_STAGES: list[Stage] = [keep_keras, rewrite_calls, mend_calls, move_names, report_leftovers]
