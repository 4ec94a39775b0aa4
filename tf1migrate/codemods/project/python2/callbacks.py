"""`tf.py_func` hands strings to Python code. They were `str`, and are bytes now."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.origins import Origins, call_of, called_word, given, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_programs import program_modules
from tf1migrate.codemods.project.moved_names import has_fallback
from tf1migrate.codemods.project.python2.code import HELPERS, Code
from tf1migrate.codemods.project.python2.text import TEXT_METHODS, is_printed, is_text, meets_text
from tf1migrate.core.edits import Edit, Insert, Plan, Replace, hole

Function = ast.FunctionDef | ast.Lambda
_CALLERS = ("py_func", "numpy_function")
_CONVERSIONS = ("as_str", "as_str_any", "as_text", "astype", "decode", "ensure_str", "fsdecode", "text")
_KEEP_STRINGS = (*TEXT_METHODS, "lower", "upper")
_TAKE_ONLY_TEXT = ("cv2.imread", "cv2.VideoCapture")


def signs(code: Code) -> Iterator[ast.AST]:
    for _, _, uses in _parameters(code):
        yield from (use for use in uses if _raises(code, use) and code.origins.module_of(use) is code.module)


def strings(code: Code) -> Iterator[Plan]:
    for function, parameter, uses in _parameters(code):
        if any(_raises(code, use) or code.is_sure and _differs(code, use) for use in uses):
            message = f"`{parameter.arg}` comes from TensorFlow as bytes now, and is used as text"
            yield code.change(parameter, message, *_decoding(code, function, parameter))


def _decoding(code: Code, function: Function, parameter: ast.arg) -> list[Edit]:
    if isinstance(function, ast.Lambda):
        return [Replace(read, f"{HELPERS}.text({hole(read)})") for read in _reads(code, parameter)]
    first = function.body[ast.get_docstring(function) is not None]
    return [Insert(first, f"{parameter.arg} = {HELPERS}.text({parameter.arg})")]


def _parameters(code: Code) -> Iterator[tuple[Function, ast.arg, list[ast.expr]]]:
    """Those that TensorFlow fills and the code does not decode, each with the uses of its value."""
    origins = code.origins
    for function in origins.project.fact(_callbacks, lambda: _callbacks(origins)):
        if origins.module_of(function) is code.module:
            parameters = _positional(function)
            for parameter in parameters[: len(parameters) - len(function.args.defaults)]:
                uses = _uses(code, parameter)
                if not any(map(_is_converted, uses)):
                    yield function, parameter, uses


def _callbacks(origins: Origins) -> list[Function]:
    modules = program_modules(origins.project)
    names = (name for m in modules for word in _CALLERS for name in m.index.attributes.get(word, ()))
    arguments = (given(call, 0, "func") for call in map(call_of, names) if call)
    found = (node for argument in arguments if argument for node in origins.nodes(argument))
    return list(dict.fromkeys(node for node in found if isinstance(node, Function)))


def _positional(function: Function) -> list[ast.arg]:
    return [parameter for parameter in function.args.args if parameter.arg not in ("self", "cls")]


def _reads(code: Code, parameter: ast.arg) -> list[ast.Name]:
    index = code.origins.module_of(parameter).index
    return index.reads_of(index.scope_of(parameter), parameter.arg)


def _uses(code: Code, parameter: ast.arg) -> list[ast.expr]:
    uses: list[ast.expr] = list(_reads(code, parameter))
    seen = set(uses)
    for use in uses:
        fresh = [later for later in _passed_on(code, use) if later not in seen]
        seen.update(fresh)
        uses += fresh
    return uses


def _passed_on(code: Code, use: ast.expr) -> Iterator[ast.expr]:
    """Where a string goes next: as a part of itself, or as an argument of the project's own function."""
    above = parent(use)
    if isinstance(above, ast.Subscript) and above.value is use:
        yield from code.uses_of(above)
    elif isinstance(above, ast.Attribute) and above.attr in _KEEP_STRINGS and (call := call_of(above)):
        yield from code.uses_of(call)
    elif code.origins.callee(above).startswith("os.path."):
        assert isinstance(above, ast.Call)
        yield from code.uses_of(above)
    elif isinstance(above, ast.Call) and use in above.args and not code.origins.callee(above):
        functions = (node for node in code.origins.nodes(above.func) if isinstance(node, Function))
        for function in functions:
            for parameter in _positional(function)[above.args.index(use) :][:1]:
                yield from _reads(code, parameter)


def _is_converted(use: ast.expr) -> bool:
    above = parent(use)
    if isinstance(above, ast.Call) and called_word(above) == "str":
        return len(above.args) + len(above.keywords) > 1 or isinstance(parent(above), ast.Assign)
    return (called_word(above) or last_word(above)) in _CONVERSIONS or has_fallback(use)


def _raises(code: Code, use: ast.expr) -> bool:
    """Whether Python 3 refuses bytes here."""
    above = parent(use)
    if isinstance(above, ast.Call):
        return code.origins.callee(above) == "os.path.join" and any(map(_is_surely_text, above.args))
    if isinstance(above, ast.BinOp) and isinstance(above.op, ast.Add):
        return _is_surely_text(above.right if above.left is use else above.left)
    return isinstance(above, ast.Attribute) and meets_text(use)


def _is_surely_text(node: ast.expr) -> bool:
    return is_text(node) and called_word(node) not in ("encode", "join", "dumps")


def _differs(code: Code, use: ast.expr) -> bool:
    return meets_text(use) or is_printed(use) or code.origins.callee(parent(use)) in _TAKE_ONLY_TEXT
