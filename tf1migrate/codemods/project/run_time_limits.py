"""Report what fails only when it runs, though each name in sight has its TF2 form."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.handed_modules import indirect_mentions
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, called_word, given, is_spread, text_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_programs import program_modules, program_origins
from tf1migrate.analysis.tf_references import (
    Name,
    Route,
    classify,
    is_version_guarded,
    mentions,
    tensorflow_modules,
)
from tf1migrate.catalog.symbols import lookup
from tf1migrate.codemods.calls.generic import compat_code
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.rules import ESTIMATOR, REMOVED
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.options import Options

_SLIM_STANDS_FOR = ("contrib.slim", "contrib.layers", "contrib.framework")
_CODE_ON_TF = re.compile(r"\s*tf\.")


def report_limits(project: Project, options: Options) -> list[Plan]:
    modules = (module for module in program_modules(project) if module.path in project.writable)
    return plans_of_each(project, modules, _plans, options.target)


def _plans(project: Project, module: Module, target: str) -> Iterator[Plan]:
    findings = [
        *_missing_members(project, module, target),
        *_evaluated_names(project, module),
        *_tpus(project, module),
        *_clusters(project, module),
    ]
    return (Plan(finding.rule, findings=[finding]) for finding in dict.fromkeys(findings))


def _missing_members(project: Project, module: Module, target: str) -> Iterator[Finding]:
    for mention in indirect_mentions(project, module):
        old = _missing(mention.name, target)
        if old and not any(map(is_version_guarded, (mention.node, mention.root))):
            message = (
                f"tf.{old} is looked up in a module that {{cause}} hands on, and which "
                "lacks it on TF2; write its full name here, and run again"
            )
            place, cause = module.location(mention.node), module.location(mention.root)
            yield REMOVED.finding(Level.BLOCKED, place, message, cause=cause)


def _missing(name: Name, target: str) -> str | None:
    """The TF1 name of a member that the module's TF2 form lacks."""
    if name.route is Route.SUPPORT:
        source, member = name.support or (None, "")
        spaces = [space for space, m in source.table.get("names", {}).items() if not m] if source else []
        olds = (classify(f"tensorflow.{space}.{member}") for space in spaces)
        return next((o.spelling for o in olds if o.symbol and not (o.support or o.symbol.compat)), None)
    if name.route is Route.SLIM:
        member = name.written.split(".")[2]
        symbols = [symbol for space in _SLIM_STANDS_FOR if (symbol := lookup(f"{space}.{member}"))]
        is_there = any(symbol.compat and symbol.compat[0].startswith("tf_slim") for symbol in symbols)
        is_there |= bool(name.symbol and name.symbol.native)
        return symbols[0].name if symbols and not is_there else None
    if name.symbol is None:
        return name.spelling if name.route in (Route.CONTRIB, Route.PRIVATE) else None
    if name.route in (Route.BARE, Route.V2):
        return None if name.symbol.survives or name.is_new else name.spelling
    is_there = name.route is not Route.CONTRIB and not name.written.startswith("contrib")
    return None if is_there and compat_code(name.symbol, target) else name.spelling


def _evaluated_names(project: Project, module: Module) -> Iterator[Finding]:
    for call in (call_of(read) for read, _ in module.index.reads.get("eval", ())):
        texts = map(text_of, ast.walk(call)) if call else ()
        if call and any(_CODE_ON_TF.match(text or "") for text in texts) and is_tf1(project, module):
            message = "eval looks this name up in TF2, which may lack it; write tf.compat.v1 in the text"
            yield REMOVED.finding(Level.REVIEW, module.location(call), message)


def _tpus(project: Project, module: Module) -> Iterator[Finding]:
    for mention in mentions(project, module):
        call, name = mention.call, mention.name
        if call is None or name.route is not Route.SUPPORT or not name.spelling.endswith(".TPUEstimator"):
            continue
        cause, step = "this TPUEstimator raises when it is to use a TPU", "for a TPU, use --target 2.15"
        setting = given(call, 4, "use_tpu")
        values = program_origins(project).nodes(setting) if setting else []
        if all(map(_is_true, values)) and (values or not setting and not is_spread(call)):
            is_default = not setting or any(isinstance(value, ast.Call) for value in values)
            message = f"{cause}, and use_tpu is true{' by default' * is_default}; set it to False, or {step}"
            yield ESTIMATOR.finding(Level.BLOCKED, module.location(setting or call), message)
        elif not isinstance(setting, ast.Constant) and is_tf1(project, module):
            message = f"{cause}, so use_tpu must stay false; {step}"
            yield ESTIMATOR.finding(Level.MIGRATED, module.location(setting or call), message)


def _is_true(value: ast.AST) -> bool:
    """Of a constant, or of a flag's default."""
    if isinstance(value, ast.Call) and called_word(value).startswith(("DEFINE_", "add_argument")):
        value = given(value, 1, "default") or value
    return getattr(value, "value", None) is True


def _clusters(project: Project, module: Module) -> Iterator[Finding]:
    names = (n for n in module.nodes if text_of(n) == "TF_CONFIG") if "TF_CONFIG" in module.text else ()
    for name in names:
        if project.fact(_has_our_estimator, lambda: _has_our_estimator(project)):
            message = (
                "the Estimator of tf1_support runs in one process, and raises if TF_CONFIG names a cluster; "
                "to train on one, use --target 2.15"
            )
            yield ESTIMATOR.finding(Level.REVIEW, module.location(name), message)


def _has_our_estimator(project: Project) -> bool:
    names = (mention.name for module in tensorflow_modules(project) for mention in mentions(project, module))
    return any(n.route is Route.SUPPORT and n.support and n.support[0].is_estimator for n in names)
