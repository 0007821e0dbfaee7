"""What must hold for every method."""

import numpy as np
import pytest
import tensorflow as tf

from am3_tf.config.baselines import BASELINES
from am3_tf.config.train import METRIC, PUBLISHED
from am3_tf.kernels.portable import Compute
from am3_tf.methods import METHODS
from am3_tf.methods.alignment import Generative
from tests.helpers import VARIANTS, noise, tiny_method

RANDOM = np.random.default_rng(0)
TASK = {
    "support": np.stack([noise(i) // (1 + i % 4) for i in range(11)])[None],
    "support_labels": np.int32([[0, *[1] * 3, *[2] * 7]]),
    "queries": np.stack([noise(20 + i) // (1 + i) for i in range(6)])[None],
    "semantics": RANDOM.standard_normal((1, 3, 6), np.float32),
}


ABLATIONS = [
    ("am3_protonets", {"mix_input": "e"}),
    ("am3_protonets", {"mix_input": "p"}),
    ("am3_protonets", {"mix_input": "wq"}),
    ("am3_tadam", {"mix_input": "wq"}),
    ("am3_tadam", {"fixed_mix": 0.4}),
    ("fast_am3_protonets", {"fast_head": False}),
]


@pytest.fixture(scope="module", params=[(name, {}) for name in VARIANTS] + ABLATIONS, ids=str)
def method(request):
    return tiny_method(request.param[0], **request.param[1])


def independent(method):
    """Whether a class's logit is its own affair. A fitted softmax sets the classes apart."""
    return not isinstance(method, Generative)


def classify(method, **changes):
    return method.classify({k: tf.constant(v) for k, v in (TASK | changes).items()}, training=False)


def logits(method, **changes):
    return classify(method, **changes)[0].numpy()[0]


def close(a, b):
    np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)


def test_flags_and_classes_name_the_same_methods():
    assert METHODS.keys() == PUBLISHED.keys()


def test_a_query_scores_the_same_alone_and_shuffled(method):
    together, order = logits(method), [4, 2, 5, 0, 3, 1]
    assert together.std(axis=0).min() > 1e-2
    close(logits(method, queries=TASK["queries"][:, 2:3]), together[2:3])
    close(logits(method, queries=TASK["queries"][:, order]), together[order])


def test_permuting_classes_permutes_logits(method):
    order = np.array([2, 0, 1])
    moved = logits(
        method,
        support=TASK["support"][:, ::-1],
        support_labels=order.argsort()[TASK["support_labels"][:, ::-1]],
        semantics=TASK["semantics"][:, order],
    )
    close(moved, logits(method)[:, order])


def test_tasks_do_not_affect_each_other(method):
    two = {key: np.concatenate([value[:, ::-1], value]) for key, value in TASK.items()}
    two["support"][0] //= 2
    close(classify(method, **two)[0][1], logits(method))


def test_a_class_without_pictures_changes_no_other(method):
    extra = np.concatenate([TASK["semantics"], np.ones((1, 1, 6), np.float32)], axis=1)
    result, description = classify(method, semantics=extra)
    if independent(method):
        close(result[0, :, :3], logits(method))
    assert np.isfinite(result).all()
    if method.config.uses_semantics:
        assert description.mix[0, 3] == 0
        assert np.all(result[0, :, 3] > -1e4)
    else:
        assert not np.any(tf.nn.softmax(result)[0, :, 3])


def test_only_the_visual_methods_ignore_the_class_vectors(method):
    same = np.array_equal(logits(method, semantics=-TASK["semantics"]), logits(method))
    assert same != method.config.uses_semantics


def test_without_names_a_method_goes_by_the_pictures_alone(method, monkeypatch):
    monkeypatch.setattr(method, "use_names", False)
    result, description = classify(method, semantics=-TASK["semantics"])
    np.testing.assert_array_equal(result[0], logits(method))
    np.testing.assert_array_equal(description.mix, 1)


def test_a_vector_of_zeros_is_no_name(method, monkeypatch):
    result, description = classify(
        method, semantics=TASK["semantics"] * np.float32([[1], [0], [1]])
    )
    monkeypatch.setattr(method, "use_names", False)
    if independent(method):
        close(result[0, :, 1], logits(method)[:, 1])
    assert description.mix[0, 1] == 1


def test_a_class_with_neither_pictures_nor_name_changes_nothing(method):
    extra = np.concatenate([TASK["semantics"], np.zeros((1, 1, 6), np.float32)], axis=1)
    result = logits(method, semantics=extra)
    close(result[:, :3], logits(method))
    assert not np.any(tf.nn.softmax(result)[:, 3])


def test_names_alone_are_enough(method):
    empty = {name: TASK[name][:, :0] for name in ("support", "support_labels")}
    result, description = classify(method, **empty)
    assert np.isfinite(result).all()
    assert np.all(description.known == method.config.uses_semantics)
    assert (np.ptp(result, axis=-1).min() > 0) == method.config.uses_semantics


def test_scoring_changes_no_weight(method):
    before = method.get_weights()
    logits(method)
    tf.nest.map_structure(np.testing.assert_array_equal, method.get_weights(), before)


@pytest.mark.parametrize("name", [name for name in VARIANTS if name not in BASELINES])
def test_bfloat16_stays_close_and_keeps_float32_weights(name):
    method, half = tiny_method(name), tiny_method(name, Compute("mixed_bfloat16"))
    assert {weight.dtype for weight in half.weights} == {"float32"}
    difference = np.abs(logits(half) - logits(method)).max()
    assert 0 < difference < 0.05 * np.abs(logits(method)).max()


@pytest.mark.parametrize("name", METRIC)
def test_bfloat16_training_convolves_and_normalizes_in_bfloat16_with_the_fused_op(name):
    half = tiny_method(name, Compute("mixed_bfloat16"))
    forward = tf.function(lambda task: half.classify(task, training=True, seed=tf.constant([0, 0])))
    graph = forward.get_concrete_function(tf.nest.map_structure(tf.constant, TASK)).graph
    dtypes = {
        kind: {op.outputs[0].dtype for op in graph.get_operations() if op.type == kind}
        for kind in ("Conv2D", "FusedBatchNormV3", "MaxPool")
    }
    assert list(dtypes.values()) == [{tf.bfloat16}] * 3
