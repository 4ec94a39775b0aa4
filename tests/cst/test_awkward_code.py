"""Code that libcst would alter, or that is hard to lay out, comes through with only the edit made."""

import ast

import pytest

from tests.cst.test_edits import Code
from tf1migrate.core.edits import Append, Insert, Remove, Rename, Replace, hole
from tf1migrate.engine.editing import edited

TEXTS = [
    "try:\n    a\nexcept E :\n    pass\nexcept old:\n    pass\n",
    "if a:\n\f    b\n    c\n\f\n    d\nelif old:\n    s = '''\n\fkept'''\n",
    "\fa\n\f\nb = old, '''\n\f'''\n",
    "a = 1 + \\\n    old \\\n  .b\n",
    "if a: \\\n    old\n",
    "a; \\\n  old\n",
    "a ;old ;\n",
    "old  # ends in \\\n# and so \\\n",
    "old",
    "def f(a=old, *, b: old = old, **c) -> old: pass\n",
    "f = lambda a=old: old\n",
    "async def f():\n    async with old as a:\n        await old\n",
    "class A(old, metaclass=old):\n    b: old = old\n",
    "s = f'{old} {old!r:>{old}}' f'{old}' 'old'\n",
    "s = f'''é\n  {old} {a.b(old)}\n{old}'''\n",
    "s = (f'{old}'\n     f'{old}')\n",
    "x[old, 1:old, ...] = [*old, {**old}]\n",
    "match old:\n    case 1 if old:\n        old\n",
    "s = 'é\u2028\ue000\x85'; old\n",
    "with (old as a, old as b):\n    del old[0], (old.a)\n",
    "__ipython__('%time '); x = old\n",
    "x = old" + " + 1" * 450 + "\n",
    "x = old" + ".a()" * 220 + "\n",
    "if a:\n    pass\n" + "elif a:\n    pass\n" * 450 + "elif old:\n    pass\n",
]


@pytest.mark.parametrize("text", TEXTS, ids=lambda text: repr(text[:30]))
def test_only_the_name_changes(text):
    code = Code("pass\n" + text)
    names = [node for node in code.nodes if getattr(node, "id", "") == "old"]
    new = code.after(*(Replace(name, "new.one") for name in names))
    assert new.removesuffix("\n") == code.module.text.replace("old", "new.one").replace(
        "'new.one'", "'old'"
    ).removesuffix("\n")


def test_a_chain_keeps_its_lines_and_gets_no_brackets():
    code = Code("d = (a.b()\n     .apply(c)\n     .e())\nd = a.b() \\\n  .apply(c)\n")
    calls = [n for n in code.nodes if isinstance(n, ast.Call) and n.func.attr == "apply"]
    edits = (Replace(call, f"{hole(call.func.value)}.f({hole(call.args[0])}).g()") for call in calls)
    code.becomes("d = (a.b()\n     .f(c).g()\n     .e())\nd = a.b() \\\n  .f(c).g()\n", *edits)


def test_a_lone_generator_gets_brackets_when_it_gets_company():
    code = Code("f(a for a in b)\ng(c for c in d)\n")
    edits = Append(code("f").value, "k=1"), Rename(code("g").value.args[0], "k=")
    code.becomes("f((a for a in b), k=1)\ng(k=(c for c in d))\n", *edits)


@pytest.mark.parametrize(
    "head", ["\n# coding: gbk\n", "#!/bin/python\n", '"""Doc."""\n# pylint: skip-file\n']
)
def test_an_insert_stays_below_the_head_of_the_file(head):
    module = type(Code("a").module)(Code("a").module.path, f"{head}import a\n")
    new = edited(module, [Insert(module.tree.body[-1], "import b")], is_python=True)
    assert new.module.text == f"{head}import b\nimport a\n"


def test_the_marks_of_a_notebooks_cells_stay_where_they_are():
    code = Code("#tf1migrate-cell 1\na\n#tf1migrate-cell 2\n# about b\nb\n#tf1migrate-cell 3\n")
    expected = "#tf1migrate-cell 1\n#tf1migrate-cell 2\nc\n# about b\nb\n#tf1migrate-cell 3\n"
    code.becomes(expected, Remove(code("a")), Insert(code("b"), "c"))
