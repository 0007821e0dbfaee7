import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import InOrder
from am3_tf.records.example import example
from am3_tf.records.reader import Split
from tests.helpers import refused


@pytest.fixture
def copy(data, tmp_path):
    return shutil.copytree(data, tmp_path / "data")


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def test_a_stock_dataset_reads_the_same_records(data):
    split = Split(data, "val")
    records = list(tf.data.TFRecordDataset(str(split.path)).as_numpy_iterator())
    assert records == split.read(range(60))
    feature = tf.train.Example.FromString(records[13]).features.feature
    assert feature["label"].int64_list.value == [1]
    assert feature["class_id"].bytes_list.value == [split.classes[1].id.encode()]


@pytest.mark.parametrize("at", [0, 9, 100, -1])
def test_a_flipped_bit_reaches_the_user_through_the_pipeline(copy, at):
    flip(copy / "val.tfrecord", at)
    with refused(r"val\.tfrecord is missing, cut off or damaged"):
        list(batches(InOrder(Split(copy, "val"), np.arange(60), 20), range(3)))


@pytest.mark.parametrize("name", ["val.tfrecord", "val.index.npy", "val.embeddings.npy"])
def test_a_cut_off_file_is_named_at_once(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-3])
    with refused(name):
        Split(copy, "val")


def test_a_changed_vector_is_noticed(copy):
    flip(copy / "val.embeddings.npy", -5)
    with refused("val.embeddings.npy"):
        Split(copy, "val")


def test_a_newer_format_is_refused(copy):
    manifest = json.loads((copy / "manifest.json").read_bytes())
    (copy / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with refused("upgrade am3-tf"):
        Split(copy, "val")


def test_a_manifest_that_lacks_a_field_is_named(copy):
    path = copy / "manifest.json"
    path.write_text(path.read_text().replace('"count"', '"cuont"'))
    with refused("manifest.json is damaged"):
        Split(copy, "val")


@given(st.text(), st.integers(0, 10**6), st.sampled_from([(5,), (200,), (1, 1, 3), (84, 84, 3)]))
def test_a_record_is_byte_for_byte_what_tensorflow_writes(class_id, label, shape):
    picture = np.random.default_rng(label).integers(0, 256, shape, np.uint8)
    expected = tf.train.Example()
    feature = expected.features.feature
    feature["class_id"].bytes_list.value.append(class_id.encode())
    feature["label"].int64_list.value.append(label)
    if picture.ndim == 1:
        feature["features"].float_list.value.extend(picture.tolist())
    else:
        feature["image"].bytes_list.value.append(picture.tobytes())
    assert example(class_id, label, picture) == expected.SerializeToString(deterministic=True)
