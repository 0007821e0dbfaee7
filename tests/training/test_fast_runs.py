import shutil

import numpy as np
import pytest

from am3_tf.training import features
from am3_tf.training.loop import Trainer
from tests import helpers
from tests.helpers import arrays, evaluate, last_checkpoint, refused, train

AM3 = {"method": "fast_am3_protonets", "eval_every": 2}


def test_a_run_stopped_in_each_stage_ends_as_an_unbroken_one(trained, data, tmp_path, monkeypatch):
    whole, stops, advance = trained("fast_am3_protonets"), [1, 4, 7], Trainer.advance

    def interrupted(self, *arguments):
        if self.step in stops:
            stops.remove(self.step)
            raise KeyboardInterrupt
        advance(self, *arguments)

    monkeypatch.setattr(Trainer, "advance", interrupted)
    while stops:
        with pytest.raises(KeyboardInterrupt):
            train(data, tmp_path, checkpoint_seconds=0, **AM3)
    monkeypatch.delattr(features, "embed_split")  # the features are kept
    train(data, tmp_path, **AM3)
    np.testing.assert_equal(last_checkpoint(tmp_path), last_checkpoint(whole))
    np.testing.assert_equal(arrays(tmp_path / "model.npz"), arrays(whole / "model.npz"))


def test_weights_are_chosen_only_after_pretraining(trained):
    assert arrays(trained("fast_am3_protonets") / "model.npz")["fact/step"] in (6, 8)


def test_a_borrowed_backbone_gives_the_same_model(trained, data, tmp_path, monkeypatch):
    lender, own = trained("fast_protonets"), arrays(trained("fast_am3_protonets") / "model.npz")
    monkeypatch.delattr(features, "embed_split")  # the features are borrowed too
    train(data, tmp_path, backbone_from=lender, **AM3)
    borrowed = arrays(tmp_path / "model.npz")
    for name in own:
        if not name.startswith("classifier/"):
            np.testing.assert_array_equal(borrowed[name], own[name], name)


def test_other_views_get_features_of_their_own(trained, data, tmp_path):
    lender = trained("fast_protonets")
    train(data, tmp_path, backbone_from=lender, view_sizes=16, **AM3)
    theirs, ours = (arrays(run / "features.npz")["features"] for run in (lender, tmp_path))
    assert theirs.shape == ours.shape == (120, 8)
    assert not np.allclose(theirs, ours)


def test_only_the_same_pretraining_can_be_borrowed(trained, data, photos, vectors, tmp_path):
    lender, run = shutil.copytree(trained("fast_protonets"), tmp_path / "lender"), tmp_path / "run"
    with refused(r"--seed=1 \(not 2\)"):
        train(data, run, backbone_from=lender, seed=2, **AM3)
    with refused("point --backbone_from at it"):
        train(data, run, backbone_from=tmp_path, **AM3)
    source = {"dataset": "folder", "source": photos, "word_vectors": vectors, "image_size": 12}
    helpers.prepare(**source, output=tmp_path / "other", seed=1)
    with refused("trained on other pictures"):
        train(tmp_path / "other", run, backbone_from=lender, **AM3)
    for file in lender.glob("checkpoints/*"):
        file.rename(file.with_name("step-000000003.npz"))
    with refused("no checkpoint from after its pretraining"):
        train(data, run, backbone_from=lender, **AM3)
    assert not run.exists()


def test_damaged_features_are_named(trained, data, tmp_path):
    lender = shutil.copytree(trained("fast_protonets"), tmp_path / "lender")
    stored = bytearray((lender / "features.npz").read_bytes())
    stored[1000] ^= 1
    (lender / "features.npz").write_bytes(stored)
    with refused(r"lender/features\.npz is damaged"):
        train(data, tmp_path / "run", backbone_from=lender, **AM3)


def test_it_trains_in_bfloat16(data, tmp_path):
    assert "8 steps done" in train(data, tmp_path, precision="bfloat16", **AM3)


def test_on_the_demo_data_names_help_at_every_shot_count(tmp_path):
    helpers.prepare(dataset="demo", output=tmp_path / "data")
    sizes = {"widths": "16,32", "crop_sizes": 24, "view_sizes": 24, "pretrain_batch": 64}
    recipe = {"steps": 300, "least_crop": 0.9, "turned_share": 0, "pretrain_rate": 0.1}
    train(tmp_path / "data", tmp_path / "run", method="fast_am3_protonets", **sizes, **recipe)
    for shots in (1, 10):
        named, alone = (
            evaluate(tmp_path / "run", tasks=100, shots=shots, use_names=use) for use in (1, 0)
        )
        assert named["accuracy"] > alone["accuracy"] > 35
