"""The strings that TensorFlow takes and gives, which were `str` and are bytes now."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from tf1migrate.analysis.origins import Origin, call_of, called_word, given, last_word, text_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_programs import program_modules
from tf1migrate.codemods.project.python2.code import HELPERS, Code
from tf1migrate.codemods.project.python2.text import (
    BYTES_READERS,
    TEXT_METHODS,
    is_bytes,
    is_printed,
    is_text,
    meets_text,
)
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.imports import TF

_FOR_WORDS = ("lower", "split", "splitlines", "upper")
_KEEPS_ITEMS = ("batch", "shuffle_batch", "slice_input_producer")


def byte_lists(code: Code) -> Iterator[Plan]:
    for call in filter(None, map(call_of, code.module.index.attributes.get("BytesList", ()))):
        values, message = given(call, 0, "value"), "a BytesList no longer takes a str"
        if isinstance(values, ast.List):
            for item in (item for item in values.elts if not is_bytes(code, item)):
                yield code.change(item, message, Replace(item, f"{TF}.compat.as_bytes({hole(item)})"))
        elif values and called_word(values) != "map" and not is_bytes(code, values, None):
            yield code.change(values, message, Replace(values, f"map({TF}.compat.as_bytes, {hole(values)})"))


def record_strings(code: Code) -> Iterator[Plan]:
    """The strings of an Example are decoded where they are taken out, if any code treats them as text."""
    lists = [value for value in code.module.index.attributes.get("value", ()) if _is_bytes_list(value)]
    for value in lists:
        node = above if isinstance(above := parent(value), ast.Subscript) else value
        if value in _origins_of(code, _is_used_as_text):
            message = "the strings of an Example are bytes now, and these are used as text"
            yield code.change(node, message, Replace(node, f"{HELPERS}.text({hole(node)})"))
        elif _is_taken_out(node) and value not in _origins_of(code, _is_used_as_bytes):
            message = "this gives bytes, which no longer mix with text; if it is used as text, decode it"
            yield code.review(node, message, "bytes and text")


def _is_taken_out(node: ast.expr) -> bool:
    return isinstance(parent(node), ast.Assign | ast.Return | ast.Yield | ast.Tuple | ast.For)


def _is_bytes_list(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and (last_word(node.value), node.attr) == ("bytes_list", "value")


def _origins_of(code: Code, is_used: Callable[[Code, ast.expr], bool]) -> set[ast.AST]:
    """Those of all values that the program uses in a certain way."""
    project = code.origins.project

    def find() -> set[ast.AST]:
        kinds = (ast.Name, ast.Subscript, ast.Attribute)
        values = (node for module in program_modules(project) for node in module.nodes if type(node) in kinds)
        uses = [Origin(value) for value in values if is_used(code, value)]
        return {origin.node for origin in code.origins.each(uses)}

    return project.fact((_origins_of, is_used), find)


def _is_used_as_text(code: Code, use: ast.expr) -> bool:
    method = parent(use)
    if isinstance(method, ast.Attribute) and (call := call_of(method)):
        texts = (node for argument in call.args[:1] for node in code.origins.nodes(argument))
        return method.attr in _FOR_WORDS or method.attr in TEXT_METHODS and any(map(is_text, texts))
    return meets_text(use) or is_printed(use)


def _is_used_as_bytes(code: Code, use: ast.expr) -> bool:
    word = called_word(parent(use))
    return (
        word in (*BYTES_READERS, "BytesIO") or word.startswith("decode") or last_word(parent(use)) == "decode"
    )


def fetched_strings(code: Code) -> Iterator[Plan]:
    """A string that TensorFlow hands back is bytes now."""
    for node in code.module.nodes:
        if type(node) in (ast.Name, ast.Subscript, ast.Call) and (meets_text(node) or is_printed(node)):
            fetches = [fetch for origin in code.origins.of(node) for fetch in _fetched(code, origin)]
            if fetches and (meets_text(node) or any(_is_string_tensor(code, *fetch) for fetch in fetches)):
                message = "a string from TensorFlow is bytes now, and is used as text here"
                yield code.change(node, message, Replace(node, f"{HELPERS}.text({hole(node)})"))


def _fetched(code: Code, origin: Origin) -> Iterator[Origin]:
    call, keys = origin
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and not code.origins.callee(call):
        if call.func.attr == "run" and call.args and not code.origins.defines("run"):
            yield Origin(call.args[0], keys)
        elif call.func.attr == "eval":
            yield Origin(call.func.value, keys)


def _is_string_tensor(code: Code, tensor: ast.AST, keys: tuple[int | str | None, ...]) -> bool:
    pending = [Origin(tensor, keys)]
    for node, inner in code.origins.each(pending):
        if not isinstance(node, ast.Call) or not code.origins.callee(node).startswith("tensorflow"):
            continue
        word, arguments = called_word(node), [*node.args, *(keyword.value for keyword in node.keywords)]
        if any(code.origins.name(a) == "tensorflow.string" for a in arguments) or word.startswith("string_"):
            return True
        source = given(node, 1, "features") if word.startswith("parse_") else None
        source = node.args[0] if word in (*_KEEPS_ITEMS, "constant") and node.args else source
        if word == "constant" and any(text_of(part) is not None for part in ast.walk(arguments[0])):
            return True
        pending += [Origin(source, inner)] if source else []
    return False
