"""Uses of a TensorFlow module that is handed on as a value: `self.tf.Summary`, `getattr(tf.nn, "relu")`.

They are not rewritten, since the holder may hold other things too. The module takes its TF1 form instead,
and these uses tell what the program needs and whether that form has the member.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import Names, names_of
from tf1migrate.analysis.origins import Origins, called_word, text_of
from tf1migrate.analysis.project import Project, per_module
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, Route, classify, mentions

_INSPECTORS = ("getattr", "hasattr", "print", "dir", "help")


def is_followed_alias(names: Names, node: ast.expr) -> bool:
    """Whether a value is assigned to plain names that stand for nothing else, so that each use resolves."""
    statement = parent(node)
    if not isinstance(statement, ast.Assign) or isinstance(parent(statement), ast.ClassDef):
        return False
    return all(isinstance(target, ast.Name) and names.resolve(target) for target in statement.targets)


@per_module
def indirect_mentions(project: Project, module: Module) -> list[Mention]:
    """The `root` of each is that of the place where the module is named."""
    names = names_of(project, module)
    handed = [m for m in mentions(project, module) if _is_module(m) and not is_followed_alias(names, m.node)]
    uses = [*_by_getattr(handed), *_by_holder(names, handed)]
    return [_mention(names, *use) for use in uses]


def _is_module(mention: Mention) -> bool:
    name = mention.name
    if isinstance(parent(mention.node), ast.Attribute):
        return False
    if name.route is Route.SUPPORT:
        return "." not in name.written
    return name.symbol is not None and name.symbol.is_module and name.written == name.spelling


def _by_getattr(handed: list[Mention]) -> Iterator[tuple[Mention, ast.expr, str]]:
    for mention in handed:
        match parent(mention.node):
            case ast.Call(ast.Name("getattr"), [_, member]) as call if word := text_of(member):
                yield mention, call, word


def _by_holder(names: Names, handed: list[Mention]) -> Iterator[tuple[Mention, ast.expr, str]]:
    kept = [mention for mention in handed if called_word(parent(mention.node)) not in _INSPECTORS]
    if not kept:
        return
    origins = Origins(names.project, [names.module])
    sources = {origin: mention for mention in kept for origin in origins.nodes(mention.node)}
    for node in names.module.nodes_of(ast.Attribute):
        if type(node.ctx) is ast.Load and not names.resolve(node.value):
            yield from ((sources[o], node, node.attr) for o in origins.nodes(node.value) if o in sources)


def _mention(names: Names, module: Mention, node: ast.expr, member: str) -> Mention:
    chain, full = [node], f"{names.resolve(module.node)}.{member}"
    while isinstance(above := parent(chain[-1]), ast.Attribute):
        chain.append(above)
        full += f".{above.attr}"
    name = classify(full)
    return Mention(name, module.root, chain[max(0, len(chain) - 1 - name.depth)], False)
