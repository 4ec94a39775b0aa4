"""What the repairs do when a limit hides some of a function's callers."""

import pytest

from tests.repairs.callers import LOADING, OWN_CALL, caller
from tests.repairs.repairing import repair_files
from tf1migrate.analysis import budget

BUSY = f"\ntotal = {' + '.join(['len(str(1))'] * 100)}\n" * 10
AT_TOP = "\ntf.data.Dataset.range(3).map(lambda n: tf.zeros([n])).padded_batch(2, [None], -1)\n"
UNCHECKED = [("unchecked-call", "review")]


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(budget, "STEPS", 1000)


def below_a_chain(code, depth=45):
    *head, last = code.splitlines()
    links = [f"def link{number}(): link{number + 1}()" for number in range(depth)]
    return "\n".join([*head, *links, f"def link{depth}(): {last}", "link0()", ""])


def below_a_recursion(code):
    *head, last = code.splitlines()
    return "\n".join([*head, "def down(n):", "    if n: return down(n - 1)", f"    {last}", "down(100)", ""])


@pytest.fixture(params=["too large to follow", "too deeply", "recursive"])
def hiding(request):
    """The reason, and a function that gives files in which some code is past that limit."""

    def files(code):
        if "large" in request.param:
            return {"a.py": BUSY + code}
        if "deeply" in request.param:
            return {"a.py": below_a_chain(code)}
        return {"a.py": below_a_recursion(code)}

    return request.param, files


def test_a_call_that_depends_on_hidden_callers_is_reported(hiding):
    reason, files = hiding
    outcome = repair_files({"loading.py": LOADING, **files(caller("float32"))})
    assert (outcome.told, outcome.changed) == (UNCHECKED, False)
    [finding] = outcome.findings
    assert reason in finding.message
    assert (finding.location.path.name, finding.location.line) == ("loading.py", 4)


def test_any_number_of_callers_is_followed_within_the_budget():
    outcome = repair_files({"loading.py": LOADING} | {f"c{n}.py": caller("float32") for n in range(12)})
    assert outcome.told == [("padding-values", "repaired")]


def test_the_caller_in_sight_does_not_decide_for_hidden_ones(hiding):
    outcome = repair_files({"loading.py": LOADING + OWN_CALL + AT_TOP, **hiding[1](caller("int32"))})
    assert outcome.told == [("padding-values", "repaired"), *UNCHECKED]
    assert "(size, [None], -1)" in outcome.after["loading.py"]
    assert "(2, [None], -1.0)" in outcome.after["loading.py"]
    assert "would have had this" in outcome.findings[1].message


@pytest.mark.parametrize("name", ["rows", "names"])
def test_each_repair_that_is_held_back_is_reported(hiding, name):
    slices = f"def slices({name}):\n    return tf.data.Dataset.from_tensor_slices({name})\n"
    loading = LOADING + slices + "slices([[1, 2], [3]])\n" + AT_TOP
    outcome = repair_files({"loading.py": loading, **hiding[1](caller("float32"))})
    assert slices in outcome.after["loading.py"]
    [finding] = [finding for finding in outcome.findings if finding.location.line == 6]
    assert finding.rule == "unchecked-call" and "would have had this" in finding.message


def test_a_fault_that_no_argument_bears_on_is_still_repaired(hiding):
    loading = f"import tensorflow as tf\ndef load():\n    return {AT_TOP.lstrip()}"
    outcome = repair_files({"loading.py": loading, **hiding[1]("import loading\nloading.load()\n")})
    assert (outcome.told, outcome.changed) == ([("padding-values", "repaired")], True)


def test_a_lookup_that_only_hidden_callers_pass_is_reported(hiding):
    sizes = "def size(layer):\n    return layer.vocab_size()\n"
    code = "import keras, sizes\nsizes.size(keras.layers.StringLookup())\n"
    assert repair_files({"sizes.py": sizes, "a.py": code}).told == [("vocabulary-size", "repaired")]
    assert repair_files({"sizes.py": sizes, **hiding[1](code)}).told == UNCHECKED


def test_a_script_is_repaired_only_as_far_as_it_is_followed():
    outcome = repair_files({"main.py": LOADING + OWN_CALL + AT_TOP + BUSY + AT_TOP})
    assert outcome.told == [("padding-values", "repaired"), *UNCHECKED, *UNCHECKED]
    assert outcome.after["main.py"].count("-1.0") == 1


@pytest.mark.parametrize("hide", [below_a_chain, below_a_recursion])
@pytest.mark.parametrize("rest", ["", AT_TOP])
@pytest.mark.parametrize(("seen", "hidden"), [("float32", "int32"), ("int32", "float32")])
def test_a_hidden_caller_in_the_same_file_counts(hide, rest, seen, hidden):
    code = LOADING + OWN_CALL.replace("float32", seen) + hide(OWN_CALL.replace("float32", hidden))
    outcome = repair_files({"main.py": code + rest})
    assert "(size, [None], -1)" in outcome.after["main.py"]
    assert UNCHECKED[0] in outcome.told


def test_a_recursion_that_does_not_lead_to_the_call_hides_nothing():
    code = below_a_recursion("import os\nos.getcwd()").replace("return", "return os.sep +") + caller(
        "float32"
    )
    assert repair_files({"loading.py": LOADING, "a.py": code}).told == [("padding-values", "repaired")]
