"""Which names a module's code uses. Comments and prose do not count."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project


def uses_name(where: Module | Project, pattern: str) -> bool:
    """Whether a variable, an attribute, a keyword, an import or a string of one word matches in full."""
    if isinstance(where, Project):
        modules = where.modules.values()
        return where.fact((uses_name, pattern), lambda: any(uses_name(m, pattern) for m in modules))
    key, compiled = (uses_name, pattern), re.compile(pattern)
    if key not in where.facts:
        may_use = where.matches(_stems(pattern)) and where.parses
        where.facts[key] = may_use and any(map(compiled.fullmatch, _words(where)))
    return bool(where.facts[key])


@cache
def _stems(pattern: str) -> re.Pattern[str]:
    r"""Found wherever the pattern is, and many times as fast without a leading `\w*`."""
    return re.compile("|".join(option.removeprefix(r"\w*") for option in pattern.split("|")))


def nodes_named(project: Project, *words: str) -> Iterator[tuple[Module, ast.expr]]:
    """The reads of variables, and the attributes, of these names."""
    for module in project.modules.values():
        for word in (word for word in words if word in module.text and module.parses):
            yield from ((module, use) for use in module.index.uses(word))


def _words(module: Module) -> set[str]:
    if _words not in module.facts:
        words = {*module.index.reads, *module.index.attributes, *module.import_words}
        words.update(keyword.arg for keyword in module.nodes_of(ast.keyword) if keyword.arg)
        values = (constant.value for constant in module.nodes_of(ast.Constant))
        module.facts[_words] = words.union(v for v in values if isinstance(v, str) and v.isidentifier())
    found: set[str] = module.facts[_words]
    return found
