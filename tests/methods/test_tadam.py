import numpy as np

from am3_tf.methods.tadam import auxiliary_steps
from am3_tf.records.reader import Split
from tests.helpers import tiny_method


def test_the_auxiliary_task_fades_in_twenty_stages():
    stages = np.bincount(np.array(auxiliary_steps(100_000, seed=0)) // 5000) / 5000
    np.testing.assert_allclose(stages, 0.9 ** np.arange(1, 21), atol=0.02)


def test_the_auxiliary_task_comes_first_with_its_own_momentum_and_head(data):
    auxiliary, episode = tiny_method("am3_tadam").objectives(Split(data, "train"))

    def parts(objective):
        return {variable.path.split("/")[1] for variable in objective.variables}

    assert parts(auxiliary) == {"backbone", "auxiliary"}
    assert parts(episode) == {"backbone", "conditioning", "g", "mixture"}
    assert auxiliary.optimizer is not episode.optimizer
    assert auxiliary.feed.draw(0).pictures["images"].size == 64
