import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from tests import helpers
from tests.helpers import evaluate, tiny_method

RANDOM = np.random.default_rng(0)
P, E, Q = (
    RANDOM.standard_normal((1, n, width), np.float32) for n, width in ((3, 8), (3, 6), (4, 8))
)


def h(method, x):
    return expit(method.mixture.h(np.float32(x)).numpy())


@pytest.mark.parametrize("variant", ["w", "e", "p", "wq", "fixed"])
def test_each_variant_is_its_equation(variant):
    setting = {"fixed_mix": 0.3} if variant == "fixed" else {"mix_input": variant}
    method = tiny_method("am3_protonets", **setting)
    task = {"support": P, "support_labels": np.int32([[0, 1, 2]]), "semantics": E, "queries": Q}
    logits, _ = method.classify_embedded(tf.nest.map_structure(tf.constant, task), training=False)
    w = method.g(E).numpy()[0]
    for q, row in zip(Q[0], logits[0], strict=True):
        sights = {"w": w, "e": E[0], "p": P[0], "wq": np.hstack([w, [q] * 3])}
        mix = 0.3 if variant == "fixed" else h(method, sights[variant])
        np.testing.assert_allclose(
            row, -np.linalg.norm(q - mix * P[0] - (1 - mix) * w, axis=1), 1e-4
        )


def test_h_on_the_query_trains_under_tadam(data, tmp_path):
    helpers.train(data, tmp_path, method="am3_tadam", mix_input="wq", steps=2, eval_every=0)
    assert np.any(helpers.last_checkpoint(tmp_path)["mixture/h/hidden/moving_mean"])
    assert 0 < evaluate(tmp_path, tasks=2)["lambda_mean"] < 1


def test_zero_shot_am3_has_no_use_for_pictures(features, tmp_path):
    settings = {"shots": 0, "fast_head": False, "drop_rate": 0, "hidden_size": 30}
    helpers.train_on_features(features, tmp_path, "am3_protonets", **settings)
    for shots in (0, 3):
        result = evaluate(tmp_path, shots=shots, tasks=20)
        assert (result["lambda_mean"], result["accuracy"] > 60) == (0, True)
