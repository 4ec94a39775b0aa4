"""The stages that turn queue pipelines into datasets. Few projects have any, so the rest is imported late."""

from __future__ import annotations

from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_models.queues import (
    BATCHES,
    PARALLEL_READ,
    PREFETCH,
    PRODUCERS,
    PROVIDER,
    READERS,
    RUNNER,
    SLIM_START,
    START,
)
from tf1migrate.analysis.tf_references import mentioning_symbols, symbol_names
from tf1migrate.codemods.data.queues.rules import QUEUE_PIPELINE
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.core.edits import Plan
from tf1migrate.core.options import Options


def convert_queues(project: Project, options: Options) -> Iterator[Plan]:
    names = {*PRODUCERS, *READERS, PROVIDER, PARALLEL_READ, RUNNER, *BATCHES} - {PREFETCH}
    return _convert(project, options, mentioning_symbols(project, names), names)


def convert_buffers(project: Project, options: Options) -> Iterator[Plan]:
    """Queues that only pass batches on. They come later, when those batches are the elements of datasets."""
    names = {PREFETCH, RUNNER}
    modules = [
        module
        for module in mentioning_symbols(project, names)
        if PREFETCH in symbol_names(project, module) or "get_next" in module.index.attributes
    ]
    return _convert(project, options, modules, names)


def remove_threads(project: Project, options: Options) -> Iterator[Plan]:
    starting = mentioning_symbols(project, [START, SLIM_START])
    looping = (
        m for m in mentioning_symbols(project, ["get_collection"]) if "QUEUE_RUNNERS" in m.index.attributes
    )
    if modules := [m for m in dict.fromkeys([*starting, *looping]) if m.path in project.writable]:
        from tf1migrate.codemods.data.queues.threads import without_threads

        yield from plans_of_each(project, modules, without_threads)


def _convert(project: Project, options: Options, modules: list[Module], names: set[str]) -> Iterator[Plan]:
    if options.enables(QUEUE_PIPELINE.name) and any(module.path in project.writable for module in modules):
        from tf1migrate.codemods.data.queues.planning import queue_plans

        # A pipeline may span several files, so they are planned together.
        yield from plans_of_each(project, modules[:1], queue_plans, modules, names)
