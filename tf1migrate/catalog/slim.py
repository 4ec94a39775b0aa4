"""Which parts of tf-slim 1.1.0 run on current TensorFlow as they are.

The others use private names that have moved, themselves or through what they call, and need
`tf1_support.slim_fixes`. tests/support/test_slim.py holds this list against tf-slim's source.
"""

from __future__ import annotations

import re

SOUND = re.compile(
    r"""
    (add_|has_)?arg_scope | arg_scoped_arguments | current_arg_scope | repeat | stack
    | (separable_)?conv(olution)?([123]d)?(_transpose|_in_plane)? | fully_connected
    | linear | relu6? | bias_add
    | (avg|max)_pool[23]d | pool | flatten | dropout | softmax | one_hot_encoding | unit_norm | maxout
    | (layer|instance|group)_norm | \w+_regularizer | apply_regularization
    | xavier_initializer\w* | variance_scaling_initializer
    | (add_)?model_variable | variable | get_\w*variable\w* | filter_variables | assign_from_\w+
    | \w+_global_step | analyze_(ops|vars) | Dataset | get_data_files
    | vgg_\w+ | alexnet_\w+ | overfeat_arg_scope
    | (get|add)_\w*loss(es)? | \w+_cross_entropy | mean_squared_error
    """,
    re.VERBOSE,
)


def needs_fixes(name: str) -> bool:
    """Of a dotted name in tf-slim. A module counts, since any of its members may be looked up."""
    return not SOUND.fullmatch(name.rpartition(".")[2])
