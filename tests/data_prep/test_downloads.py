"""Downloads from a server on loopback, and files that are not what they seem."""

import hashlib
import http.server
import io
import shutil
import tarfile
import threading
import zipfile

import pytest

from data_prep import downloads
from data_prep.archives import unpacked
from tests import helpers
from tests.helpers import refused, snapshot

PAGE = b"\n<!DOCTYPE html><title>Sign in</title>"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves small stand-ins under the real names. `fault` spoils its answers."""
    helpers.write_photos(tmp_path / "cifar", ["train", "bear", "baby"])
    with zipfile.ZipFile(glove := io.BytesIO(), "w") as archive:
        archive.write(
            helpers.write_vectors(tmp_path / "w.txt", ["train", "bear", "baby"]), "g.300d.txt"
        )
    with open(shutil.make_archive(tmp_path / "c", "gztar", tmp_path, "cifar"), "rb") as cifar:
        files = {downloads.CIFAR: cifar.read(), downloads.GLOVE: glove.getvalue()}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            content = files[self.path[1:]]
            sent = {"page": PAGE, "other": content[::-1]}.get(site.fault, content)
            self.send_response(404 if site.fault == "missing" else 200)
            self.send_header("Content-Length", str(len(sent)))
            self.end_headers()
            self.wfile.write(sent[:100] if site.fault == "cut" else sent)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.asked, site.fault, place = [], None, f"http://127.0.0.1:{site.server_port}"
        known = {
            name: (place, hashlib.sha256(content).hexdigest()) for name, content in files.items()
        }
        for name in downloads.KNOWN:
            monkeypatch.setitem(downloads.KNOWN, name, known.get(name, (place, "")))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


def prepare(tmp_path, *argv):
    return helpers.prepare(*argv, "--overwrite", dataset="fc100", output=tmp_path / "out")


def test_downloads_come_only_on_request_and_only_once(server, tmp_path):
    with refused("--source is missing"):
        prepare(tmp_path)
    assert not server.asked
    for _ in range(2):
        assert "test: 1 classes" in prepare(tmp_path, "--download", f"--cache_dir={tmp_path}/cache")
    assert server.asked == [f"/{downloads.CIFAR}", f"/{downloads.GLOVE}"]
    (tmp_path / "cache" / downloads.GLOVE).write_text("damaged")
    with refused("wrong checksum; delete it"):
        prepare(tmp_path, "--download", f"--cache_dir={tmp_path}/cache")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "cut off after 100 of"),
        ("page", "gave a web page"),
        ("missing", "404"),
        ("other", "wrong checksum"),
    ],
)
def test_a_bad_download_is_named_and_not_kept(server, tmp_path, fault, message):
    server.fault = fault
    with refused(message):
        downloads.fetch(downloads.CIFAR, tmp_path / "cache")
    assert not any(snapshot(tmp_path / "cache").values())
    server.fault = None
    assert downloads.fetch(downloads.CIFAR, tmp_path / "cache").stat().st_size > 100


@pytest.mark.parametrize(
    ("content", "kind"), [(PAGE, "a web page"), (POINTER, "a Git LFS pointer")]
)
@pytest.mark.parametrize(
    ("dataset", "flag", "names"),
    [
        ("folder", "source", ["photos.zip"]),
        ("fc100", "source", ["in/meta"]),
        ("cub", "source", ["in/res101.mat"]),
        ("cub", "source", ["in/classes.txt", "in/images.txt"]),
        ("mini_imagenet", "source", ["in/images.zip", "in/train.csv"]),
        ("mini_imagenet", "source", ["in/a-train.pkl", "in/a-val.pkl", "in/a-test.pkl"]),
        ("tiered_imagenet", "source", ["in/train_labels.pkl", "in/train_images.npz"]),
        ("demo", "word_vectors", ["glove.zip"]),
        ("demo", "class_names", ["names.csv"]),
    ],
)
def test_an_impostor_is_named_as_such(tmp_path, dataset, flag, names, content, kind):
    (tmp_path / "in").mkdir()
    for name in names:
        (tmp_path / name).write_bytes(content)
    with refused(f"{names[0]} is {kind}"):
        helpers.prepare(
            dataset=dataset, output=tmp_path / "out", **{flag: tmp_path / names[0].split("/")[0]}
        )
    assert not list(tmp_path.glob("*out*"))


@pytest.mark.parametrize("packing", ["zip", "gztar", "tar"])
def test_a_cut_off_archive_is_named_wherever_it_stops(tmp_path, packing):
    helpers.write_photos(tmp_path / "photos", ["a", "b"])
    path = tmp_path / shutil.make_archive(tmp_path / "p", packing, tmp_path, "photos")
    content = path.read_bytes()
    for keep in range(512, len(content.rstrip(b"\0")) - 64, 256):
        path.write_bytes(content[:keep])
        with refused("is cut off"):
            unpacked(path, tmp_path / f"out{keep}")


@pytest.mark.parametrize("kind", ["zip", "zip from Windows", "tar", "link"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, kind):
    if kind.startswith("zip"):
        with zipfile.ZipFile(tmp_path / "a", "w") as archive:
            archive.writestr("../escaped" if kind == "zip" else "..\\escaped", "x")
    else:
        with tarfile.open(tmp_path / "a", "w") as archive:
            link = tarfile.TarInfo("up")
            link.type, link.linkname = tarfile.SYMTYPE, ".."
            if kind == "link":
                archive.addfile(link)
            archive.addfile(tarfile.TarInfo("up/escaped" if kind == "link" else "../escaped"))
    with refused("leads out of it"):
        unpacked(tmp_path / "a", tmp_path / "out")
    assert [*snapshot(tmp_path)] == [tmp_path / "a"]
