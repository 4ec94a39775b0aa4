"""What this project uses of TensorFlow 1 and TensorFlow 2 has dropped."""

import pkgutil

# Two copies of this package on sys.path act as one, so neither hides the other's modules.
__path__ = pkgutil.extend_path(__path__, __name__)


def __getattr__(name: str) -> object:
    """Python asks here before it looks for a module, and sys.path may have gained another copy by now."""
    __path__[:] = pkgutil.extend_path(list(__path__), __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
