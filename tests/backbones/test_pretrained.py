"""The encoders here are small random ones."""

import functools
import http.server
import shutil
import sys
import threading

import keras_hub
import numpy as np
import pytest
import tensorflow as tf

from am3_tf import Classifier, export
from am3_tf.backbones.pretrained import Pretrained, pooled
from am3_tf.inputs.sentences import encode_sentences
from tests import hub_modules
from tests.helpers import arrays, call, evaluate, noise, refused, tinted, train_head

PICTURES = np.stack([noise(i, 16) for i in range(3)])


@pytest.fixture
def server(modules, tmp_path, monkeypatch):
    for module in modules:
        shutil.make_archive(tmp_path / module.name, "gztar", module)
    monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


def test_a_handle_gives_what_its_folder_does(server, modules):
    image, text = modules
    expected = PICTURES.mean((1, 2)) / 255 @ tf.saved_model.load(image).kernel.numpy()
    for handle in (str(image), f"{server}/image.tar.gz"):
        np.testing.assert_allclose(Pretrained(handle, 16)(PICTURES[None])[0], expected, atol=1e-5)
    local, remote = (encode_sentences(h, ["a", "b"]) for h in (str(text), f"{server}/text.tar.gz"))
    np.testing.assert_array_equal(local[0], remote[0])
    assert local[1] == remote[1] != encode_sentences(str(text), ["a"], "the {}")[1]
    with refused("Cannot load the backbone .*404"):
        Pretrained(f"{server}/absent", 16)


def test_a_kerashub_preset_gets_its_own_scaling(tmp_path):
    model = keras_hub.models.ResNetBackbone([64], [3], [64], [1], [1], "basic_block")
    model.save_to_preset(tmp_path)
    with refused("Cannot load the backbone"):  # a guess would give wrong features in silence
        Pretrained(str(tmp_path), 16)
    keras_hub.layers.ResNetImageConverter(scale=[0.01, 0.02, 0.03], offset=-1).save_to_preset(
        tmp_path
    )
    encoder = Pretrained(str(tmp_path), 16)
    expected = model(PICTURES * np.float32([0.01, 0.02, 0.03]) - 1).numpy().mean((1, 2))
    for count in (3, 1, 0):
        np.testing.assert_allclose(encoder(PICTURES[None, :count])[0], expected[:count], atol=1e-5)


def test_a_transformer_pads_a_lone_picture_for_its_convolution_only(tmp_path):
    model = keras_hub.models.ViTBackbone((16, 16, 3), 8, 1, 2, 8, 16)
    model.save_to_preset(tmp_path)
    keras_hub.layers.ViTImageConverter(scale=0.01).save_to_preset(tmp_path)
    encoder, expected = Pretrained(str(tmp_path), 16), pooled(model(PICTURES * np.float32(0.01)))
    assert encoder.least == 1
    any_count = [tf.TensorSpec((1, None, 16, 16, 3), tf.uint8)]
    for embed in (encoder, tf.function(lambda x: encoder(x), input_signature=any_count)):
        for count in (3, 1, 0):
            np.testing.assert_allclose(
                embed(PICTURES[None, :count])[0], expected[:count], atol=1e-5
            )


def test_tokens_become_the_first_beside_the_mean_of_the_rest():
    assert pooled(tf.constant([[[1.0], [2.0], [6.0]]])).numpy().tolist() == [[1, 4]]


def test_a_missing_extra_is_named(modules, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_hub", None)
    with refused(r"pip install '\.\[hub\]'"):
        Pretrained(str(modules[0]), 16)


def test_a_run_on_an_encoder_evaluates_and_exports(head, tmp_path):
    assert evaluate(head, use_names=False)["accuracy"] > 90
    assert [n for n in arrays(head / "model.npz") if "backbone" in n] == ["backbone/fingerprint"]
    call(export, run_dir=head, output=tmp_path)
    red, blue = tinted((255, 0, 0)), tinted((0, 0, 255))
    task = np.stack([red, blue]), np.int32([0, 1]), np.zeros((2, 5), np.float32), blue[None]
    model = tf.saved_model.load(tmp_path)
    assert model.serve(*task)["labels"].numpy().tolist() == [1]


def test_other_encoders_are_refused(head, tmp_path):
    with refused("not the one that"):
        Classifier(run_dir=head, backbone=hub_modules.write_image(tmp_path / "image", seed=1))
    text = hub_modules.write_text(tmp_path / "text", seed=1)
    with refused("give the same"):
        Classifier({"cat": noise(0)}, run_dir=head, sentence_encoder=text)


def test_a_mistyped_backbone_does_not_spoil_the_run_folder(data, modules, tmp_path):
    with refused("Cannot load the backbone"):
        train_head(data, tmp_path, backbone=data)
    assert "4 steps done" in train_head(
        data, tmp_path, backbone=modules[0], method="protonets", replicas=2
    )
