import functools
import os

import pytest
from hypothesis import settings

from am3_tf import command

if "PYTEST_XDIST_WORKER" in os.environ:  # each has one core, on which more threads only spin
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
command.collect_rarely()
command.load_tensorflow()

import tensorflow as tf  # noqa: E402

from tests import helpers, hub_modules  # noqa: E402

tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 8
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    return helpers.write_vectors(tmp_path_factory.mktemp("vectors") / "words.txt")


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return helpers.write_photos(tmp_path_factory.mktemp("photos"), helpers.WORDS, count=12)


@pytest.fixture(scope="session")
def data(tmp_path_factory, photos, vectors):
    """10, 5 and 5 classes of twelve 12-pixel pictures. Do not change it."""
    output = tmp_path_factory.mktemp("data")
    helpers.prepare(
        dataset="folder", source=photos, word_vectors=vectors, output=output, image_size=12
    )
    return output


@pytest.fixture(scope="session")
def trained(tmp_path_factory, data):
    """Gives the folder of a finished run of a method. Do not change it."""

    @functools.cache
    def run(method):
        folder = tmp_path_factory.mktemp(method)
        helpers.train(data, folder, method=method, eval_every=2, log_every=2)
        return folder

    return run


@pytest.fixture(scope="session")
def features(tmp_path_factory):
    """Synthetic features that names predict, with held-out pictures. Do not change it."""
    return helpers.write_features(tmp_path_factory.mktemp("features") / "data")


@pytest.fixture(scope="session")
def learned(tmp_path_factory, features):
    """As `trained`, on those features, and for long enough to learn them."""

    @functools.cache
    def run(method):
        folder = tmp_path_factory.mktemp(f"{method}_learned")
        helpers.train_on_features(features, folder, method=method)
        return folder

    return run


@pytest.fixture(scope="session")
def modules(tmp_path_factory):
    """An image encoder and a text encoder, as TF Hub has them."""
    root = tmp_path_factory.mktemp("modules")
    return hub_modules.write_image(root / "image"), hub_modules.write_text(root / "text")


@pytest.fixture(scope="session")
def head(tmp_path_factory, modules):
    """A run on those encoders and on classes of one colour each. Do not change it."""
    root, (image, text) = tmp_path_factory.mktemp("head"), modules
    colours = dict(zip(helpers.WORDS, helpers.noise(0)[:2].reshape(-1, 3), strict=False))
    source = {"dataset": "folder", "source": helpers.write_colours(root / "in", colours, 8)}
    sentences = {"semantics": "sentence", "sentence_encoder": text, "sentence_template": "a {}"}
    helpers.prepare(**source, **sentences, image_size=12, filter="bicubic", output=root / "data")
    helpers.train_head(root / "data", root / "run", backbone=image)
    return root / "run"
