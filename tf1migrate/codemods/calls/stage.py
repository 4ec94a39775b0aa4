"""The stage that gives each use of the TF1 API to its handler, or else to the catalogue."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace as changed

from tf1migrate.analysis.dialect import is_tf1, shows_tf2
from tf1migrate.analysis.handed_modules import is_followed_alias
from tf1migrate.analysis.modes import runs_in_graph_mode
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import is_switch_to_v1, names_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import Mention, Route, is_version_guarded, mentions, tensorflow_modules
from tf1migrate.catalog.support import replacement
from tf1migrate.catalog.symbols import Needs
from tf1migrate.codemods.calls import generic
from tf1migrate.codemods.calls.dispatch import handler_of, load_handlers
from tf1migrate.codemods.calls.shuffles import seeded_shuffles
from tf1migrate.codemods.calls.use import FILE_RULES, File, Use
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.rules import ARGUMENTS, COMPAT_V1, ESTIMATOR, RENAME, SLIM, SUPPORT_CODE
from tf1migrate.core.edits import Edit, Plan, Replace, address, drops
from tf1migrate.core.findings import Level
from tf1migrate.core.guard import failed, guarded
from tf1migrate.core.imports import SUPPORT, TF, support
from tf1migrate.core.options import Options

load_handlers()


def rewrite_calls(project: Project, options: Options) -> Iterator[Plan]:
    users = project.closure(tensorflow_modules(project), project.importers)
    modules = sorted(project.closure(users, project.imports), key=lambda module: module.path)
    modules = [module for module in modules if module.path in project.writable and module.parses]
    yield from plans_of_each(project, modules, _plan_module, options)


def rewrite_calls_again(project: Project, options: Options) -> list[Plan]:
    """Rewriting the last graph call of a program frees the rest of it for the forms that need eager mode."""
    before = project.original.modules
    held_back = [m for m in project.modules.values() if m is not before[m.path] and uses_name(m, "v1")]
    freed = [module for module in held_back if not runs_in_graph_mode(project, module)]
    return plans_of_each(project, freed, _plan_compat_uses, options)


def _plan_compat_uses(project: Project, module: Module, options: Options) -> list[Plan]:
    planner = _Planner(file_of(project, module, options))
    found = (m for m in mentions(project, module) if m.name.route is Route.V1 and _says_compat(m))
    plans = [plan for mention in found for plan in planner.plan(mention)]
    return _without_covered(module, plans + seeded_shuffles(planner.file))


def _says_compat(mention: Mention) -> bool:
    return getattr(parent(mention.root), "attr", "") == "compat"


def file_of(project: Project, module: Module, options: Options) -> File:
    graph_mode = runs_in_graph_mode(project, module)
    return File(module, names_of(project, module), options, is_tf1(project, module), graph_mode)


def _plan_module(project: Project, module: Module, options: Options) -> list[Plan]:
    file = file_of(project, module, options)
    return _with_own_tf(file, plan_file(file))


def _with_own_tf(file: File, plans: list[Plan]) -> list[Plan]:
    """Write `tf` at once where that is plainly the file's name, to spare it another edit and parse."""
    module = file.module
    bindings = [binding for scope in module.index.scopes.values() for binding in scope.bindings.get("tf", ())]
    statement = parent(bindings[0]) if len(bindings) == 1 else None
    is_plain = isinstance(statement, ast.Import) and parent(statement) is module.tree
    if statement and is_plain and file.names.meaning_at_top("tf") == "tensorflow":
        for edit in (edit for plan in plans for edit in plan.edits.get(module.path, ())):
            if isinstance(edit, Edit) and edit.at.start > address(statement).end:
                edit.code = edit.code.replace(TF, "tf")
    return plans


def plan_file(file: File) -> list[Plan]:
    project, module = file.names.project, file.module
    planner = _Planner(file)
    plans = []
    for mention in mentions(project, module):
        if _has_tf1_meaning(file, mention) and not is_left_to_its_alias(file, mention):
            try:
                plans += planner.plan(mention)
            except Exception as error:
                plans.append(failed(module.location(mention.node), error))
    for rule in FILE_RULES:
        plans += guarded(module.path, rule, file)
    return _without_covered(module, plans)


def plan_mention(file: File, mention: Mention) -> list[Plan]:
    return _Planner(file).plan(mention)


def _has_tf1_meaning(file: File, mention: Mention) -> bool:
    name = mention.name
    if name.route in (Route.V2, Route.SLIM, Route.SUPPORT):
        return name.route is Route.SLIM and name.support is not None
    if file.is_tf1 or name.route is Route.V1:
        return True
    is_old = name.route is Route.CONTRIB or name.route is Route.BARE and _is_missing(file, mention)
    return is_old and not is_version_guarded(mention.node)


def _is_missing(file: File, mention: Mention) -> bool:
    symbol = mention.name.symbol
    if symbol is None or symbol.name.startswith("keras"):
        return False
    return not symbol.survives or symbol.needs is Needs.TF_2_15 and file.options.target == "latest"


def is_left_to_its_alias(file: File, mention: Mention) -> bool:
    """`FLAGS.size` changes where `FLAGS` is assigned. A name imported from TensorFlow changes here."""
    above = parent(mention.node)
    if isinstance(above, ast.Assign) and is_switch_to_v1(above.targets[0]):
        return True
    if not mention.is_aliased or not mention.name.spelling:
        return False
    index = file.module.index
    owner = index.scope_of(mention.root).owner(mention.root.id)
    statements = map(parent, owner.bindings[mention.root.id] if owner else index.top.bindings.get("*", []))
    packages = (
        s.module or "" if isinstance(s, ast.ImportFrom) else "tensorflow" * isinstance(s, ast.Import)
        for s in statements
    )
    return not any(package.startswith("tensorflow") for package in packages)


class _Planner:
    def __init__(self, file: File) -> None:
        self.file = file
        self.aliases: dict[str, str] = {}  # `layers = tf.layers`, with the compat form that it is getting

    def plan(self, mention: Mention) -> list[Plan]:
        use = generic.use_of(self.file, mention)
        plans = (rung(mention, use) for rung in (self._by_handler, self._native, self._support, self._compat))
        plan = next((p for p in plans if p and (self.file.options.adds_files or not p.support_modules)), None)
        return [plan] if plan and (plan.edits or plan.findings) else []

    def _by_handler(self, mention: Mention, use: Use) -> Plan | None:
        found = handler_of(mention.name)
        # While `flags` is the compat module for the sake of FLAGS, its other members are best left there.
        if found is None or self.aliases.get(mention.root.id, "").endswith(".flags"):
            return None
        handler, spelling, depth = found
        for _ in range(depth):
            above = parent(use.node)
            if not isinstance(above, ast.Attribute):
                return None
            use = changed(use, node=above, call=None, arguments=None)
        return handler(use if use.symbol == spelling else changed(use, symbol=spelling))

    def _native(self, mention: Mention, use: Use) -> Plan | None:
        edits, symbol = generic.native_edits(mention, use), mention.name.symbol
        if edits is None or symbol is None:
            return None
        module, old = self.file.module, mention.name.spelling
        rule = ARGUMENTS if edits else RENAME
        message = f"tf.{old} is now tf.{symbol.native}" if symbol.native != old else f"tf.{old} is TF2's now"
        if edits:
            message += ", with its arguments under their TF2 names"
        if not generic.is_spelled_natively(mention):
            edits.append(Replace(mention.node, f"{TF}.{symbol.native}".rstrip(".")))
        if not edits:
            return Plan(rule.name)
        finding = rule.finding(Level.MIGRATED, module.location(mention.node), message)
        return Plan(rule.name, {module.path: edits}, [finding])

    def _support(self, mention: Mention, use: Use) -> Plan | None:
        name, module = mention.name, self.file.module
        if not name.is_replaced_on(self.file.options.target) or not (found := replacement(name.written)):
            return None
        source, member, start = found
        may_differ = source.table.get("tf1_only") and not self.file.is_tf1 and name.route is not Route.V1
        if may_differ and shows_tf2(self.file.names.project):
            return None
        if use.call and name.has_plain_compat and source.refused_argument(member, use.call):
            return None
        if not member and name.route is Route.CONTRIB and self._is_only_a_prefix(mention):
            return None
        node, rest = mention.node, name.written[len(start) :].split(".")[1:]
        while isinstance(above := parent(node), ast.Attribute):
            node = above
        while rest and isinstance(node, ast.Attribute):
            node, rest = node.value, rest[:-1]
        code = ".".join(filter(None, [support(source.name), member, *rest]))
        message = f"tf.{start} now comes from {SUPPORT}/{source.name}.py"
        finding = SUPPORT_CODE.finding(Level.MIGRATED, module.location(node), message)
        if may_differ:
            message += ", with TF1's defaults; nothing shows that this code ran on TF1, and TF2's differ"
            finding = ESTIMATOR.finding(Level.REVIEW, module.location(node), message)
        return Plan(SUPPORT_CODE.name, {module.path: [Replace(node, code)]}, [finding])

    def _is_only_a_prefix(self, mention: Mention) -> bool:
        """After `rnn = tf.contrib.rnn`, each `rnn.x` gets only the module it needs, and the alias goes."""
        above = parent(mention.node)
        if not (isinstance(above, ast.Assign) and isinstance(alias := above.targets[0], ast.Name)):
            return False
        if not is_followed_alias(self.file.names, mention.node):
            return False
        names = (node for node in ast.walk(self.file.module.tree) if isinstance(node, ast.Name))
        reads = (name for name in names if name.id == alias.id and isinstance(name.ctx, ast.Load))
        return all(isinstance(parent(read), ast.Attribute) for read in reads)

    def _compat(self, mention: Mention, use: Use) -> Plan | None:
        """Findings on what is left come from the last stage, which sees what every stage left."""
        name, module = mention.name, self.file.module
        code = generic.compat_code(name.symbol, self.file.options.target) if name.symbol else None
        loses_its_root = name.route is Route.V1 and generic.is_through_tf(mention)
        if name.symbol is None or code is None:
            if not loses_its_root and not (name.route is Route.CONTRIB and self._is_v1_alias(mention)):
                return None
            code = f"{TF}.compat.v1.{name.spelling}" if loses_its_root else f"{TF}.{name.spelling}"
            return Plan(COMPAT_V1.name, {module.path: [Replace(mention.node, code)]})
        edits = generic.compat_edits(name.symbol, use)
        above = parent(mention.node)
        if name.symbol.is_module and isinstance(above, ast.Assign):
            self.aliases |= {target.id: code for target in above.targets if isinstance(target, ast.Name)}
        written = ast.unparse(mention.node)[len(mention.root.id) :]
        is_done = {
            Route.V1: code == f"{TF}.compat.v1.{name.spelling}".rstrip(".") and not loses_its_root,
            Route.BARE: code == f"{TF}.{name.spelling}",
            Route.PRIVATE: name.symbol.compat == (f"tensorflow.{name.spelling}", ""),
        }.get(name.route, False)
        if not is_done and self.aliases.get(mention.root.id, "") + written != code:
            edits.append(Replace(mention.node, code))
        rule = SLIM if name.symbol.needs is Needs.SLIM else COMPAT_V1
        return Plan(rule.name, {module.path: edits} if edits else {})

    def _is_v1_alias(self, mention: Mention) -> bool:
        return mention.root.id == "tf" and "compat" in (self.file.names.resolve(mention.root) or "")


def _without_covered(module: Module, plans: list[Plan]) -> list[Plan]:
    """Leave out the plans for code that an outer edit drops, such as a method name that it spells anew."""
    edits = [(e, plan) for plan in plans for e in plan.edits.get(module.path, ()) if isinstance(e, Edit)]
    edits.sort(key=lambda pair: pair[0].at.end, reverse=True)
    edits.sort(key=lambda pair: pair[0].at.start)
    covered: set[int] = set()
    outer: list[tuple[Edit, Plan]] = []
    for edit, plan in edits:
        outer = [pair for pair in outer if pair[0].at.end > edit.at.start]
        if any(owner is not plan and id(owner) not in covered and drops(o, edit) for o, owner in outer):
            covered.add(id(plan))
        outer.append((edit, plan))
    return [plan for plan in plans if id(plan) not in covered]
