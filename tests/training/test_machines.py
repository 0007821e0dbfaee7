"""Two real processes on loopback, under MultiWorkerMirroredStrategy."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from am3_tf.config.cluster import Cluster
from am3_tf.data.pipeline import batches
from am3_tf.data.sampling import Episodes
from am3_tf.records.reader import Split
from tests import helpers
from tests.helpers import arrays, last_checkpoint, refused

SETTINGS = {"method": "am3_protonets", "widths": 4, "steps": 12, "eval_every": 0, "seed": 1}
SETTINGS |= {"precision": "float32", "checkpoint_seconds": 0}


def placed(addresses, index):
    return json.dumps(
        {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
    )


@contextlib.contextmanager
def job(data, folders):
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]
    workers = [
        subprocess.Popen(
            [
                sys.executable,
                "-m",
                "am3_tf.train",
                *helpers.flags(data_dir=data, run_dir=folder, **SETTINGS),
            ],
            env=os.environ
            | {
                "TF_CONFIG": placed(addresses, index),
                "CUDA_VISIBLE_DEVICES": "",
                "no_proxy": "127.0.0.1",
            },
        )
        for index, folder in enumerate(folders)
    ]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def test_two_machines_match_one_and_resume_after_one_is_killed(data, tmp_path):
    helpers.call(
        helpers.train_command, data_dir=data, run_dir=tmp_path / "one", replicas=1, **SETTINGS
    )
    # The second machine is given a folder of its own here, to show that it writes nothing.
    with job(data, [tmp_path / "two", tmp_path / "unwritten"]) as workers:
        assert [worker.wait(300) for worker in workers] == [0, 0]
    assert not (tmp_path / "unwritten").exists()
    one, two = (last_checkpoint(tmp_path / name) for name in ("one", "two"))
    for name in one:
        np.testing.assert_allclose(two[name], one[name], 1e-3, 1e-3, err_msg=name)

    killed = tmp_path / "killed"
    with job(data, [killed] * 2) as (chief, other):
        while chief.poll() is None and not any(killed.glob("checkpoints/*.npz")):
            time.sleep(0.002)
        other.kill()
        assert chief.wait(300) != 0
    assert 0 < last_checkpoint(killed)["fact/step"] < 12
    with job(data, [killed] * 2) as workers:
        assert [worker.wait(300) for worker in workers] == [0, 0]
    np.testing.assert_equal(last_checkpoint(killed), two)
    np.testing.assert_equal(arrays(killed / "model.npz"), arrays(tmp_path / "two/model.npz"))


def test_each_machine_reads_only_its_own_pictures(data, monkeypatch):
    split = Split(data, "train")
    episodes = Episodes(split, ways=5, shots=1, queries=7, seed=0, tasks=3)
    (whole,), read, parts = batches(episodes, [0]), [], []
    monkeypatch.setattr(split, "read", lambda at: read.extend(at) or Split.read(split, at))
    for index in range(2):
        monkeypatch.setenv("TF_CONFIG", placed(["a:1", "b:1"], index))
        parts += batches(episodes, [0], Cluster().share)
        assert len(read) == [7 + 10, 15 + 21][index]
    for name in ("support", "queries"):
        np.testing.assert_array_equal(parts[0][name] + parts[1][name], whole[name])


@pytest.mark.parametrize("text", ["workers=2", '{"cluster": {}}', placed(["a:1"], 1), "[1]"])
def test_a_wrong_tf_config_is_named(text, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", text)
    with refused("TF_CONFIG does not place"):
        Cluster()


def test_a_named_chief_comes_first(monkeypatch):
    jobs = {"worker": ["a:1"], "chief": ["b:1"]}
    monkeypatch.setenv(
        "TF_CONFIG", json.dumps({"cluster": jobs, "task": {"type": "worker", "index": 0}})
    )
    assert (Cluster().chief, Cluster().share(5)) == (False, slice(2, 5))
