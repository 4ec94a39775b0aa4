"""Resolve stand-ins, add the imports that they need, and drop what nothing uses any more."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import V1, is_switch_to_v1, names_of
from tf1migrate.analysis.project import Project, names_read_before
from tf1migrate.analysis.scopes import Scope, ancestors, bound_name, function_of, parent, statement_of
from tf1migrate.analysis.support_homes import support_home
from tf1migrate.analysis.tf_references import (
    Name,
    Route,
    imported_names,
    is_version_guarded,
    tensorflow_modules,
)
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.imports import placing
from tf1migrate.codemods.project.imports.exports import is_exported
from tf1migrate.codemods.project.imports.importable import is_importable, substitute
from tf1migrate.codemods.project.imports.old_alias import can_go_native, has_old_alias
from tf1migrate.core.edits import Edit, Insert, Plan, Remove, Replace
from tf1migrate.core.imports import PREFIX, SUPPORT, TF, module_of
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

IMPORTS = Rule(
    "imports",
    "New code gets the imports that it needs, and imports that the migration orphaned go.",
    "Other rules depend on this one, so it cannot be turned off.",
    before="import tensorflow.compat.v1 as tf\nflags = tf.app.flags",
    after="from absl import flags\nimport tensorflow as tf",
)
_OURS = ("tensorflow", "tf_slim", "absl", SUPPORT)


def fix_imports(project: Project, options: Options) -> Iterator[Plan]:
    users = set(tensorflow_modules(project))
    modules = [
        m
        for m in project.modules.values()
        if m in users or m is not project.original.modules[m.path] or PREFIX in m.text
    ]
    modules = [module for module in modules if module.path in project.writable and module.parses]
    yield from plans_of_each(project, modules, _plan, options)


def _plan(project: Project, module: Module, options: Options) -> list[Plan]:
    edits = _Imports(project, module, options).edits()
    return [Plan(IMPORTS.name, {module.path: edits})] if edits else []


class _Imports:
    def __init__(self, project: Project, module: Module, options: Options) -> None:
        self.project, self.module, self.options = project, module, options
        self.index = module.index
        self.names = names_of(project, module)
        self.goes_native = has_old_alias(project, module) and can_go_native(project, module, options)
        self.gone: set[ast.AST] = set()  # import aliases, and the targets of alias assignments
        self.reused: set[tuple[Scope | None, str]] = set()
        self.added: dict[str, str] = {}  # the name of each newly imported module
        self.first_use: dict[str, ast.stmt] = {}
        self.rewritten: dict[ast.stmt, list[str]] = {}  # the lines that take a statement's place

    @cached_property
    def _support_package(self) -> str | None:
        return support_home(self.project, self.module).package

    def edits(self) -> list[Edit]:
        self._drop_aliases()
        uses = [read for name, reads in self.index.reads.items() if name.startswith(PREFIX) for read in reads]
        uses = sorted((use for use in uses if self._is_live(use[0])), key=lambda use: use[0].lineno)
        known = [self._known(read.id, scope, read) for read, scope in uses]
        exported = self._drop_imports()
        edits: list[Edit] = [
            Replace(read, code or self._import(read.id, read))
            for (read, _), code in zip(uses, known, strict=True)
        ]
        for alias, code in exported.items():
            root, dot, path = code.partition(".")
            root = self._known(root, self.index.top, alias) or self._import(root, alias)
            self.rewritten.setdefault(statement_of(alias), []).append(
                f"{bound_name(alias)} = {root}{dot}{path}"
            )
        return edits + self._statement_edits()

    def _drop_aliases(self) -> None:
        """Assignments such as `flags = tf.app.flags` go if orphaned, and become imports if they can."""
        targets = [
            (binding, scope)
            for scope in self.index.scopes.values()
            for name in self.index.aliases & scope.bindings.keys()
            for binding in scope.bindings[name]
            if isinstance(binding, ast.Name) and _is_sole_target(binding)
        ]
        for target, scope in sorted(targets, key=lambda pair: -pair[0].lineno):
            statement = statement_of(target)
            assert isinstance(statement, ast.Assign)
            if not (self.names.resolve(statement.value) or "").startswith(_OURS):
                continue
            package = module_of(getattr(statement.value, "id", ""))
            is_alone = len(scope.bindings[target.id]) == 1 and not isinstance(scope.node, ast.ClassDef)
            if is_switch_to_v1(target) and self.goes_native or self._is_orphan(scope, target.id):
                self.gone.add(target)
            elif package and package != module_of(TF) and is_alone:
                self.gone.add(target)
                if parent(statement) is not self.module.tree:
                    self._import_in_place(statement, package, target.id)
                    continue
                if package in self.added:  # `slim` and `layers` are both tf_slim; new code takes the first
                    self._import_in_place(self.first_use[package], package, self.added[package])
                self.added[package], self.first_use[package] = target.id, statement

    def _import_in_place(self, statement: ast.stmt, package: str, name: str) -> None:
        self.rewritten[statement] = [placing.import_line(package, name, self._support_package or SUPPORT)]

    def _drop_imports(self) -> dict[ast.alias, str]:
        """Returns the names that others take from here and TF2 cannot import, with the code for each."""
        asked = dict(imported_names(self.module))
        exported = {}
        for statement in self.index.imports:
            scope = self.index.scope_of(statement)
            for alias in statement.names:
                name, wanted = bound_name(alias), asked.get(alias)
                is_broken = wanted is not None and not is_importable(wanted, self.options.target)
                if is_broken and wanted and self.options.enables("rename") and not is_version_guarded(alias):
                    if self._is_read(scope, name) and not self._is_also_plain(alias, scope):
                        if name == "tensorflow":  # as `import tensorflow.contrib.rnn` binds it
                            self.gone.add(alias)
                            self.rewritten[statement] = ["import tensorflow"]
                    elif not self._is_exported(scope, name) or self._is_also_plain(alias, scope):
                        self.gone.add(alias)
                    elif code := substitute(wanted, self.options):
                        self.gone.add(alias)
                        exported[alias] = code
                elif self._is_spare(statement, alias, wanted):
                    self.gone.add(alias)
                elif name == "tf" and self.goes_native and wanted and wanted.route is Route.V1:
                    self.gone.add(alias)
                    self.rewritten[statement] = ["import tensorflow as tf"]
        return exported

    def _is_also_plain(self, alias: ast.alias, scope: Scope) -> bool:
        """`import tensorflow.contrib.x` binds `tensorflow`, which another import may do as well."""
        others = (b for b in scope.bindings.get(bound_name(alias), ()) if isinstance(b, ast.alias))
        return "." in alias.name and not alias.asname and any(b.name == "tensorflow" for b in others)

    def _may_go(self, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
        """Importing a module of the project may have effects that the program needs."""
        package = placing.package_of(statement)
        is_external = bool(package) and not self.project.find(self.module, package)
        return is_external and package != "__future__" and alias.name != "*"

    def _is_orphan(self, scope: Scope, name: str) -> bool:
        original = self.project.original.modules[self.module.path]
        if original is self.module or isinstance(scope.node, ast.ClassDef) or self._is_read(scope, name):
            return False
        return name in self._read_before() and not self._is_exported(scope, name)

    def _is_spare(
        self, statement: ast.Import | ast.ImportFrom, alias: ast.alias, wanted: Name | None
    ) -> bool:
        """An orphan, or a private name that TF1 code never used: the next release may no longer have it."""
        scope, name = self.index.scope_of(statement), bound_name(alias)
        if self._may_go(statement, alias) and self._is_orphan(scope, name):
            return True
        if wanted is None or wanted.route is not Route.PRIVATE:
            return False
        is_used = name == "*" or self._is_read(scope, name) or self._is_exported(scope, name)
        is_notebook = self.module.path.suffix == ".ipynb"
        return not (is_used or is_notebook or is_version_guarded(alias)) and is_tf1(self.project, self.module)

    def _is_read(self, scope: Scope, name: str) -> bool:
        if name == "*":
            unbound = (reads[0] for n, reads in self.index.reads.items() if not n.startswith(PREFIX))
            return any(
                not s.owner(r.id) and "tensorflow" in (self.names.resolve(r) or "") for r, s in unbound
            )
        owner = scope.owner(name)
        return (owner, name) in self.reused or any(map(self._is_live, self.index.reads_of(owner, name)))

    def _is_exported(self, scope: Scope, name: str) -> bool:
        if scope is not self.index.top or name == "*":
            return False
        is_interface = self.module.path.name == "__init__.py" and name not in self._read_before()
        return is_interface or is_exported(self.project, self.module, name)

    def _read_before(self) -> dict[str, bool]:
        return names_read_before(self.project, self.module)

    def _is_live(self, read: ast.Name) -> bool:
        if not self.gone:
            return True
        statement = statement_of(read)
        return not (isinstance(statement, ast.Assign) and statement.targets[0] in self.gone)

    def _known(self, stand_in: str, scope: Scope, use: ast.Name | ast.alias) -> str | None:
        """The file's own name for the module behind a stand-in, if one is bound by the time of the use."""
        package, suffix = _package_of(stand_in)
        for name in self._candidates(package):
            owner = scope.owner(name)
            bindings = [b for b in (owner.bindings[name] if owner else ()) if b not in self.gone]
            meaning = self.names.meaning_in(owner, name)
            is_ours = not any(isinstance(b, ast.Name) for b in bindings) or len(bindings) == 1 or name == "tf"
            if name == "tf" and meaning == V1 and self.goes_native and self._imports_tf_itself(bindings):
                meaning = "tensorflow"
            is_right = meaning == package or (package, meaning) == ("tensorflow", module_of(TF))
            sources = bindings[:1] or self.index.top.bindings.get("*", [])
            is_late = function_of(use) is None and any(b.lineno > use.lineno for b in sources)  # type: ignore[attr-defined]
            if (
                is_right
                and is_ours
                and not is_late
                and (bindings or owner is None and self._comes_by_star(name))
            ):
                self.reused.add((owner, name))
                return name + suffix
        return None

    def _comes_by_star(self, name: str) -> bool:
        """Only a `tf` that the file already took from a star import is relied on to come from there."""
        stars = self.index.top.bindings.get("*", [])
        is_at_top = all(parent(statement_of(star)) is self.module.tree for star in stars)
        return name == "tf" and is_at_top and name in self._read_before()

    def _imports_tf_itself(self, bindings: list[ast.AST]) -> bool:
        return any(placing.package_of(statement_of(binding)) == "tensorflow" for binding in bindings)

    def _candidates(self, package: str) -> list[str]:
        usual = next(placing.names_for(package))
        word = package.rpartition(".")[2]
        aliases = (alias for statement in self.index.imports for alias in statement.names)
        return [usual, *(bound_name(a) for a in aliases if word in a.name.split(".") and a.name != "*")]

    def _import(self, stand_in: str, use: ast.AST) -> str:
        package, suffix = _package_of(stand_in)
        if package not in self.added:
            self.added[package] = next(n for n in placing.names_for(package) if self._is_free(n, package))
            self._move_up(self.added[package])
        top = next(s for s in (use, *ancestors(use)) if parent(s) is self.module.tree)
        assert isinstance(top, ast.stmt)
        if package not in self.first_use or top.lineno < self.first_use[package].lineno:
            self.first_use[package] = top
        return self.added[package] + suffix

    def _move_up(self, name: str) -> None:
        """The file may have the same import, but too far down for the new code."""
        for binding in self.index.top.bindings.get(name, ()):
            statement = statement_of(binding)
            if isinstance(statement, ast.Import) and parent(statement) is self.module.tree:
                self.gone.add(binding)
                self.rewritten.pop(statement, None)

    def _is_free(self, name: str, package: str) -> bool:
        """Whether importing the package under this name changes the meaning of nothing."""
        same = (package, V1) if package == "tensorflow" and self.goes_native else (package,)
        if name in self.added.values():
            return False
        for scope in self.index.scopes.values():
            kept = [binding for binding in scope.bindings.get(name, ()) if binding not in self.gone]
            if kept and self.names.meaning_in(scope, name) not in same:
                return False
        is_unbound = name not in self.index.top.bindings and self._is_read(self.index.top, name)
        return not is_unbound or self.names.meaning_at_top(name) in same

    def _statement_edits(self) -> list[Edit]:
        module = self.module
        touched = sorted({statement_of(node) for node in self.gone}, key=lambda statement: statement.lineno)
        placed: dict[placing.ImportPlace, dict[str, str]] = defaultdict(dict)
        heirs = defaultdict(list)
        for package, name in sorted(self.added.items()):
            line, first_use = placing.import_line(package, name), self.first_use[package]
            if heir := self._takes_the_place_of(touched, package, first_use):
                heirs[heir].append(line)
            else:
                placed[placing.place(module, package, first_use)][package] = name
        edits = [placing.insertion(module, *pair, self._support_package) for pair in placed.items()]
        for statement in touched:
            aliases = getattr(statement, "names", ())
            code = "\n".join(heirs[statement] + self.rewritten.get(statement, []))
            if self.gone.issuperset(aliases):
                edits.append(Replace(statement, code) if code else Remove(statement))
            else:
                edits += [Remove(alias) for alias in aliases if alias in self.gone]
                edits += [Insert(statement, code)] if code else []
        return edits

    def _takes_the_place_of(self, touched: list[ast.stmt], package: str, use: ast.stmt) -> ast.stmt | None:
        """A dropped import of TensorFlow, whose line the new import of TensorFlow or tf-slim can have."""
        for statement in touched if package.startswith(("tensorflow", "tf_slim")) else ():
            is_early = parent(statement) is self.module.tree and statement.lineno <= use.lineno
            if is_early and placing.package_of(statement) == "tensorflow":
                return statement
        return None


def _is_sole_target(name: ast.Name) -> bool:
    statement = parent(name)
    return isinstance(statement, ast.Assign) and statement.targets == [name]


def _package_of(stand_in: str) -> tuple[str, str]:
    """The module to import for a stand-in, and the rest of the way from there."""
    package = module_of(stand_in) or ""
    return {module_of(TF): ("tensorflow", ""), V1: ("tensorflow", ".compat.v1")}.get(package, (package, ""))
