"""What a release stored must open in every later one. Never remake these files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from am3_tf import Classifier, report, train
from am3_tf.records.manifest import Manifest
from tests.helpers import arrays, call, evaluate, last_checkpoint, tinted

STORED = Path(__file__).parent


@pytest.mark.parametrize(
    ("version", "expected"), [("v1", (1, 50, 0.53335)), ("v2", (3, 41.66667, 0.12918))]
)
def test_a_stored_run_scores_its_stored_data(version, expected):
    result = evaluate(STORED / version / "run", data_dir=STORED / version / "data")
    scores = (result["step"], result["accuracy"], result["lambda_mean"])
    assert scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("version", ["v1", "v2", "v4"])
def test_a_stored_run_resumes_to_the_same_weights(version, tmp_path):
    run = shutil.copytree(STORED / version / "run", tmp_path / "run")
    last = max(run.glob("checkpoints/*"))
    expected = arrays(last)
    last.unlink()
    stored = json.loads((run / "run.json").read_text())["config"]
    settings = {k: ",".join(map(str, v)) if isinstance(v, list) else v for k, v in stored.items()}
    call(train, data_dir=STORED / version / "data", run_dir=run, replicas=1, **settings)
    resumed = last_checkpoint(run)
    for name in expected:
        np.testing.assert_allclose(resumed[name], expected[name], 1e-3, 1e-4, err_msg=name)


def test_version_2_data_keeps_its_sources_and_meanings():
    manifest = Manifest.load(STORED / "v2/data")
    assert [part.width for part in manifest.semantics.parts] == [6, 6]
    assert [c.synset for c in manifest.splits["train"].classes] == ["n00000003", "n00000005", None]


def test_version_3_keeps_its_encoders_and_calibration(monkeypatch):
    monkeypatch.chdir(STORED / "v3")  # the examples name their encoders by relative paths
    assert evaluate("run", data_dir="data")["lambda_mean"] == pytest.approx(0.61719, abs=1e-4)
    classifier = Classifier.load("classifier")
    assert classifier.counts == {"tomato": 1, "SKU-1": 2, "sky": 0}
    (prediction,) = classifier.predict(tinted((200, 90, 0)), none_of_these=True)
    assert prediction.top(1) == [("tomato", pytest.approx(0.98926, abs=1e-4))]
    classifier.add_class("lemon")
    assert classifier.lambdas["lemon"] == 0


def test_version_4_keeps_its_features_held_out_pictures_and_results(tmp_path):
    run, data = STORED / "v4/run", STORED / "v4/data"
    result = evaluate(run, data_dir=data, protocol="generalized", draws=2)
    assert (result["seen"], result["unseen"]) == pytest.approx((68.8, 30.6), abs=1.5)
    assert "| f-CLSWGAN | 1 | 41.67 (" in call(report, str(run), output=tmp_path / "r.html")
