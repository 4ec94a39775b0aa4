"""Remove a Coordinator that has no threads left to watch, and tidy the statements around it."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits, suite
from tf1migrate.codemods.data.streams.variables import Variables, following, home_of, path_of, preceding
from tf1migrate.core.imports import TF
from tf1migrate.source.syntax import block_of, is_elif, start_of
from tf1migrate.source.tokens import comments


def uses_of(edits: ModuleEdits, statement: ast.Assign) -> list[ast.expr]:
    """Every read of what a statement assigns."""
    module, target = edits.module, statement.targets[0]
    if len(statement.targets) == 1 and isinstance(target, ast.Name):
        variables = Variables(module, home_of(statement))
        if target.id in variables.scope.bindings:
            return [] if target.id == "_" else list(variables.uses(target.id))
    if len(statement.targets) == 1 and isinstance(target, ast.Attribute) and path_of(target.value) == "self":
        return [node for node in module.index.attributes[target.attr] if isinstance(node.ctx, ast.Load)]
    raise edits.blocked(statement, "assigns to something that cannot be followed")


def thread_list(edits: ModuleEdits, loop: ast.For) -> ast.Assign | None:
    """The `threads = []` before a loop that starts the runners, if nothing else fills or needs the list."""
    before = next(reversed(preceding(loop)), None)
    if not isinstance(before, ast.Assign) or ast.unparse(before.value) != "[]":
        return None
    others = (use for use in uses_of(edits, before) if loop not in ancestors(use))
    return before if all(called_word(parent(use)) == "join" for use in others) else None


def _only_joins(loop: ast.For) -> bool:
    return [*map(ast.unparse, loop.body)] == [f"{ast.unparse(loop.target)}.join()"]


class Removal:
    """Statements to take out of one module."""

    def __init__(self, edits: ModuleEdits) -> None:
        self.edits = edits
        self.gone: set[ast.AST] = set()  # statements and handlers
        self.narrowed: set[ast.ExceptHandler] = set()  # to catch only the end of the data

    def drop(self, node: ast.AST) -> None:
        self.gone.add(node)

    def drop_argument(self, use: ast.expr) -> None:
        """`coord.join(threads)` that stays becomes `coord.join()`."""
        if not self.gone.isdisjoint(ancestors(use)):
            return
        holder = parent(use)
        if isinstance(holder, ast.For) and not holder.orelse and _only_joins(holder):
            self.drop(holder)
            return
        call = parent(holder) if isinstance(holder, ast.keyword) else holder
        if not (isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "join"):
            raise self.edits.blocked(use, "uses the threads")
        self.edits.replace(call, f"{self.edits.code(call.func)}()")

    def finish(self) -> None:
        changed = (above for node in (*self.gone, *self.narrowed) for above in ancestors(node))
        blocks = {above for above in changed if isinstance(above, ast.Try | ast.If)}
        for block in sorted(blocks, key=start_of, reverse=True):
            if isinstance(block, ast.Try):
                self._trim(block)
                continue
            is_plain = not block.orelse and not any(isinstance(n, ast.Call) for n in ast.walk(block.test))
            if is_plain and self.gone.issuperset(block.body) and not is_elif(block):
                self.gone.add(block)
        for node in self.gone:
            if isinstance(node, ast.stmt):
                self.edits.remove(node)

    def _trim(self, block: ast.Try) -> None:
        """Write it again without the clauses that have nothing left to do."""
        edits = self.edits
        handlers = [handler for handler in block.handlers if handler not in self.gone]
        final = [] if self.gone.issuperset(block.finalbody) else block.finalbody
        if (handlers, final) == (block.handlers, block.finalbody) and self.narrowed.isdisjoint(handlers):
            return
        if block.orelse and not handlers:
            raise edits.blocked(block, "is a `try` that cannot be unwrapped")
        headed = [(self._header(handler), handler.body) for handler in handlers]
        headed += [(word, body) for word, body in (("else", block.orelse), ("finally", final)) if body]
        clauses = [suite(header, [edits.block(body)]) for header, body in [("try", block.body), *headed]]
        last_kept = (headed[-1][1] if headed else block.body)[-1]
        cut = edits.module.lines[last_kept.end_lineno : block.end_lineno]
        lines = clauses if headed else [edits.block(block.body)]
        edits.replace(block, "\n".join([*lines, *comments("\n".join(cut)).elements()]))

    def _header(self, handler: ast.ExceptHandler) -> str:
        if handler in self.narrowed:
            return f"except {TF}.errors.OutOfRangeError"
        caught = f" {self.edits.code(handler.type)}" if handler.type else ""
        return f"except{caught}" + (f" as {handler.name}" if handler.name else "")


class Coordinator:
    """It stays, with no threads, if the program uses it for more than the usual steps."""

    def __init__(
        self, project: Project, removal: Removal, call: ast.Call, starts: list[ast.Call | ast.For]
    ) -> None:
        self.project = project
        self.removal = removal
        self.edits = removal.edits
        self.call = call
        self.starts = starts
        self.calls: dict[str, list[ast.Call]] = {"should_stop": [], "request_stop": [], "join": []}

    def remove(self) -> None:
        statement = parent(self.call)
        if not isinstance(statement, ast.Assign) or self.call.args or self.call.keywords:
            return
        if not self._sort_uses(statement):
            return
        stops = self.calls["request_stop"]
        breaks = [stop for stop in stops if self._ends_its_loop(stop)]
        reports = [stop for stop in stops if stop.args or stop.keywords]
        is_heard = any(self._is_heard(stop, stop in breaks) for stop in stops)
        tests = [self._test(call) for call in self.calls["should_stop"]]
        if is_heard or None in tests or not all(map(self._only_reraises, reports)):
            return
        for node in (statement, *map(statement_of, self.calls["join"])):
            self.removal.drop(node)
        for stop in stops:
            if stop in reports:
                self._rewrite_handler(stop)
            elif stop in breaks:
                self.edits.replace(statement_of(stop), "break")
            else:
                self.removal.drop(statement_of(stop))
        for test in tests:
            self._rewrite_test(test)

    def _sort_uses(self, statement: ast.Assign) -> bool:
        module, target = self.edits.module, statement.targets[0]
        if isinstance(target, ast.Attribute):
            users = self.project.closure([module], self.project.importers)[1:]
            if any(target.attr in other.index.attributes for other in users):
                return False
        for use in uses_of(self.edits, statement):
            method = parent(use)
            call = parent(method) if method else None
            if any(start in ancestors(use) for start in self.starts):
                continue
            if not (
                isinstance(method, ast.Attribute) and method.attr in self.calls and isinstance(call, ast.Call)
            ):
                return False
            if method.attr != "should_stop" and not isinstance(parent(call), ast.Expr):
                return False
            self.calls[method.attr].append(call)
        return all(self._joins_runners(call) for call in self.calls["join"])

    def _joins_runners(self, call: ast.Call) -> bool:
        given = [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "threads")]
        made = {path_of(target) for start in self.starts for target in getattr(parent(start), "targets", ())}
        lists = (thread_list(self.edits, start) for start in self.starts if isinstance(start, ast.For))
        made |= {path_of(statement.targets[0]) for statement in lists if statement}
        return all(path_of(threads) in made for threads in given)

    def _watching_loop(self, stop: ast.Call) -> ast.While | None:
        loop = next((above for above in ancestors(stop) if isinstance(above, ast.For | ast.While)), None)
        is_watching = isinstance(loop, ast.While) and any(
            loop.test in ancestors(c) for c in self.calls["should_stop"]
        )
        return loop if is_watching and isinstance(loop, ast.While) and not loop.orelse else None

    def _ends_its_loop(self, stop: ast.Call) -> bool:
        """Whether the loop's test is the next thing to run."""
        loop, node = self._watching_loop(stop), statement_of(stop)
        while loop and node is not loop:
            above = parent(node)
            if (
                block_of(node)[-1] is not node
                or isinstance(above, ast.Try)
                and node in above.body
                and above.orelse
            ):
                return False
            node = statement_of(above) if above else loop
        return loop is not None

    def _is_heard(self, stop: ast.Call, ends_loop: bool) -> bool:
        """Whether some `should_stop()` may come to be true through this request."""
        statement = statement_of(stop)
        block = block_of(statement)
        leaves = ends_loop or any(isinstance(s, ast.Break) for s in block[block.index(statement) :])
        loops = [above for above in ancestors(stop) if isinstance(above, ast.For | ast.While)]
        loops = [loop for loop in loops[leaves:] if loop not in ancestors(self.call)]
        later = {*following(statement), *loops}
        renewals = (start_of(s) for s in later if start_of(s) > start_of(stop) and self._renews(s))
        renewed = min(renewals, default=None)
        return any(
            home_of(test) is not home_of(stop)
            or (not later.isdisjoint(ancestors(test)) and (renewed is None or start_of(test) < renewed))
            for test in self.calls["should_stop"]
        )

    def _renews(self, statement: ast.stmt) -> bool:
        name = ast.unparse(statement_of(self.call))
        return any(isinstance(node, ast.Assign) and ast.unparse(node) == name for node in ast.walk(statement))

    def _test(self, call: ast.Call) -> ast.expr | None:
        """`call` or `not call`, where that is a whole test or a part that can be left out of one."""
        above = parent(call)
        is_negated = isinstance(above, ast.UnaryOp) and isinstance(above.op, ast.Not)
        test = above if is_negated and isinstance(above, ast.expr) else call
        holder = parent(test)
        if isinstance(holder, ast.BoolOp):
            is_neutral = isinstance(holder.op, ast.And) == is_negated
            return test if is_neutral and isinstance(parent(holder), ast.If | ast.While) else None
        if isinstance(holder, ast.While):
            return test if is_negated else None
        is_dead = isinstance(holder, ast.If) and not is_negated and not holder.orelse
        return test if is_dead and not is_elif(statement_of(test)) else None

    def _rewrite_test(self, test: ast.expr | None) -> None:
        holder = parent(test) if test else None
        if isinstance(holder, ast.BoolOp):
            rest = [value for value in holder.values if value is not test]
            codes = map(self.edits.code, rest)
            self.edits.replace(holder, (" and " if isinstance(holder.op, ast.And) else " or ").join(codes))
        elif isinstance(holder, ast.While):
            self.edits.replace(holder.test, "True")
        elif holder:
            self.removal.drop(holder)

    def _only_reraises(self, stop: ast.Call) -> bool:
        """`except Exception as e: coord.request_stop(e)`, where `join` comes next and raises it again."""
        handler = parent(statement_of(stop))
        block = parent(handler) if handler else None
        if not (
            isinstance(handler, ast.ExceptHandler) and isinstance(block, ast.Try) and len(handler.body) == 1
        ):
            return False
        if ast.unparse(handler.type or block) != "Exception" or [*map(path_of, stop.args)] != [handler.name]:
            return False
        own = {statement_of(call): name for name, calls in self.calls.items() for call in calls}
        siblings = block_of(block)
        for later in (*block.finalbody, *siblings[siblings.index(block) + 1 :]):
            if own.get(later) == "join":
                return handler is block.handlers[-1]
            if later not in own and later not in block.finalbody:
                break
        return False

    def _rewrite_handler(self, stop: ast.Call) -> None:
        """`join` raises every error again but the end of the data."""
        handler = parent(statement_of(stop))
        assert isinstance(handler, ast.ExceptHandler) and handler.type
        others = getattr(parent(handler), "handlers", [])[:-1]
        if any("OutOfRangeError" in ast.unparse(other.type) for other in others if other.type):
            self.removal.drop(handler)
            return
        self.removal.narrowed.add(handler)
        self.edits.replace(statement_of(stop), "pass")
