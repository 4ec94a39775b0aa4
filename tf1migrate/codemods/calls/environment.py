"""Questions about the machine and the source tree that TensorFlow no longer answers this way."""

from __future__ import annotations

from tf1migrate.codemods.calls.call import Call, rewrites_call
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


@rewrites_call(ENVIRONMENT, "test.is_gpu_available")
def has_gpu(call: Call) -> str:
    return f'bool({TF}.config.get_visible_devices("GPU"))'
