import re

import pytest

from tests.pipelines.workbench import programs_in
from tf1migrate.analysis import budget
from tf1migrate.core.findings import Level

CONVERTED = programs_in("inputs.txt")
NEXT = "tf.data.Dataset.range(3).map(lambda n: n + 1).make_one_shot_iterator().get_next()"


@pytest.mark.parametrize("name", CONVERTED)
def test_the_iterator_moves_to_the_caller(name, convert, run):
    before, after, findings = convert(CONVERTED[name])
    assert {finding.level for finding in findings} == {Level.MIGRATED}
    assert not re.search(r"^ .*_iterator\(", "".join(after.values()), re.MULTILINE)
    assert run(after) == run(before) != ""


@pytest.mark.parametrize(
    "program",
    [
        f"def batches():\n    return {NEXT}, 3\nbatches()",
        f"def batches():\n    return {NEXT} * tf.Variable(2)\nbatches()",
        f"def batches(scale):\n    return {NEXT} * scale\nbatches(tf.placeholder(tf.int64))",
        f"def batches(noise):\n    return {NEXT} * noise\nbatches(tf.random_uniform([]))",
        f"def batches():\n    x = {NEXT}\n    tf.summary.scalar('x', x)\n    return x\nbatches()",
        f"def batches(kept):\n    x = {NEXT}\n    kept.append(x)\n    return x\nbatches([])",
        f"def batches(graph):\n    with graph.as_default():\n        return {NEXT}\nbatches(tf.Graph())",
        f"def batches(ready):\n    if ready:\n        return {NEXT}\nbatches(True)",
        f"import other\ndef batches():\n    return other.model({NEXT})\nbatches()",
        f"import other\ndef batches():\n    return {NEXT}\nother.train(source=batches)",
        f"import other\n@other.cached\ndef batches():\n    return {NEXT}\nbatches()",
        f"import other\nclass Loader(other.Base):\n    def batches(self):\n        return {NEXT}",
        f"class A:\n    def batches(self):\n        self.x = {NEXT}\n        return self.x\nA().batches()",
        f"class A:\n    def batches(self):\n        return {NEXT}\ndef use(loader):\n    loader.batches()",
        "def batches(dataset):\n    iterator = dataset.make_initializable_iterator()\n"
        "    return iterator.initializer, iterator.get_next()",
        "def batches(dataset):\n    iterator = dataset.make_one_shot_iterator()\n"
        "    return iterator.get_next(), iterator.get_next()",
    ],
)
def test_near_misses_stay(program, convert):
    before, after, findings = convert(program)
    assert (after, findings) == (before, [])


@pytest.mark.parametrize(
    "use",
    [
        "estimator.train(input_fn=batches)",
        "estimator.evaluate(lambda: batches())",
        "source = functools.partial(batches)\ntf.estimator.TrainSpec(source)",
    ],
)
def test_an_estimator_takes_the_dataset_as_it_is(use, convert):
    start = "import functools\nestimator = tf.estimator.LinearRegressor([])\n"
    _, after, findings = convert(f"{start}def batches():\n    return {NEXT}\n{use}")
    assert after["main.py"].endswith(f"    return tf.data.Dataset.range(3).map(lambda n: n + 1)\n{use}\n")
    assert [finding.level for finding in findings] == [Level.MIGRATED]


def test_an_input_fn_from_a_builder(convert):
    _, after, findings = convert(f"""
        def builder():
            def input_fn(params):
                return {NEXT}
            return input_fn
        tf.estimator.LinearRegressor([]).train(builder())
    """)
    assert "get_next" not in after["main.py"]
    assert [finding.level for finding in findings] == [Level.MIGRATED]


def test_with_no_caller_in_sight_it_is_for_review(convert):
    _, after, findings = convert(f"--- inputs.py\ndef batches():\n    return {NEXT}")
    assert "get_next" not in after["inputs.py"]
    assert [finding.level for finding in findings] == [Level.REVIEW]


def test_a_caller_that_may_not_be_written_keeps_the_function(convert):
    program = f"from inputs import batches\nbatches()\n--- inputs.py\ndef batches():\n    return {NEXT}"
    before, after, _ = convert(program, exclude=("main.py",))
    assert after == before


def test_a_trace_that_is_cut_off_changes_nothing(convert, monkeypatch):
    """Only past the cut does the program tell the list from a tuple."""
    monkeypatch.setattr(budget, "STEPS", 200)
    pairs = "tf.data.Dataset.from_tensors((1, 2)).make_one_shot_iterator().get_next()"
    filler = "size = 1 + 2\n" * 100
    before, after, _ = convert(
        f"def batches():\n    return list({pairs})\nx = batches()\n{filler}x.append(3)"
    )
    assert after == before


def test_a_dataset_from_code_out_of_sight_is_returned_by_the_first_run(convert):
    program = "def batches(problem):\n    return problem.dataset().make_one_shot_iterator().get_next()\n"
    _, after, _ = convert(f"import problems\n{program}x = batches(problems.first)")
    assert "    return problem.dataset()\n" in "".join(after.values())
