"""The stage that mends the use of other libraries, in the programs that use TensorFlow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.keras_use import keras_use
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import Origins, call_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_programs import program_modules, program_origins
from tf1migrate.catalog.moves import Moves, moves
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.libraries import early_flags, h5py_3, numpy_2, others, promotion, scalars
from tf1migrate.codemods.project.moved_names import MovedNames, has_fallback
from tf1migrate.core.edits import Plan
from tf1migrate.core.options import Options

_BACK_IN_NUMPY_2 = ("numpy.bool", "numpy.long")  # with another meaning
_STILL_IN_NUMPY_1 = ("numpy.trapz",)  # TF 2.15 runs on NumPy 1, which lacks the new name


def mend_calls(project: Project, options: Options) -> list[Plan]:
    return plans_of_each(project, _modules(project), _mend_calls, program_origins(project))


def move_names(project: Project, options: Options) -> list[Plan]:
    return plans_of_each(project, _modules(project), _move_names, options)


def _modules(project: Project) -> list[Module]:
    return [module for module in program_modules(project) if module.path in project.writable]


def _mend_calls(project: Project, module: Module, origins: Origins) -> Iterator[Plan]:
    is_old = is_tf1(project, module) or keras_use(project, module).is_standalone
    if is_old:  # first, as the outer edit of a node that has two
        yield from scalars.one_item_arrays(origins, module)
        yield from promotion.narrow_operands(origins, module)
        yield from promotion.narrow_sums(origins, module)
    for node, _, name in names_of(project, module).references("numpy", "pandas", "random", "scipy", "yaml"):
        if (call := call_of(node)) and not has_fallback(call):
            plan = numpy_2.changed_call(origins, module, call, name, is_old)
            yield from filter(None, [plan or others.changed_call(origins, module, call, name)])
    files = (call_of(n) for n, _, name in names_of(project, module).references("h5py") if name == "h5py.File")
    yield from h5py_3.changes(origins, module, list(filter(None, files)))
    yield from numpy_2.removed_methods(origins, module)
    yield from others.changed_methods(origins, module)
    if is_old:
        yield from numpy_2.list_indices(origins, module)
        yield from early_flags.own_parser(origins, module)
        yield from early_flags.own_log_dir(origins, module)


def _move_names(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    kept = _BACK_IN_NUMPY_2 * (not is_tf1(project, module)) + _STILL_IN_NUMPY_1 * (options.target != "latest")
    yield from MovedNames(project, module, _without(moves("numpy"), kept), numpy_2.NUMPY_2).plans()
    yield from MovedNames(project, module, moves("libraries"), others.LIBRARIES).plans()


def _without(table: Moves, names: tuple[str, ...]) -> Moves:
    return replace(table, names={old: new for old, new in table.names.items() if old not in names})
