import shutil

import numpy as np
import pytest
import tensorflow as tf

from am3_tf import Classifier, embed, export
from am3_tf.config.baselines import BASELINES
from am3_tf.records.manifest import Manifest
from tests import helpers
from tests.helpers import arrays, call, evaluate, last_checkpoint, refused


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_learns_what_names_look_like(learned, name):
    result = evaluate(learned(name), shots=0, tasks=20)
    assert result["protocol"] == ("episodic" if name.endswith("_fsl") else "plain")
    assert result["accuracy"] > 50  # chance is 20


def test_a_run_of_several_stages_resumes_on_other_replicas_to_the_same_weights(features, tmp_path):
    # Adam magnifies rounding at a higher rate. Its moments still show any other batch or noise.
    settings = {"steps": 20, "eval_every": 11, "val_tasks": 2, "learning_rate": 1e-6}
    helpers.train_on_features(features, tmp_path, "f_clswgan", **settings)
    expected = last_checkpoint(tmp_path)
    max(tmp_path.glob("checkpoints/*")).unlink()
    helpers.train_on_features(features, tmp_path, "f_clswgan", **settings, replicas=2)
    for name, value in last_checkpoint(tmp_path).items():
        np.testing.assert_allclose(value, expected[name], atol=1e-4, err_msg=name)


def test_a_baseline_on_pictures_pretrains_its_backbone(trained):
    run = trained("revise")
    assert np.any(arrays(run / "model.npz")["classifier/kernel"])
    assert evaluate(run, draws=2)["draws"] == 2
    with refused("revise_fsl"):
        Classifier(run_dir=run)


def test_features_score_as_the_pictures_do(trained, tmp_path):
    run = trained("fast_am3_protonets")
    call(embed, run_dir=run, output=tmp_path / "data", precision="float32")
    helpers.train_on_features(tmp_path / "data", tmp_path / "run", "protonets", steps=1)
    assert evaluate(tmp_path / "run")["accuracy"] == evaluate(run, use_names=False)["accuracy"]
    assert not (tmp_path / "run/features.npz").exists()
    with refused("holds features of the ResNet-12 of .*, not the run's own pictures"):
        evaluate(run, data_dir=tmp_path / "data")
    with refused("takes features, not photos"):
        Classifier(run_dir=tmp_path / "run")


def test_a_backbone_may_not_embed_pictures_that_it_has_learned_as_unseen(
    trained, data, photos, vectors, tmp_path
):
    source = {"dataset": "folder", "source": photos, "word_vectors": vectors, "image_size": 12}
    helpers.prepare(**source, hold_out=0.2, output=tmp_path / "held")
    run, before = trained("fast_am3_protonets"), Manifest.load(data)
    with refused("has trained on .* of the seen_"):
        call(embed, run_dir=run, data_dir=tmp_path / "held", output=tmp_path / "out")
    with refused("the run's own training split"):
        evaluate(run, data_dir=tmp_path / "held", protocol="generalized")
    with refused("would replace the pictures"):
        call(embed, run_dir=run, output=data, overwrite=True)
    assert Manifest.load(data) == before


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"method": "tadam"}, "holds features, but tadam needs pictures"),
        ({"method": "devise", "widths": 4}, "with --features does not use --widths"),
        ({"method": "devise", "features": False}, "holds features; leave out --features"),
        ({"method": "protonets", "shots": 0}, "reads class vectors"),
    ],
)
def test_settings_that_do_not_suit_features(features, tmp_path, values, message):
    with refused(message):
        call(helpers.train_command, data_dir=features, run_dir=tmp_path, **values)


def test_the_export_of_a_generative_baseline_fits_its_softmax(learned, tmp_path):
    run = shutil.copytree(learned("cada_vae"), tmp_path / "run")
    call(export, run_dir=run, output=tmp_path / "model")
    rows = np.random.default_rng(0).normal(0, 2, (3, 12)).astype(np.float32)
    model = tf.saved_model.load(tmp_path / "model")
    result = model.serve(
        rows[[2, 0, 1, 1]], np.int32([2, 0, 1, 1]), np.zeros((3, 4), np.float32), rows
    )
    assert result["labels"].numpy().tolist() == [0, 1, 2]
