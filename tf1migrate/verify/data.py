"""The data files that a pipeline is given, under the same names on both sides."""

from __future__ import annotations

import glob
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf1migrate.verify.outcome import VerifyError

FOLDER = "tf1migrate-data"
VOCABULARY = "tf1migrate-vocabulary.txt"
_GENERATED = [f"{FOLDER}/part-{number}.tfrecord" for number in range(2)]


@dataclass(frozen=True)
class Data:
    links: dict[str, Path]  # the user's own files, by their name in the scratch folder; empty to generate

    @classmethod
    def matching(cls, patterns: Sequence[str]) -> Data:
        links: dict[str, Path] = {}
        for pattern in patterns:
            names = [pattern] if Path(pattern).is_file() else sorted(glob.glob(pattern, recursive=True))
            paths = [Path(name).resolve() for name in names if Path(name).is_file()]
            if not paths:
                raise VerifyError(f"--data {pattern} matches no file")
            for path in paths:
                if links.setdefault(f"{FOLDER}/{path.name}", path) != path:
                    links[f"{FOLDER}/{len(links)}-{path.name}"] = path
        return cls(links)

    @property
    def places(self) -> dict[str, Any]:
        """What each mark in an argument stands for."""
        files = list(self.links) or _GENERATED
        return {
            "{file}": files[0],
            "{files}": files,
            "{folder}": FOLDER,
            "{pattern}": f"{FOLDER}/*",
            "{vocabulary}": VOCABULARY,
        }

    @property
    def fingerprint(self) -> str:
        """Tells a golden file's data from other data, by names, sizes and each file's first megabyte."""
        digest = hashlib.sha256()
        for name, path in self.links.items():
            with path.open("rb") as file:
                digest.update(repr((name, path.stat().st_size)).encode() + file.read(1 << 20))
        return digest.hexdigest() if self.links else ""
