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
DECLINED = Rule(
    "declined",
    "A change was skipped in an interactive run.",
    "The code there is still TensorFlow 1, so the run must not end as if nothing were left.",
    recipe="Run again and accept the change, make it by hand, or add a `# tf1migrate: ignore` comment.",
)
PYTHON2 = Rule(
    "python2",
    "Convert the Python 2 files of a TensorFlow program to Python 3.",
    "TensorFlow 2 needs Python 3. Syntax and renamed built-ins are converted. What `/` does to integers, "
    "and whether a string holds bytes or text, cannot be told from the syntax.",
    before='for step in xrange(10):\n    print "step", step\n',
    after='for step in range(10):\n    print("step", step)\n',
    recipe="Write `//` where both sides of `/` are integers. Open binary files with 'rb' or 'wb', "
    "and encode text that goes into a BytesList. Write `next(x)` for `x.next()`.",
)
