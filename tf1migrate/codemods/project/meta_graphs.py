"""Keep the `.meta` files and SavedModels that TF1 wrote importable."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import given
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import Mention, Route, mentions, tensorflow_modules
from tf1migrate.catalog.symbols import canonical
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import SUPPORT, support
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule

META_GRAPH = Rule(
    "meta-graph-shapes",
    "import_meta_graph and saved_model.loader.load get their graph through tf1_support.",
    "A saved graph notes the shape of every tensor. TF2 infers other shapes for the gradient of batch "
    "normalization, and refuses a file in which TF1 saved one.",
    before="tf.train.import_meta_graph(path)",
    after="tf.compat.v1.train.import_meta_graph(meta_graphs.read(path))",
    recipe="Once TF2 has saved the graph again, drop the call of meta_graphs.read.",
)


def read_meta_graphs(project: Project, options: Options) -> list[Plan]:
    modules = (m for m in tensorflow_modules(project) if m.path in project.writable and is_tf1(project, m))
    return plans_of_each(project, modules, _plans)


def _plans(project: Project, module: Module) -> Iterator[Plan]:
    for mention in mentions(project, module):
        if mention.call and (edit := _edit(project, module, mention, mention.call)):
            message = "TF2 refuses the shapes that TF1 noted for batch normalization, so they are dropped"
            done = META_GRAPH.finding(Level.MIGRATED, module.location(mention.node), message)
            yield Plan(META_GRAPH.name, {module.path: [edit]}, [done])


def _edit(project: Project, module: Module, mention: Mention, call: ast.Call) -> Replace | None:
    name = mention.name
    if name.route is Route.V1 and name.symbol and name.symbol.name == canonical("saved_model.loader.load"):
        return Replace(mention.node, f"{support('meta_graphs')}.load")
    source = given(call, 0, "meta_graph_or_file") if name.spelling.endswith("import_meta_graph") else None
    reader = source and names_of(project, module).resolve(getattr(source, "func", source))
    if source and reader != f"{SUPPORT}.meta_graphs.read":
        return Replace(source, f"{support('meta_graphs')}.read({hole(source)})")
    return None
