"""The user's own folder for what tf1migrate keeps between runs."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

VARIABLE = "TF1MIGRATE_STATE_DIR"


def state_folder() -> Path:
    from platformdirs import user_state_dir

    return Path(os.path.abspath(os.environ.get(VARIABLE) or user_state_dir("tf1migrate", appauthor=False)))


def project_key(root: Path) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
