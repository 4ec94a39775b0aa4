import random
from pathlib import Path

from tf1migrate.core.result import FileResult, TextChange
from tf1migrate.report.side_by_side import hunks

LINES = [
    "def f(x):",
    "class A:",
    '    """open',
    "    x = 1  # c",
    "",
    "\ty = 'a' \\",
    "%magic ?",
    "f'{x!r",
    "\x0c",
]


def test_rows_show_the_lines_of_each_side_and_every_change():
    chance, path = random.Random(0), Path("a.py")
    for _ in range(100):
        old = chance.choices(LINES, k=chance.randrange(1, 60))
        new = [line if chance.random() > 0.1 else f"{line} + changed" for line in old] + chance.choices(LINES)
        text = TextChange(path, None, "\n".join(old) + "\n", "\n".join(new) + "\n")
        rows = [row for hunk in hunks(FileResult(path, b"", b"", changes=[text])) for row in hunk.rows]
        for lines, sides in ((old, [row.old for row in rows]), (new, [row.new for row in rows])):
            shown = {side.number: "".join(piece.text for piece in side.pieces) for side in sides if side}
            assert shown == {number: lines[number - 1] for number in shown}
        assert {n for n, line in enumerate(new, 1) if "changed" in line} <= shown.keys()
