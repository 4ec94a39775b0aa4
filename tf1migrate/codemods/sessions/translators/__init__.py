"""The TF2 form of each kind of node. A module registers its own with `@translates` and `@checks`."""

from importlib import import_module
from pkgutil import iter_modules


def load_translators() -> None:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
