"""Each kind of edit, with the brackets, comments and layout that come with it."""

import ast
import re
from pathlib import Path
from textwrap import dedent

import pytest

import tf1migrate
from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import (
    Append,
    AsTuple,
    Insert,
    InsertAfter,
    InsertMethod,
    Remove,
    Rename,
    Replace,
    Unwrap,
    block,
    hole,
    moved,
    original,
)
from tf1migrate.cst.ledger import Conflict
from tf1migrate.engine.editing import edited


class Code:
    """`code["f(x)"]` is the node with that text, and `code("if x")` the statement that starts so."""

    def __init__(self, text):
        self.module = Module(Path("a.py"), dedent(text).lstrip("\n"))
        self.nodes = [node for node in self.module.nodes if hasattr(node, "lineno")]

    def __getitem__(self, text):
        return next(n for n in self.nodes if not isinstance(n, ast.stmt) and self.module.source(n) == text)

    def __call__(self, start):
        return next(
            n for n in self.nodes if isinstance(n, ast.stmt) and self.module.source(n).startswith(start)
        )

    def after(self, *edits):
        # Undefined names are the least of these snippets' concerns.
        result = edited(self.module, edits, is_python=False)
        if isinstance(result, Exception):
            raise result
        return result.module.text

    def becomes(self, expected, *edits):
        assert self.after(*edits) == dedent(expected).lstrip("\n")


@pytest.mark.parametrize(
    "old, template, new",
    [
        ("y = f(a + b)", "{} * 2", "y = (a + b) * 2"),
        ("y = f(a * b)", "{} + 2", "y = a * b + 2"),
        ("y = 3 - f(a)", "{} - 1", "y = 3 - (a - 1)"),
        ("y = f(a).b", "-{}", "y = (-a).b"),
        ("y = f(1)", "{}.real", "y = (1).real"),
        ("y = f(-a) ** 2", "{}", "y = (-a) ** 2"),
        ("y = [f(a) for a in b if c]", "lambda: {}", "y = [lambda: a for a in b if c]"),
        ("y = f((a if b else c))", "g({}, 1)", "y = g(a if b else c, 1)"),
        ("y = f(a for a in b)", "g({}, 1)", "y = g((a for a in b), 1)"),
        ("y = (f(a))", "{} + 1", "y = (a + 1)"),
        ("y = f(a +\n  b)", "{}", "y = (a +\n  b)"),
        ("y = x[f(a), 1:2]", "{} + 1", "y = x[a + 1, 1:2]"),
        ("y = 'é' + f(a)", 'g({}, "b")', "y = 'é' + g(a, 'b')"),
        ('y = f"{f(a):>4} {b}"', 'g({}, "b")', "y = f\"{g(a, 'b'):>4} {b}\""),
        ("if a: pass\nelif f(b): pass", "not {}", "if a: pass\nelif not b: pass"),
        ("try: pass\nexcept f(b): pass", "g({})", "try: pass\nexcept g(b): pass"),
        ("@f(a)\ndef g(): pass", "h({})", "@h(a)\ndef g(): pass"),
    ],
)
def test_an_expression_gets_the_brackets_that_it_needs(old, template, new):
    code = Code(old + "\n")
    call = next(n for n in code.nodes if isinstance(n, ast.Call))
    assert code.after(Replace(call, template.format(hole(call.args[0])))) == new + "\n"


def test_edits_nest():
    code = Code("y = f(g(a))\n")
    outer, inner = code["f(g(a))"], code["g(a)"]
    edits = (
        Replace(outer, f"list({hole(outer)})"),
        Replace(outer, f"{hole(inner)} * 2"),
        Replace(inner, f"{hole(code['a'])} + 1"),
    )
    code.becomes("y = list((a + 1) * 2)\n", *edits)


def test_an_edit_in_dropped_code_is_refused():
    code = Code("y = f(g(a))\n")
    with pytest.raises(Conflict):
        code.after(Replace(code["f(g(a))"], "1"), Replace(code["a"], "b"))


def test_line_breaks_and_comments_between_arguments_carry_over():
    code = Code("y = f(a,  # first\n      b,  # second\n      c)\n")
    edit = Replace(code.nodes[0].value, f"long({hole(code['a'])}, k={hole(code['b'])})")
    code.becomes("# second\ny = long(a,  # first\n         k=b)\n", edit)


def test_a_line_that_grows_much_too_long_is_broken():
    code = Code(f"if x:\n  y = f({'a' * 50})\n")
    edit = Replace(code("y").value, f"g({hole(code['a' * 50])}, {'b' * 30}=1, {'c' * 30}=2)")
    code.becomes(f"if x:\n  y = g(\n      {'a' * 50}, {'b' * 30}=1,\n      {'c' * 30}=2)\n", edit)


def test_arguments():
    code = Code("f(a, b, c=1,\n  d=2)\ng(\n    e,\n    h,\n)\n")
    edits = Rename(code["b"], "axis="), Rename(code["c=1"], "k"), Remove(code["d=2"]), Insert(code["a"], "z")
    code.becomes(
        "f(z, a, axis=b, k=1)\ng(\n    e,\n    h,\n    i=3,\n)\n", *edits, Append(code("g(").value, "i=3")
    )


def test_other_items():
    code = Code("import a, b\nwith c as d, e:\n    x.y = (p, q)\ndef f(s, t=1): pass\n")
    edits = (
        Remove(code["a"]),
        Remove(code("with").items[1]),
        Remove(code["q"]),
        Rename(code["x.y"], "z"),
        Append(code("def"), "u=2"),
    )
    code.becomes("import b\nwith c as d:\n    x.z = (p,)\ndef f(s, t=1, u=2): pass\n", *edits)


def test_a_removed_statement_leaves_its_comments_and_one_gap():
    code = Code("a\n\nb\n\n\nc\n# about d\nd  # trailing\nif x:\n    e\nf; g; h\n")
    code.becomes(
        "a\n\n\nc\n# about d\n# trailing\nif x:\n    pass\nf; h\n", *(Remove(code(s)) for s in "bdeg")
    )


def test_an_insert_goes_above_a_statements_comments_but_below_a_licence():
    code = Code("# Licence\nimport a\n\n# about b\nb\nif x: c\n")
    edits = (
        Insert(code("import"), "import z"),
        Insert(code("b"), "if y:\n    w\n\n"),
        InsertAfter(code("c"), "d"),
    )
    code.becomes(
        "# Licence\nimport z\nimport a\n\nif y:\n    w\n\n# about b\nb\nif x:\n    c\n    d\n", *edits
    )


def test_unwrap_keeps_comments_strings_and_tabs():
    code = Code(
        'def f():\n\twith s:  # header\n\t\t# first\n\t\ta = """\n\t\tkept"""\n\n'
        "\t\tg(1,\n\t\t  2)\n\t\t# last\n\tb\n"
    )
    expected = 'def f():\n\t# header\n\t# first\n\ta = """\n\t\tkept"""\n\n\th(1,\n\t  2)\n\t# last\n\tb\n'
    assert code.after(Unwrap(code("with")), Replace(code["g"], "h")) == expected


def test_statements_move_with_their_comments_and_edits():
    code = Code("a = 1\nif x:\n  # about b\n  b = f(a)\n\n  c = 2  # two\n  d = 3\n")
    edit = Insert(code("if"), f"def g():\n    {moved([code('b ='), code('c =')])}\n    return c")
    expected = "a = 1\ndef g():\n  # about b\n  b = h(a)\n\n  c = 2  # two\n  return c\nif x:\n  d = 3\n"
    code.becomes(expected, edit, Replace(code["f"], "h"))


def test_an_expression_goes_elsewhere_and_another_takes_its_place():
    code = Code("y = g(f(a,  # first\n        b))\n")
    call = code("y").value.args[0]
    edits = Insert(code("y"), f"x = {original(call)}"), Replace(call, "x"), Replace(code["b"], "c")
    code.becomes("x = f(a,  # first\n        c)\ny = g(x)\n", *edits)


def test_a_list_becomes_a_tuple_and_keeps_its_layout():
    code = Code("f([a,  # first\n   b], [c])\n")
    first, second = code("f").value.args
    code.becomes("f((z,  # first\n   b), (c,))\n", AsTuple(first), AsTuple(second), Replace(code["a"], "z"))


def test_a_method_joins_a_chain_on_a_line_of_its_own():
    code = Code("y = (a.b()  # first\n     .d())\n")
    edit = InsertMethod(code("y").value.func, "c(1)")
    code.becomes("y = (a.b()  # first\n     .c(1)\n     .d())\n", edit)


def test_a_comment_that_is_indented_too_far_still_moves_with_its_statement():
    code = Code("a\n  # about b\nb\nc\n")
    edit = InsertAfter(code("c"), f"def f():\n    {moved([code('b')])}")
    assert code.after(edit).count("# about b") == 1


def test_an_elif_gets_an_else():
    code = Code("if a:\n  b\nelif c:\n  d\n\ne\nif f: g\n")
    edits = Append(code("elif c"), "h"), Append(code("if f"), "i")
    code.becomes("if a:\n  b\nelif c:\n  d\nelse:\n  h\n\ne\nif f: g\nelse:\n  i\n", *edits)


def test_a_block_gets_a_new_header():
    code = Code(
        "while True:  # forever\n    try:\n        x = next(i)\n\n        # use it\n"
        "        use(x)\n    except E:\n        break\n"
    )
    edit = Replace(code("while"), f"for x in i:\n    {block(code('try').body)}")
    code.becomes("# forever\nfor x in i:\n    # use it\n    use(x)\n", edit, Remove(code("x =")))


@pytest.mark.parametrize("name", ["cst/pairing.py", "source/discovery.py"])
def test_replacing_every_name_and_call_by_itself_changes_nothing(name):
    code = Code(
        Path(tf1migrate.__file__).with_name(name.split("/")[0]).joinpath(name.split("/")[1]).read_text()
    )
    chosen = [node for node in code.nodes if isinstance(node, ast.Name | ast.Call)]
    assert code.after(*(Replace(node, hole(node)) for node in chosen)) == code.module.text


EVERY_PLACE = """
@a(b)
def f(p, /, q=c, *r: d, s: e = g, **t) -> h:
    u = [i for j in k if l for m in n(o) if v], {w: x for y in z for aa in ab}
    del ac, ad[ae, af:ag], ah.attribute
    with ai as aj, ak:
        assert al < am <= an or ao and not ap or aq, f"{ar:{at}} {au}" f"{av}"
    try:
        yield {**aw, ax: ay}, [*az, ba], bb(*bc, key=bd, **be), (bf := lambda p=bg: bh)
    except bi:
        raise bj from bk
    else:
        bl += bm if bn else -bo ** bp
    finally:
        bq: br = bs
class C(bt, metaclass=bu):
    while bv: bw; bx
    else: by
    if bz: ca
    elif cb: cc
    else:
        for cd in ce: cf
    match cg:
        case 1 if ch: ci
"""


def test_a_name_can_be_replaced_alone_wherever_it_stands():
    code = Code(EVERY_PLACE)
    for name in (node for node in code.nodes if isinstance(node, ast.Name)):
        assert re.sub(r"\bnew\b", name.id, changed := code.after(Replace(name, "new"))) == code.module.text
        assert changed != code.module.text
