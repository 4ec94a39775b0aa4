"""Turn a project's settings, and the flags that override them, into checked options."""

from __future__ import annotations

import configparser
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tf1migrate.codemods import all_rules
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule
from tf1migrate.source.side_files import decoded

TARGETS = ("latest", "2.15")

_SECTION = re.compile(r"\s*(tools?[:.\s]+)?tf1migrate\s*", re.IGNORECASE)
_INI_WORD = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|(?<![^\s"'])[#;].*|([^\s,](?:(?![ \t]+[#;])[^,\n])*)""")


class SettingsError(ValueError):
    """A setting, flag or rule name is wrong. The message says which, and where."""


def find_rule(name: str) -> Rule:
    rules = all_rules()
    if name not in rules:
        hint = _suggestion(name, rules) or "`tf1migrate explain` lists the rules"
        raise SettingsError(f"no rule is named {name!r}; {hint}")
    return rules[name]


def check(given: Mapping[str, object]) -> dict[str, Any]:
    """Settings as fields of `Options`. A value of None counts as not given."""
    fields = {}
    for key, value in given.items():
        field = key.replace("-", "_")
        if field not in _READERS:
            keys = [name.replace("_", "-") for name in _READERS]
            hint = _suggestion(key, keys) or f"the settings are {', '.join(keys)}"
            raise SettingsError(f"no setting is named {key!r}; {hint}")
        if value is not None:
            try:
                fields[field] = _READERS[field](value)
            except SettingsError as error:
                raise SettingsError(f"{key.replace('_', '-')}: {error}") from None
    return fields


def options_for(path: Path, flags: Mapping[str, object]) -> Options:
    """The settings nearest to a path, within its git work tree, with the flags laid over them."""
    path = path.resolve()
    stored: dict[str, Any] = {}
    for folder in (path, *path.parents):
        found = _stored_in(folder)
        if found is not None or (folder / ".git").exists():
            stored = found or {}
            if folder != path and "exclude" in stored:
                stored["exclude"] = tuple(_also_from(folder, stored["exclude"]))
            break
    return Options(**{"jobs": _cores(), **stored, **check(flags)})


def _also_from(folder: Path, patterns: Iterable[str]) -> Iterator[str]:
    """A pattern with a slash before its end holds from the folder of the settings, wherever a run starts."""
    for pattern in patterns:
        yield pattern
        body = pattern.removeprefix("!")
        if "/" in body.rstrip("/"):
            yield "!" * (body != pattern) + f"{folder.as_posix()}/{body.lstrip('/')}"


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _stored_in(folder: Path) -> dict[str, Any] | None:
    found = []
    for name, parse in (("pyproject.toml", _toml_table), ("setup.cfg", _ini_section)):
        path = folder / name
        try:
            # Another tool's file that we cannot parse is no reason to stop.
            if path.is_file() and "tf1migrate" in decoded(data := path.read_bytes(), "replace").lower():
                table = parse(decoded(data))
                if table is not None:
                    found.append(check(table))
        except (OSError, ValueError, configparser.Error) as error:
            raise SettingsError(f"{path}: {' '.join(str(error).split())}") from None
    if len(found) > 1:
        raise SettingsError(f"{folder}: both pyproject.toml and setup.cfg hold settings; keep one")
    return found[0] if found else None


def _toml_table(text: str) -> Mapping[str, object] | None:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    document = tomllib.loads(text)
    tools = document.get("tool")
    inner = (f"{name}.{key}" for name, keys in document.items() if isinstance(keys, dict) for key in keys)
    for header in (*document, *inner):
        if _SECTION.fullmatch(header) and header != "tool.tf1migrate":
            raise SettingsError(f"the settings belong under [tool.tf1migrate], not [{header}]")
    table = tools.get("tf1migrate") if isinstance(tools, dict) else None
    if table is None or isinstance(table, dict):
        return table
    raise SettingsError("tool.tf1migrate must be a table")


def _ini_section(text: str) -> Mapping[str, object] | None:
    parser = configparser.ConfigParser(interpolation=None, default_section="")
    parser.read_string(text)
    sections = [parser[name] for name in parser if _SECTION.fullmatch(name)]
    if len(sections) > 1:
        raise SettingsError(f"both [{sections[0].name}] and [{sections[1].name}] hold settings; keep one")
    return {key: _ini_value(key, value) for key, value in sections[0].items()} if sections else None


def _ini_value(key: str, text: str) -> object:
    """People write these as they would in TOML: with quotes, brackets and comments."""
    if key.replace("-", "_") == "pad_value":
        return re.sub(r"\s+[#;].*", "", text)
    if listed := re.fullmatch(r"""(?s)\[(.*)\](\s*[#;][^\n]*)?""", text):
        text = listed[1]
    words = [word.strip() for found in _INI_WORD.findall(text) if (word := "".join(found))]
    return words[0] if len(words) == 1 else words if words else ""


def _suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(known), n=1)
    return f"did you mean {close[0]!r}?" if close else ""


def _words(value: object) -> tuple[str, ...]:
    """A list of strings, each of which may hold several, set apart by commas or line ends."""
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(item, str) for item in items):
        raise SettingsError(f"expected a list of strings, not {value!r}")
    split = ([item] if os.path.lexists(item) else re.split("[,\n]", item) for item in map(str, items))
    return tuple(word.strip() for words in split for word in words if word.strip())


def _rule_names(value: object) -> frozenset[str]:
    return frozenset(find_rule(name).name for name in _words(value))


def _target(value: object) -> str:
    if str(value) not in TARGETS:
        raise SettingsError(f"expected {' or '.join(TARGETS)}, not {value!r}")
    return str(value)


def _pad_value(value: object) -> str:
    if not isinstance(value, str | int | float):
        raise SettingsError(f"expected a number or a string, not {value!r}")
    return str(value)


def _switch(value: object) -> bool:
    state = configparser.ConfigParser.BOOLEAN_STATES.get(str(value).lower())
    if state is None:
        raise SettingsError(f"expected true or false, not {value!r}")
    return state


def _jobs(value: object) -> int:
    if not re.fullmatch("[1-9][0-9]{0,3}", str(value)):
        raise SettingsError(f"expected a whole number from 1 to 9999, not {value!r}")
    return int(str(value))


_READERS: dict[str, Callable[[object], object]] = {
    "select": _rule_names,
    "ignore": _rule_names,
    "exclude": _words,
    "target": _target,
    "pad_value": _pad_value,
    "todo": _switch,
    "jobs": _jobs,
}
