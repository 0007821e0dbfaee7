"""The tasks here are synthetic, so the true probabilities are known."""

import json

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.evaluation.calibration import Calibration, calibrate
from am3_tf.evaluation.protocol import calibration_episodes
from am3_tf.evaluation.regression import softmax_regression
from am3_tf.evaluation.statistics import calibration_error
from am3_tf.methods.base import Description
from am3_tf.records.reader import Split
from tests.helpers import arrays


def test_the_calibration_error_of_a_worked_example():
    confidences, correct = np.array([0.9, 0.9, 0.5, 0.5]), np.array([1, 0, 1, 1])
    assert calibration_error(confidences, correct) == pytest.approx(100 * (0.4 + 0.5) / 2)


def test_the_regression_finds_the_log_odds():
    inputs, labels = np.tile([[0.0], [1], [50]], (4, 1, 1)), np.array([1, 1, 1, 0])
    allowed = np.tile([True, True, False], (4, 1))
    theta = softmax_regression(inputs, allowed, labels, np.full(4, 1e6), np.array([-20.0]))
    assert theta == pytest.approx([np.log(3)], abs=1e-4)


def test_overconfident_logits_are_mended_and_outsiders_found():
    random, counts = np.random.default_rng(0), np.float32([[1, 1, 1, 0]])
    description = Description(0 * counts[..., None], counts, counts > 0, np.ones_like(counts))
    tasks = []
    for _ in range(60):
        labels = random.integers(0, 4, 100)
        # A signal of 2 in unit noise, for which the true logit is twice the observation.
        seen = (2 * np.eye(4)[labels] + random.normal(size=(100, 4))).astype(np.float32)
        tasks.append((description, 7 * seen, labels))
    fitted, (_, raw, labels) = calibrate(tasks, 0), tasks[0]

    found = fitted.probabilities(raw, description, False).numpy()
    np.testing.assert_allclose(found[:, :3], tf.nn.softmax(2 * raw[:, :3] / 7), atol=0.03)
    assert not found[:, 3].any()
    found = fitted.probabilities(raw, description, True).numpy()
    np.testing.assert_allclose(found.sum(-1), 1, rtol=1e-5)
    assert found[labels == 3, -1].mean() > 2 * found[labels < 3, -1].mean()


@given(st.integers(0, 10**6))
def test_an_everyday_task_never_shows_a_query_or_a_wrong_label(data, index):
    episodes = calibration_episodes(Split(data, "val"))
    pictures, given = episodes.task(index)
    assert not set(pictures["support"]) & set(pictures["queries"])
    labels = given["support_labels"].reshape(episodes.ways, -1)
    assert all(set(row) <= {c, -1} for c, row in enumerate(labels))


def test_a_run_is_calibrated_for_its_chosen_weights_alone(trained):
    run = trained("am3_tadam")
    step = arrays(run / "model.npz")["fact/step"]
    assert json.loads((run / "calibration.json").read_text())["step"] == step
    assert Calibration.load(run / "calibration.json", step + 1) is None
