"""Report what is not native in the finished code. It reads only that code, so a second run says the same."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache

from tf1migrate.analysis.callgraph.parts import SWITCHES
from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_references import (
    Name,
    Route,
    classify,
    imported_names,
    is_version_guarded,
    mentions,
    tensorflow_modules,
)
from tf1migrate.catalog.advice import advice, why_compat
from tf1migrate.catalog.symbols import Needs
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.imports.importable import REMOVED_MODULE, is_importable
from tf1migrate.codemods.project.slim_fixes import FIXES, unfixed_uses
from tf1migrate.codemods.rules import (
    COMPAT_V1,
    ESTIMATOR,
    PRIVATE_API,
    RANDOM_SEED,
    REMOVED,
    SLIM,
    SUPPORT_CODE,
    VERSION_CHECK,
    needs_support_file,
)
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.imports import SUPPORT
from tf1migrate.core.options import Options
from tf1migrate.core.rules import REGISTRY, Rule

_IS_TF1 = re.compile(r"""(startswith\(|==)\s*['"]?1\b|<\s*[\w.(]*['"]?(2(\.0)*['")]|1\.)""")
_IS_NOT_TF1 = re.compile(r"""!=\s*['"]?1\b|startswith\(['"]2|>=\s*[\w.(]*['"]?2(\.0)*['")]""")
# What tf.compat.v1 has gained since TF 1.15, and TF2 itself lacks.
_NEW_IN_V1 = re.compile(
    r"CXX_VERSION|executing_eagerly_outside|mixed_precision|keras|layers|lite|saved_model|test\.mock|tpu"
)
Verdict = tuple[Rule, Level, str]


def report_leftovers(project: Project, options: Options) -> Iterator[Plan]:
    modules = sorted(
        (m for m in tensorflow_modules(project) if m.path in project.writable), key=lambda m: m.path
    )
    yield from plans_of_each(project, modules, _report, options)
    notes = (_seed_note(project, module) for module in modules)
    if note := next(filter(None, notes), None):
        yield Plan(RANDOM_SEED.name, findings=[note])


def _report(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    places: list[tuple[ast.expr | ast.alias, Name]] = [
        (m.node, m.name)
        for m in mentions(project, module)
        if not m.is_aliased or _is_imported(module, m.root)
    ]
    places += [(a, name) for a, name in imported_names(module) if not is_importable(name, options.target)]
    found: dict[str, dict[tuple[int, str], Finding]] = {}
    is_old = is_tf1(project, module)
    for node, name in places:
        verdict = _support_verdict(name, node, options) or _verdict(name, options.target, is_old)
        if not options.adds_files and node in unfixed_uses(project, module):
            verdict = (
                SLIM,
                Level.BLOCKED,
                f"{name.written.removeprefix('contrib.')} {needs_support_file(FIXES)}",
            )
        if verdict is None and isinstance(node, ast.alias):
            verdict = REMOVED, Level.BLOCKED, f"tensorflow.{name.written} cannot be imported in TF2"
        if verdict is None or verdict[1] is Level.BLOCKED and not is_old and is_version_guarded(node):
            continue
        if name.symbol and name.symbol.name in SWITCHES:
            continue  # the graph-mode finding covers it
        rule, level, message = verdict
        finding = rule.finding(level, module.location(node), message, topic=_topic(_stood_for(name, node)))
        found.setdefault(rule.name, {}).setdefault((node.lineno, name.spelling), finding)
    for node, name in places:
        if name.written.startswith(("__version__", "version.VERSION")) and _demands_tf1(node):
            message = "this stops the program unless TensorFlow is version 1; remove or change the test"
            finding = VERSION_CHECK.finding(Level.REVIEW, module.location(node), message)
            found.setdefault(VERSION_CHECK.name, {})[node.lineno, ""] = finding
    return (Plan(rule, findings=list(findings.values())) for rule, findings in found.items())


def _demands_tf1(version: ast.AST) -> bool:
    statement = statement_of(version)
    if isinstance(statement, ast.Assert):
        return bool(_IS_TF1.search(test := ast.unparse(statement.test))) and "not " not in test
    if not isinstance(statement, ast.If) or not re.search(r"raise|exit\(", ast.unparse(statement.body[-1])):
        return False
    test = ast.unparse(statement.test)
    return bool(_IS_NOT_TF1.search(test) or _IS_TF1.search(test) and test.startswith("not "))


def _is_imported(module: Module, root: ast.Name) -> bool:
    return any(isinstance(binding, ast.alias) for binding in module.index.top.bindings.get(root.id, ()))


def _stood_for(name: Name, node: ast.AST) -> Name:
    """The TF1 name that a placeholder holds, or else the name itself."""
    call = call_of(node)
    if name.route is Route.SUPPORT and name.spelling.startswith(f"{REMOVED_MODULE}.") and call and call.args:
        return classify("tensorflow" + str(getattr(call.args[0], "value", "")).removeprefix("tf"))
    return name


def _support_verdict(name: Name, node: ast.AST, options: Options) -> Verdict | None:
    if name.support is None:
        return None
    source, member = name.support
    if name.route is not Route.SUPPORT:
        if not name.is_replaced_on(options.target):
            return None
        if not options.adds_files and not (name.has_plain_compat and name.route in (Route.V1, Route.PRIVATE)):
            return SUPPORT_CODE, Level.BLOCKED, f"tf.{name.spelling} {needs_support_file(source.name)}"
        if source.table.get("tf1_only") and options.enables(SUPPORT_CODE.name):
            cause = f"tf.{name.spelling} is read as TF2's here, and {SUPPORT} has only TF1's, which differs"
            step = "use --target 2.15, or mark the file `# tf1migrate: dialect=tf1` if it ran on TF1"
            return ESTIMATOR, Level.BLOCKED, f"{cause}; {step}"
        return None
    shown, call = f"{SUPPORT}.{name.spelling}", call_of(node)
    if (old := _stood_for(name, node)) is not name:
        return _verdict(old, options.target, True)
    if call and (refused := source.refused_argument(member, call)):
        return (
            SUPPORT_CODE,
            Level.BLOCKED,
            f"{shown} does not take {refused}; drop it, or add it to that file",
        )
    rule = REGISTRY[source.table.get("rule", SUPPORT_CODE.name)]
    keywords = [k.arg for k in (call.keywords if call else ()) if getattr(k.value, "value", 0) is not None]
    for trigger, doubt in source.table.get("review", {}).items():
        if trigger in (member, *keywords):
            return rule, Level.REVIEW, f"{shown} {doubt}"
    if source.is_native:
        return None
    return rule, Level.COMPAT, f"{shown} runs on TF2 through tf.compat.v1"


@cache
def _verdict(name: Name, target: str, is_old: bool) -> Verdict | None:
    route, symbol, shown = name.route, name.symbol, f"tf.{name.spelling}".rstrip(".")
    if route is Route.SUPPORT or route in (Route.BARE, Route.V2) and _is_native(name, is_old):
        return None
    hint = advice(symbol.name if symbol else name.spelling)
    step, other_way = (f"; {hint}", f", or {hint}") if hint else ("", "")
    if route is Route.SLIM and (symbol is None or symbol.compat or symbol.native):
        return (
            SLIM,
            Level.COMPAT,
            f"{name.written.removeprefix('contrib.')} needs the tf-slim package{step}",
        )
    if symbol and symbol.needs is Needs.TF_2_15 and route is not Route.CONTRIB:
        if target == "latest":
            return ESTIMATOR, Level.BLOCKED, f"{shown} ended with TF 2.15; use --target 2.15{other_way}"
        return ESTIMATOR, Level.COMPAT, f"{shown} runs up to TF 2.15 only{step}"
    if route is Route.V1 and (symbol.compat if symbol else name.is_new or _NEW_IN_V1.match(name.written)):
        why = why_compat(symbol) if symbol else "is not in native TF2"
        return COMPAT_V1, Level.COMPAT, f"{shown} {why}, so it runs through tf.compat.v1{step}"
    if route is Route.PRIVATE and symbol and symbol.compat:
        is_proto = name.spelling.startswith("core.")
        return (
            None if is_proto else (PRIVATE_API, Level.COMPAT, f"tensorflow.{name.written} is private{step}")
        )
    if symbol and symbol.needs is Needs.TF_2_15:
        return ESTIMATOR, Level.BLOCKED, f"{shown} ended with TF 2.15; use --target 2.15{other_way}"
    if symbol and (symbol.native or symbol.compat):
        return REMOVED, Level.BLOCKED, f"{shown} is not in TF2 under this name, and was not rewritten{step}"
    if symbol is None and route is Route.BARE:
        return REMOVED, Level.BLOCKED, f"{shown} is not in TF2, and was not in TF 1.15; check the name"
    return REMOVED, Level.BLOCKED, f"{shown} is not in TF2{step or '; replace it by hand'}"


def _is_native(name: Name, is_old: bool) -> bool:
    symbol = name.symbol
    if symbol is None:
        return name.is_new or not is_old
    is_keras_of_tf2 = symbol.name.startswith("keras") and not is_old
    return symbol.needs is not Needs.TF_2_15 and (name.is_new or symbol.survives or is_keras_of_tf2)


def _topic(name: Name) -> str:
    """The namespace, or for a top-level symbol its own name."""
    words = name.spelling.split(".")
    if name.route is Route.SUPPORT:
        return f"{SUPPORT}.{words[0]}"
    is_deep = words[0] in ("contrib", "python", "train", "nn", "data", "image")
    return ".".join(["tf", *words[: 1 + is_deep]]).rstrip(".")


def _seed_note(project: Project, module: Module) -> Finding | None:
    if "seed" not in module.text or not is_tf1(project, module):
        return None
    calls = [
        m.call for m in mentions(project, module) if m.call and not m.name.spelling.startswith("contrib")
    ]
    calls += [c for a in module.index.attributes.get("shuffle", ()) if isinstance(c := parent(a), ast.Call)]
    for call in calls:
        seeds = (k.value for k in call.keywords if k.arg == "seed")
        if getattr(call.func, "attr", "").endswith("_seed") or any(
            getattr(s, "value", 0) is not None for s in seeds
        ):
            message = "a seed gives other random numbers in TF2 than in TF1, from the same distributions"
            return RANDOM_SEED.finding(Level.MIGRATED, module.location(call), message)
    return None
