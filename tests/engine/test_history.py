import random
from pathlib import Path

from tf1migrate.core.findings import Location
from tf1migrate.core.splices import Span, insert, render, replace
from tf1migrate.engine.history import History, gaps_of

PATH = Path("a.py")


def history_of(text, *stages):
    history = History(text)
    for stage in stages:
        edits = stage(text)
        old, text = text, render(text, edits)
        history.add(text, gaps_of(old, text, edits))
    return history, text


def test_a_line_is_told_from_others_like_it():
    old = "f(x)\nf(x)\nf(x)\n"
    history, new = history_of(old, lambda _: [insert(0, "f(x)\n"), replace(Span(5, 6), "tf.g")])
    assert history.carried(Location(PATH, 2, 3), old, new) == Location(PATH, 3, 6)
    assert history.carried(Location(PATH, 3, 6), new, old) == Location(PATH, 2, 3)
    assert history.carried(Location(PATH, 1, 1), new, old) is None


def test_a_place_is_carried_to_its_own_line_or_not_at_all():
    chance, carried = random.Random(0), 0
    old = "".join(f"a {number:03} b\n" for number in range(30))

    def stage(text):
        cuts = sorted(chance.sample([at for at in range(len(text)) if not text[at].isdigit()], 8))
        spans = map(Span, cuts[::2], cuts[1::2])
        short = (span if span.end - span.start < 20 else Span(span.start, span.start) for span in spans)
        return [replace(s, *chance.choice([(), ("x",), ("\n",), ("y\n", s), (s, "\nz")])) for s in short]

    for _ in range(200):
        history, new = history_of(old, stage, stage)
        for number in (number for number in range(30) if f"{number:03}" in new):
            line = new.count("\n", 0, new.index(f"{number:03}")) + 1
            forth = history.carried(Location(PATH, number + 1), old, new)
            back = history.carried(Location(PATH, line), new, old)
            assert forth is None or forth.line == line
            assert back is None or back.line == number + 1
            carried += bool(forth and back)
    assert carried > 3000
