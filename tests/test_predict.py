import csv
import io
import json
import subprocess
import sys
import xml.sax.saxutils
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_hub as hub
from PIL import Image

from am3_tf import Classifier, export, predict
from tests.helpers import SHARED, call, flags, refused, snapshot, tinted, write_colours

HOSTILE = '=1+1;"<img src=x onerror=alert(1)>'
COLOURS = {"tomato": (255, 0, 0), HOSTILE: (0, 255, 0), "ciel d'été": (0, 0, 255)}


@pytest.fixture(scope="module")
def support(tmp_path_factory):
    root = write_colours(tmp_path_factory.mktemp("support"), COLOURS, 2)
    (root / "tomato" / "notes.txt").write_text("ripe")
    (root / "tomato" / "._0.png").write_text("litter")
    return root


@pytest.fixture
def queries(tmp_path):
    (folder := tmp_path / "new, 2024").mkdir()
    for name, colour in zip(("a.png", "b.JPG", "c"), COLOURS.values(), strict=True):
        Image.fromarray(tinted(colour, 9)).save(folder / name, "PNG")
    return folder


@pytest.fixture
def run(support, head, queries):
    return lambda *argv, **values: call(
        predict, str(queries), *argv, support=support, run_dir=head, **values
    )


def test_the_formats_agree_and_names_stay_text(run, queries, tmp_path):
    sheet = tmp_path / "sheet.html"
    records = [json.loads(line) for line in run("--json", top_k=2, html=sheet).splitlines()]
    assert [r["label"] for r in records] == [*COLOURS]
    assert records[0]["image"] == str(queries / "a.png")
    assert [len(r["top"]) for r in records] == [2] * 3

    rows = list(csv.DictReader(io.StringIO(run("--csv", top_k=9))))
    assert [row["label"] for row in rows] == ["tomato", f"'{HOSTILE}", "ciel d'été"]
    for name in ("probability", "lambda"):
        assert [float(r[name]) for r in rows] == pytest.approx([r[name] for r in records], abs=1e-4)
    assert f"{records[2]['probability']:.1%}" in run().splitlines()[3]

    page = sheet.read_text()
    assert page.count("<img") == 6
    assert xml.sax.saxutils.escape(HOSTILE, {'"': "&quot;"}) in page
    with refused("add --overwrite"):
        run(html=sheet)
    with refused("not a page that this command made"):
        run("--overwrite", html=queries / "a.png")


def test_an_unreadable_file_is_named_and_the_rest_are_classified(support, head, queries, capsys):
    (queries / "b0.jpg").write_bytes((queries / "a.png").read_bytes()[:60])
    argv = ["--json", *flags(support=support, run_dir=head), str(queries), "absent.jpg"]
    with redirect_stdout(io.StringIO()) as out, pytest.raises(SystemExit, match="2"):
        predict.main(argv)
    assert [json.loads(line)["label"] for line in out.getvalue().splitlines()] == [*COLOURS]
    messages = capsys.readouterr().err
    assert all(name in messages for name in ("b0.jpg", "absent.jpg", "notes.txt"))


def test_a_saved_classifier_with_descriptions_answers_the_same(run, queries, tmp_path):
    (about := tmp_path / "about.csv").write_text("Class;Description\r\nTomato;a red fruit\r\n")
    described = run("--json", descriptions=about, save=tmp_path / "saved")
    assert call(predict, "--json", str(queries), classifier=tmp_path / "saved") == described
    assert described != run("--json")


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["a.jpg"], "--support is missing"),
        (["--support=s"], "nothing to classify"),
        (["--support=s", "--json", "--csv", "a.jpg"], "keep one"),
        (["--classifier=c", "--nouse_names", "a.jpg"], "no use without --support"),
        (["--classifier=c", "--run_dir=r", "a.jpg"], "give it alone"),
    ],
)
def test_flags_that_cannot_work_are_refused(argv, message):
    with refused(message):
        predict.main(argv)


def test_the_export_follows_tensorflow_serving(support, head, queries, tmp_path):
    root, settings = tmp_path / "model", {"support": support, "run_dir": head}
    call(export, "--none_of_these", output=root, **settings)
    before = snapshot(root)
    with refused("raise --model_version"):
        call(export, output=root, **settings)
    call(export, output=root, model_version=2, **settings)
    assert sorted(path.name for path in root.iterdir()) == ["1", "2"]
    assert snapshot(root / "1") == before

    serve = hub.load(str(root / "1")).signatures["serving_default"]
    files = [path.read_bytes() for path in sorted(queries.iterdir())]
    for count in (3, 1, 0):
        result = serve(image_bytes=tf.constant(files[:count], tf.string))
        assert {len(value) for value in result.values()} == {count}
        assert [label.decode() for label in result["label"].numpy()] == [*COLOURS][:count]
    assert result["names"].shape == result["probabilities"].shape == (0, 4)

    np.save(tmp_path / "files.npy", np.array([files[0] + b"."]))  # NumPy drops trailing zeros
    command = [Path(sys.executable).with_name("saved_model_cli"), "run", "--dir", root / "2"]
    command += ["--tag_set", "serve", "--signature_def", "serving_default"]
    command += ["--inputs", f"image_bytes={tmp_path / 'files.npy'}"]
    assert "[b'tomato']" in subprocess.check_output(command, text=True)


def test_the_default_head_agrees_with_its_export(queries, tmp_path):
    """Downloads the two default encoders. Takes the real photos too, where they are present."""
    support = write_colours(tmp_path / "support", {"tomato": (255, 0, 0), "sky": (0, 0, 255)})
    (support / "zebra").mkdir()
    (exif := Image.Exif())[0x0112] = 6
    upright = Image.fromarray(tinted((0, 0, 255))).resize((900, 1200))
    upright.rotate(90, expand=True).save(queries / "phone.jpg", exif=exif)
    real = [path for path in SHARED.glob("photos/*") if not path.name.startswith("LICENSE")]
    photos = sorted([*queries.iterdir(), *real])

    lines = call(predict, "--json", *map(str, photos), support=support, save=tmp_path / "saved")
    records = [json.loads(line) for line in lines.splitlines()]
    labels = {Path(record["image"]).name: record["label"] for record in records}
    assert (labels["a.png"], labels["phone.jpg"]) == ("tomato", "sky")
    classifier = Classifier.load(tmp_path / "saved")
    model = hub.load(str(classifier.export(tmp_path / "model")))
    for photo, record, own in zip(photos, records, classifier.predict(photos), strict=True):
        assert own.probabilities == {
            t["label"]: pytest.approx(t["probability"]) for t in record["top"]
        }
        if Image.open(photo).format not in ("JPEG", "PNG"):
            with pytest.raises(tf.errors.InvalidArgumentError, match="only JPEG and PNG"):
                model.serve([photo.read_bytes()])
            continue
        served = model.serve([photo.read_bytes()])
        assert served["label"][0] == own.label
        expected = [own.probabilities[name] for name in classifier.names]
        np.testing.assert_allclose(
            served["probabilities"][0], expected, atol=0.03, err_msg=photo.name
        )
