"""Which names a module's code uses. Comments and prose do not count."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project


def uses_name(where: Module | Project, pattern: str) -> bool:
    """Whether a variable, an attribute, a keyword, an import or a string of one word matches in full."""
    if isinstance(where, Project):
        modules = where.modules.values()
        return where.fact((uses_name, pattern), lambda: any(uses_name(m, pattern) for m in modules))
    key, compiled = (uses_name, pattern), re.compile(pattern)
    if key not in where.facts:
        may_use = where.matches(compiled) and where.parses
        where.facts[key] = may_use and any(map(compiled.fullmatch, _words(where)))
    return bool(where.facts[key])


def nodes_named(project: Project, *words: str) -> Iterator[tuple[Module, ast.expr]]:
    """The reads of variables, and the attributes, of these names."""
    for module in project.modules.values():
        for word in (word for word in words if word in module.text and module.parses):
            yield from ((module, read) for read, _ in module.index.reads.get(word, ()))
            yield from ((module, attribute) for attribute in module.index.attributes.get(word, ()))


def _words(module: Module) -> set[str]:
    if _words not in module.facts:
        found = module.facts[_words] = {*module.index.reads, *module.index.attributes}
        for node in module.nodes:
            if isinstance(node, ast.keyword) and node.arg:
                found.add(node.arg)
            elif isinstance(node, ast.alias):
                found.update(node.name.split("."))
            elif isinstance(node, ast.ImportFrom) and node.module:
                found.update(node.module.split("."))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isidentifier():
                found.add(node.value)
    words: set[str] = module.facts[_words]
    return words
