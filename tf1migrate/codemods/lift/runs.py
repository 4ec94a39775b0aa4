"""Write the code that stands in the place of a run."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from tf1migrate.analysis.graph.trace import Run
from tf1migrate.analysis.graph.values import Frame, Map, Node, Role, Seq, Value, leaves, literal, nodes_in
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.lift import fetches
from tf1migrate.codemods.lift.blocked import Blocked, agreed
from tf1migrate.codemods.lift.drafts import default_of, route
from tf1migrate.codemods.lift.iterators import Iterators
from tf1migrate.codemods.lift.layout import Lines, finished
from tf1migrate.codemods.lift.library import folded
from tf1migrate.codemods.lift.paths import path_within
from tf1migrate.codemods.lift.placing import can_precede
from tf1migrate.codemods.lift.restarts import restart_lines
from tf1migrate.codemods.lift.sites import Sites, Step, element_path
from tf1migrate.codemods.lift.staging import fed_dtype
from tf1migrate.codemods.lift.writer import NOTHING, Writer, structure
from tf1migrate.core.imports import NUMPY, TF

_READS_TEXT = re.compile(r"\bcsv\.(?:reader|DictReader)\(|\.split\([\"')]")


class Runs:
    def __init__(self, writer: Writer, sites: Sites, iterators: Iterators) -> None:
        self.writer, self.shared, self.sites, self.iterators = writer, writer.shared, sites, iterators

    def text(self, call: ast.Call) -> str:
        writer, runs = self.writer, self.shared.staging.runs_at[call]
        outside, answers = writer.before, []
        for run in [run for run in runs if run in self.sites.steps] or runs:
            writer.before = []
            step = self.sites.steps.get(run)
            answers.append((self._step(step) if step else self._lasting(run), tuple(writer.before)))
        code, lines = agreed(answers, runs[0].step, "the code for this run")
        before = [*restart_lines(writer, runs), *lines]
        if before and not can_precede(self.shared, runs[0].call):
            raise Blocked(
                runs[0].step, "this run needs statements of its own, but stands inside an expression"
            )
        writer.before = outside + before
        is_step_count = any(
            node.name.endswith("global_step")
            for node in self.shared.trace.values(call.func)
            if hasattr(node, "name")
        )
        return f"int({code.removesuffix('.numpy()')})" if is_step_count else code

    def targets(self, call: ast.expr) -> list[ast.expr] | None:
        """What is left of the targets that a run is unpacked into."""
        runs = self.shared.staging.runs_at.get(call)
        if not runs:
            return None
        found = [fetches.wanted(self.shared, run) for run in runs]
        if all(value is None for value, _ in found) and fetches.is_unused(runs[0]):
            return []
        return (
            found[0][1]
            if agreed((len(t or ()) for _, t in found), runs[0].step, "the fetches") or found[0][1] == []
            else None
        )

    def functions_to_pick(self, source: ast.expr) -> str:
        """What a loop over fetches goes through, with each one's function in its place."""
        steps, texts = self.sites.picking_loops[source], []
        for value, frame, step, time, _ in self.shared.sightings(source):
            if not (isinstance(value, Seq) and value.exact):
                raise Blocked(step, "it is not known which fetches this loop goes through")

            def spell(leaf: Value, frame: Frame = frame, time: int = time) -> str:
                draft = steps[leaf].draft if leaf in steps else None
                owner = route(self.writer, draft.unit, frame, time) if draft else None
                if draft and owner is not None:
                    return owner + draft.name
                return self.writer.reach(leaf, frame, time, source)

            texts.append(structure(self.writer, value, spell, source))
        return agreed(texts, self.shared.at(source), "this list of fetches")

    def _lasting(self, run: Run) -> str:
        """Fetches of variables and constants need no step."""
        value, targets = fetches.wanted(self.shared, run)
        if value is None or any(node.role is Role.HANDLE for node in nodes_in(value)):
            if not self.shared.purity.of_expression(run.fetches_node):
                self.writer.before += self.writer.text(run.fetches_node).split("\n")
            return NOTHING
        given = run.fetches_node
        written = (leaf for found in self.shared.trace.values(given) for leaf in leaves(found))
        is_named = any(isinstance(literal(leaf), str) for leaf in written)
        if not (is_named or self.shared.staging.is_gone(run.fetches)) and fetches.picked(run) is None:
            if (
                isinstance(given, ast.List | ast.Tuple)
                and isinstance(value, Seq)
                and len(given.elts) == len(value.items)
            ):
                pairs = zip(given.elts, value.items, strict=True)
                parts = [fetches.to_numpy(self.shared, self.writer.text(e), v, given) for e, v in pairs]
                return self._listed(parts, value, bool(targets), given)
            return fetches.to_numpy(self.shared, self.writer.text(given), value, given, bool(targets))
        return self._each(
            value, lambda leaf: self.writer.reach(leaf, run.step.frame, run.time, given), bool(targets), given
        )

    def _listed(self, parts: list[str], value: Seq, is_unpacked: bool, near: ast.AST) -> str:
        inside = self.writer.call("", parts, near)[1:-1]
        if is_unpacked and "\n" not in inside and len(parts) > 1:
            return inside
        return f"[{inside}]" if value.kind == "list" else f"({inside}{',' * (len(parts) == 1)})"

    def _each(self, value: Value, spell: Callable[[Value], str], is_unpacked: bool, near: ast.AST) -> str:
        def converted(leaf: Value) -> str:
            return (
                NOTHING
                if fetches.is_operation(leaf)
                else fetches.to_numpy(self.shared, spell(leaf), leaf, near)
            )

        if isinstance(value, Seq) and not value.fields:
            return self._listed(
                [structure(self.writer, item, converted, near) for item in value.items],
                value,
                is_unpacked,
                near,
            )
        return structure(self.writer, value, converted, near)

    def _step(self, step: Step) -> str:
        self._check_unused_feeds(step)
        if step.resets and not step.parameter:
            for reset in step.resets:
                if reset.facts["iterator"].expression not in self.iterators.elided:
                    self.writer.before += self._reset(step, reset)
            return NOTHING
        if step.is_inline and (path := element_path(self.shared, step)) is not None:
            element = self._element(step, step.request.supplied[0])
            if self.iterators.is_numpy(step):
                return element + path
            return self._converted(element + path, step)
        if step.is_inline:
            return self._inline(step)
        return self._converted(self._call(step), step)

    def _converted(self, code: str, step: Step) -> str:
        if step.value is None:
            return code
        value = step.value
        if isinstance(value, Map):  # it may have more entries at other times
            others = (other.value for other in self.sites.steps.values() if other.run.call is step.run.call)
            value = max((other for other in others if isinstance(other, Map)), key=lambda m: len(m.entries))
        return fetches.to_numpy(self.shared, code, value, step.run.call, bool(step.targets))

    def _inline(self, step: Step) -> str:
        assert step.draft is not None
        items, result = folded(step.draft)
        for node, names in step.draft.inputs.items():
            if (element := self._element(step, node)) != names:
                self.writer.before.append(f"{names} = {element}")
        self.writer.before += [line for item in items for line in item.all_lines(self.shared)]
        if len(items) < len(step.draft.items) and can_precede(self.shared, step.run.call):
            self.writer.before += step.draft.items[-1].lead(self.shared)
        if result is None or step.value is None:
            return NOTHING
        tree = ast.parse(f"({finished([result])})", mode="eval").body
        if (
            isinstance(step.value, Seq)
            and isinstance(tree, ast.Tuple)
            and "\n" not in result
            and len(tree.elts) == len(step.value.items)
        ):
            parts = [
                result.encode()[e.col_offset - 1 : (e.end_col_offset or 0) - 1].decode() for e in tree.elts
            ]
            converted = [
                fetches.to_numpy(self.shared, p, v, step.run.call)
                for p, v in zip(parts, step.value.items, strict=True)
            ]
            return self._listed(converted, step.value, bool(step.targets), step.run.call)
        return self._converted(result, step)

    def _element(self, step: Step, read: Node) -> str:
        if step.run.call in self.iterators.loop_variables:
            return self.iterators.loop_variables[step.run.call]
        iterator = self.writer.reach(
            step.request.iterators[read], step.run.step.frame, step.run.time, step.run.call
        )
        if not self.iterators.is_numpy(step):
            return f"{iterator}.get_next()"
        return f"{self.shared.builtin('next', step.run.call)}({iterator})"

    def dataset(self, step: Step, reset: Node) -> str:
        run = step.run
        return (
            self._call(step)
            if step.draft
            else self.writer.reach(reset.facts["dataset"], run.step.frame, run.time, run.call)
        )

    def _reset(self, step: Step, reset: Node) -> Lines:
        iterator, run = reset.facts["iterator"], step.run
        target = self.writer.reach(iterator, run.step.frame, run.time, run.call)
        lines = f"{target} = {self.iterators.started(iterator, self.dataset(step, reset), run.call)}".split(
            "\n"
        )
        if target.isidentifier() and iterator.step.frame is not run.step.frame:
            function = run.step.frame.node
            word = "global" if isinstance(iterator.step.frame.node, ast.Module) else "nonlocal"
            self.iterators.declarations[function][f"{word} {target}"] = None
            self.shared.declared.add(iterator.expression)
        return lines

    def _call(self, step: Step) -> str:
        draft, run = step.draft, step.run
        assert draft is not None
        name = step.parameter or f"{route(self.writer, draft.unit, run.step.frame, run.time)}{draft.name}"
        feeds = self._feeds(step)
        order = [node for node in feeds if node in draft.inputs]
        by_name = order != [n for n in draft.inputs if n in feeds] and not self.shared.purity.of_expression(
            run.feeds_node or run.fetches_node
        )
        positional = []
        keywords: dict[Node, str] = {}
        for node, parameter in draft.inputs.items():
            if node in step.request.supplied:
                element = self._element(step, node)
                if by_name and keywords:
                    raise Blocked(run.step, "the order of this run's feeds cannot be kept")
                positional.append(f"*{element}" if ", " in parameter and ", " not in element else element)
            elif node in feeds and (by_name or default_of(node) is not ...):
                keywords[node] = f"{parameter}={feeds[node]}"
            elif node in feeds:
                positional.append(feeds[node])
        return self.writer.call(
            name, [*positional, *(keywords[node] for node in order if node in keywords)], run.call
        )

    def _feeds(self, step: Step) -> dict[Node, str]:
        run, writer = step.run, self.writer
        if not isinstance(run.feeds, Map) or run.feeds_node is None or step.draft is None:
            return {}
        given = run.feeds_node
        others = [] if isinstance(given, ast.Dict) else self.shared.staging.runs_at[run.call]
        optional = {
            key: e
            for other in others
            if isinstance(other.feeds, Map)
            for key, e in other.feeds.entries.items()
            if isinstance(e.key, Node) and default_of(e.key) is not ...
        }
        entries = [
            entry for entry in (run.feeds.entries | optional).values() if entry.key in step.draft.inputs
        ]
        if isinstance(given, ast.Dict) and None not in given.keys:
            sources = dict(zip(given.keys, given.values, strict=True))
            codes = [writer.text(sources[entry.key_node]) for entry in entries]
        else:
            holder = writer.text(given)
            if len({self.shared.key_of(node) for node in step.request.fed}) < len(step.request.fed):
                raise Blocked(run.step, "this dict feeds two tensors that one line made")
            if not isinstance(given, ast.Name | ast.Attribute):
                name = self.shared.fresh((statement_of(given), "feed"), "feed", given)
                writer.before += f"{name} = {holder}".split("\n")
                holder = name
            codes = [self._entry(holder, node, step) for node in nodes_in(*(entry.key for entry in entries))]
        return {
            e.key: self._cast(step, e.key, e.value, code)
            for e, code in zip(entries, codes, strict=True)
            if isinstance(e.key, Node)
        }

    def _entry(self, holder: str, node: Node, step: Step) -> str:
        key = self.shared.string(self.shared.key_of(node), step.run.call)
        entries = [
            getattr(run.feeds, "entries", {}).get(node) for run in self.shared.staging.runs_at[step.run.call]
        ]
        is_optional = default_of(node) is not ... and not all(entry and entry.certain for entry in entries)
        return f"{holder}.get({key}, {default_of(node)!r})" if is_optional else f"{holder}[{key}]"

    def _cast(self, step: Step, node: Node, value: Value, code: str) -> str:
        """A feed is cast as NumPy casts, which `convert_to_tensor` only does to floats, and only eagerly."""
        dtype = fed_dtype(node)
        if dtype is None and node.op == "component":
            dataset = self.writer.reach(
                node.arguments["dataset"], step.run.step.frame, step.run.time, step.run.call
            )
            path = path_within(self.shared, node.inputs[0].facts["element"], node)
            spec = f"{dataset}.element_spec{path}"
            return f"{TF}.convert_to_tensor({NUMPY}.asarray({code}, {spec}.dtype.as_numpy_dtype))"
        if node in step.request.flags or dtype is None:
            return code
        if (
            node.op != "placeholder"
            and (dtype.startswith("float") or dtype == "string")
            and not step.request.converted
        ):
            return f"{TF}.convert_to_tensor({code}, {TF}.{dtype})"
        known = literal(value)
        is_exact = type(known) is (bool if dtype == "bool" else int) and isinstance(
            ast.parse(f"({finished([code])})", mode="eval").body, ast.Constant
        )
        # Numbers that were read as text and never converted were parsed by the feed.
        may_be_text = known is ... and any(_READS_TEXT.search(m.text) for m in self.shared.modules.values())
        converts_itself = dtype.startswith("float") and not may_be_text or is_exact
        if node.op == "placeholder" and (dtype == "string" or not step.request.converted and converts_itself):
            return code
        array = f"{NUMPY}.asarray({code}, {'bool' if dtype == 'bool' else f'{NUMPY}.{dtype}'})"
        return (
            array
            if node.op == "placeholder" or step.request.converted
            else f"{TF}.convert_to_tensor({array})"
        )

    def _check_unused_feeds(self, step: Step) -> None:
        given, feeds = step.run.feeds_node, step.run.feeds
        if not isinstance(feeds, Map) or given is None:
            return
        used = {e.key_node for e in feeds.entries.values() if step.draft and e.key in step.draft.inputs}
        unused = [] if used else [given]
        if isinstance(given, ast.Dict) and None not in given.keys:
            unused = [value for key, value in zip(given.keys, given.values, strict=True) if key not in used]
        for value in unused:
            if not self.shared.purity.of_expression(value):
                raise Blocked(step.run.step, "this run is fed the result of a call that it does not need")
