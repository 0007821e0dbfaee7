import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from am3_tf.layers.fitted import FeatureSpace, RidgeTransform, ShotMixture


def test_the_feature_space_by_hand():
    # The roots are (1, 2), (3, 2) and (−1, 0), (1, 0): centre (1, 1), and only x varies in a class.
    space = FeatureSpace(whitening=1.5)
    space.build((2,))
    space.fit([np.float32([[1, 4], [9, 4]]), np.float32([[-1, 0], [1, 0]])])
    # So x is divided by sqrt(1 + 1.5 · 2), and the roots (7, 5) become (3, 4).
    np.testing.assert_allclose(space(np.float32([[49, 25]])), [[0.6, 0.8]], rtol=1e-5)


def test_identical_features_stay_finite():
    space = FeatureSpace(whitening=1)
    space.build((3,))
    space.fit([np.ones((4, 3), np.float32)] * 2)
    assert not np.any(space(np.ones((1, 3), np.float32)))


@settings(max_examples=10)
@given(st.integers(3, 9), st.floats(0.05, 2), st.floats(0.5, 3))
def test_g_equals_regression_on_the_other_classes(classes, ridge, sharpness):
    random = np.random.default_rng(classes)
    vectors, means = (
        random.standard_normal((classes + 1, 5), np.float32),
        random.random((classes, 4)),
    )
    g = RidgeTransform(4, classes, ridge, sharpness)
    g.build((5,))
    g.fit(vectors[:-1], means)

    x = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    x = x - x[:-1].mean(0)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    kernel = np.exp(-sharpness * np.square(x[:, None] - x).sum(-1) / 2).astype(float) + 10

    def predicted(row):
        rest = [c for c in range(classes) if c != row]
        system = kernel[np.ix_(rest, rest)] + ridge * np.eye(len(rest))
        return kernel[row, rest] @ np.linalg.solve(system, means[rest])

    np.testing.assert_allclose(g(vectors[None, -1:])[0, 0], predicted(classes), atol=1e-3)
    held_out = g(vectors[None, :-1], training=True)[0]
    np.testing.assert_allclose(held_out, [predicted(c) for c in range(classes)], atol=1e-3)


def test_lambda_depends_on_the_class_and_its_count():
    mixture = ShotMixture(offset=math.log(2))
    mixture.build((2,))
    mixture.h.assign([0, 1, -math.log(3) / 5])
    w, p = np.float32([[[0, 0], [0, 0], [3, 4], [3, 4]]]), np.full((1, 4, 2), 8, np.float32)
    counts = np.float32([[1, 6, 6, 0]])
    # The odds are count / 3^(‖w‖ / 5), halved outside training.
    assert mixture(w, p, counts, training=True)[1].numpy()[0] == pytest.approx(
        [1 / 2, 6 / 7, 2 / 3, 0]
    )
    prototypes, mix = mixture(w, p, counts)
    assert mix.numpy()[0] == pytest.approx([1 / 3, 3 / 4, 1 / 2, 0])
    np.testing.assert_allclose(prototypes[0, 1:], [[6, 6], [5.5, 6], [3, 4]], rtol=1e-5)
