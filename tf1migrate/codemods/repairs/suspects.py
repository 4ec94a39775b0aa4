"""The cheap tests that keep most modules from being interpreted."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.project import Project, loaded_with, of_own_text
from tf1migrate.analysis.scopes import parent

_MAKERS = ("Variable", "get_variable")
_VARYING = re.compile(
    r"VarLenFeature|FixedLenSequenceFeature|from_generator|ragged|string_split|strings|(bytes|unicode)_\w+"
)
_DATASETS = re.compile(r"map|from_tensor_slices")
_DATASETS_MADE = re.compile(r"\w*Dataset")
_LOOKUPS = re.compile(r"StringLookup|IntegerLookup|TextVectorization")


def suspect_modules(project: Project) -> list[Module]:
    return [m for m in project.modules.values() if any(name in m.text for name in _TESTS) and m.parses]


@of_own_text
def words_of(project: Project, module: Module) -> set[str]:
    """The names and attributes in its code."""
    return {*module.index.reads, *module.index.attributes} if module.parses else set()


def suspect_calls(project: Project, module: Module) -> list[ast.Call]:
    index, found = module.index, []
    for name, test in _TESTS.items():
        callees: list[ast.AST] = [*index.attributes.get(name, ())]
        callees += [read for read, _ in index.reads.get(name, ())] if name == "pad_sequences" else []
        calls = [c for callee in callees if isinstance(c := parent(callee), ast.Call) and c.func is callee]
        found += [call for call in calls if test(project, module, call)]
    return found


def _near(project: Project, module: Module, pattern: re.Pattern[str]) -> bool:
    """Whether such a name is in any program that the module is a part of."""

    def search() -> bool:
        program = loaded_with(project, module)
        candidates = (other for other in program if other.matches(pattern))
        return any(pattern.fullmatch(word) for other in candidates for word in words_of(project, other))

    return project.fact((pattern, module), search)


def _always(project: Project, module: Module, call: ast.Call) -> bool:
    return True


def _batch(project: Project, module: Module, call: ast.Call) -> bool:
    is_queue = names_of(project, module).resolve(call.func) is not None and last_word(call.func) == "batch"
    return not is_queue and _near(project, module, _VARYING)


def _filter(project: Project, module: Module, call: ast.Call) -> bool:
    """A TF1 predicate that compares, or that is written somewhere else."""
    if not (call.args or call.keywords) or not _near(project, module, _DATASETS_MADE):
        return False
    predicate = [*call.args, *(keyword.value for keyword in call.keywords)][0]
    parts: list[ast.AST] = [predicate]
    for name in {
        last_word(node) for node in ast.walk(predicate) if isinstance(node, ast.Name | ast.Attribute)
    }:
        parts += [b for scope in module.index.scopes.values() for b in scope.bindings.get(name, ())]
    written = [
        above if isinstance(above := parent(p), ast.Assign) and p is not predicate else p for p in parts
    ]
    compares = any(isinstance(node, ast.Eq | ast.NotEq) for part in written for node in ast.walk(part))
    is_elsewhere = not any(isinstance(part, ast.Lambda | ast.FunctionDef | ast.Assign) for part in written)
    return (compares or is_elsewhere) and is_tf1(project, module)


def _assign(project: Project, module: Module, call: ast.Call) -> bool:
    """The variable is made in this module, and the value is not just worked out from it."""
    given = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg in ("ref", "value"))]
    target = given[0] if len(given) > 1 else getattr(call.func, "value", call)
    name = last_word(target)
    made = name in project.fact((_assign, module), lambda: _variable_names(module))
    values = [argument for argument in call.args if argument is not target]
    is_update = any(
        isinstance(value, ast.BinOp) and name in map(last_word, ast.walk(value)) for value in values
    )
    scope = module.index.scope_of(target).owner(name) if isinstance(target, ast.Name) else None
    is_given = scope and all(isinstance(binding, ast.arg) for binding in scope.bindings[name])
    return made and not is_given and not is_update


def _variable_names(module: Module) -> set[str]:
    index = module.index
    makers: list[ast.AST] = [
        n for word, nodes in index.attributes.items() if word.endswith(_MAKERS) for n in nodes
    ]
    makers += [node for word, reads in index.reads.items() if word.endswith(_MAKERS) for node, _ in reads]
    homes = (parent(call) for call in map(call_of, makers) if call)
    targets = (target for home in homes for target in getattr(home, "targets", ()))
    return set(map(last_word, targets)) - {""}


_TESTS: dict[str, Callable[[Project, Module, ast.Call], bool]] = {
    "padded_batch": _always,
    "padded_batch_and_drop_remainder": _always,
    "bucket_by_sequence_length": _always,
    "batch": _batch,
    "batch_and_drop_remainder": _batch,
    "map_and_batch": _batch,
    "from_tensor_slices": _always,
    "pad_sequences": lambda project, module, _: _near(project, module, _DATASETS),
    "vocab_size": lambda project, module, _: _near(project, module, _LOOKUPS),
    "filter": _filter,
    "assign": _assign,
}
