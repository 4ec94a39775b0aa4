"""tf.app and tf.flags, which were thin wrappers of absl.

https://abseil.io/docs/python/guides/flags
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.calls.call import Call, plan_name, rewrites_call
from tf1migrate.codemods.calls.flag_parsing import first_read, flag_parsing, is_explicit
from tf1migrate.codemods.calls.use import Use, rewrites
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.core.edits import Insert, Plan, Rename
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import stand_in
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

ABSL_FLAGS = Rule(
    "absl-flags",
    "tf.flags and tf.app.run become absl.flags and absl.app.run.",
    "TF1 parses the command line when a flag is first read, and tf.app.run lets unknown flags through. absl "
    "does neither, so the parsing is written out where the program relied on it.",
    before="tf.app.run()",
    after="app.run(main, flags_parser=lambda argv: flags.FLAGS(argv, known_only=True))",
    recipe="Define every flag at import time, parse them with absl.app.run before any is read, and then use "
    "absl.flags.FLAGS.",
)

_FLAGS = stand_in("absl.flags")
_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


@rewrites("flags", "app.flags", "flags.*", "app.flags.*")
def flags_member(use: Use) -> Plan | None:
    member = use.symbol.partition("flags")[2]
    module = use.file.module
    if member.startswith(".tf_decorator"):
        return None
    if member.startswith(".FLAGS") or not member:
        is_native = is_explicit(use.file.names.project, module)
        if not is_native and (member or uses_name(module, "FLAGS")):
            return None
    plan = plan_name(ABSL_FLAGS, use, _FLAGS + member)
    if use.call and member.startswith(".DEFINE"):
        renames = [Rename(k, _OLD_KEYWORDS[k.arg]) for k in use.call.keywords if k.arg in _OLD_KEYWORDS]
        plan.edits = {module.path: [*plan.edits[module.path], *renames]}
    return plan


@rewrites_call(ABSL_FLAGS, "app.run")
def run(call: Call) -> str:
    function = f"{stand_in('absl.app')}.run"
    parser = f"lambda argv: {_FLAGS}.FLAGS(argv, known_only=True)"
    call.note = "its flags_parser lets unknown flags through, as TF1 did; drop it to have them refused"
    if "main" in call:
        return call.to(function, "main argv", flags_parser=parser)
    owner = call.module.index.scope_of(call.node).owner("main")
    is_own = owner is call.module.index.top and uses_name(call.module, "__main__")
    main = "main" if is_own else f'{stand_in("sys")}.modules["__main__"].main'
    return f"{function}({main}{call.keywords('argv')}, flags_parser={parser})"


def parse_flags(project: Project, options: Options) -> Iterator[Plan]:
    """The stage that writes out the parsing which TF1 did at the first read of a flag."""
    modules = (module for module in flag_parsing(project).unparsed if module.path in project.writable)
    yield from plans_of_each(project, modules, _parse_before_reading)


def _parse_before_reading(project: Project, module: Module) -> Iterator[Plan]:
    if found := first_read(project, module):
        statement, is_script = found
        code = f"{_FLAGS}.FLAGS({stand_in('sys')}.argv, known_only=True)\n"
        if not is_script:
            code = f"if not {_FLAGS}.FLAGS.is_parsed():\n    {code}"
        edit = Insert(statement, code + "\n\n" * isinstance(statement, ast.FunctionDef | ast.ClassDef))
        message = "flags are now parsed before this, since absl does not parse them when one is first read"
        finding = ABSL_FLAGS.finding(Level.MIGRATED, module.location(statement), message)
        yield Plan(ABSL_FLAGS.name, {module.path: [edit]}, [finding])
