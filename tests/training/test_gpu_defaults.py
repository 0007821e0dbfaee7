"""What a GPU turns on, tried on the CPU."""

import numpy as np
import pytest
import tensorflow as tf

from am3_tf.kernels import hardware
from am3_tf.kernels.portable import Compute
from am3_tf.training import features
from am3_tf.training.loss_scale import FIRST, LossScale
from tests.helpers import last_checkpoint, noise, tiny_method, train


@pytest.mark.parametrize(
    ("capabilities", "policy"),
    [([9, 8], "mixed_bfloat16"), ([8, 7], "mixed_float16"), ([6], "float32")],
)
def test_the_oldest_gpu_sets_the_precision(monkeypatch, capabilities, policy):
    monkeypatch.setattr(hardware, "gpus", lambda: capabilities)
    monkeypatch.setattr(
        tf.config.experimental, "get_device_details", lambda c: {"compute_capability": (c, 0)}
    )
    assert hardware.choose_compute("auto") == Compute(policy, onednn=False, xla=True)


def test_several_steps_a_call_change_nothing_and_can_be_profiled(data, trained, tmp_path):
    settings = {"method": "fast_am3_protonets", "eval_every": 2, "log_every": 2}
    train(data, tmp_path, **settings, steps_per_call=3, profile="5,7")
    expected = last_checkpoint(trained("fast_am3_protonets"))
    for name, value in last_checkpoint(tmp_path).items():
        np.testing.assert_allclose(value, expected[name], 1e-4, 1e-5, err_msg=name)
    assert any(tmp_path.glob("tensorboard/**/*.xplane.pb"))


def test_float16_takes_a_step_like_float32s(data, tmp_path):
    def momentum(precision):
        settings = {"method": "protonets", "widths": 4, "steps": 1, "eval_every": 0}
        train(data, tmp_path / precision, precision=precision, **settings)
        state = last_checkpoint(tmp_path / precision)
        return np.concatenate([v.ravel() for k, v in state.items() if "optimizer" in k and v.ndim])

    full, half = momentum("float32"), momentum("float16")
    assert 0 < np.linalg.norm(half - full) < 0.05 * np.linalg.norm(full)
    assert last_checkpoint(tmp_path / "float16")["optimizer/loss_scale"] > FIRST


def test_an_overflow_on_one_replica_drops_the_gradients_of_all():
    strategy = hardware.choose_strategy(2)
    with strategy.scope():
        scale = LossScale()

    @tf.function(autograph=False)
    def step(gradients):
        def unscale():
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            return scale.unscaled([gradients[replica]])

        results = strategy.experimental_local_results(strategy.run(unscale))
        scale.adjust(results[0][1])
        return tf.stack([own for (own,), _ in results])

    assert step(tf.constant([FIRST, np.inf])).numpy().tolist() == [0, 0]
    assert step(tf.constant([FIRST, -FIRST])).numpy().tolist() == [2, -2]


def test_xla_embeds_as_the_plain_graph_does():
    pictures = np.stack([noise(i) for i in range(3)])[None]
    plain, compiled = (
        features.embedder(tiny_method("protonets", Compute(xla=xla))) for xla in (False, True)
    )
    assert compiled.get_concrete_function(pictures).function_def.attr["_XlaMustCompile"].b
    np.testing.assert_allclose(compiled(pictures), plain(pictures), 1e-4, 1e-5)
