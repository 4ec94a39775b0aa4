"""Operations that are given one seed so that they agree, as for an image and its mask."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import is_none
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import Function, function_of
from tf1migrate.analysis.tf_references import mentions, tensorflow_modules
from tf1migrate.catalog.symbols import Kind, bind
from tf1migrate.codemods.calls.call import plan_edits
from tf1migrate.codemods.calls.callers import is_only_traced
from tf1migrate.codemods.calls.constants import was_eager
from tf1migrate.codemods.calls.stage import file_of
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.core.edits import Edit, Plan, Replace, hole
from tf1migrate.core.imports import support
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

PAIRED_SEEDS = Rule(
    "paired-seeds",
    "Two random operations with one seed keep agreeing when their function is called eagerly.",
    "In a graph each has a stream of its own. Eagerly they share one, so an image no longer fits its mask.",
    before="tf.image.random_flip_left_right(mask, seed=1)",
    after='seeds.own_stream("data.flip 2", tf.image.random_flip_left_right)(mask, seed=1)',
)


def pair_seeds(project: Project, options: Options) -> list[Plan]:
    """A stage of its own, since it wraps the names that the calls have been given."""
    modules = (m for m in tensorflow_modules(project) if m.path in project.writable and "seed" in m.text)
    return plans_of_each(project, modules, _plans, options)


def _plans(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    file = file_of(project, module, options)
    if not file.is_tf1 or file.stays_in_graph_mode or was_eager(file):
        return
    numbers = count(1)
    for (function, _), calls in _by_seed(project, module).items():
        if len(calls) > 1 and not is_only_traced(file, function):
            edits: list[Edit] = []
            for call in calls:
                key = f"{module.path.stem}.{function.name} {next(numbers)}"
                key = "".join(c for c in key if c.isalnum() or c in "._ ")
                code = f'{support("seeds")}.own_stream("{key}", {hole(call.func)})'
                edits.append(Replace(call.func, code))
            message = "the operations that have this seed now agree when they run eagerly too"
            yield plan_edits(PAIRED_SEEDS, file, calls[0], edits, message)


def _by_seed(project: Project, module: Module) -> dict[tuple[Function, str], list[ast.Call]]:
    found = defaultdict(list)
    for mention in mentions(project, module):
        symbol, call, function = mention.name.symbol, mention.call, function_of(mention.node)
        if symbol and symbol.kind is Kind.RANDOM and call and isinstance(function, Function):
            named = {keyword.arg: keyword.value for keyword in call.keywords}
            seed = named.get("seed") or (bind(symbol.native_parameters, call) or {}).get("seed")
            if seed and not is_none(seed):
                found[function, ast.dump(seed)].append(call)
    return found
