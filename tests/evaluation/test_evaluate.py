import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from am3_tf import evaluate as command
from am3_tf.config.train import METRIC
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import Episodes
from am3_tf.evaluation.evaluator import Evaluator
from am3_tf.evaluation.statistics import Scores
from am3_tf.layers import normalized
from am3_tf.records.manifest import Manifest
from am3_tf.records.reader import Split
from tests import helpers
from tests.helpers import evaluate, refused, tiny_method


def test_the_interval_is_over_tasks():
    scores = Scores(np.array([40.0, 50, 60, 70]), np.ones((4, 5)))
    assert scores.accuracy == 55
    assert scores.ci95 == pytest.approx(12.6517, abs=1e-4)  # 1.96 × sqrt(500 / 3) / 2
    assert Scores(np.array([40.0]), np.ones((1, 5))).ci95 is None


@pytest.mark.parametrize("name", METRIC)
def test_the_evaluator_equals_classifying_each_task_whole(data, name, monkeypatch):
    method = tiny_method(name)
    episodes = Episodes(Split(data, "val"), ways=3, shots=2, queries=27, seed=1)
    # A large λ and fitting statistics, or every query would get the same class.
    if method.config.uses_semantics:
        method.mixture.h.last.beta.assign([8.0])
    monkeypatch.setattr(normalized, "MOMENTUM", 0.0)
    method.classify(next(batches(episodes, [0])), training=True, seed=tf.constant([0, 0]))
    expected, varied = [], []
    for task in batches(episodes, range(5)):
        guesses = np.argmax(method.classify(task, training=False)[0], -1)
        expected.append(100 * np.mean(guesses == task["query_labels"]))
        varied.append(len(np.unique(guesses)) > 1)
    assert any(varied)
    monkeypatch.setattr("am3_tf.evaluation.evaluator.TOGETHER", 2)  # so the last group is short
    np.testing.assert_allclose(Evaluator(method, 5)(episodes)[0].accuracies, expected)


def test_each_picture_is_embedded_once(data):
    episodes = Episodes(Split(data, "val"), ways=5, shots=1, queries=50, seed=0)
    evaluator, seen = Evaluator(tiny_method("am3_protonets"), 30), []
    evaluator.embed = lambda images: seen.append(images.shape[1]) or tf.zeros((1, seen[-1], 8))
    evaluator(episodes, Episodes(episodes.split, ways=5, shots=2, queries=40, seed=0))
    assert sum(seen) - seen[-1] < len(episodes.split) <= sum(seen)


def test_the_result_states_its_protocol(trained):
    result = evaluate(trained("am3_protonets"), shots=2, ways=4)
    protocol = [result[key] for key in ("split", "ways", "shots", "queries", "tasks")]
    assert protocol == ["test", 4, 2, 40, 6]


def test_several_shot_counts_score_as_each_alone(trained):
    run = trained("fast_am3_protonets")
    lines = helpers.call(command, "--json", run_dir=run, tasks=6, shots="1,3", precision="float32")
    one, three = map(json.loads, lines.splitlines())
    assert (one["shots"], three) == (1, pytest.approx(evaluate(run, shots=3)))
    assert one["lambda_mean"] < three["lambda_mean"]


def test_the_pictures_alone_need_no_class_vectors_of_the_run(trained, other_data, tmp_path):
    other = other_data(word_vectors=helpers.write_vectors(tmp_path / "words.txt", width=3))
    result = evaluate(trained("fast_am3_protonets"), data_dir=other, use_names=False)
    assert (result["names"], result["lambda_mean"]) == (False, 1)
    assert result["accuracy"] == evaluate(trained("fast_protonets"))["accuracy"]


def test_the_result_has_an_interval_when_tasks_differ(trained):
    result = evaluate(trained("am3_protonets"), queries=20)
    assert 0 < result["ci95"] < result["accuracy"] < 100


@pytest.fixture
def other_data(photos, vectors, tmp_path):
    def prepare(**changes):
        source = {"dataset": "folder", "source": photos, "word_vectors": vectors, "image_size": 12}
        helpers.prepare(**source | changes, output=tmp_path / "other")
        return tmp_path / "other"

    return prepare


def test_vectors_of_equal_width_from_another_source_are_refused(trained, other_data, tmp_path):
    other = other_data(word_vectors=helpers.write_vectors(tmp_path / "words.txt", seed=1))
    with refused("other word vectors"):
        evaluate(trained("am3_protonets"), data_dir=other)


def test_another_picture_size_is_refused(trained, other_data):
    with refused("--image_size=12"):
        evaluate(trained("am3_protonets"), data_dir=other_data(image_size=16))


def test_classes_that_the_run_has_seen_are_not_scored(trained, data, other_data, tmp_path):
    unseen = [c.id for c in Manifest.load(data).splits["test"].classes]
    rows = [f"{word},{'train' if word == unseen[0] else 'test'}" for word in helpers.WORDS]
    (tmp_path / "splits.csv").write_text("\n".join(["class,split", *rows]))
    other = other_data(split_file=tmp_path / "splits.csv")
    assert evaluate(trained("am3_protonets"), data_dir=other, ways=4)["classes"] == 4


def test_new_data_at_the_old_path_is_noticed(trained, data, other_data, tmp_path):
    run = shutil.copytree(trained("am3_protonets"), tmp_path / "run")
    text = (run / "run.json").read_text("utf-8")
    (run / "run.json").write_text(text.replace(str(data), str(other_data(seed=1))), "utf-8")
    with refused("no longer holds the data"):
        evaluate(run)
