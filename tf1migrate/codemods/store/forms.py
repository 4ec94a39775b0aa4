"""The member of tf1_support that takes the place of each graph symbol, once variables are in the store."""

from __future__ import annotations

import ast
from functools import cache
from typing import NamedTuple

from tf1migrate.analysis.origins import called_word, is_spread
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, Route, mentions, tensorflow_modules
from tf1migrate.catalog import support
from tf1migrate.catalog.symbols import canonical, lookup, parameter_kinds
from tf1migrate.codemods.store import table
from tf1migrate.core import imports
from tf1migrate.core.imports import SUPPORT


class Form(NamedTuple):
    module: support.SupportModule
    member: str  # "" for the module itself

    @property
    def code(self) -> str:
        return f"{imports.support(self.module.name)}.{self.member}".rstrip(".")

    def code_in(self, project: Project) -> str:
        """A project that needs only one member of `slim` gets it without all the others."""
        homes = project.fact(_slim_homes, lambda: _slim_homes(project)) if self.module.name == "slim" else {}
        return homes[self.member].code if len(homes) == 1 and self.member else self.code

    @property
    def is_estimator(self) -> bool:
        return self.member.endswith("Estimator")

    @property
    def works_in_graph_mode(self) -> bool:
        return not self._is_in(table.TRACED_ONLY)

    @property
    def uses_scopes(self) -> bool:
        """If not, TF1's own form can stay in a script that remains in graph mode."""
        return self._is_in(table.SCOPED)

    def refusal(self, project: Project, mention: Mention) -> str | None:
        """Why it cannot stand for this use."""
        if not self.member:
            return None
        home, member = _defined(self.module, self.member)
        if self._is_in(table.CONSTANTS) and not mention.call:
            definition = (s for s in home.tree.body if getattr(s, "name", "") == member)
            known = {node.id for s in definition for node in ast.walk(s) if isinstance(node, ast.Name)}
            word = _next_word(mention)
            return None if word in {*known, "__init__", ""} else f"has no `{word}`"
        if self.module.name == "run_hooks" and not mention.call:
            return "is not called here, and a hook of the program's own needs a Session"
        if self.member == "Variable" and isinstance(parent(mention.node), ast.ClassDef):
            return "has no subclasses"
        if mention.call and (refused := home.refused_argument(member, mention.call)):
            return f"does not take {refused}"
        if mention.call and (not is_spread(mention.call) or member.endswith("Tuple")):
            return None
        how = "is given arguments by `*` or `**`" if mention.call else "is passed on"
        lacking = _lacking(mention, home.parameters(member))
        if lacking is None:
            return f"{how}, so that its arguments cannot be checked"
        named = sorted(lacking & _possible_keywords(project))
        return f"{how}, and does not take `{named[0]}`, which the project names" if named else None

    def _is_in(self, names: set[str]) -> bool:
        return self.module.name in names or f"{self.module.name}.{self.member}" in names


def form_of(mention: Mention) -> Form | None:
    name = mention.name
    if name.route is Route.SUPPORT:
        return _forms().get(f"{SUPPORT}.{name.spelling}")
    form = _forms().get(name.symbol.name if name.symbol else name.spelling)
    if form is None or form._is_in(table.COMPAT_ONLY) and name.route in (Route.BARE, Route.V2):
        return None
    if form.member == "Variable" and _is_a_type(mention.node):
        return None
    is_alias = isinstance(parent(mention.node), ast.Assign)
    has_member = name.route is Route.PRIVATE and _next_word(mention) in form.module.public_names
    return form if form.member or is_alias or has_member else None


def _is_a_type(node: ast.expr) -> bool:
    """Whether a class is only named, in a test or an annotation. Its form may be a function."""
    above = parent(node)
    if isinstance(above, ast.Tuple | ast.List | ast.Subscript | ast.BinOp):
        return _is_a_type(above)
    if isinstance(above, ast.Call):
        return called_word(above) in ("isinstance", "issubclass") and node is not above.func
    return node in (getattr(above, "annotation", None), getattr(above, "returns", None))


def _next_word(mention: Mention) -> str:
    """The attribute that follows the symbol, if one does."""
    return "".join(mention.name.written[len(mention.name.spelling) :].split(".")[1:2])


@cache
def _forms() -> dict[str, Form]:
    modules = support.modules()
    names = {
        f"{namespace}.{member}".lstrip("."): f"{module}.{member}"
        for module, namespaces in table.NAMESPACES.items()
        for namespace in namespaces
        for member in modules[module].public_names
    }
    known = {name: form for name, form in names.items() if name.startswith(SUPPORT) or lookup(name)}
    return {
        canonical(name): Form(modules[form.partition(".")[0]], form.partition(".")[2])
        for name, form in (known | table.NAMES).items()
    }


def _exported(module: support.SupportModule, member: str) -> Form:
    """The module that a member comes from, which may be a sibling, and its name there."""
    for statement in module.tree.body:
        if isinstance(statement, ast.ImportFrom) and statement.level and statement.module:
            for alias in statement.names:
                if (alias.asname or alias.name) == member:
                    return _exported(support.modules()[statement.module], alias.name)
    return Form(module, member)


@cache
def _defined(module: support.SupportModule, member: str) -> tuple[support.SupportModule, str]:
    """The function or class behind a member, which may be another name for one."""
    module, member = _exported(module, member)
    for statement in module.tree.body:
        if isinstance(statement, ast.Assign) and member in map(ast.unparse, statement.targets):
            value = statement.value
            value = value.args[0] if isinstance(value, ast.Call) and value.args else value  # a wrapper
            return _defined(module, value.id) if isinstance(value, ast.Name) else (module, member)
        if isinstance(statement, ast.ClassDef) and statement.name == member:
            bases = [base.id for base in statement.bases if isinstance(base, ast.Name)]
            has_own = any(getattr(s, "name", "") == "__init__" for s in statement.body)
            return _defined(module, bases[0]) if bases and not has_own else (module, member)
    return module, member


def _slim_homes(project: Project) -> dict[str, Form]:
    used = (form_of(m) for module in tensorflow_modules(project) for m in mentions(project, module))
    members = {form.member for form in used if form and form.module.name == "slim" and form.member}
    return {member: _exported(support.modules()["slim"], member) for member in members}


def _lacking(mention: Mention, parameters: tuple[str, ...] | None) -> set[str] | None:
    """The parameters of the original that the form lacks. None if either's are not known."""
    name = mention.name
    if name.route is Route.SUPPORT:
        theirs = name.support[0].parameters(name.support[1]) if name.support else None
    else:
        theirs = name.symbol.parameters if name.symbol else None
    if theirs is None or parameters is None:
        return None
    takes_any = parameter_kinds(parameters)[2]
    return set() if takes_any else {word for word in theirs if word[0] != "*"} - set(parameters)


def _possible_keywords(project: Project) -> set[str]:
    """Each keyword that the project's calls give, and each string, which may be a key of their `**`."""

    def find() -> set[str]:
        modules = [module for module in project.modules.values() if module.parses]
        words = {node.value for m in modules for node in m.nodes_of(ast.Constant) if type(node.value) is str}
        return words | {node.arg for m in modules for node in m.nodes_of(ast.keyword) if node.arg}

    return project.fact(_possible_keywords, find)
