"""Also the eighth Keras trap: an export that works only in the process that made it."""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from am3_tf import export
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import Episodes
from am3_tf.kernels.portable import Compute
from am3_tf.records.reader import Split
from am3_tf.training.checkpoints import trained_method
from am3_tf.training.run import Run
from tests.helpers import call, evaluate, noise, refused, snapshot

INPUTS = ("support", "support_labels", "semantics", "queries")
CLIENT = f"""
import sys
import numpy as np
import tensorflow as tf

model, tasks = tf.saved_model.load(sys.argv[1]), np.load("tasks.npz")
serve = model.signatures["serving_default"]
count = len(tasks["support"])
results = [serve(**{{name: tasks[name][i] for name in {INPUTS}}}) for i in range(count)]
np.savez("results.npz", **{{key: [r[key] for r in results] for key in results[0]}})
assert "am3_tf" not in sys.modules
"""


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    @functools.cache
    def folder(method):
        output = tmp_path_factory.mktemp("export")
        call(export, run_dir=trained(method), output=output)
        return output

    return folder


def first_tasks(data, count):
    """Those of `evaluate --ways=4 --shots=3 --queries=20`, unlike training's 5-way 1-shot."""
    episodes = Episodes(Split(data, "test"), ways=4, shots=3, queries=20, seed=0, tasks=count)
    return next(batches(episodes, [0]))


def own_logits(folder, tasks):
    run = Run.load(folder)
    return trained_method(run, run.chosen, Compute())[0].classify(tasks, training=False)[0]


@pytest.mark.parametrize("method", ["am3_tadam", "protonets", "fast_am3_protonets"])
def test_it_agrees_with_evaluate_without_the_package(method, exported, trained, data, tmp_path):
    tasks = first_tasks(data, 6)
    np.savez(tmp_path / "tasks.npz", **tasks)
    subprocess.run([sys.executable, "-c", CLIENT, exported(method)], cwd=tmp_path, check=True)
    served = np.load(tmp_path / "results.npz")

    expected = evaluate(trained(method), ways=4, shots=3, queries=20, tasks=6)
    accuracy = 100 * np.mean(served["labels"] == tasks["query_labels"])
    assert accuracy == pytest.approx(expected["accuracy"])
    assert served["lambda"].mean() == pytest.approx(expected["lambda_mean"], abs=1e-5)
    np.testing.assert_allclose(served["logits"], own_logits(trained(method), tasks), 1e-4, 1e-4)
    np.testing.assert_allclose(served["probabilities"].sum(-1), 1, rtol=1e-5)


def test_it_runs_in_saved_model_cli(exported, trained, data, tmp_path):
    task = first_tasks(data, 1)
    np.savez(tmp_path / "task.npz", **{name: task[name][0] for name in INPUTS})
    command = [
        Path(sys.executable).with_name("saved_model_cli"),
        *("run", "--dir", exported("am3_tadam"), "--tag_set", "serve"),
        *("--signature_def", "serving_default", "--outdir", "out"),
        *("--inputs", ";".join(f"{name}=task.npz[{name}]" for name in INPUTS)),
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    expected = own_logits(trained("am3_tadam"), task)[0]
    np.testing.assert_allclose(np.load(tmp_path / "out/logits.npy"), expected, 1e-4, 1e-4)


@pytest.fixture(scope="module", params=["am3_tadam", "fast_am3_protonets"])
def serve(exported, request):
    model = tf.saved_model.load(exported(request.param))

    def call(labels, pictures=None):
        support = np.zeros((len(labels) if pictures is None else pictures, 30, 20, 3), np.uint8)
        queries = np.stack([noise(0, 40), noise(1, 40)])
        return model.serve(support, np.int32(labels), np.eye(3, 6, dtype=np.float32), queries)

    return call


@pytest.mark.parametrize("labels", [[0, 2, 2], []])
def test_it_takes_other_picture_sizes_and_classes_without_pictures(serve, labels):
    result = serve(labels)
    assert [mix > 0 for mix in result["lambda"].numpy()] == [c in labels for c in range(3)]
    np.testing.assert_allclose(np.sum(result["probabilities"], -1), [1, 1], rtol=1e-5)


@pytest.mark.parametrize(("labels", "pictures"), [([1, 2, 3], 3), ([-1], 1), ([0], 2)])
def test_it_refuses_labels_that_do_not_fit(serve, labels, pictures):
    with pytest.raises(tf.errors.InvalidArgumentError, match="support_labels must"):
        serve(labels, pictures)


def test_an_earlier_export_is_replaced_only_when_told(exported, trained):
    output, before = exported("protonets"), snapshot(exported("protonets"))
    with refused("--overwrite"):
        call(export, run_dir=trained("protonets"), output=output)
    assert snapshot(output) == before
    assert "SavedModel" in call(export, "--overwrite", run_dir=trained("protonets"), output=output)
