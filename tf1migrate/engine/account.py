"""Put one project's result together: first its new texts, and then the findings."""

from __future__ import annotations

from collections.abc import Iterable

from tf1migrate.core.groups import joined
from tf1migrate.core.result import FileResult, Result
from tf1migrate.engine.outcome import Placed, Texts
from tf1migrate.source.discovery import Tree, is_side_file
from tf1migrate.source.reading import Files


class Account:
    """Its result can be written before the findings are in."""

    def __init__(self, tree: Tree, files: Files, texts: Texts) -> None:
        self.texts = texts
        self.result = Result(errors=list(files.errors), scraps={tree.root: files.scraps})
        self.result.together = joined([*texts.together, *files.undone])
        for path in sorted(files.on_disk.keys() & tree.chosen):
            file = FileResult(path, files.on_disk[path], files.on_disk[path], root=tree.root)
            if document := files.documents.get(path):
                text = texts.changed.get(path, document.text)
                file.after, file.changes = document.encode(text), document.changes(document.text, text)
            self.result.files.append(file)
        # A write that fails gives the file its first list for both.
        self._lists = {file.path: (file.findings, file.findings_after) for file in self.result.files}
        self._changed = {file.path for file in self.result.files if file.changed}

    def close(self, placed: Iterable[Placed]) -> Result:
        for path, before, after in placed:
            self._lists[path][0].extend(before)
            self._lists[path][1].extend(after)
        self.result.files = [
            file
            for file in self.result.files
            if file.path in self._changed or file.findings or not is_side_file(file.path)
        ]
        return self.result
