"""Data and runs stored by a release must open in every later one. Never remake these files."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import arrays, evaluate, last_checkpoint, train

V1 = Path(__file__).parent / "v1"


def test_a_version_1_run_scores_version_1_data():
    result = evaluate(V1 / "run", data_dir=V1 / "data")
    assert (result["step"], result["accuracy"]) == (1, 50)
    assert result["lambda_mean"] == pytest.approx(0.53335, abs=1e-4)


def test_a_version_1_run_resumes_to_the_same_weights(tmp_path):
    run = shutil.copytree(V1 / "run", tmp_path / "run")
    last = run / "checkpoints/step-000000002.npz"
    expected = arrays(last)
    last.unlink()
    sizes = {"widths": 2, "hidden_size": 2, "ways": 2, "queries": 4, "auxiliary_batch": 4}
    train(V1 / "data", run, steps=2, eval_every=1, **sizes)
    resumed = last_checkpoint(run)
    for name in expected:
        np.testing.assert_allclose(resumed[name], expected[name], 1e-3, 1e-4, err_msg=name)
