"""Where code names the `.meta` file of a checkpoint, which only a graph can write."""

from __future__ import annotations

import ast

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.project import of_own_text
from tf1migrate.analysis.scopes import ancestors, parent, statement_of

_TESTS = ("exists", "isfile", "Exists")


@of_own_text
def uses_of_meta_files(_: object, module: Module) -> list[ast.expr]:
    """Each text that ends in `.meta`, and each `import_meta_graph` whose statement has no such text."""
    if "meta" not in module.text or not module.parses:
        return []
    texts = (node for node in module.nodes_of(ast.Constant) if isinstance(node.value, str))
    named = [n for n in texts if str(n.value).endswith(".meta") and not isinstance(parent(n), ast.Expr)]
    readers: list[ast.expr] = list(module.index.attributes.get("import_meta_graph", ()))
    readers += [read for read, _ in module.index.reads.get("import_meta_graph", ())]
    return [*named, *(use for use in readers if all(statement_of(n) is not statement_of(use) for n in named))]


def is_only_tested(text: ast.Constant) -> bool:
    """`os.path.exists(prefix + ".meta")`"""
    for above in ancestors(text):
        name = called_word(above)
        if not (isinstance(above, ast.BinOp | ast.Attribute) or name in ("join", "format")):
            return name in _TESTS
    return False
