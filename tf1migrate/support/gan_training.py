"""Training a generator and a discriminator in turns, as in `tf.contrib.gan`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

__all__ = [
    "GANTrainOps",
    "GANTrainSteps",
    "RunTrainOpsHook",
    "gan_train",
    "gan_train_ops",
    "get_sequential_train_hooks",
]

v1 = tf.compat.v1


class GANTrainOps(NamedTuple):
    generator_train_op: Any
    discriminator_train_op: Any
    global_step_inc_op: Any
    train_hooks: Sequence[Any] = ()


class GANTrainSteps(NamedTuple):
    generator_train_steps: int
    discriminator_train_steps: int


class RunTrainOpsHook(tf.compat.v1.train.SessionRunHook):
    def __init__(self, train_ops: Any, train_steps: int) -> None:
        self._train_ops, self._train_steps = train_ops, train_steps

    def before_run(self, run_context: Any) -> None:
        for _ in range(self._train_steps):
            run_context.session.run(self._train_ops)


def gan_train_ops(
    model: Any,
    loss: Any,
    generator_optimizer: Any,
    discriminator_optimizer: Any,
    check_for_unused_update_ops: bool = True,
    *,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
) -> GANTrainOps:
    """Each network's step also runs the update ops of its scope, and gives its loss."""
    count = v1.train.get_or_create_global_step().assign_add(1)
    unused = set(v1.get_collection(v1.GraphKeys.UPDATE_OPS))
    steps = []
    for part, optimizer in (("generator", generator_optimizer), ("discriminator", discriminator_optimizer)):
        updates = v1.get_collection(v1.GraphKeys.UPDATE_OPS, getattr(model, f"{part}_scope").name)
        unused.difference_update(updates)
        with tf.name_scope(f"{part}_train"):
            with tf.control_dependencies(updates):
                value = tf.identity(getattr(loss, f"{part}_loss"))
            step = optimizer.minimize(
                value,
                var_list=getattr(model, f"{part}_variables"),
                aggregation_method=aggregation_method,
                colocate_gradients_with_ops=colocate_gradients_with_ops,
            )
            value = tf.debugging.check_numerics(value, f"the {part}'s loss is not finite")
            with tf.control_dependencies([step]):
                steps.append(tf.identity(value))
    if unused and check_for_unused_update_ops:
        raise ValueError(f"these update ops belong to neither network: {unused}")
    return GANTrainOps(steps[0], steps[1], count)


def get_sequential_train_hooks(train_steps: Sequence[int] = (1, 1)) -> Callable[[GANTrainOps], list[Any]]:
    return lambda ops: [*map(RunTrainOpsHook, ops[:2], train_steps), *ops.train_hooks]


def gan_train(
    train_ops: GANTrainOps,
    logdir: str | None,
    get_hooks_fn: Callable[[GANTrainOps], list[Any]] | None = None,
    master: str = "",
    is_chief: bool = True,
    scaffold: Any = None,
    hooks: Sequence[Any] | None = None,
    chief_only_hooks: Sequence[Any] | None = None,
    save_checkpoint_secs: float | None = 600,
    save_summaries_steps: int | None = 100,
    config: Any = None,
) -> Any:
    """Until a hook asks to stop. Returns the last global step."""
    hooks = [*(hooks or ()), *(get_hooks_fn or get_sequential_train_hooks())(train_ops)]
    step = None
    with v1.train.MonitoredTrainingSession(
        master,
        is_chief,
        logdir,
        scaffold,
        hooks,
        chief_only_hooks,
        save_checkpoint_secs,
        save_summaries_steps,
        config=config,
    ) as session:
        while not session.should_stop():
            step = session.run(train_ops.global_step_inc_op)
    return step
