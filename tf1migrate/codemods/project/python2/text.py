"""Python 2's `str` was both bytes and text. In Python 3 it is text, and becomes bytes only at the edges."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.origins import Origin, call_of, called_word, given, last_word, text_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.project.python2.code import HELPERS, Code
from tf1migrate.core.edits import Append, Plan, Replace, hole

_OPENERS = ("open", "file", "GFile", "FastGFile", "Open")
_BINARY_USERS = {
    *(f"{module}.{verb}" for module in ("pickle", "cPickle", "marshal") for verb in ("load", "dump")),
    *("numpy.load", "numpy.save", "numpy.fromfile", "PIL.Image.open"),
}
BYTES_READERS = (
    "ParseFromString",
    "FromString",
    "frombuffer",
    "fromstring",
    "unpack",
    "imdecode",
    "b64encode",
)
_BYTES_MAKERS = ("SerializeToString", "as_bytes", "bytes", "pack", "tobytes", "tostring")
_TEXT_USERS = ("csv.reader", "csv.writer", "csv.DictReader", "csv.DictWriter", "json.dump")
TEXT_METHODS = ("split", "rsplit", "strip", "rstrip", "startswith", "endswith", "replace", "find", "index")
_UNPICKLERS = ("pickle.load", "pickle.loads", "cPickle.load", "cPickle.loads")
_PICKLED = "a string that Python 2 pickled may hold text or the bytes of an array"
_HASHES = ("md5", "sha1", "sha256")


def files(code: Code) -> Iterator[Plan]:
    """The mode of a file made no difference. Now it must fit what is read or written."""
    for call in (n for n in code.module.nodes_of(ast.Call) if called_word(n) in _OPENERS):
        name, argument = code.origins.callee(call), given(call, 1, "mode")
        mode = text_of(argument) if argument else "r"
        if not mode or not call.args or name not in ("open", "file") and not name.startswith("tensorflow"):
            continue
        uses = _uses_of_file(code, call)
        needs = {_need(code, use) for use in uses}
        new = mode.replace("U", "") or "r"
        if "bytes" in needs:
            new += "b" * ("b" not in mode)
        elif "text" in needs:
            new = new.replace("b", "")
        elif mode == "r" and name.startswith("tensorflow") and uses and all(map(_whole_read, uses)):
            new = "rb"  # it is as often an image as text
            for read in filter(None, map(_whole_read, uses)):
                yield code.change(
                    read, "this read bytes or text", Replace(read, f"{HELPERS}.text({hole(read)})")
                )
        elif "b" in mode and not all(map(_whole_read, uses)):
            message = "this file holds bytes, which no longer mix with text; if it is text, drop the b"
            yield code.review(call, message, "bytes and text")
        if new != mode:
            edit = (
                Replace(argument, f'"{new}"')
                if argument
                else Append(call, f'{"mode=" * bool(call.keywords)}"{new}"')
            )
            yield code.change(call, "in Python 3 a file holds either bytes or text", edit)


def _uses_of_file(code: Code, opening: ast.Call) -> list[ast.expr]:
    above = parent(opening)
    target = above.targets[0] if isinstance(above, ast.Assign) else getattr(above, "optional_vars", None)
    if not isinstance(target, ast.Name):
        return [opening]
    # One name often serves several files in turn.
    starts = sorted(getattr(binding, "lineno", 0) for binding in code.origins.bindings(target))
    end = next((line for line in starts if line > target.lineno), None)
    reads = (
        r
        for r in code.origins.reads(target)
        if len(starts) == 1 or target.lineno <= r.lineno < (end or 10**9)
    )
    return [read for read in reads if last_word(parent(read)) not in ("close", "flush")]


def _whole_read(file: ast.expr) -> ast.Call | None:
    method = parent(file)
    return call_of(method) if method and last_word(method) == "read" else None


def _need(code: Code, file: ast.expr) -> str:
    """Either "bytes" or "text", or "" if this use does not show which."""
    above = parent(file)
    user = code.origins.callee(above).removeprefix("six.moves.")
    if user in _BINARY_USERS or user in _TEXT_USERS:
        return "bytes" if user in _BINARY_USERS else "text"
    call = call_of(above) if isinstance(above, ast.Attribute) else None
    if call and last_word(above) == "write" and call.args:
        written = code.origins.nodes(call.args[0])
        if any(called_word(node) in _BYTES_MAKERS for node in written):
            return "bytes"
        return "text" if any(map(is_text, written)) else ""
    if call and last_word(above) == "read":
        uses = code.uses_of(call)
        if any(called_word(parent(use)) in BYTES_READERS for use in uses):
            return "bytes"
        return "text" if any(map(meets_text, uses)) else ""
    is_by_lines = isinstance(above, ast.For | ast.comprehension) or last_word(above) in (
        "readline",
        "readlines",
    )
    return "text" if is_by_lines or called_word(above) == "enumerate" else ""


def is_text(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return is_text(node.left) or isinstance(node.op, ast.Add) and is_text(node.right)
    return text_of(node) is not None or called_word(node) in ("str", "format", "join", "dumps", "encode")


def codecs(code: Code) -> Iterator[Plan]:
    for call, method in code.method_calls("decode", "encode"):
        codec = text_of(given(call, 0, "encoding"))
        if codec is None and (call.args or call.keywords or code.origins.defines(method.attr)):
            continue  # such as a tokenizer's
        arguments = ", ".join(
            [hole(method.value), *map(hole, call.args), *(f"{k.arg}={hole(k.value)}" for k in call.keywords)]
        )
        if method.attr == "decode":
            yield code.change(
                method, "this may be text already", Replace(call, f"{HELPERS}.decode({arguments})")
            )
        elif (codec or "utf8").lower().replace("-", "") == "utf8" and all(
            _is_shown(code, u) for u in code.uses_of(call)
        ):
            yield code.change(method, "this is used as text", Replace(call, f"{HELPERS}.text({hole(call)})"))
        elif not all(_takes_bytes(parent(use)) for use in code.uses_of(call)):
            message = "this gives bytes, which no longer mix with text; if it is used as text, drop the call"
            yield code.review(method, message, "bytes and text")
    for call in (n for n in code.module.nodes_of(ast.Call) if n.args):
        name = code.origins.callee(call).removeprefix("six.moves.")
        if name == "str" and len(call.args) + len(call.keywords) > 1:
            yield code.change(call, "this may be text already", Replace(call.func, f"{HELPERS}.decode"))
        elif name in _UNPICKLERS and len(call.args) == 1 and not call.keywords:
            yield code.change(call, _PICKLED, Replace(call.func, f"{HELPERS}.pickle_{called_word(call)}"))
        elif name == "numpy.load" and _loads_objects(call):
            yield code.change(call, _PICKLED, Append(call, 'encoding="latin1"'))
        elif (
            name.startswith("hashlib.") and called_word(call) in _HASHES and not is_bytes(code, call.args[0])
        ):
            yield code.change(
                call, "a hash takes bytes", Replace(call.args[0], f"{HELPERS}.binary({hole(call.args[0])})")
            )


def _loads_objects(call: ast.Call) -> bool:
    return last_word(parent(call)) in ("item", "tolist") and not given(call, 4, "encoding")


def _takes_bytes(user: ast.AST | None) -> bool:
    return (
        isinstance(user, ast.List) or last_word(user) == "decode" or called_word(user) in (*_HASHES, "update")
    )


def _is_shown(code: Code, use: ast.expr) -> bool:
    """Whether a string goes where Python 3 wants text."""
    above = parent(use)
    if (
        isinstance(above, ast.Call)
        and called_word(above) == "write"
        and isinstance(above.func, ast.Attribute)
    ):
        openings = [n for n in code.origins.nodes(above.func.value) if isinstance(n, ast.Call)]
        return any(called_word(opening) in _OPENERS for opening in openings)
    return meets_text(use) or is_printed(use) or _is_key(code, use)


def _is_key(code: Code, use: ast.expr) -> bool:
    """Bytes and text used to find the same entry of a dict. Other keys are text now."""
    match above := parent(use):
        case ast.Subscript():
            return above.slice is use
        case ast.DictComp():
            return above.key is use
        case ast.Tuple() if above.elts[0] is use and (pairs := parent(above)):
            return code.origins.callee(parent(pairs)) == "dict"
    return False


def is_bytes(code: Code, node: ast.expr, *keys: None) -> bool:
    def makes_bytes(origin: Origin) -> bool:
        is_literal = isinstance(origin.node, ast.Constant) and isinstance(origin.node.value, bytes)
        return not origin.keys and (is_literal or called_word(origin.node) in (*_BYTES_MAKERS, "binary"))

    return all(map(makes_bytes, code.origins.of(node, *keys)))


def meets_text(node: ast.expr) -> bool:
    above = parent(node)
    if isinstance(above, ast.Compare):
        others = [side for side in (above.left, *above.comparators) if side is not node]
        return any(text_of(part) is not None for side in others for part in getattr(side, "elts", [side]))
    if isinstance(above, ast.BinOp) and isinstance(above.op, ast.Add):
        other = above.right if above.left is node else above.left
        return called_word(other) != "encode" and is_text(other)
    if isinstance(above, ast.Attribute):
        call = call_of(above)
        return above.attr in TEXT_METHODS and call is not None and any(text_of(a) for a in call.args)
    return called_word(above) == "join" and node in getattr(above, "args", ())


def is_printed(node: ast.expr) -> bool:
    above = parent(node)
    if isinstance(above, ast.Tuple):
        node, above = above, parent(above)
    if isinstance(above, ast.BinOp):
        return isinstance(above.op, ast.Mod) and above.right is node and text_of(above.left) is not None
    return called_word(above) in ("print", "str", "format") and node in getattr(above, "args", ())
