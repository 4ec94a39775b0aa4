"""Code that stays in graph mode beside programs that leave it: other scripts, and what only they reach."""

from __future__ import annotations

import ast
import itertools
from bisect import bisect_left
from functools import cache
from operator import attrgetter

from tf1migrate.analysis.callgraph.parts import Need
from tf1migrate.analysis.modes import graph_reason, program
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, per_module
from tf1migrate.analysis.scopes import is_main_block
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.catalog import support as catalog
from tf1migrate.codemods.project.imports.placing import first_code, is_import
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.forms import form_of
from tf1migrate.core.edits import Edit, Insert, InsertAfter
from tf1migrate.core.findings import Location
from tf1migrate.core.imports import support

_GRAPH_FORMS = "graph_forms"


def statement_at(project: Project, place: Location) -> ast.stmt | None:
    """The top-level statement on that line."""
    body = project.modules[place.path].tree.body
    following = body[bisect_left(body, place.line, key=attrgetter("end_lineno")) :]
    return following[0] if following and following[0].lineno <= place.line else None


@per_module
def is_eager(project: Project, script: Module) -> bool:
    """Whether it builds no graph, and of the store's scoped forms can reach only `Variable`."""
    found = program(project, script)
    if graph_reason(project, script) or any(map(found.has, (Need.OWN_GRAPH, Need.ESTIMATOR, Need.SESSION))):
        return False
    uses = ((module, use) for module in found.modules for use in mentions(project, module))
    return not any(
        (form.is_estimator or form.uses_scopes and form.member != "Variable")
        and found.reaches(module, use.node)
        for module, use in uses
        if (form := form_of(use))
    )


def traced_only(project: Project, draft: Draft, module: Module) -> list[ast.AST]:
    """The nodes whose new form does not work in graph mode."""
    uses = (m.node for m in mentions(project, module) if (f := form_of(m)) and not f.works_in_graph_mode)
    edited = (node for node in module.nodes if node in draft.driving)
    return [node for node in (*uses, *edited) if not draft.is_left(node)]


def has_graph_form(draft: Draft, node: ast.AST) -> bool:
    """Whether a script can turn this back into what TF1 has."""
    return node in draft.called_forms and draft.called_forms[node] in _graph_forms()


def applying_graph_forms(script: Module, is_imported: bool) -> Edit:
    call, body = f"{support(_GRAPH_FORMS)}.apply()", script.tree.body
    if is_imported and (main := next(filter(is_main_block, body), None)):
        return Insert(main.body[0], call)  # type: ignore[attr-defined]
    rest = itertools.dropwhile(lambda s: not (is_import(s) and "tensorflow" in ast.unparse(s)), body)
    imports = list(itertools.takewhile(is_import, rest))
    return InsertAfter(imports[-1], f"\n{call}") if imports else Insert(first_code(script), call)


@cache
def _graph_forms() -> set[object]:
    return {n.value for n in ast.walk(catalog.modules()[_GRAPH_FORMS].tree) if isinstance(n, ast.Constant)}
