"""Eight ways in which Keras 3 goes wrong under a custom loop, most of them in silence."""

import dataclasses
import functools

import numpy as np
import pytest
import tensorflow as tf

from am3_tf.data.pipeline import batches
from am3_tf.kernels import hardware
from am3_tf.kernels.portable import Compute
from am3_tf.records.reader import Split
from am3_tf.training import checkpoints
from am3_tf.training.run import Run
from am3_tf.training.step import Update, penalty
from tests.helpers import arrays, tiny_config, tiny_method

# The eighth, an export that works only in the process that made it, is in tests/serving.


@dataclasses.dataclass
class Stepped:
    method: object
    update: Update
    batch: dict
    before: dict
    after: dict
    metrics: dict


def fresh(data, replicas, **settings):
    config, split = tiny_config(data, method="am3_protonets", **settings), Split(data, "train")
    strategy = hardware.choose_strategy(replicas)
    with strategy.scope():
        method = checkpoints.new_method(Run.plan(config, [split]), Compute())
        (objective,) = method.objectives(split)
        return method, Update(objective, strategy), next(batches(objective.feed, [0]))


@pytest.fixture(scope="module")
def stepped(data):
    """One update of AM3-ProtoNets++ at rate 1, from the same weights and batch."""

    @functools.cache
    def step(replicas, clip_norm=0.05):
        method, update, batch = fresh(data, replicas, drop_rate=0, clip_norm=clip_norm)
        before = {k: v.numpy() for k, v in method.named_weights().items()}
        metrics = update(batch, (0, 0), 1.0)
        after = {k: v.numpy() for k, v in method.named_weights().items()}
        return Stepped(method, update, batch, before, after, metrics)

    return step


@pytest.fixture(scope="module")
def gradients(data):
    """The whole batch's gradient, with no strategy and no optimizer."""
    method, _, batch = fresh(data, 1, drop_rate=0)
    weights = {k: v for k, v in method.named_weights().items() if v.trainable}
    with tf.GradientTape() as tape:
        loss = method.episode_loss(batch, None)["loss"] + penalty(list(weights.values()))
    return {k: g.numpy() for k, g in tape.gradient(loss, weights).items()}


def test_1_a_checkpoint_holds_sublayers_in_lists_and_their_statistics(tmp_path):
    saved, loaded = tiny_method("am3_tadam"), tiny_method("am3_tadam")
    for weight in loaded.weights:
        weight.assign(np.zeros(weight.shape))
    checkpoints.save(tmp_path / "weights.npz", saved.named_weights(), step=0)
    checkpoints.restore(tmp_path / "weights.npz", loaded.named_weights())

    assert len(arrays(tmp_path / "weights.npz")) == len(saved.weights) + 1
    tf.nest.map_structure(np.testing.assert_array_equal, loaded.get_weights(), saved.get_weights())
    assert np.all(loaded.backbone.blocks[1].convs[2].moving_variance.numpy() > 0)
    assert loaded.conditioning.betas[5].gate.numpy() > 0


def test_2_dropout_repeats_no_mask_across_the_tasks_of_two_replicas(data):
    """Each replica draws the mask of the whole batch, so its rows are all different."""
    method, update, _ = fresh(data, 2)
    alike = tf.tile(tf.random.stateless_normal((1, 5, 6), (1, 1)), (4, 1, 1))

    def w(strategy, step):
        def transform():
            return method.g(alike, training=True, seed=tf.constant([0, step]))

        return strategy.experimental_local_results(tf.function(lambda: strategy.run(transform))())

    first, second = w(update.strategy, step=0)
    assert len(np.unique(first.numpy().reshape(4, -1), axis=0)) == 4
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, w(update.strategy, step=1)[0])


def test_3_moving_statistics_span_all_replicas(stepped):
    one, two = stepped(1), stepped(2)
    moving = {k: v for k, v in two.method.named_weights().items() if not v.trainable}
    assert len(moving) == 2 * (8 + 4)
    for name, variable in moving.items():
        first, second = two.update.strategy.experimental_local_results(variable.value)
        np.testing.assert_array_equal(first, second)
        np.testing.assert_allclose(first, one.after[name], rtol=1e-4, atol=1e-6)
        assert not np.array_equal(first, two.before[name])


def test_4_gradients_are_summed_then_clipped(stepped, gradients):
    two = stepped(2)
    norms = {name: np.linalg.norm(gradient) for name, gradient in gradients.items()}
    assert min(norms.values()) < 0.05 < max(norms.values())
    for name, gradient in gradients.items():
        clipped = gradient * min(1, 0.05 / norms[name])
        np.testing.assert_allclose(two.before[name] - two.after[name], clipped, atol=1e-5)


def test_5_loss_and_penalty_count_once_on_two_replicas(stepped, gradients):
    two = stepped(2, clip_norm=1e9)
    assert two.metrics == pytest.approx(stepped(1).metrics, rel=1e-5)
    for name, gradient in gradients.items():
        np.testing.assert_allclose(two.before[name] - two.after[name], gradient, atol=3e-5)


def test_6_training_reaches_dropout_through_the_methods(data):
    method, _, batch = fresh(data, 1)

    def loss(step):
        return float(method.episode_loss(batch, tf.constant([0, step]))["loss"])

    def logits(step):
        return method.classify(batch, training=False, seed=tf.constant([0, step]))[0]

    assert loss(0) == loss(0) != loss(1)
    np.testing.assert_array_equal(logits(0), logits(1))


def test_7_the_step_on_two_replicas_holds_no_xla(stepped):
    two = stepped(2)
    step = two.update.traced.get_concrete_function(two.batch, tf.constant([0, 0]), tf.constant(1.0))
    functions = [step.function_def, *step.graph.as_graph_def().library.function]
    assert not any(function.attr["_XlaMustCompile"].b for function in functions)
    convolutions = [op for op in step.graph.get_operations() if op.type == "Conv2D"]
    assert len({op.device for op in convolutions}) == 2
