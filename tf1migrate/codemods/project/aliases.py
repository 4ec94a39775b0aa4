"""Give each alias of TensorFlow's names a statement of its own, the form that the other rules follow."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.callgraph.definitions import root_of
from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, mentions, tensorflow_modules
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

ALIASES = Rule(
    "aliases",
    "Aliases that one statement makes get a statement each.",
    "Each use can then take its own TF2 form, and an alias that nothing needs any more can go.",
    before="slim, nn = tf.contrib.slim, tf.nn",
    after="import tf_slim as slim\n\nnn = tf.nn",
)


def split_aliases(project: Project, options: Options) -> list[Plan]:
    return plans_of_each(
        project, (m for m in tensorflow_modules(project) if m.path in project.writable), _plans
    )


def _plans(project: Project, module: Module) -> Iterator[Plan]:
    displays = (parent(m.node) for m in mentions(project, module) if _has_members_or_arguments(m))
    for display in dict.fromkeys(d for d in displays if isinstance(d, ast.Tuple | ast.List)):
        statement = parent(display)
        if isinstance(statement, ast.Assign) and (pairs := _pairs(statement)) and is_tf1(project, module):
            edit = Replace(statement, "\n".join(f"{name} = {hole(value)}" for name, value in pairs))
            done = ALIASES.finding(
                Level.MIGRATED, module.location(statement), "each alias now has its own line"
            )
            yield Plan(ALIASES.name, {module.path: [edit]}, [done])


def _has_members_or_arguments(mention: Mention) -> bool:
    """Not a constant such as `tf.float32`, which has the same form wherever it is used."""
    symbol = mention.name.symbol
    return symbol is not None and (symbol.is_module or symbol.parameters is not None)


def _pairs(statement: ast.Assign) -> list[tuple[str, ast.expr]]:
    """Each name with its value, if assigning them one by one does the same."""
    match statement:
        case ast.Assign([ast.Tuple(targets) | ast.List(targets)], ast.Tuple(values) | ast.List(values)):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            if len(names) == len(targets) == len(values) and all(_is_apart(v, names) for v in values):
                return list(zip(names, values, strict=True))
    return []


def _is_apart(value: ast.expr, names: list[str]) -> bool:
    root = root_of(value)
    return isinstance(root, ast.Constant) or isinstance(root, ast.Name) and root.id not in names
