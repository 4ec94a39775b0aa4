"""Placeholders, and the tensors that runs feed, become parameters of all the functions on the way to them."""

from __future__ import annotations

import ast
import itertools
import keyword
import re
from collections import defaultdict

from tf1migrate.analysis.origins import given, last_word, text_of
from tf1migrate.analysis.points_to.tensorflow import PLACEHOLDERS
from tf1migrate.analysis.points_to.values import KEYS, Callable_, Sort
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.fed_tensors import sites_of
from tf1migrate.codemods.store.drivers.parts import Part, Parts
from tf1migrate.codemods.store.drivers.roles import Does
from tf1migrate.core.edits import Append, Edit, Insert, Replace, block, hole
from tf1migrate.core.imports import support
from tf1migrate.source.syntax import start_of

INPUTS = support("inputs")
FEEDABLE = {Sort.INPUT, Sort.SOURCE, Sort.PIECE}
_STYLES = {"staticmethod", "classmethod"}
_FORMS = dict(zip(PLACEHOLDERS, ("tensor", "tensor_or", "sparse"), strict=True))

Owner = Part | Callable_  # has the parameter; the functions inside it see it from there


class Parameters:
    def __init__(self, draft: Draft, parts: Parts) -> None:
        self._draft, self._facts, self._parts = draft, draft.facts, parts
        self._callers: dict[Callable_, list[ast.AST]] = defaultdict(list)
        for node in draft.roles.nodes:
            for function in self._facts.callees.get(node, set()) | self._facts.callbacks.get(node, set()):
                self._callers[function].append(node)
        self._added: dict[ast.AST, list[str]] = defaultdict(list)  # to each function and each call
        self.names: dict[ast.AST, str] = {}  # of each site
        self.repeated: set[str] = set()  # the names that one model may declare more than once

        feeds = [self._facts.values[run.feeds] for run in draft.roles.runs.values() if run.feeds]
        keys = {key for boxes in feeds for box in boxes for key in self._facts.heap[box].get(KEYS, ())}
        fed = {key.at for key in keys if key.sort in FEEDABLE}.union(draft.roles.calls_of(*PLACEHOLDERS))
        written = (key for boxes in feeds for box in boxes for key in self._facts.key_sites[box])
        computed = (key for key in written if not self._facts.sorts(key) - {Sort.NONE} <= FEEDABLE)
        self.computed = {key: sites for key in computed if (sites := sites_of(draft.roles, key))}
        sites = fed.union(*self.computed.values())
        by_word: dict[str, list[ast.expr]] = defaultdict(list)
        for site in (node for node in draft.roles.nodes if node in sites and isinstance(node, ast.expr)):
            by_word[_word_for(site) if site in fed else f"new_{_word_for(site)}"].append(site)
        for word, named in by_word.items():
            self._thread(word, named)
        for node, names in self._added.items():
            self._draft.edit(node, _with_parameters(node, names), works_in_graph_mode=True)

    def _thread(self, word: str, sites: list[ast.expr]) -> None:
        owners: dict[Owner, list[ast.AST]] = defaultdict(list)  # with the nodes in it that need the name
        pending: list[ast.AST] = list(sites)
        calls: set[ast.AST] = set()
        for node in pending:
            reached = [self._owner(node), *(self._facts.callees[node] if node in calls else ())]
            if reached[0] is None:
                self._draft.refuse(Obstacle.FEEDS, node, "this input is made outside the model")
                return
            for owner in (owner for owner in reached if owner and owner not in owners):
                owners[owner] = []
                fresh = [] if isinstance(owner, Part) else self._calls_of(owner)
                pending += [call for call in fresh if call not in calls]
                calls.update(fresh)
            owners[reached[0]].append(node)
        options = itertools.chain([word, f"{word}_input"], (f"{word}_input_{n}" for n in itertools.count(2)))
        taken = {*self.names.values(), *(k.arg for call in calls for k in getattr(call, "keywords", ()))}
        name = next(
            n for n in options if n not in taken and all(_is_free(n, *pair) for pair in owners.items())
        )
        for holder in (*owners, *calls):
            (holder.inputs if isinstance(holder, Part) else self._added[holder]).append(name)
        for site in sites:
            self.names[site] = name
            self._declare(site, name)
        marks = [statement_of(site) if _is_target(site) else site for site in sites]
        if self._draft.tally(marks, resets=self._draft.new_graphs).worst:
            self.repeated.add(name)

    def _owner(self, node: ast.AST) -> Owner | None:
        functions = [above for above in ancestors(node) if isinstance(above, Callable_)]
        inner = list(itertools.takewhile(lambda function: function not in self._parts.outside, functions))
        return self._parts.of_node.get(node) or next(reversed(inner), None)

    def _calls_of(self, function: Callable_) -> list[ast.AST]:
        calls = self._callers[function]
        styles = {last_word(decorator) for decorator in getattr(function, "decorator_list", ())}
        is_direct = all(isinstance(c, ast.Call) and function in self._facts.callees[c] for c in calls)
        is_plain = isinstance(function, ast.FunctionDef) and styles <= _STYLES and not function.args.vararg
        if not (is_direct and is_plain) or any(self._facts.libraries(getattr(c, "func", c)) for c in calls):
            reason = "this function needs a new parameter, and is not always called directly"
            self._draft.refuse(Obstacle.FUNCTION_SIGNATURE, function, reason)
            return []
        if Does.ONCE in self._draft.roles.of_function[function] and function in self._parts.outside:
            self._draft.refuse(Obstacle.FUNCTION_SIGNATURE, function, "this is called in place of model code")
        return calls

    def _declare(self, site: ast.expr, name: str) -> None:
        edits: list[Edit]
        forms = [_FORMS[symbol] for symbol in self._draft.roles.names(site) if symbol in _FORMS]
        if forms and isinstance(site, ast.Call):
            first: ast.AST = [*site.args, *site.keywords][0]
            edits = [Replace(site.func, f"{INPUTS}.{forms[0]}"), Insert(first, name)]
        elif _is_target(site):
            statement = statement_of(site)
            if any(part.roots[-1] is statement for part in self._parts.found):
                self._draft.refuse(Obstacle.FEEDS, site, "a run feeds this, and nothing is computed from it")
            code = f"{ast.unparse(site)} = {INPUTS}.tensors_or({name}, {ast.unparse(site)})"
            edits = [Replace(statement, f"{block([statement])}\n{code}")]
        else:
            edits = [Replace(site, f"{INPUTS}.tensors_or({name}, {hole(site)})")]
        for edit in edits:
            self._draft.edit(site, edit, works_in_graph_mode=True)


def _is_target(site: ast.expr) -> bool:
    return isinstance(getattr(site, "ctx", None), ast.Store)


def _word_for(site: ast.expr) -> str:
    """What the program calls it."""
    node: ast.AST = site
    word = last_word(site) if _is_target(site) else ""
    for above in () if word else ancestors(site):
        if isinstance(above, ast.Dict) and node in above.values:
            word = text_of(above.keys[above.values.index(node)]) or ""
        elif isinstance(above, ast.keyword):
            word = above.arg or ""
        elif isinstance(above, ast.Assign):
            target: ast.expr = above.targets[0]
            if (
                isinstance(target, ast.Tuple)
                and isinstance(above.value, ast.Tuple)
                and site in above.value.elts
            ):
                target = target.elts[above.value.elts.index(site)]
            word = last_word(target) or text_of(getattr(target, "slice", None)) or ""
        if word or isinstance(node := above, ast.stmt):
            break
    if not word and isinstance(site, ast.Call):
        word = text_of(given(site, 2, "name")) or "batch" * (last_word(site.func) == "get_next")
    word = word or "value"
    word = "_".join(re.findall(r"[A-Za-z0-9]+", word))
    return word if word.isidentifier() and not keyword.iskeyword(word) else f"input_{word}".rstrip("_")


def _is_free(name: str, owner: Owner, needs: list[ast.AST]) -> bool:
    """`x = placeholder(...)` may take `x`, if nothing else there needs the parameter."""
    nodes = owner.nodes if isinstance(owner, Part) else ast.walk(owner)
    same = [node for node in nodes if name in (getattr(node, "id", None), getattr(node, "name", None))]
    is_parameter = not isinstance(owner, Part) and any(
        isinstance(node, ast.arg) and node.arg == name for node in ast.walk(owner)
    )
    if is_parameter or not same:
        return not is_parameter
    if len(needs) != 1 or not isinstance(statement := parent(needs[0]), ast.Assign):
        return False
    roots = owner.roots if isinstance(owner, Part) else [owner]
    within = list(itertools.takewhile(lambda node: parent(roots[0]) is not node, ancestors(statement)))
    targets = [*statement.targets, *getattr(statement.targets[0], "elts", ())]
    is_once = all(isinstance(above, ast.With) or above is owner for above in within)
    return is_once and min(same, key=start_of) in targets and not set(same) & set(ast.walk(needs[0]))


def _with_parameters(node: ast.AST, names: list[str]) -> Edit:
    if isinstance(node, ast.Call):
        return Append(node, ", ".join(f"{name}={name}" for name in names))
    assert isinstance(node, ast.FunctionDef)
    code = ", ".join(f"{name}=None" for name in names)
    return Append(node, code)
