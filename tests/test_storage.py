import pytest

from am3_tf import storage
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
