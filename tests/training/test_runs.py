import itertools
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from am3_tf import storage
from am3_tf.evaluation.evaluator import Evaluator
from am3_tf.evaluation.statistics import Scores
from am3_tf.training.loop import Trainer
from tests import helpers
from tests.helpers import arrays, evaluate, last_checkpoint, refused, snapshot, train


def test_a_killed_run_ends_as_an_unbroken_one(data, tmp_path):
    settings = helpers.TINY | {"steps": 40, "eval_every": 7, "checkpoint_seconds": 0}

    def command(name):
        flags = helpers.flags(data_dir=data, run_dir=tmp_path / name, **settings)
        return [sys.executable, "-m", "am3_tf.train", helpers.MINI1, *flags]

    subprocess.run(command("whole"), check=True)
    with subprocess.Popen(command("killed")) as process:
        while process.poll() is None and not any(tmp_path.glob("killed/*/step-00000001?.npz")):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert last_checkpoint(tmp_path / "killed")["fact/step"] < 40
    resumed = subprocess.run(command("killed"), check=True, capture_output=True, text=True)
    assert "Resuming" in resumed.stderr

    for read in (last_checkpoint, lambda folder: arrays(folder / "model.npz")):
        whole, killed = read(tmp_path / "whole"), read(tmp_path / "killed")
        assert "backbone/block1/conv2/moving_variance" in whole
        np.testing.assert_equal(killed, whole)


def test_the_best_validation_is_kept_across_a_resume(data, tmp_path, monkeypatch):
    script = iter([40, 70, KeyboardInterrupt, 50, 70])

    def validate(self, episodes):
        if (accuracy := next(script)) is KeyboardInterrupt:
            shutil.copy(tmp_path / "run/checkpoints/step-000000002.npz", tmp_path / "second.npz")
            raise KeyboardInterrupt
        return [Scores(np.array([accuracy]), np.ones((1, 5)))]

    monkeypatch.setattr(Evaluator, "__call__", validate)
    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path / "run", method="protonets", eval_every=1)
    assert "kept step 2" in train(data, tmp_path / "run", method="protonets", eval_every=1)
    chosen, second = arrays(tmp_path / "run/model.npz"), arrays(tmp_path / "second.npz")
    assert chosen.pop("fact/accuracy") == 70
    np.testing.assert_equal(chosen, {name: second[name] for name in chosen})


def test_the_chosen_weights_score_their_validation_accuracy(trained):
    run = trained("am3_tadam")
    chosen, result = arrays(run / "model.npz"), evaluate(run, split="val", tasks=3)
    assert (result["step"], result["accuracy"]) == (chosen["fact/step"], chosen["fact/accuracy"])


@pytest.mark.parametrize(("eval_every", "unopened"), [(2, ["test"]), (0, ["test", "val"])])
def test_training_needs_no_file_of_the_other_splits(data, tmp_path, eval_every, unopened):
    ignore = shutil.ignore_patterns(*(f"{split}.*" for split in unopened))
    copy = shutil.copytree(data, tmp_path / "data", ignore=ignore)
    result = train(copy, tmp_path / "run", method="protonets", eval_every=eval_every)
    assert ("validation" in result) == bool(eval_every)
    assert (tmp_path / "run/model.npz").exists()


def test_tensorboard_has_curves_and_an_episode(trained):
    events = EventAccumulator(str(trained("am3_tadam") / "tensorboard")).Reload()
    assert set(events.Tags()["tensors"]) >= {
        *("episode/loss", "episode/accuracy", "episode/lambda", "episode/pictures"),
        *("train/learning_rate", "train/images_per_second"),
        *("auxiliary/loss", "validation/accuracy", "validation/lambda_mean"),
    }
    assert [event.step for event in events.Tensors("validation/accuracy")] == [2, 4]


def test_the_optimizer_follows_the_schedule(trained):
    assert last_checkpoint(trained("am3_tadam"))["optimizer/episode/1"] == pytest.approx(1e-4)


def test_a_finished_run_is_left_alone_even_after_a_move(trained, data, tmp_path, monkeypatch):
    run = shutil.copytree(trained("am3_protonets"), tmp_path / "run")
    moved, before = shutil.copytree(data, tmp_path / "data"), snapshot(run / "checkpoints")
    monkeypatch.delattr(Trainer, "loop")
    assert "4 steps done" in train(moved, run, method="am3_protonets", eval_every=2, replicas=2)
    assert snapshot(run / "checkpoints") == before


def test_other_data_is_refused_on_resume(trained, photos, vectors, tmp_path):
    source = {"dataset": "folder", "source": photos, "word_vectors": vectors, "image_size": 12}
    helpers.prepare(**source, output=tmp_path, seed=1)
    with refused("is not the data that"):
        train(tmp_path, trained("am3_protonets"), method="am3_protonets", eval_every=2)


def test_a_folder_of_other_files_is_refused(data, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with refused("holds other files"):
        train(data, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_two_commands_cannot_share_a_run(data, tmp_path):
    with storage.locked(tmp_path), refused("Another command"):
        train(data, tmp_path)


def test_a_diverging_run_stops_with_finite_checkpoints(data, tmp_path):
    with refused("lower --learning_rate"):
        train(data, tmp_path, method="protonets", learning_rate=1e30, checkpoint_seconds=0)
    assert all(np.isfinite(array).all() for array in last_checkpoint(tmp_path).values())


def test_a_damaged_checkpoint_falls_back_to_the_one_before(trained, data, tmp_path, capsys):
    run = shutil.copytree(trained("am3_protonets"), tmp_path / "run")
    expected, newest = last_checkpoint(run), max(run.glob("checkpoints/*.npz"))
    newest.write_bytes(newest.read_bytes()[:-100])
    train(data, run, method="am3_protonets", eval_every=2)
    assert f"{newest.name} is damaged" in capsys.readouterr().err
    np.testing.assert_equal(last_checkpoint(run), expected)
    (run / "model.npz").unlink()
    assert "kept step 4" in train(data, run, method="am3_protonets", eval_every=2)
    for path in run.glob("checkpoints/*.npz"):
        path.write_bytes(b"")
    with refused("is damaged"):
        train(data, run, method="am3_protonets", eval_every=2)


def test_a_run_moved_along_with_its_data_still_finds_it(features, tmp_path):
    data = shutil.copytree(features, tmp_path / "project/data")
    helpers.train_on_features(data, tmp_path / "project/runs/a", "protonets", steps=1)
    expected = evaluate(tmp_path / "project/runs/a")
    assert evaluate((tmp_path / "project").rename(tmp_path / "moved") / "runs/a") == expected


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_waits_for_a_checkpoint(features, tmp_path, monkeypatch, number):
    advance = Trainer.advance

    def signalled(self, *arguments):
        if self.step == 2:
            signal.raise_signal(number)
        advance(self, *arguments)

    monkeypatch.setattr(Trainer, "advance", signalled)
    earlier = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            helpers.train_on_features(features, tmp_path, "protonets")
    finally:
        signal.signal(number, earlier)
    assert last_checkpoint(tmp_path)["fact/step"] == 3


def test_608_classes_train_with_few_open_files(tmp_path):
    words = [f"w{letters}" for letters in map("".join, itertools.product("abcdefghi", repeat=3))][
        :608
    ]
    source = {
        "source": helpers.write_photos(tmp_path / "photos", words, count=2, size=8),
        "image_size": 8,
    }
    source["word_vectors"] = helpers.write_vectors(tmp_path / "words.txt", words)
    settings = helpers.TINY | {"method": "protonets", "widths": 2, "queries": 5, "eval_every": 0}
    for module, flags in (
        ("data_prep", helpers.flags(dataset="folder", output=tmp_path / "data", **source)),
        (
            "am3_tf.train",
            helpers.flags(data_dir=tmp_path / "data", run_dir=tmp_path / "run", **settings),
        ),
    ):
        limited = ("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", sys.executable)
        helpers.shell(module, *flags, python=limited, check=True)
    assert last_checkpoint(tmp_path / "run")["fact/step"] == 4
