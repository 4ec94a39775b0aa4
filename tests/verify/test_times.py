"""What is taken for a time, and what must not be."""

from datetime import datetime

import pytest

from tf1migrate.verify.outcome import Tolerance
from tf1migrate.verify.printed import Leeway, compare_printed

NOW = datetime(2030, 3, 7, 12).timestamp()


def agree(original, migrated):
    return compare_printed(original, migrated, Leeway(Tolerance(), moments=(NOW,))) is None


@pytest.mark.parametrize(
    ("original", "migrated"),
    [
        ("2030-03-07 12:00:01.100289 : Step 5", "2030-03-08 00:10:11.5 : Step 5"),
        ("2030-03-07T12:00:01Z", "2030-03-07T12:00:09Z"),
        ("Thu Mar  7 12:00:01 2030", "Thu Mar  7 12:01:00 2030"),
        (f"Writing to runs/{NOW:.0f}", f"Writing to runs/{NOW + 9:.0f}"),
        ("logs/20300307-120001/a", "logs/20300307-120102/a"),
        ("loss 0.5, time/batch = 0.021", "loss 0.5, time/batch = 0.3"),
        ("(812.5 examples/sec; 0.158 sec/batch)", "(90.1 examples/sec; 1.420 sec/batch)"),
        ("Examples_per_sec: 12.5", "Examples_per_sec: 99.5"),
        ("Epoch 1 [0.3s + 0.1s]", "Epoch 1 [1.3s + 0.0s]"),
        ("took 3 seconds", "took 12 seconds"),
        ("elapsed 0:00:01.5", "elapsed 0:01:00"),
        ("shape = (?, 24) float32", "shape = (None, 24) float32"),
        ("<tf.Variable dtype=float32_ref> <A at 0x7f43>", "<tf.Variable dtype=float32> <A at 0x7e00>"),
    ],
)
def test_times_and_spellings_do_not_count(original, migrated):
    assert agree(original, migrated)


@pytest.mark.parametrize(
    ("original", "migrated"),
    [
        ("time: 0.1, loss: 0.5", "time: 0.2, loss: 0.6"),
        ("2030-03-07 12:00:01 5", "2030-03-07 12:00:01 6"),
        ("2030-03-07 0.25", "2030-03-07 0.35"),
        ("2030-03-07 12.25", "2030-03-07 12.35"),
        ("2030-03-07 1000", "2030-03-07 2000"),
        ("2019-05-01 10:00:00", "2019-05-01 11:00:00"),
        ("id 1500000000", "id 1500000001"),
        ("time step 5", "time step 6"),
        ("beta 0.9", "beta 0.8"),
        ("speed 3.5", "speed 4.5"),
        ("0.5 score", "0.6 score"),
        ("wait 5 minutes", "wait 6 minutes"),
    ],
)
def test_results_beside_them_do(original, migrated):
    assert not agree(original, migrated)
