"""What a node does."""

from __future__ import annotations

from enum import Enum
from typing import NewType

# A catalogue name such as `math.add`; or `.method`, `dataset.map`, `operator.Add` or `builtins.len`.
ApiName = NewType("ApiName", str)


class Op(str, Enum):
    """The operations that have a model, where one word stands for all their spellings."""

    # Python's own expressions, on graph values
    ITEM = "item"
    ATTRIBUTE = "attribute"
    CHOICE = "choice"
    ARGUMENT = "argument"
    SKIPPED = "skipped"  # what a pruned call returns
    UNSEEN = "unseen"  # what code that was not followed makes of a tensor

    # Sessions and graphs
    PLACEHOLDER = "placeholder"
    SESSION = "session"
    SUPERVISOR = "supervisor"
    DEFAULT_SESSION = "default_session"
    ALIAS = "alias"
    CLOSE = "close"
    SHOULD_STOP = "should_stop"
    STOP_HOOK = "stop_hook"
    CONFIG = "config"
    CONFIGURE = "configure"
    GRAPH = "graph"
    DEFAULT_GRAPH = "default_graph"
    SEED = "seed"
    GROUP = "group"
    OP = "op"  # `tensor.op`
    BY_NAME = "by_name"
    SET_SHAPE = "set_shape"

    # Variables, scopes and collections
    VARIABLE = "variable"
    REUSE = "reuse"
    VARIABLE_SCOPE = "variable_scope"
    SCOPE = "scope"
    ASSIGN = "assign"
    LOAD = "load"
    INITIALIZE = "initialize"
    INITIALIZED_VALUE = "initialized_value"
    COLLECTION = "collection"
    COLLECT = "collect"
    PENALTY = "penalty"
    TOTAL_LOSS = "total_loss"

    # Layers
    WEIGHTS = "weights"
    LAYER_OBJECT = "layer_object"
    LAYER = "layer"
    PLAIN_LAYER = "plain_layer"
    DROPOUT = "dropout"

    # Training
    OPTIMIZER = "optimizer"
    SCHEDULE = "schedule"
    MINIMIZE = "minimize"
    COMPUTE_GRADIENTS = "compute_gradients"
    APPLY_GRADIENTS = "apply_gradients"
    GRADIENTS = "gradients"
    GRADIENT = "gradient"
    METRIC = "metric"
    METRIC_VALUE = "metric_value"
    METRIC_UPDATE = "metric_update"

    # Checkpoints and summaries
    SAVER = "saver"
    SAVE = "save"
    RESTORE = "restore"
    SUMMARY = "summary"
    MERGED = "merged"
    OWN_SUMMARY = "own_summary"
    OWN_VALUE = "own_value"
    WRITER = "writer"

    # Input
    COMPONENT = "component"
    ITERATOR = "iterator"
    RESET = "reset"
    STRING_HANDLE = "string_handle"
    GET_NEXT = "get_next"
    FEATURE = "feature"
    PAD_SEQUENCES = "pad_sequences"
    DEQUEUED = "dequeued"
    DECODED = "decoded"
    START_THREADS = "start_threads"
    FILLING = "filling"  # an enqueue, once a runner has taken it

    def __str__(self) -> str:
        return str.__str__(self)
