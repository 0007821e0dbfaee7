import contextlib
import itertools

import numpy as np
import pytest

from am3_tf import storage
from am3_tf.errors import Damaged
from tests.helpers import refused, snapshot


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/mark").write_text("old")
    return storage.Output(tmp_path / "out", "mark", {"mark"}, overwrite=True)


def test_a_folder_is_replaced_only_once_it_is_whole(earlier, tmp_path):
    with earlier.writing() as folder:
        (folder / "mark").write_text("new")
        assert (earlier.path / "mark").read_text() == "old"
    assert snapshot(tmp_path) == {earlier.path / "mark": b"new"}


def test_failed_writes_leave_what_was_there(earlier, tmp_path):
    before = snapshot(tmp_path)
    for writing in (earlier.writing(), storage.new_file(earlier.path / "mark")):
        with pytest.raises(OSError, match="full"), writing:
            raise OSError("full")
        assert snapshot(tmp_path) == before


def test_overwrite_never_removes_a_users_file(earlier):
    with refused("did not make"), earlier.writing():
        (earlier.path / "notes.txt").write_text("mine")
    assert (earlier.path / "notes.txt").read_text() == "mine"


def test_a_kill_between_the_two_renames_loses_nothing(earlier):
    (earlier.staging / "new").mkdir(parents=True)
    earlier.path.rename(earlier.staging / "old")
    earlier.check()
    assert (earlier.path / "mark").read_text() == "old"


def test_two_commands_cannot_write_one_folder(earlier):
    with earlier.writing() as folder:
        with refused("Another command"), earlier.writing():
            pass
        (folder / "mark").write_text("first")
    assert (earlier.path / "mark").read_text() == "first"


def test_no_flipped_byte_changes_stored_arrays_unnoticed(tmp_path):
    np.savez(path := tmp_path / "a.npz", weights=np.arange(4.0), step=7)
    content = path.read_bytes()
    for at, bits in itertools.product(range(len(content)), (1, 0x80)):
        path.write_bytes(content[:at] + bytes([content[at] ^ bits]) + content[at + 1 :])
        with contextlib.suppress(Damaged), storage.read_arrays(path) as stored:
            assert (stored["weights"].tolist(), stored["step"]) == ([0, 1, 2, 3], 7)
