import os
from pathlib import Path

import pytest

from limeline.errors import InputError
from limeline.state.storage import write_file


def test_a_named_pipe_is_written_through_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_file(pipe, b"figures")
    assert pipe.is_fifo() and os.read(reader, 100) == b"figures"
    os.close(reader)


def test_a_link_stays_a_link(tmp_path):
    (link := tmp_path / "latest.html").symlink_to(tmp_path / "reports" / "17.html")
    write_file(link, b"report")
    assert link.is_symlink() and (tmp_path / "reports" / "17.html").read_bytes() == b"report"


@pytest.mark.parametrize("name", [".", "..", "folder", "file/under"])
def test_what_cannot_be_a_file_is_a_plain_error(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("folder").mkdir()
    Path("file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        write_file(Path(name), b"")
