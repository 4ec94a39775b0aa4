"""The settings of a ConfigProto as `tf.config` calls."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import (
    Map,
    Node,
    literal,
)
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.codemods.sessions.writer import Writer
from tf1migrate.core.findings import Level
from tf1migrate.core.imports import TF, stand_in

OS = stand_in("os")

_GROWTH = """\
for gpu in {tf}.config.list_physical_devices("GPU"):
    {tf}.config.experimental.set_memory_growth(gpu, True)"""


def setting_lines(writer: Writer, node: Node) -> list[str]:
    """Device settings must be made before TensorFlow starts, so they go to the top of the file."""
    program, lines = writer.program, []
    module = program.module_of(node.expression)
    for name, value in node.arguments.items():
        known, code = literal(value), None
        if name in ("self", "gpu_options", "allow_soft_placement") or known is False or known == 0:
            continue
        if name in ("allow_growth", "per_process_gpu_memory_fraction"):
            is_chosen_later = any(getattr(n, "value", "") == "CUDA_VISIBLE_DEVICES" for n in module.nodes)
            code = f'{OS}.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"' if is_chosen_later else _GROWTH
            if name != "allow_growth":
                message = "GPU memory now grows as needed; tf.config can set a limit in megabytes"
                program.findings[
                    SESSIONS.finding(Level.REVIEW, node.location, message, topic="GPU memory fraction")
                ] = None
            name = "allow_growth"
        elif name == "log_device_placement" and (known is True or name in node.sources):
            enabled = "True" if known is True else writer.argument(node, name)
            lines.append(f"{TF}.debugging.set_log_device_placement({enabled})")
            continue
        elif name.endswith("_op_parallelism_threads") and isinstance(known, int):
            code = f"{{tf}}.config.threading.set_{name}({known})"
        elif (
            name == "device_count"
            and isinstance(value, Map)
            and [(literal(e.key), literal(e.value)) for e in value.entries.values()] == [("GPU", 0)]
        ):
            code = '{tf}.config.set_visible_devices([], "GPU")'
        if code is None:
            raise Obstacle.SESSION_SETUP.at(
                node, f"the Session setting `{name}` has no TF2 form that can be written here"
            )
        program.define(module, name, code.format(tf=TF))
    return lines
