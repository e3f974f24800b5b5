import gzip

import pytest
from helpers import saved, zipped

import scratchnn as nn
from scratchnn.datasets.corpus import joined, read_corpus
from scratchnn.text import files


def test_a_folder_leaves_out_what_is_not_text(tmp_path, capsys):
    for name, content in [("b.src", "two"), ("a.md", "one\n"), (".x", b"\xff"), ("c.png", b"\xff")]:
        saved(tmp_path, name, content)
    assert joined(read_corpus([tmp_path])) == "one\n\ntwo\n" and "c.png" in capsys.readouterr().err


def test_archives_are_limited_and_never_unpacked_to_disk(tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    path = saved(folder, "a.zip", zipped({"../out.txt": "x", "in.txt": "y" * 99}))
    assert [d.text for d in files.read_documents(path)] == ["y" * 99]
    assert list(tmp_path.rglob("*")) == [folder, path]
    with pytest.raises(nn.InputError, match="cannot be unpacked"):
        files.read_documents(saved(folder, "cut.zip", path.read_bytes()[:50]))
    monkeypatch.setattr(files, "MAX_BYTES", 90)
    for archive in (path, saved(folder, "a.gz", gzip.compress(b"y" * 99))):
        with pytest.raises(nn.InputError, match="limit of 90 bytes"):
            files.read_documents(archive)
