"""tf.gfile, which moved to tf.io.gfile with other names for its functions and their parameters."""

from __future__ import annotations

from tf1migrate.codemods.calls.call import Call, plan_call, plan_name
from tf1migrate.codemods.calls.use import Use, rewrites
from tf1migrate.core.edits import Plan
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

GFILE = Rule(
    "gfile",
    "tf.gfile becomes tf.io.gfile.",
    "The functions are the same, under new names and with new keywords.",
    before="tf.gfile.Copy(oldpath=a, newpath=b)",
    after="tf.io.gfile.copy(src=a, dst=b)",
)

# Each new name with its parameters, which are in TF1's order.
_FUNCTIONS = {
    "Copy": "copy src dst overwrite",
    "DeleteRecursively": "rmtree path",
    "Exists": "exists path",
    "FastGFile": "GFile name mode",
    "GFile": "GFile name mode",
    "Glob": "glob pattern",
    "IsDirectory": "isdir path",
    "ListDirectory": "listdir path",
    "MakeDirs": "makedirs path",
    "MkDir": "mkdir path",
    "Open": "GFile name mode",
    "Remove": "remove path",
    "Rename": "rename src dst overwrite",
    "Stat": "stat path",
    "Walk": "walk top topdown",
}
_KEYWORDS = {
    **dict.fromkeys(("oldpath", "oldname"), "src"),
    **dict.fromkeys(("newpath", "newname"), "dst"),
    "dirname": "path",
    "in_order": "topdown",
}


@rewrites(*(f"gfile.{name}" for name in _FUNCTIONS))
def gfile(use: Use) -> Plan | None:
    name, _, parameters = _FUNCTIONS[use.symbol.partition(".")[2]].partition(" ")
    function = f"{TF}.io.gfile.{name}"
    if name == "GFile" or use.call is None or not use.call.keywords:
        return plan_name(GFILE, use, function)
    if use.arguments is None:
        return None
    renamed = _KEYWORDS | {"filename": parameters}
    call = Call(use.file, use.symbol, use.call, use.arguments)
    return plan_call(GFILE, call, lambda call: call.to(function, parameters, renamed))
