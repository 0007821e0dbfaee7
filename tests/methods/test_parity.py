"""Against outputs of the authors' code on generated inputs; see tests/parity/README.md."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from am3_tf.config.train import TrainConfig
from am3_tf.kernels import winograd
from am3_tf.kernels.portable import Compute
from am3_tf.methods import build_method
from am3_tf.training.step import penalty

REFERENCES = Path(__file__).parent.parent / "parity"


def our_name(name):
    name = re.sub(r"^h/", "mixture/h/", name.replace("/bn/", "/"))
    return re.sub(
        r"conditioning/block(\d)/conv(\d)/(gamma|beta)",
        lambda m: f"conditioning/{m[3]}{3 * int(m[1]) + int(m[2])}",
        name,
    )


def group(reference, prefix):
    return {our_name(k.removeprefix(prefix)): v for k, v in reference.items() if prefix in k}


@pytest.fixture(params=["am3_protonets", "am3_tadam"])
def name(request):
    return request.param


@pytest.fixture
def reference(name):
    return dict(np.load(REFERENCES / f"{name}.npz"))


@pytest.fixture(params=[False, True], ids=["direct", "onednn"])
def method(request, name, reference, monkeypatch):
    monkeypatch.setitem(
        winograd.SCHEMES, tf.float32, winograd.SCHEMES[tf.float32]._replace(min_channels=1)
    )
    config = TrainConfig(
        data_dir=Path(), run_dir=Path(), method=name, widths=(4, 8, 16, 32), hidden_size=12,
        drop_rate=0,
    )  # fmt: skip
    compute = Compute(onednn=request.param)
    method = build_method(config, classes=3, semantics_width=20, compute=compute)
    ours = {k: v for k, v in method.named_weights().items() if not k.startswith("auxiliary/")}
    theirs = group(reference, "weight/")
    assert ours.keys() == theirs.keys()
    for key, weight in ours.items():
        weight.assign(theirs[key])
    return method


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4, rtol=0)


def test_evaluation_matches(method, reference):
    task = {key: tf.constant(value[:1]) for key, value in group(reference, "input/").items()}
    logits, description = method.classify(task, training=False)
    close(logits, reference["eval/logits"])
    close(description.mix, reference["eval/lambda"])


def test_training_matches(method, reference):
    batch = {key: tf.constant(value) for key, value in group(reference, "input/").items()}
    logits, description = method.classify(batch, training=True)
    close(logits, reference["train/logits"])
    close(description.mix, reference["train/lambda"])

    variables = method.episode_variables()
    with tf.GradientTape() as tape:
        loss, decay = method.episode_loss(batch, None)["loss"], penalty(variables)
        total = loss + decay
    close(loss, reference["train/cross_entropy"])
    close(decay, reference["train/l2_penalty"])

    names = [variable.path.removeprefix("method/") for variable in variables]
    expected = group(reference, "gradient/")
    assert set(names) == expected.keys()
    ours = np.concatenate([np.ravel(g) for g in tape.gradient(total, variables)])
    theirs = np.concatenate([expected[name].ravel() for name in names])
    assert np.linalg.norm(ours - theirs) <= 1e-4 * np.linalg.norm(theirs)
