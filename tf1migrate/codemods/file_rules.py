"""The rules under which the engine reports a file that it cannot read, or a change that it holds back."""

from __future__ import annotations

from tf1migrate.core.rules import Rule

UNREADABLE = Rule(
    "unreadable-file",
    "A file of a TensorFlow program cannot be decoded or parsed, or is past a limit.",
    "Such a file stays untouched. A broken file that has nothing to do with TensorFlow is reported "
    "only if it is named on the command line.",
    recipe="Mend the cause that the finding names and run again, or leave the file out with --exclude.",
)
OUTSIDE_PATH = Rule(
    "outside-path",
    "A change needs an edit in a file that this run may not write.",
    "The whole project is read, but only what PATH names, less exclusions, is written. Edits that "
    "belong together are made together or not at all.",
    recipe="Run again with a PATH that takes in the file that the finding names.",
)
UNFOLLOWED_VALUE = Rule(
    "unfollowed-value",
    "A value with too many possible sources to follow is reported, once for each file.",
    "The rules for Python 2, Keras, NumPy and feeds look for what made a value. In a large library, "
    "shared helpers may link it to thousands of places, and a cause among the furthest stays unseen. "
    "The code may well be correct.",
    recipe="Run the code on real data. If it works, add a `# tf1migrate: ignore` comment.",
)
DECLINED = Rule(
    "declined",
    "A change was skipped in an interactive run.",
    "The code there is still TensorFlow 1, so the run must not end as if nothing were left.",
    recipe="Run again and accept the change, make it by hand, or add a `# tf1migrate: ignore` comment.",
)
PYTHON2 = Rule(
    "python2",
    "Convert the Python 2 files of a TensorFlow program to Python 3.",
    "TensorFlow 2 needs Python 3. Besides the syntax, `/` on integers, the lists that `map`, `zip` and dicts "
    "gave, and strings that were both bytes and text keep their meaning.",
    before='for step in xrange(len(data) / 10):\n    print "step", step\n',
    after='for step in range(len(data) // 10):\n    print("step", step)\n',
    recipe="Where it is not sure that a file ran on Python 2, write `//` if both sides of `/` are integers. "
    "Open a file with 'rb' or 'wb' only if it holds bytes.",
)
