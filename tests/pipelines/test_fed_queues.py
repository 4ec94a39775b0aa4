import pytest

from tests.pipelines.workbench import programs_in

PROGRAMS = programs_in("fed.txt")


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_fed_queue_prints_the_same_or_stays(name, convert, run):
    before, after, findings = convert(PROGRAMS[name])
    if "# stays" in PROGRAMS[name]:
        assert (after, findings) == (before, [])
        return
    assert "fed_queues." in after["main.py"]
    assert ("tf.placeholder" in after["main.py"]) == (".shape)" in PROGRAMS[name])
    assert run(after) == run(before) != ""
