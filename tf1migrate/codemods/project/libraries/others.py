"""Methods and arguments that Pillow, pandas, PyYAML and the standard library have changed."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins, call_of, called_word, given, is_spread, text_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.project.moved_names import change, has_fallback, report
from tf1migrate.core.edits import Append, Edit, Plan, Remove, Rename, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import stand_in, support
from tf1migrate.core.rules import Rule

LIBRARIES = Rule(
    "libraries",
    "What Python, SciPy, Pillow, pandas, scikit-learn, h5py and PyYAML have removed gets its replacement.",
    "A new TensorFlow needs a new Python, and so new releases of everything else.",
    before="image = scipy.misc.imresize(image, (64, 64))\nsettings = yaml.load(file)",
    after="image = scipy_misc.imresize(image, (64, 64))\nsettings = yaml.load(file, Loader=yaml.FullLoader)",
    recipe="Replace each blocked use as its finding says.",
)

# A method's new name, and the package that must have made the object; "" if only one has such a method.
_RENAMED = {
    "applymap": ("map", ""),
    "as_matrix": ("to_numpy", "pandas"),
    "get_values": ("to_numpy", "pandas"),
    "isAlive": ("is_alive", ""),
    "iteritems": ("items", "pandas"),
}
_PILLOW = ("textsize", "multiline_textsize", "getsize", "getoffset")
_TABLES = ("DataFrame", "Series", "read_csv", "read_table", "read_excel", "concat")
_READER_KEYWORDS = {
    ("delim_whitespace", "True"): r'sep=r"\s+"',
    ("error_bad_lines", "False"): 'on_bad_lines="warn"',
}


def changed_methods(origins: Origins, module: Module) -> Iterator[Plan]:
    attributes = module.index.attributes
    for word in (*_RENAMED, *_PILLOW, "append", "drop", "fillna", "getchildren", "ix"):
        for method in attributes.get(word, ()):
            if not origins.name(method) and not has_fallback(method):
                if word == "ix" and origins.comes_from(method.value, "pandas"):
                    message = "pandas has removed ix; use loc for labels, or iloc for positions"
                    yield report(LIBRARIES, Level.BLOCKED, module, method, message, "pandas.ix")
                elif (call := call_of(method)) and (edits := _method_edits(origins, call, method)):
                    message = f"this form of {word} has been removed; this does the same"
                    yield change(LIBRARIES, module, method, message, *edits)


def _method_edits(origins: Origins, call: ast.Call, method: ast.Attribute) -> list[Edit]:
    word, owner = method.attr, method.value
    is_bare = not call.args and not call.keywords
    if word in _RENAMED:
        new, package = _RENAMED[word]
        fits = is_bare and origins.comes_from(owner, package) if package else not origins.defines(word)
        return [Rename(method, new)] if fits else []
    if word in _PILLOW and call.args:
        is_pillows = origins.comes_from(owner, "PIL") or "textsize" in word and not origins.defines(word)
        arguments = ", ".join([hole(owner), *_arguments(call)])
        function = f"{support('pillow')}.{word.removeprefix('multiline_')}"
        return [Replace(call, f"{function}({arguments})")] if is_pillows and not is_spread(call) else []
    if word == "getchildren" and is_bare and origins.comes_from(owner, "xml"):
        return [Replace(call, f"list({hole(owner)})")]
    if word == "drop" and len(call.args) == 2 and origins.comes_from(owner, "pandas"):
        return [Rename(call.args[1], "axis=")]
    if word == "fillna" and not call.args and (how := [k for k in call.keywords if k.arg == "method"]):
        new = {"ffill": "ffill", "pad": "ffill", "bfill": "bfill", "backfill": "bfill"}.get(
            text_of(how[0].value) or "", ""
        )
        return [Rename(method, new), Remove(how[0])] if new else []
    if word == "append" and call.args and not is_spread(call) and _is_table(origins, call, owner):
        return [Replace(call, f"{support('pandas_1')}.append({', '.join([hole(owner), *_arguments(call)])})")]
    return []


def _is_table(origins: Origins, call: ast.Call, owner: ast.expr) -> bool:
    """A list's `append` gives nothing, so its result is not used."""
    if isinstance(parent(call), ast.Expr):
        return False
    makers = map(origins.callee, origins.nodes(owner))
    has_keyword = any(keyword.arg == "ignore_index" for keyword in call.keywords)
    is_made = any(name.removeprefix("pandas.") in _TABLES for name in makers)
    return is_made or has_keyword and not origins.defines("append")


def _arguments(call: ast.Call) -> list[str]:
    return [*map(hole, call.args), *(f"{keyword.arg}={hole(keyword.value)}" for keyword in call.keywords)]


def changed_call(origins: Origins, module: Module, call: ast.Call, name: str) -> Plan | None:
    if is_spread(call):
        return None
    if name in ("yaml.load", "yaml.load_all") and not given(call, 1, "Loader"):
        edit: Edit = Append(call, f"Loader={stand_in('yaml')}.FullLoader")
        return change(LIBRARIES, module, call, f"{name} now has to be given a loader", edit)
    if name == "scipy.interpolate.interp1d" and text_of(kind := given(call, 2, "kind")) == "slinear" and kind:
        message = "slinear now refuses an x that repeats; linear draws the same lines"
        return change(LIBRARIES, module, call, message, Replace(kind, '"linear"'))
    if name == "random.sample" and call.args and any(map(_is_unordered, origins.nodes(call.args[0]))):
        edit = Replace(call.args[0], f"tuple({hole(call.args[0])})")
        return change(
            LIBRARIES, module, call, "random.sample no longer takes a set or a view of a dict", edit
        )
    for keyword in call.keywords if name in ("pandas.read_csv", "pandas.read_table") else ():
        if code := _READER_KEYWORDS.get((keyword.arg or "", ast.unparse(keyword.value))):
            word, _, value = code.partition("=")
            edits = Rename(keyword, word), Replace(keyword.value, value)
            return change(LIBRARIES, module, keyword, f"pandas has removed {keyword.arg}", *edits)
    return None


def _is_unordered(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_unordered(node.left)
    return isinstance(node, ast.Set | ast.SetComp) or called_word(node) in (
        "set",
        "frozenset",
        "keys",
        "items",
    )
