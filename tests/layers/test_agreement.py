import numpy as np
import pytest
import tensorflow as tf

from am3_tf.layers.agreement import PRIOR, pooled, slope
from am3_tf.layers.fitted import ShotMixture

W = tf.constant([[[1.0, 0], [0, 2], [9, 9]]])
SHOWN = tf.constant([[True, True, False]])


def test_pooling_weighs_by_cosine_and_leaves_out_other_classes():
    other = np.exp(-2)  # the two are at right angles
    expected = [np.array([1, 2 * other]) / (1 + other), np.array([other, 2]) / (1 + other), [9, 9]]
    np.testing.assert_allclose(pooled(W, SHOWN, 2.0)[0], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("factor", "expected"), [(1, 1), (2, (5 + PRIOR) / (2.5 + PRIOR)), (-1, 0.01)]
)
def test_the_slope_ignores_what_all_pictures_share(factor, expected):
    assert float(slope(W, factor * W + 7, SHOWN)[0, 0]) == pytest.approx(expected, rel=1e-5)


def test_names_that_contradict_the_pictures_lose_their_share():
    mixture, counts = ShotMixture(0.0, power=2.0), tf.constant([[1.0, 1, 0]])
    agreeing, contradicting = (mixture(W, p, counts)[1].numpy()[0] for p in (W, -W))
    np.testing.assert_allclose(agreeing, [1 / (1 + np.e)] * 2 + [0], rtol=1e-5)
    assert contradicting[:2].min() > 0.999
