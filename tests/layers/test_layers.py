import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.backbones.resnet12 import ResNet12
from am3_tf.layers.conditioning import GatedNetwork, TaskConditioning
from am3_tf.layers.metric import class_means, distances
from am3_tf.layers.normalized import NormalizedConv, NormalizedDense
from am3_tf.layers.semantic import AdaptiveMixture, SemanticTransform


def test_distances_are_not_squared_and_have_a_gradient_at_zero():
    query = tf.Variable([[[0.0, 0.0]]])
    with tf.GradientTape() as tape:
        result = distances(query, tf.constant([[[3.0, 4.0], [0.0, 0.0]]]))
    np.testing.assert_allclose(result, [[[5, 0]]], atol=1e-5)
    np.testing.assert_allclose(tape.gradient(result, query), [[[-0.6, -0.8]]], rtol=1e-6)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=9))
def test_class_means_take_any_counts(labels):
    labels = np.int32(labels)
    features = np.random.default_rng(0).standard_normal((len(labels), 3), np.float32)
    means, counts = class_means(features[None], labels[None], 4)
    np.testing.assert_array_equal(counts[0], np.bincount(labels, minlength=4))
    for c in range(4):
        expected = features[labels == c].mean(0) if c in labels else 0
        np.testing.assert_allclose(means[0, c], expected, atol=1e-6)


def test_mixture_is_convex_and_uses_the_name_alone_without_pictures():
    mixture = AdaptiveMixture(3, 0, 0)
    mixture.build((2,))
    mixture.h.last.kernel.assign(np.zeros((3, 1)))
    mixture.h.last.beta.assign([np.log(3)])  # λ = 3/4
    w, p = tf.constant([[[4.0, 0], [4, 0]]]), tf.constant([[[0.0, 8], [0, 0]]])
    prototypes, mix = mixture(w, p, tf.constant([[2.0, 0]]))
    np.testing.assert_allclose(mix, [[0.75, 0]], rtol=1e-6)
    np.testing.assert_allclose(prototypes, [[[1, 6], [4, 0]]], rtol=1e-5)


def test_moving_statistics_have_momentum_095():
    layer = NormalizedDense(1, 0)
    layer.build((1,))
    layer.kernel.assign([[1.0]])
    layer(tf.constant([[1.0], [5.0]]), training=True)  # mean 3, unbiased variance 8
    np.testing.assert_allclose(layer.moving_mean, [0.15], rtol=1e-6)
    np.testing.assert_allclose(layer.moving_variance, [0.95 + 0.4], rtol=1e-6)


def test_conditioning_starts_switched_off():
    pairs = TaskConditioning([3, 4], 0, 0)(tf.ones((2, 5)))
    assert [(g.shape, b.shape) for g, b in pairs] == [((2, 3), (2, 3)), ((2, 4), (2, 4))]
    assert not any(np.any(part) for pair in pairs for part in pair)


def test_the_papers_backbone():
    keras.utils.set_random_seed(0)
    backbone = ResNet12((64, 128, 256, 512), 0.0005)
    assert backbone(tf.zeros((1, 1, 84, 84, 3), tf.uint8)).shape == (1, 1, 512)
    pairs = [(3, 64), (64, 128), (128, 256), (256, 512)]
    expected = sum(10 * a * b + 18 * b * b + 8 * b for a, b in pairs)
    assert sum(np.prod(w.shape) for w in backbone.trainable_weights) == expected
    kernel = backbone.blocks[2].convs[0].kernel.numpy()
    assert kernel.std() == pytest.approx(np.sqrt(0.2 / (9 * 256)), rel=0.01)


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [
        (NormalizedDense(3, 0.1), [(2, 4)]),
        (NormalizedConv(3, 0.1, size=1, dtype="mixed_bfloat16"), [(2, 4, 4, 2)]),
        (SemanticTransform(3, 5, 0.5, 0.1), [(1, 2, 4)]),
        (AdaptiveMixture(5, 0.5, 0.1), [(1, 2, 4), (1, 2, 4), (1, 2)]),
        (GatedNetwork(3, 0.1, 0.2), [(2, 4)]),
        (TaskConditioning([2, 3], 0.1, 0.2), [(2, 4)]),
        (ResNet12([2, 3], 0.1), [(1, 2, 6, 6, 3)]),
    ],
)
def test_a_layer_is_rebuilt_from_its_config(layer, shapes):
    inputs = [tf.random.stateless_uniform(shape, (1, 2)) for shape in shapes]
    twin = type(layer).from_config(layer.get_config())
    expected = layer(*inputs)
    twin(*inputs)
    twin.set_weights(layer.get_weights())
    tf.nest.map_structure(np.testing.assert_array_equal, twin(*inputs), expected)
    assert list(map(float, twin.losses)) == list(map(float, layer.losses))
