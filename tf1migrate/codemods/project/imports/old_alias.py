"""When `import tensorflow.compat.v1 as tf` can become `import tensorflow as tf`."""

from __future__ import annotations

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import V1, names_of
from tf1migrate.analysis.project import Project, per_module
from tf1migrate.analysis.tf_references import Route, mentions
from tf1migrate.codemods.calls import generic
from tf1migrate.codemods.calls.dispatch import handler_of
from tf1migrate.codemods.calls.stage import file_of, is_left_to_its_alias
from tf1migrate.codemods.project.imports.exports import is_taken_by_attribute, takers
from tf1migrate.core.options import Options


def can_go_native(project: Project, module: Module, options: Options) -> bool:
    """Whether every use of this module's `tf`, here and where it is imported, reads the same in TF2."""
    if not options.enables("rename") or is_taken_by_attribute(project, module, "tf"):
        return False
    return all(_reads_the_same(project, user, options) for user in [module, *takers(project, module, "tf")])


@per_module
def has_old_alias(project: Project, module: Module) -> bool:
    names = names_of(project, module)
    reads = module.index.reads.get("tf", ())
    return names.meaning_at_top("tf") == V1 or any(names.resolve(read) == V1 for read, _ in reads[:1])


def _reads_the_same(project: Project, module: Module, options: Options) -> bool:
    file = file_of(project, module, options)
    for mention in mentions(project, module):
        is_exposed = mention.name.route is Route.V1 and generic.is_through_tf(mention)
        if is_exposed and not is_left_to_its_alias(file, mention):
            use = generic.use_of(file, mention)
            if not generic.is_spelled_natively(mention) or generic.native_edits(mention, use) != []:
                return False
            if (found := handler_of(mention.name)) and (plan := found[0](use)) and plan.edits:
                return False
    return True
