import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.data import crops
from am3_tf.data.augmentation import augment
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import AnyShots, InOrder
from am3_tf.records.reader import Split
from tests.helpers import tiny_config


def sampler(data, **values):
    return crops.Crops(Split(data, "train"), tiny_config(method="fast_protonets", **values), 12)


@pytest.mark.parametrize("batch", [8, 50, 300])
def test_each_epoch_has_every_picture_once_in_a_new_order(data, batch):
    feed = sampler(data, pretrain_batch=batch)
    drawn = np.concatenate([feed.positions(i) for i in range(30)])[:240].reshape(2, 120)
    np.testing.assert_array_equal(np.sort(drawn), [np.arange(120)] * 2)
    assert (drawn[0] != drawn[1]).mean() > 0.9


@given(st.floats(0.01, 0.99), st.integers(0, 99))
def test_boxes_lie_inside_the_picture_and_run_backwards_where_flipped(least, seed):
    random = np.random.default_rng(seed)
    flipped = random.random((50, 2)) < 0.5
    boxes = crops.boxes(random, least, flipped)
    sides = boxes[:, 2:] - boxes[:, :2]
    assert 0 <= boxes.min() <= boxes.max() <= 1
    np.testing.assert_array_equal(sides < 0, flipped)
    assert np.abs(sides.prod(1)).min() >= min(least, 0.75) - 1e-6


def test_a_label_says_where_the_top_of_its_picture_points(data):
    feed = sampler(data, pretrain_batch=60, turned_share=0.5, colour_jitter=0)
    pictures, arrays = feed.draw(3)
    bright_top = np.broadcast_to(
        np.uint8(np.arange(220, -1, -20))[:, None, None], (1, 60, 12, 12, 3)
    )
    batch = augment(arrays | {"images": tf.constant(bright_top)}, feed)
    x = batch["images"].numpy()[0]
    edges = np.stack([x[:, 0], x[:, -1], x[:, :, 0], x[:, :, -1]], 1).mean((2, 3))
    classes, turns = np.divmod(batch["labels"][0], crops.TURNS)
    np.testing.assert_array_equal(edges.argmax(1), turns)
    np.testing.assert_array_equal(classes, pictures["images"][0] // 12)
    assert (np.sum(turns == 0), set(turns)) == (30, {0, 1, 2, 3})


def test_with_nothing_to_vary_a_picture_is_itself_or_its_mirror_image(data, monkeypatch):
    monkeypatch.setattr(crops, "ASPECT", 1)
    feed = sampler(data, least_crop=0.99999999, turned_share=0, colour_jitter=0)
    seen = next(batches(feed, [2]))["images"].numpy()[0]
    stored = next(batches(InOrder(feed.split, feed.positions(2), 12), [0]))["images"].numpy()[0]
    errors = np.abs([seen - stored, seen - stored[:, :, ::-1]]).max((2, 3, 4))
    assert errors.min(0).max() < 0.01
    assert set(errors.argmin(0)) == {0, 1}


def test_colour_jitter_keeps_grey_grey():
    drawn = crops.colours(np.random.default_rng(0), 0.3, 200)
    grey = np.full((1, 3), 127.5) @ drawn["tints"] + drawn["shifts"]
    assert np.ptp(grey, axis=-1).max() < 1e-3
    assert (grey.min(), grey.max()) == pytest.approx((0.7 * 127.5, 1.3 * 127.5), abs=1)


def test_training_tasks_have_every_shot_count_and_equal_classes(data):
    episodes = AnyShots(Split(data, "train"), ways=3, shots=4, queries=5, seed=0, tasks=60)
    labels = episodes.draw(0).arrays["support_labels"]
    counts = (labels[:, :, None] == np.arange(3)).sum(1)
    assert set(counts.flat) == {1, 2, 3, 4}
    assert not np.ptp(counts, axis=1).any()
