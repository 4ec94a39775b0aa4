import gc

from tests.migrating import migrate_files
from tf1migrate.analysis import memory
from tf1migrate.analysis.scopes import NAME

PROGRAM = "import tensorflow as tf\n" + "x = tf.log(x + y)\n" * 300


def test_runs_in_one_process_do_not_pile_up_their_trees(tmp_path, monkeypatch):
    def names_alive():
        return sum(type(found) is NAME for found in gc.get_objects())

    gc.collect()
    monkeypatch.setattr(memory, "_MANY_BLOCKS", 2)
    monkeypatch.setattr(memory._Litter, "settled_blocks", 0)
    counts = []
    for run in range(3):
        migrate_files(tmp_path / str(run), {"main.py": PROGRAM})
        counts.append(names_alive())
    assert counts[0] >= 1200 and counts[-1] < counts[0] + 1200
