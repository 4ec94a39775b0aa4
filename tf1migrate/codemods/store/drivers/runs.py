"""Each run calls its steps, and its feeds become keyword arguments."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to.managers import MONITORED
from tf1migrate.analysis.points_to.values import MODEL, Sort, Value
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import STEPS, Draft
from tf1migrate.codemods.store.drivers.parameters import FEEDABLE, Parameters
from tf1migrate.codemods.store.drivers.parts import Parts
from tf1migrate.codemods.store.drivers.profiles import profiled
from tf1migrate.codemods.store.drivers.roles import Does, Run
from tf1migrate.core.edits import Replace, hole

_ONE_STEP = {Sort.SINGLE, Sort.INITIALIZER, Sort.INPUT}
_KEYWORDS = ("fetches", "feed_dict", "session", "sess", "global_step_tensor", "options", "run_metadata")
_THREADS = ("Thread", "ThreadPool", "ThreadPoolExecutor", "start_new_thread")


def remove_first_initializers(draft: Draft) -> None:
    """A variable gets its first value as it is made, so only an initializer that may come later stays."""
    roles, facts = draft.roles, draft.facts
    initializers = [
        run.call
        for run in roles.runs.values()
        if {v.sort for v in facts.within(facts.values[run.fetches])} - {Sort.LIST} == {Sort.INITIALIZER}
        and isinstance(parent(run.call), ast.Expr)
        and not run.feeds
    ]
    if any(getattr(node, "attr", "") == "TABLE_INITIALIZERS" for node in roles.nodes):
        return  # these start iterators too
    changes = [call for call in roles.calls if Does.DRIVE in roles.own(call) and call not in initializers]
    counts = draft.tally(changes, resets=draft.new_graphs).before
    for call in (call for call in initializers if counts.get(call) == 0):
        draft.remove(parent(call) or call)
    for statement in (node for node in roles.nodes if isinstance(node, ast.Assign)):
        target = statement.targets[0]
        is_plain = isinstance(target, ast.Name) and not any(map(roles.called, ast.walk(statement)))
        if is_plain and facts.sorts(target) == {Sort.INITIALIZER}:
            reads = facts.reads_of(target)
            if reads and all(draft.is_gone(read) for read in reads):
                draft.remove(statement)


class Runs:
    def __init__(self, draft: Draft, parts: Parts, parameters: Parameters) -> None:
        self._draft, self._facts, self._parts, self._parameters = draft, draft.facts, parts, parameters
        self.keys: set[ast.AST] = set()  # of feeds; they are no longer tensors
        # A variable holds what it is fed while the step runs, and another thread would see that.
        has_threads = any(module.index.uses(*_THREADS) for module in self._facts.modules.values())
        self._feedable = FEEDABLE if has_threads else {*FEEDABLE, Sort.VARIABLE}

    def write(self) -> None:
        for run in self._draft.roles.runs.values():
            if not self._draft.is_gone(run.call):
                self._check(run)
                self._draft.edit(run.call, Replace(run.call, self._code(run)))

    def _check(self, run: Run) -> None:
        if len(run.call.args) > 4 or any(keyword.arg not in _KEYWORDS for keyword in run.call.keywords):
            self._draft.refuse(Obstacle.SESSION_SETUP, run.call, "these arguments cannot be told apart")
        found = {value.sort for value in self._facts.within(self._facts.values[run.fetches], {Sort.LIST})}
        is_known = self._facts.holds(run.fetches, MODEL) or self._draft.is_unused(run.call)
        if (Sort.TEXT in found or not is_known) and not self._names_variables(run.fetches):
            self._draft.refuse(Obstacle.FETCHES, run.fetches, "it is not known what this fetches")

    def _names_variables(self, node: ast.AST) -> bool:
        """`[v.name for v in tf.trainable_variables()]`, in a program that has one store."""
        if isinstance(node, ast.Name):
            bindings = self._facts.reaching.get(node, set())
            values = [getattr(parent(binding), "value", None) for binding in bindings]
            reads = (read for read, others in self._facts.reaching.items() if not others.isdisjoint(bindings))
            may_grow = any(isinstance(parent(read), ast.Attribute | ast.Subscript) for read in reads)
            is_listed = all(
                isinstance(value, ast.ListComp) and self._names_variables(value) for value in values
            )
            return bool(values) and is_listed and not may_grow
        name = node.elt if isinstance(node, ast.ListComp) else node
        is_name = isinstance(name, ast.Attribute) and name.attr == "name"
        is_of_a_variable = is_name and self._facts.sorts(getattr(name, "value", None)) == {Sort.VARIABLE}
        return is_of_a_variable and not self._draft.roles.calls_of("Graph")

    def _code(self, run: Run) -> str:
        fetches, sorts = hole(run.fetches), self._facts.sorts(run.fetches) - {Sort.NONE}
        if self._names_variables(run.fetches):
            fetches = f"{STEPS}.variables_named({fetches})"
            return f"{STEPS}.together({fetches})({self._arguments(run.feeds) if run.feeds else ''})"
        if self._is_monitored(run) and sorts == {Sort.VARIABLE}:
            read = f"{STEPS}.together({fetches})()"
            return f"int({read})" if "train.global_step" in self._draft.roles.names(run.call) else read
        if "train.global_step" in self._draft.roles.names(run.call):
            return f"int({fetches})" if sorts == {Sort.VARIABLE} else f"int({STEPS}.together({fetches})())"
        is_eager = run.fetches in self._parts.eager
        if is_eager and not run.feeds and isinstance(parent(run.call), ast.Expr):
            return fetches
        if not run.feeds and (sorts == {Sort.VARIABLE} or is_eager and sorts == {Sort.SINGLE}):
            is_group = called_word(run.fetches) in ("group", "no_op")
            return f"{STEPS}.together({fetches})()" if is_group else f"{fetches}.numpy()"
        step = fetches if sorts and sorts <= _ONE_STEP and not is_eager else f"{STEPS}.together({fetches})"
        step = profiled(self._draft, run.call, step)
        return f"{step}({self._arguments(run.feeds) if run.feeds else ''})"

    def _is_monitored(self, run: Run) -> bool:
        """Then hooks see even the read of a variable."""
        return any(MONITORED in self._facts.values.get(node, ()) for node in ast.walk(run.call))

    def _arguments(self, feeds: ast.expr) -> str:
        if isinstance(feeds, ast.Dict):
            names = [key and self._name_of(key) for key in feeds.keys]
            if all(names) and len(set(names)) == len(names):
                self.keys.update(filter(None, feeds.keys))
                return ", ".join(f"{n}={hole(value)}" for n, value in zip(names, feeds.values, strict=True))
        values = self._facts.values[feeds]
        if not values or any(value.sort not in (Sort.DICT, Sort.NONE) for value in values):
            self._draft.refuse(Obstacle.FEEDS, feeds, "it is not known what this feeds")
        for box in (value for value in values if value.sort is Sort.DICT):
            self._name_keys(box, feeds)
        return f"**({hole(feeds)} or {{}})" if Value(Sort.NONE) in values else f"**{hole(feeds)}"

    def _name_of(self, key: ast.AST) -> str | None:
        """The keyword for a feed's key, if it is the same for all that the key may be."""
        values = [value for value in self._facts.values[key] if value.sort is not Sort.NONE]
        names = {
            self._parameters.names.get(v.at) if v.sort in (Sort.INPUT, Sort.SOURCE) else None for v in values
        }
        if sites := self._parameters.computed.get(key):
            names = set(map(self._parameters.names.get, sites))
        is_simple = not any(map(self._draft.roles.called, ast.walk(key))) or isinstance(key, ast.Attribute)
        return (
            names.pop() if len(names) == 1 and is_simple and not names & self._parameters.repeated else None
        )

    def _name_keys(self, box: Value, feeds: ast.expr) -> None:
        if box in self._facts.read_keys:
            self._draft.refuse(Obstacle.FEEDS, feeds, "the keys of this feed are read again")
        for key in self._facts.key_sites[box] - self.keys:
            self.keys.add(key)
            sorts = self._facts.sorts(key) - {Sort.NONE}
            is_input = sorts and sorts <= self._feedable or key in self._parameters.computed
            is_input = is_input or not sorts and self._draft.is_unused(key)
            if called_word(key) == "zip" and isinstance(key, ast.Call):
                self._name_zipped(key.args[0])
            elif name := self._name_of(key):
                self._draft.edit(key, Replace(key, f'"{name}"'))
            elif is_input and key not in self._parts.inside and isinstance(key, ast.expr):
                self._draft.edit(key, Replace(key, f"{STEPS}.keyword({hole(key)})"))
            else:
                what = "is a variable, which threads may share" if Sort.VARIABLE in sorts else "is not known"
                self._draft.refuse(Obstacle.FEEDS, key, f"what this feeds {what}")

    def _name_zipped(self, keys: ast.expr) -> None:
        sorts = {value.sort for value in self._facts.within(self._facts.values[keys])} - {Sort.LIST}
        if not sorts or not sorts <= self._feedable or keys in self._parts.inside:
            self._draft.refuse(Obstacle.FEEDS, keys, "it is not known what this feeds")
        self._draft.edit(keys, Replace(keys, f"map({STEPS}.keyword, {hole(keys)})"))
