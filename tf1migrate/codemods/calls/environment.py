"""Questions about the machine and the source tree that TensorFlow no longer answers this way."""

from __future__ import annotations

import ast

from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.symbols import lookup
from tf1migrate.codemods.calls.call import Call, plan, rewrites_call
from tf1migrate.codemods.calls.use import Use, rewrites
from tf1migrate.core.edits import Plan
from tf1migrate.core.imports import TF, stand_in
from tf1migrate.core.rules import Rule

ENVIRONMENT = Rule(
    "environment",
    "Resource paths come from os.path, and GPUs from tf.config.",
    "tf.resource_loader is gone, and tf.test.is_gpu_available is deprecated.",
    before="tf.resource_loader.get_data_files_path()",
    after="os.path.dirname(__file__)",
)


@rewrites_call(ENVIRONMENT, "resource_loader.get_data_files_path")
def data_folder(call: Call) -> str | None:
    return f"{stand_in('os')}.path.dirname(__file__)" if call.module.path.suffix == ".py" else None


@rewrites_call(ENVIRONMENT, "resource_loader.get_path_to_datafile")
def data_file(call: Call) -> str | None:
    folder = data_folder(call)
    return folder and f"{stand_in('os')}.path.join({folder}, {call['path']})"


@rewrites("contrib")
def has_package(use: Use) -> Plan | None:
    match parent(use.node):
        case ast.Call(ast.Name("hasattr"), [_, ast.Constant(str(package))]) as test:
            answer = str(lookup(f"contrib.{package}") is not None)
            return plan(ENVIRONMENT, use.file, test, answer, "this has the answer that TF 1.15 gave")
    return None


@rewrites_call(ENVIRONMENT, "test.is_gpu_available")
def has_gpu(call: Call) -> str:
    return f'bool({TF}.config.get_visible_devices("GPU"))'
