import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.data.sampling import Joined, SharedSupport
from am3_tf.evaluation.evaluator import Evaluator
from am3_tf.evaluation.protocol import Rounds
from am3_tf.evaluation.statistics import class_accuracy, harmonic_mean, interval
from am3_tf.kernels.portable import Compute
from am3_tf.records.reader import Split
from am3_tf.training.checkpoints import trained_method
from am3_tf.training.run import Run
from tests import helpers
from tests.helpers import evaluate, refused


def method_of(folder):
    run = Run.load(folder)
    return trained_method(run, run.weights_file(), Compute())[0]


def test_the_statistics_by_hand():
    assert class_accuracy(np.array([0, 0, 0, 2]), np.array([0, 0, 0, 3])) == 50
    assert (harmonic_mean(60, 20), harmonic_mean(0, 0)) == (30, 0)
    assert interval(np.arange(5.0)) == pytest.approx(2.776 * 0.5**0.5, abs=1e-3)  # Student's table


@given(st.integers(0, 3), st.integers(1, 4), st.integers(0, 99))
def test_no_query_is_in_its_round_s_support(features, shots, draws, index):
    split = Split(features, "test")
    episodes = SharedSupport(split, draws=draws, ways=3, shots=shots, queries=30, seed=0)
    (pictures, arrays), support = episodes.task(index), np.array(episodes.support(index % draws))
    assert not np.isin(pictures["queries"], support).any()
    np.testing.assert_array_equal(pictures["support"], support[arrays["classes"]].ravel())


def test_joining_draws_a_class_of_one_picture_as_often_as_any(features):
    classes = [np.full((count, 2), c, np.float32) for c, count in enumerate([200, 0, 1])]
    batch = Joined(Split(features, "train"), classes, np.eye(3), 1000, 0).draw(0).arrays
    np.testing.assert_array_equal(batch["images"][..., 0], batch["labels"])
    assert np.bincount(batch["labels"][0]) == pytest.approx([500, 0, 500], abs=50)


def test_plain_and_generalized_equal_nearest_means_worked_out_in_numpy(learned, features):
    method = method_of(learned("protonets"))
    train, test, held = (Split(features, name) for name in ("train", "test", "seen_test"))
    evaluator = Evaluator(method, 6)
    x = {
        s: method.space(evaluator.features(s, np.ones(len(s), bool))).numpy()
        for s in (train, test, held)
    }
    episodes = SharedSupport(test, draws=2, ways=3, shots=2, queries=20, seed=0)
    (plain,), (general,) = (
        evaluator(Rounds(episodes, None)),
        evaluator(Rounds(episodes, train, held)),
    )

    for draw in range(2):
        support = np.array(episodes.support(draw))
        means = np.vstack([x[train].reshape(24, 12, -1).mean(1), x[test][support].mean(1)])
        cosines = {s: x[s] @ (means.T / np.linalg.norm(means, axis=1)) for s in (test, held)}
        right = [
            cosines[test][at["queries"]][:, 24 + task["classes"]].argmax(1) == task["query_labels"]
            for at, task in map(episodes.task, range(draw, 6, 2))
        ]
        assert plain.accuracies[draw] == pytest.approx(100 * np.mean(right))
        rest, labels = np.delete(cosines[test], support.ravel(), axis=0), np.arange(6).repeat(14)
        seen = 100 * np.mean(cosines[held].argmax(1) == np.arange(24).repeat(2))
        unseen = 100 * np.mean(rest.argmax(1) == 24 + labels)
        alone = 100 * np.mean(rest[:, 24:].argmax(1) == labels)
        assert 0 < unseen < alone
        assert [part[draw] for part in general.parts.values()] == pytest.approx(
            [seen, unseen, alone]
        )
        assert general.accuracies[draw] == pytest.approx(2 / (1 / seen + 1 / unseen))


def test_a_support_set_helps_a_plain_baseline_and_leaves_no_trace(features, tmp_path):
    helpers.train_on_features(
        features, tmp_path, "devise", steps=1, fit_steps=60, learning_rate=0.05
    )
    method, test, train = method_of(tmp_path), Split(features, "test"), Split(features, "train")
    before, evaluator = method.get_weights(), Evaluator(method, 20)
    none, five, again = (
        evaluator(Rounds(SharedSupport(test, draws=2, ways=5, shots=k, queries=50, seed=0), train))[
            0
        ]
        for k in (0, 5, 5)
    )
    assert five.accuracy > none.accuracy + 5
    np.testing.assert_array_equal(five.accuracies, again.accuracies)
    for weight, earlier in zip(method.get_weights(), before, strict=True):
        np.testing.assert_array_equal(weight, earlier)


def test_generalized_zero_shot_with_a_generative_baseline(learned):
    result = evaluate(learned("cada_vae"), protocol="generalized", shots=0)
    assert (result["ways"], result["draws"], result["ci95"]) == (30, 1, None)
    assert min(result["seen"], result["unseen"]) > 2 * 100 / 30


def test_tadam_streams_a_generalized_evaluation(photos, vectors, tmp_path):
    source = {"dataset": "folder", "source": photos, "word_vectors": vectors, "image_size": 12}
    helpers.prepare(**source, hold_out=0.2, output=tmp_path / "data")
    helpers.train(tmp_path / "data", tmp_path / "run", method="am3_tadam", steps=1, eval_every=0)
    result = evaluate(tmp_path / "run", protocol="generalized", draws=1)
    assert (result["ways"], result["unseen"] <= result["unseen_alone"]) == (15, True)
    assert evaluate(tmp_path / "run", shots=0, tasks=1)["lambda_mean"] == 0


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("devise", {"protocol": "episodic"}, "train devise_fsl"),
        ("protonets", {"shots": 0}, "nothing to go on"),
        ("protonets", {"draws": 3}, "does not use --draws"),
        ("protonets", {"protocol": "generalized", "ways": 5}, "does not use --ways"),
        ("protonets", {"protocol": "generalized", "shots": 16}, "need 17 pictures"),
        ("protonets", {"protocol": "plain", "split": "train"}, "unseen classes"),
    ],
)
def test_an_impossible_evaluation(learned, name, values, message):
    with refused(message):
        evaluate(learned(name), **values)


def test_generalized_needs_held_out_pictures(trained):
    with refused("--hold_out"):
        evaluate(trained("protonets"), protocol="generalized")
