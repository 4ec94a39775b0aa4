"""Which imports of TensorFlow work on the target release, and what can stand for those that do not."""

from __future__ import annotations

from tf1migrate.analysis.tf_references import Name, Route
from tf1migrate.codemods.calls.generic import compat_code
from tf1migrate.core.imports import TF, support
from tf1migrate.core.options import Options

REMOVED_MODULE = "removed"


def is_importable(name: Name, target: str) -> bool:
    """Whether an import statement that asks for this works on the target release."""
    symbol = name.symbol
    if name.route in (Route.SLIM, Route.V2, Route.SUPPORT) or name.is_new:
        return True
    if name.route is Route.CONTRIB:
        return False
    if symbol is None:
        return name.route is not Route.PRIVATE
    if name.route is Route.PRIVATE:
        return symbol.compat is not None and (
            not symbol.is_module or symbol.compat[0].endswith(name.spelling)
        )
    runs = bool(symbol.native is not None or compat_code(symbol, target))
    return runs and (symbol.survives or name.route is Route.V1)


def substitute(name: Name, options: Options) -> str | None:
    """A form that takes the same arguments as before, for callers that we do not change."""
    symbol = name.symbol
    if symbol and symbol.native and not symbol.is_module and symbol.parameters == symbol.native_parameters:
        return f"{TF}.{symbol.native}"
    if name.support and options.adds_files and name.is_replaced_on(options.target):
        return f"{support(name.support[0].name)}.{name.support[1]}".rstrip(".")
    if symbol and (code := compat_code(symbol, options.target)):
        return code
    return f'{support(REMOVED_MODULE)}.symbol("tf.{name.written}")' if options.adds_files else None
