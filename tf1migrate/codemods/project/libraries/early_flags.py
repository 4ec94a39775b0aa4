"""The flags of early TensorFlow releases, which had their own parser, and did not share names with absl."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins, call_of, text_of
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.calls.flags import ABSL_FLAGS
from tf1migrate.codemods.project.moved_names import has_fallback
from tf1migrate.core.edits import Append, Edit, Insert, Plan, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import stand_in


def own_parser(origins: Origins, module: Module) -> Iterator[Plan]:
    """Later releases have `__flags` too, but of Flag objects. Only `_parse_flags` shows which is meant."""

    def members(word: str) -> list[ast.Attribute]:
        found = module.index.attributes.get(word, ())
        return [m for m in found if origins.name(m).endswith(f"flags.FLAGS.{word}") and not has_fallback(m)]

    edits: list[Edit] = []
    for method in (parsers := members("_parse_flags")):
        if (call := call_of(method)) and not call.args and not call.keywords:
            code = f"{hole(method.value)}({stand_in('sys')}.argv, known_only=True)"
            edits.append(Replace(call, code if isinstance(parent(call), ast.Expr) else f"{code}[1:]"))
    if edits:
        reads = (m for m in members("__flags") if not isinstance(getattr(parent(m), "ctx", None), ast.Store))
        edits += [Replace(read, f"{hole(read.value)}.flag_values_dict()") for read in reads]
        message = "_parse_flags ended with TF 1.4; the flags are now parsed and listed as absl does it"
        finding = ABSL_FLAGS.finding(Level.REPAIRED, module.location(parsers[0]), message)
        yield Plan(ABSL_FLAGS.name, {module.path: edits}, [finding])


def own_log_dir(origins: Origins, module: Module) -> Iterator[Plan]:
    """The later definition wins, so absl's has to be made first."""
    for call in filter(None, map(call_of, module.index.attributes.get("DEFINE_string", ()))):
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        name = call.args[0] if call.args else keywords.get("name", keywords.get("flag_name"))
        is_taken = text_of(name) == "log_dir" and not keywords.keys() & {
            None,
            "allow_override",
            "flag_values",
        }
        if is_taken and origins.name(call.func).endswith("flags.DEFINE_string"):
            *_, statement, _ = ancestors(call)
            edits = [
                Insert(statement, "import absl.logging  # its own --log_dir gives way to this one\n"),
                Append(call, "allow_override=True"),
            ]
            message = "absl defines --log_dir too, which is an error; this flag now takes its place"
            finding = ABSL_FLAGS.finding(Level.REPAIRED, module.location(call), message)
            yield Plan(ABSL_FLAGS.name, {module.path: edits}, [finding])
