"""Choose what to call an input function with.

Values travel as the text of Python literals. The first run of the original chooses them; every later run, on
either side, only replays those choices.
"""

from __future__ import annotations

import ast
import inspect
import re
from typing import Any

from absl import flags

from .loading import Unusable

_REQUIRED = inspect.Parameter.empty
_DATA = r"^(?!.*(vocab|label_?map|out|log|save|model|ckpt|checkpoint|cache|config|summar|export|num_|n_file))"
_SWITCH = re.compile(
    r"^(is|use|do|should|with|for)_|^(train|training|shuffle|repeat)$|augment|distort|drop_rem"
)
_SETTINGS = re.compile(r"h?params|hps|config|cfg|args|opts?|options")
_PLACES = [
    (re.compile(r"vocab.*(file|path)"), "{vocabulary}"),
    (re.compile(_DATA + r".*(pattern|glob)"), "{pattern}"),
    (re.compile(_DATA + r".*(dir|directory|folder|root)$"), "{folder}"),
    (
        re.compile(_DATA + r".*(files|file_?names|fnames|paths|shards|(file|name|path|record)s?_?list)$"),
        "{files}",
    ),
    (re.compile(_DATA + r".*(file|file_?name|fname|path|tf_?records?(_name)?)$"), "{file}"),
]
_SIZES = [
    (re.compile(r"batch"), 4),
    (re.compile(r"epoch|repeat"), 2),
    (re.compile(r"thread|parallel|readers|workers"), 2),
]
_NUMBERS = [
    (re.compile(r"channel|depth"), 3),
    (re.compile(r"height"), 10),
    (re.compile(r"len|size|width|dim|^num_|^n_|_num$|^max_|buffer|capacity|classes"), 12),
]


class Arguments:
    def __init__(self, job: dict[str, Any]) -> None:
        self.choosing = job["task"] == "fit"
        self.given: dict[str, str] = job["arguments"]
        self.hints: dict[str, str] = job.get("hints", {})
        self.places: dict[str, Any] = job["places"]
        self.case = job.get("case", 0)  # switches: 0 all off, 1 all on, 2 only `drop_remainder` on
        self._switches: set[str] = set()
        self.used: dict[str, str] = {}
        self.module: Any = None  # the function's own, once it is loaded

    @property
    def cases(self) -> int:
        """Training data often never ends, and would hide what `drop_remainder` does."""
        return 1 + bool(self._switches) + (self._switches > {"drop_remainder"})

    def value(self, name: str, default: Any = _REQUIRED) -> Any:
        text = self.given.get(name) or (self._choose(name, default) if self.choosing else None)
        if text is None and default is _REQUIRED:
            if self.choosing:
                raise Unusable(f"no value is known for the argument {name}; give it with --arg {name}=VALUE")
            raise TypeError(f"it needs an argument {name}, which the original does not take")
        if text is None:
            return default
        self.used[name] = text
        return self._filled(ast.literal_eval(text))

    def call(self, function: Any) -> Any:
        values = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD:
                values.update({key: self.value(key) for key in self.given if key not in self.used})
            elif parameter.kind == parameter.VAR_POSITIONAL:
                continue
            elif _SETTINGS.fullmatch(name) and name not in self.given and parameter.default is _REQUIRED:
                values[name] = Settings(self)
            else:
                values[name] = self.value(name, parameter.default)
        return function(**values)

    def answer_flags(self) -> None:
        """Let command-line flags be read unparsed, and be set like arguments."""
        read = flags.FlagValues.__getattr__

        def answer(values: Any, name: str) -> Any:
            return self.value(name, values[name].value) if name in values else read(values, name)

        flags.FLAGS.mark_as_parsed()
        flags.FlagValues.__getattr__ = answer  # type: ignore[method-assign]

    def _choose(self, name: str, default: Any) -> str | None:
        word, hint = name.lower(), self.hints.get(name)
        if isinstance(default, bool) or default is _REQUIRED:
            if _SWITCH.search(word):
                return self._either(name, None if default is not _REQUIRED else False, default is not True)
            if word == "mode" and default is _REQUIRED:
                return self._either(name, "eval", "train")
        if "epoch" in word and (default is None or default == 1):
            return self._either(name, None, 2)
        if default is _REQUIRED or default is None or isinstance(default, (str, list, tuple)):
            if hint in ("'{file}'", "'{files}'"):
                return hint
            place = _first_match(_PLACES, word)
            if place and (place != "{vocabulary}" or default is _REQUIRED):
                return repr("{files}" if isinstance(default, (list, tuple)) else place)
        if default is not _REQUIRED:
            return None
        number = _first_match(_SIZES, word) or (None if hint else _first_match(_NUMBERS, word))
        return repr(number) if number else hint

    def _either(self, name: str, first: Any, second: Any) -> str | None:
        self._switches.add(name)
        value = second if self.case == 1 or (self.case == 2 and name == "drop_remainder") else first
        return None if value is None else repr(value)

    def _filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return type(value)(self._filled(item) for item in value)
        if value == "{files}":
            return list(self.places["{files}"])
        if isinstance(value, str) and re.fullmatch(r"\{global \w+\}", value):
            return getattr(self.module, value[1:-1].split()[1])
        if isinstance(value, str):
            for mark, place in self.places.items():
                value = value.replace(mark, place if isinstance(place, str) else ",".join(place))
        return value


class Settings(dict):  # type: ignore[type-arg]
    """Stands for `params`, `config` and the like: each key or attribute is an argument of its own."""

    def __init__(self, arguments: Arguments) -> None:
        super().__init__()
        self._arguments = arguments

    def __bool__(self) -> bool:
        return True

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or key in self._arguments.given or key == "batch_size"

    def __missing__(self, key: str) -> Any:
        return self._arguments.value(key)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def _first_match(table: list[Any], word: str) -> Any:
    return next((value for pattern, value in table if pattern.search(word)), None)
