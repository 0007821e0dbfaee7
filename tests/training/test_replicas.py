import functools

import numpy as np
import pytest

from tests.helpers import last_checkpoint, refused, train


@pytest.fixture(scope="module")
def weights(data, tmp_path_factory):
    """After two steps of mini1.flags (five tasks, auxiliary task and all) on a narrow network."""

    @functools.cache
    def after(replicas, **settings):
        folder = tmp_path_factory.mktemp("replicas")
        train(data, folder, replicas=replicas, **{"steps": 2, "widths": 4} | settings)
        return last_checkpoint(folder)

    return after


def assert_same(one, other, tolerance=1e-4):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_allclose(other[name], one[name], tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("replicas", [2, 4, 8])
def test_five_tasks_give_the_same_run_on_any_number_of_replicas(weights, replicas):
    assert weights(1)["optimizer/auxiliary/0"] > 0  # its step count
    assert_same(weights(1), weights(replicas))


def test_one_and_two_replicas_agree_without_dropout(weights):
    settings = {"drop_rate": 0, "widths": "4,8"}
    assert_same(weights(1, **settings), weights(2, **settings))


def test_the_fast_recipe_gives_the_same_run_on_two_replicas(weights):
    settings = {"method": "fast_am3_protonets", "widths": "4,8", "steps": 6}
    assert_same(weights(1, **settings), weights(2, **settings), tolerance=2e-3)


def test_more_replicas_than_pictures_are_refused(weights):
    with refused("--replicas=5 or fewer"):
        weights(8, tasks_per_step=1)


@pytest.mark.parametrize("replicas", [1, 2])
def test_bfloat16_takes_a_step_like_float32s(weights, replicas):
    def momentum(**settings):
        state = weights(steps=1, method="am3_protonets", clip_norm=1e9, **settings)
        return np.concatenate([v.ravel() for k, v in state.items() if "optimizer" in k and v.ndim])

    full, half = momentum(replicas=1), momentum(replicas=replicas, precision="bfloat16")
    assert 0 < np.linalg.norm(half - full) < 0.2 * np.linalg.norm(full)
