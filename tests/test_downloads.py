"""The catalogue, against a server on the loopback interface."""

import hashlib
import http.server
import socket
import threading

import pytest

import scratchnn as nn
from scratchnn.datasets import catalogue, ptb

BOOK = b"some words\n" * 40 + b"THE END\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = {"/page": b"\n<!DOCTYPE html><p>THE END", "/short": BOOK[:99]}.get(self.path, BOOK)
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(body) + 50 * (self.path == "/cut")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """serve(items) makes them the catalogue's only corpus, ptb."""
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.asked = []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCRATCHNN_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def offer(items, port=server.server_port):
        url = f"http://127.0.0.1:{port}/{{}}"
        entry = {"kind": "text", "url": url, "items": items, "last_words": "THE END"}
        monkeypatch.setattr(catalogue, "entries", lambda: {"ptb": entry})
        return server.asked

    yield offer
    server.shutdown()
    server.server_close()


def test_a_corpus_is_downloaded_once(serve):
    checksum = hashlib.sha256(BOOK).hexdigest()
    asked = serve({f"ptb.{name}.txt": checksum for name in ("train", "valid", "test")})
    corpus, word_to_id, id_to_word = ptb.load_data("val")
    assert list(word_to_id) == ["some", "words", "<eos>", "THE", "END"] and id_to_word[1] == "words"
    assert corpus.tolist() == [0, 1, 2] * 40 + [3, 4, 2]
    assert len(catalogue.fetch("ptb")) == 3 and len(asked) == 3


@pytest.mark.parametrize(
    ("item", "checksum", "message"),
    [
        ("cut", None, "IncompleteRead"),
        ("short", None, "not the whole file"),
        ("book.zip", None, "not the whole file"),
        ("book", "0" * 64, "checksum is wrong"),
        ("page", None, "a web page"),
        ("missing", None, "404"),
        ("no-network", None, "onnection"),
    ],
)
def test_a_failed_download_leaves_a_clean_cache(item, checksum, message, serve, tmp_path):
    with socket.socket() as deaf:  # a port of ours that nothing listens on
        deaf.bind(("127.0.0.1", 0))
        serve({item: checksum}, *[deaf.getsockname()[1]] * (item == "no-network"))
        with pytest.raises(nn.InputError, match=f"(?s){message}.*by hand, save it as .*{item}"):
            catalogue.fetch("ptb")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_file_supplied_by_hand_or_by_path_is_not_downloaded(serve, tmp_path):
    asked = serve({"book": None})
    (tmp_path / "cache" / "ptb").mkdir(parents=True)
    (tmp_path / "cache" / "ptb" / "book").write_text("by hand")
    assert catalogue.open_sources(["PTB"], "text", "utf-8")[0].text == "by hand"
    (tmp_path / "ptb").write_text("a path")
    assert catalogue.open_sources(["ptb"], "text", "utf-8")[0].text == "a path"
    for source, message in [("ptb.txt", "No such file"), ("ptb:../x", "there is no ptb:")]:
        with pytest.raises(nn.InputError, match=message):
            catalogue.open_sources([source], "text", "utf-8")
    assert asked == []
