from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import AllClasses, Episodes
from am3_tf.records.manifest import ClassEntry
from am3_tf.records.reader import Split
from tests.helpers import WORDS, noise, refused


def split_of(counts):
    """Class c's vector is [c]."""
    return SimpleNamespace(
        name="val",
        classes=[ClassEntry(f"c{i}", "", [], count) for i, count in enumerate(counts)],
        starts=np.cumsum([0, *counts]),
        members=lambda row: sum(counts[:row]) + np.arange(counts[row]),
        embeddings=np.arange(len(counts))[:, None],
    )


@given(
    counts=st.lists(st.integers(4, 12), min_size=4, max_size=9),
    ways=st.integers(2, 4),
    shots=st.integers(1, 3),
    queries=st.integers(1, 40),
    seed=st.integers(0, 2**31),
)
def test_a_task_is_well_formed(counts, ways, shots, queries, seed):
    options = {"ways": ways, "shots": shots, "queries": queries, "seed": seed, "at_most": True}
    pictures, arrays = Episodes(split_of(counts), **options).task(3)
    owner, classes = np.repeat(np.arange(len(counts)), counts), arrays["semantics"][:, 0]
    assert len(set(classes)) == ways
    assert np.bincount(arrays["support_labels"]).tolist() == [shots] * ways
    assert len(pictures["queries"]) == min(queries, sum(sorted(counts)[:ways]) - ways * shots)
    everything = [*pictures["support"], *pictures["queries"]]
    assert len(set(everything)) == len(everything)
    np.testing.assert_array_equal(owner[pictures["support"]], classes[arrays["support_labels"]])
    np.testing.assert_array_equal(owner[pictures["queries"]], classes[arrays["query_labels"]])


def test_a_task_depends_on_the_seed_and_its_number_alone():
    def queries(index, tasks=1, seed=0):
        episodes = Episodes(split_of([20] * 8), ways=3, shots=2, queries=9, seed=seed, tasks=tasks)
        return episodes.draw(index).pictures["queries"].tolist()

    assert queries(2, tasks=3) == queries(6) + queries(7) + queries(8)
    assert queries(7) != queries(6) != queries(6, seed=1)


def test_pictures_are_drawn_uniformly_and_queries_unbalanced():
    episodes = Episodes(split_of([10] * 6), ways=3, shots=1, queries=6, seed=0, tasks=4000)
    pictures, arrays = episodes.draw(0)
    for at in pictures.values():
        np.testing.assert_allclose(np.bincount(at.ravel()) / at.size, 1 / 60, rtol=0.25)
    assert len(set((arrays["query_labels"] == 0).sum(1))) > 3


def test_impossible_tasks_are_refused_with_names_and_counts():
    split, task = split_of([9, 2, 3, 9]), {"ways": 2, "shots": 1, "queries": 3, "seed": 0}
    with refused("val split has 4 usable classes.*--ways"):
        Episodes(split, **task | {"ways": 5})
    with refused("c1 has 2, c2 has 3;.*--shots"):
        Episodes(split, **task | {"shots": 3})
    with refused("3 pictures left for 4 queries"):
        Episodes(split, **task | {"queries": 4})


def test_the_pipeline_keeps_pictures_and_labels_together(data):
    split = Split(data, "train")
    sampler = AllClasses(split, 9, seed=0)
    for index, batch in zip([5, 2, 7], batches(sampler, [5, 2, 7]), strict=True):
        positions = sampler.draw(index).pictures["images"][0]
        for at, image, label in zip(positions, batch["images"][0], batch["labels"][0], strict=True):
            seed = 1000 * WORDS.index(split.classes[label].id) + at % 12
            np.testing.assert_array_equal(image, noise(seed))
