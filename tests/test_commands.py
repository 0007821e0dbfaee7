"""The commands as users meet them: from a shell."""

import shutil
import sys

import pytest

from tests import helpers
from tests.helpers import MINI1, ROOT, TINY, evaluate, flags, shell, snapshot

COMMANDS = ("train", "evaluate", "export", "predict", "embed", "table", "report")


def assert_one_line(result, *phrases):
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    for phrase in phrases:
        assert phrase in line


@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        ({"ways": 11}, ["train split has 10", "lower --ways"]),
        ({"ways": 6}, ["val split has 5", "lower --ways"]),
        ({"shots": 12}, ["has 12", "lower --shots"]),
        ({"queries": 56}, ["55 pictures left", "lower --queries"]),
        ({"data_dir": "nowhere"}, ["no prepared data in nowhere", "python -m data_prep"]),
    ],
)
def test_an_impossible_run_writes_nothing(data, tmp_path, change, phrases):
    argv = flags(**{"data_dir": data} | change)
    assert_one_line(shell("am3_tf.train", MINI1, *argv, cwd=tmp_path), *phrases)
    assert not any(tmp_path.iterdir())


def test_a_changed_config_on_resume_changes_nothing(data, trained):
    run, changed = trained("am3_tadam"), TINY | {"eval_every": 2, "learning_rate": 0.2}
    before = snapshot(run)
    result = shell("am3_tf.train", MINI1, *flags(data_dir=data, run_dir=run, **changed))
    assert_one_line(result, "--learning_rate=0.1 (not 0.2)", "new --run_dir")
    assert snapshot(run) == before


@pytest.mark.parametrize(
    ("module", "argv", "phrase"),
    [
        ("data_prep", ["--dataset=folder", "--source=nowhere", "--output=out"], "--source"),
        ("am3_tf.evaluate", ["--run_dir=nowhere"], "--run_dir"),
        ("am3_tf.export", ["--run_dir=nowhere", "--output=out"], "--run_dir"),
        ("am3_tf.predict", ["--support=nowhere", "a.jpg"], "--support"),
    ],
)
def test_a_missing_folder(tmp_path, module, argv, phrase):
    assert_one_line(shell(module, *argv, cwd=tmp_path), "nowhere", phrase)
    assert not any(tmp_path.iterdir())


def test_an_unknown_word_leaves_earlier_data(data, vectors, tmp_path):
    source = helpers.write_photos(tmp_path / "photos", ["xyzzy", *helpers.WORDS[:5]])
    output = shutil.copytree(data, tmp_path / "data")
    before = snapshot(tmp_path)
    argv = flags(dataset="folder", source=source, word_vectors=vectors, output=output)
    assert_one_line(shell("data_prep", "--overwrite", *argv), "'xyzzy'", "--class_names")
    assert_one_line(shell("data_prep", *argv), "add --overwrite")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("module", ["data_prep", *(f"am3_tf.{name}" for name in COMMANDS)])
def test_help_does_not_load_tensorflow(module):
    result = shell(module, "--help", python=(sys.executable, "-X", "importtime"))
    assert (result.returncode, "--flagfile" in result.stdout) == (0, True)
    assert "tensorflow" not in result.stderr


def test_on_the_demo_data_am3_beats_its_backbone(tmp_path):
    helpers.prepare(dataset="demo", output=tmp_path / "data")
    results = []
    for method in ("am3_protonets", "protonets"):
        argv = flags(data_dir=tmp_path / "data", run_dir=tmp_path / method, method=method)
        argv += flags(steps=250, eval_every=0)  # enough for the gap to open
        shell("am3_tf.train", f"--flagfile={ROOT}/experiments/demo.flags", *argv, check=True)
        results.append(evaluate(tmp_path / method, tasks=200))
    am3, backbone = results
    assert (am3["shots"], am3["queries"]) == (1, 100)
    assert am3["accuracy"] - am3["ci95"] > backbone["accuracy"] + backbone["ci95"] > 30
