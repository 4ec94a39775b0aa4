"""Turn the surveys and the written exceptions into the catalogue's rows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import exceptions
from kinds import KINDS

Entry = dict[str, Any]
V1 = "tensorflow.compat.v1"


@dataclass
class Row:
    spelling: str
    name: str = ""
    native: str = ""
    compat: str = ""
    needs: str = ""
    surviving: str = ""
    kind: str = ""
    parameters: str = ""
    native_parameters: str = ""
    renamed: str = ""
    added: str = ""

    def alias(self, spelling: str, **changes: str) -> Row:
        """Another spelling of this symbol. It leaves out the columns that all spellings share."""
        return replace(Row(spelling, self.name, self.native, self.compat, self.needs), **changes)


def matches(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())


def per_symbol(table: dict[str, dict[str, str]], name: str) -> dict[str, str]:
    return {k: v for pattern, some in table.items() if matches(name, pattern) for k, v in some.items()}


def signature(entry: Entry) -> str:
    """Parameter names in brackets, with `?` on those that have a default."""
    if entry["type"] in ("module", "value"):
        return "module" if entry["type"] == "module" else ""
    found = entry["parameters"] if entry["parameters"] is not None else [["*args", None], ["**kwargs", None]]
    return "(" + " ".join(name + "?" * (default is not None) for name, default in found) + ")"


class Releases:
    def __init__(self, old: Entry, new: Entry, legacy: Entry, estimator: Entry) -> None:
        self.old, self.new, self.legacy, self.estimator = old, new, legacy, estimator
        self.native_names = defaultdict(list)
        for name, entry in new["top"].items():
            if "implementation" in entry:
                self.native_names[entry["implementation"]].append(name)

    def is_current(self, name: str) -> bool:
        """In TF2, from 2.15 on, and not deprecated."""
        entry = self.new["top"].get(name)
        return entry is not None and not entry.get("deprecated") and name in self.estimator["top"]

    def natives(self, name: str, spellings: list[str]) -> list[str]:
        """The TF2 names of a function that gives this symbol's results."""
        top, entry = self.new["top"], self.old["top"][name]
        if name == "keras.backend.gradients":  # Keras 3 has it, but not the graphs that it needs
            return []
        if name in exceptions.MOVED:
            return [exceptions.MOVED[name]]
        if entry["type"] == "module":
            return [name] if name in top else []
        if entry["type"] == "value":
            kept = self.new["v1"].get(name, {}).get("value")
            return [name] if name in top and (top[name].get("value") == kept or "Dataset" in name) else []
        own = [name, *(spelling for spelling in spellings if spelling.startswith("math."))]
        found = self.native_names.get(self.new["v1"].get(name, {}).get("implementation"), [])
        if name.startswith("keras.") or not found and any(matches(s, exceptions.SAME_RESULTS) for s in own):
            same_name = [spelling for spelling in spellings if "implementation" in top.get(spelling, {})]
            found = same_name and self.native_names[top[same_name[0]]["implementation"]]
        return [native for native in found if self.is_current(native)]

    def compat(self, spelling: str) -> tuple[str, str]:
        """The form that keeps the TF1 meaning, and what it needs."""
        if spelling in self.new["v1"] and not spelling.startswith(("keras", "layers", "nn.rnn_cell")):
            return f"{V1}:{spelling}", ""
        # tf-keras still has model_to_estimator, but it raises for want of Estimator.
        if spelling in self.legacy["v1"] and not spelling.startswith("keras.estimator."):
            return f"{V1}:{spelling}", "keras2"
        if spelling in self.estimator["v1"]:
            same = self.estimator["top"].get(spelling, {}).get("identity", 0)
            unchanged = same == self.estimator["v1"][spelling].get("identity")
            return f"{'tensorflow' if unchanged else V1}:{spelling}", "2.15"
        return "", ""

    def moved(self, spelling: str) -> str:
        """The compat form of a module that has moved, or of one of its members."""
        if spelling in exceptions.MOVED_MODULES:
            return f"{exceptions.MOVED_MODULES[spelling]}:"
        module, _, member = spelling.rpartition(".")
        home = exceptions.MOVED_MODULES.get(module, "")
        if member in self.new["private"].get(home.removeprefix("tensorflow."), ()):
            return f"{home}:{member}"
        return exceptions.MOVED_MEMBERS.get(spelling, "")

    def elsewhere(self, spelling: str, entry: Entry) -> tuple[str, str]:
        """Where a member of contrib lives on: in tf-slim, or in a private module."""
        if moved := self.moved(spelling):
            return moved, ""
        for prefix, packages in exceptions.SLIM.items():
            for package in packages.split() if f"{spelling}.".startswith(prefix + ".") else ():
                path = package + spelling[len(prefix) :]
                module, _, member = path.rpartition(".")
                is_namesake = path == "tf_slim.ops" and "framework" not in spelling
                if path in self.legacy["slim"] and entry["type"] == "module" and not is_namesake:
                    return f"{path}:", "slim"
                if member in self.legacy["slim"].get(module, ()):
                    return f"{module}:{member}", "slim"
        home = entry.get("defined_in", "")
        if home.startswith("tensorflow.contrib."):
            return self.elsewhere(home.removeprefix("tensorflow."), {"type": entry["type"]})
        module, _, member = home.rpartition(".")
        if member in self.new["private"].get(module.removeprefix("tensorflow."), ()):
            return f"{module}:{member}", ""
        return "", ""


def canonical(spellings: list[str], entry: Entry) -> str:
    """TensorFlow's own choice: the first exported name that is not deprecated."""
    exported = [name for name in entry.get("exported_as_v1", ()) if name in spellings]
    current = [name for name in exported if name not in entry["deprecated_names"]]
    ranked = sorted(spellings, key=lambda n: (n.startswith("contrib."), "slim" in n, n.count("."), n))
    public = [name for name in (current or exported) if not name.startswith("keras.")]
    return (public or ranked)[0]


def closest(spelling: str, natives: list[str]) -> str:
    word = spelling.rpartition(".")[2]

    def distance(name: str) -> tuple[object, ...]:
        foreign = name.startswith(("raw_ops", "keras")) or "experimental" in name
        return name != spelling, foreign, name.rpartition(".")[2] != word, name.count("."), len(name), name

    return min(natives, key=distance, default="")


def kind_of(name: str, entry: Entry, row: Row) -> str:
    if entry["type"] in ("module", "value") and (row.native or row.compat) and row.needs != "2.15":
        return "host"
    runs = row.native or row.compat and row.needs != "2.15"
    if not runs and not name.startswith(("contrib.data.", "contrib.lookup.", "estimator.ModeKeys")):
        return "gone"
    for kind, patterns in KINDS:
        if matches(name, patterns):
            return kind
    if row.native:
        return "host" if entry["type"] == "class" else "pure"
    return "graph"


def differences(name: str, old: Entry, new: Entry, is_same: bool) -> tuple[str, str]:
    """The renamed parameters, and the arguments to spell out because their default is new or changed."""
    before, after = dict(old["parameters"] or []), dict(new["parameters"] or [])
    renamed = {
        parameter: target
        for parameter in before.keys() - after.keys()
        for target in reversed(exceptions.RENAMED_PARAMETERS.get(parameter, "").split())
        if target in after and not name.startswith("keras.")
    } | per_symbol(exceptions.RENAMED_PER_SYMBOL, name)
    added = per_symbol(exceptions.ADDED_ARGUMENTS, name)
    for parameter, default in before.items():
        target = renamed.get(parameter, parameter)
        changed = default is not None and after.get(target) not in (None, default)
        if changed and not is_same and not matches(target, exceptions.DEFAULTS_THAT_AGREE):
            added[target] = default if re.fullmatch(r"-?[\d.e-]+|True|False", default) else ""
    return tuple(" ".join(f"{k}:{v}" for k, v in sorted(found.items())) for found in (renamed, added))


def public_rows(releases: Releases) -> Iterator[tuple[Row, int | None]]:
    top = releases.old["top"]
    groups = defaultdict(list)
    for spelling, entry in top.items():
        is_member = spelling.startswith(("Variable.", "Session.", "train.Optimizer.", "data.Dataset."))
        groups[spelling if is_member else entry.get("identity", spelling)].append(spelling)
    for spellings in groups.values():
        entry = top[spellings[0]]
        name = canonical(spellings, entry)
        natives = releases.natives(name, spellings)
        forms = {spelling: releases.compat(spelling) for spelling in (name, *spellings)}
        if not any(form for form, _ in forms.values()):
            forms = {spelling: releases.elsewhere(spelling, entry) for spelling in (name, *spellings)}
        best = min(forms.values(), key=lambda form: (not form[0], bool(form[1])))
        row = Row(name, name, closest(name, natives), *best, parameters=signature(entry))
        row.kind = kind_of(name, entry, row)
        if natives and "parameters" in entry:
            native = releases.new["top"][row.native]
            is_same = releases.new["v1"].get(name, {}).get("implementation") == native.get("implementation")
            is_same = is_same and not name.startswith("keras.")
            if "parameters" in native and not signature(native).startswith("(*args **kw"):
                row.native_parameters = signature(native)
                row.renamed, row.added = differences(name, entry, native, is_same)
            if row.native_parameters == row.parameters:
                row.native_parameters = ""
        yield row, entry.get("identity")
        for spelling in spellings:
            if spelling != name:
                compat, needs = forms[spelling] if forms[spelling][0] else best
                yield row.alias(spelling, native=closest(spelling, natives), compat=compat, needs=needs), None


def renamed_rows(rows: dict[str, Row]) -> Iterator[Row]:
    for spelling, target in (exceptions.SYNONYMS | exceptions.OLD_NAMES).items():
        name, _, rest = target.partition("(")
        row = rows[name].alias(spelling)
        if rest:
            parameters, _, row.renamed = rest.partition(") ")
            row.parameters = f"({parameters.replace(',', '?')}?)"
        yield row
    for spelling, parameters in exceptions.OLD_SIGNATURES.items():
        yield Row(spelling, spelling, kind="state", parameters=f"({parameters})")
    for spelling, row in rows.items():
        namespace, _, member = spelling.rpartition(".")
        target = rows.get(f"{exceptions.FORWARDING.get(namespace)}.{member}")
        if target and row.name == spelling:
            own, other = (r.parameters.replace("?", "").strip("()") for r in (row, rows[target.name]))
            if other.startswith(own):
                yield target.alias(spelling)


def private_rows(releases: Releases, public: dict[int, Row]) -> Iterator[Row]:
    """Private modules, and those of their members that are public, have moved or are gone."""
    for module, members in releases.old["private"].items():
        is_dropped = module.startswith(("contrib", "examples"))
        kept = releases.new["private"].get(module)
        if kept is not None:
            form = f"tensorflow.{module}:", ""
        else:
            form = releases.elsewhere(module, {"type": "module"})
        # With no row, it would pass for a member of the package around it.
        is_misleading = releases.elsewhere(module.rpartition(".")[0], {"type": "module"})[1] == "slim"
        if (
            form[0]
            or is_misleading
            or module.startswith("examples")
            or module.count(".") < 3
            and not is_dropped
        ):
            kind = kind_of(f"{module}.*", {"type": "function"}, Row(module, compat=form[0]))
            yield Row(module, module, "", *form, kind=kind, parameters="module")
        for member, identity in () if matches(module, exceptions.UNLISTED_MODULES) else members.items():
            spelling = f"{module}.{member}"
            row = public.get(identity)
            is_own_contrib = is_dropped and row and row.name.endswith(f".{member}")
            if row and (row.native or row.compat):
                yield row.alias(spelling)
            elif member in (kept or ()):
                continue
            elif (found := releases.elsewhere(spelling, {"type": "function"}))[0]:
                yield Row(spelling, spelling, "", *found, kind="graph", parameters="(*args **kwargs)")
            elif row and is_own_contrib:
                yield row.alias(spelling)
            elif kept is not None or form[0]:
                yield Row(spelling, spelling, kind="gone")


def private_synonyms(rows: dict[str, Row]) -> Iterator[Row]:
    for module, (namespace, members) in exceptions.PRIVATE_SYNONYMS.items():
        for member in members.split():
            row = rows[namespace + member]
            yield row.alias(f"{module}.{member}", compat=row.compat or f"tensorflow.{module}:{member}")


def borrowed_rows(rows: dict[str, Row]) -> Iterator[Row]:
    """`slim.init_ops.zeros_initializer` and its like, and the members of modules that were gone by 1.15."""
    for spelling, row in rows.items():
        module, _, member = spelling.rpartition(".")
        homes = (old for old, new in exceptions.OLD_MODULES.items() if new == module)
        yield from (row.alias(f"{home}.{member}") for home in homes if row.compat)
        if spelling in exceptions.BORROWED_BY_SLIM.split():
            yield row.alias(f"contrib.slim.{member}")
        elif module in exceptions.BORROWED_BY_SLIM.split() and row.name != spelling:
            yield row.alias(f"contrib.slim.{module.rpartition('.')[2]}.{member}")


def all_rows(releases: Releases) -> Iterator[tuple[str, ...]]:
    found = list(public_rows(releases))
    rows = {row.spelling: row for row, _ in found}
    if stale := [name for name in exceptions.MOVED if rows[name].name != name]:
        raise ValueError(f"MOVED must use canonical names, not {stale}")
    rows |= {row.spelling: row for row in list(renamed_rows(rows))}
    for spelling, row in rows.items():  # an alias of what has itself become a synonym
        if rows[row.name].name != row.name:
            rows[spelling] = rows[row.name].alias(spelling)
    by_identity = {identity: rows[row.spelling] for row, identity in found if identity}
    # A function hides the module of its name, as `arg_scope` does.
    private = sorted(private_rows(releases, by_identity), key=lambda row: row.parameters != "module")
    private += private_synonyms(rows)
    rows = {row.spelling: row for row in private} | rows
    rows = {row.spelling: row for row in borrowed_rows(rows)} | rows
    for spelling, row in list(rows.items()):
        if spelling.startswith("contrib.slim.python.slim.nets"):
            short = spelling.replace("python.slim.", "")
            rows[short] = row.alias(short)
    for spelling, row in rows.items():
        if entry := releases.new["top"].get(spelling) or releases.estimator["top"].get(spelling):
            is_alike = spelling.startswith("keras") or signature(entry) == rows[row.name].parameters
            row.surviving = signature(entry) if "parameters" in entry and not is_alike else "="
    for name, entry in releases.new["top"].items():
        if name not in rows and not name.startswith("keras.ops."):
            rows[name] = Row(name, "", name, parameters="module" * (entry["type"] == "module"))
    return (astuple(row) for row in rows.values())
