import threading

import pytest

from tf1migrate.engine import run


@pytest.fixture
def any_size(monkeypatch):
    """Workers for the smallest project, whatever threads other tests have left."""
    monkeypatch.setattr(run, "CHARACTERS_PER_WORKER", 1)
    monkeypatch.setattr(threading, "active_count", lambda: 1)
