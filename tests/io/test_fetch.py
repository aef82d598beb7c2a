"""Downloads, from a server on the loopback interface that the tests start."""

import hashlib
import http.server
import socket
import threading

import pytest
from input_files import assert_thickness, load, people, thickness, write

from neurovnn.cli._fetch import fetch as fetch_command
from neurovnn.exceptions import InputError
from neurovnn.io import _fetch, fetch

FILES = {"t.csv": thickness().to_csv().encode(), "info/p.csv": people().to_csv().encode()}
pytestmark = pytest.mark.usefixtures("cache")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, FILES[self.path[1:]]
        server.requests.append(self.path)
        fault = server.fault if self.path == "/info/p.csv" else None
        if fault == "once":
            fault, server.fault = "interrupted", None
        self.send_response(404 if fault == "absent" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if fault == "stalled":
            server.is_over.wait(10)
        else:
            spoilt = {"corrupt": body.replace(b"61.0", b"16.0"), "interrupted": body[:40]}
            self.wfile.write(spoilt.get(fault, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROVNN_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    return tmp_path / "cache"


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault, server.is_over = [], None, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.is_over.set()
        server.shutdown()


def manifest(folder, port):
    text = 'terms = "Ask nicely."\ncitation = "A paper."\n'
    for (name, body), role in zip(FILES.items(), ["thickness", "participants"], strict=True):
        text += (
            f'[[files]]\npath = "{name}"\nrole = "{role}"\nurl = "http://127.0.0.1:{port}/{name}"\n'
            f'sha256 = "{hashlib.sha256(body).hexdigest()}"\n'
        )
    return write(folder / "lab.toml", text)


def held(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_fetch_shows_terms_and_caches_and_loading_never_downloads(tmp_path, server, cache, capsys):
    lab = manifest(tmp_path, server.server_port)
    with pytest.raises(InputError, match=r"has not been downloaded.*neurovnn fetch"):
        load(lab)
    assert server.requests == []

    fetch_command(str(lab))
    assert capsys.readouterr() == (
        f"{cache / 'lab'}\n",
        "lab\nTerms: Ask nicely.\nCite: A paper.\n",
    )
    assert held(fetch(lab)) == FILES
    cohort = load(lab)
    assert_thickness(cohort, thickness())
    assert list(cohort.participants["age"]) == list(people()["age"])
    assert server.requests == ["/t.csv", "/info/p.csv"]


def test_a_download_is_retried_and_gets_ordinary_permissions(tmp_path, server):
    lab, server.fault = manifest(tmp_path, server.server_port), "once"
    folder = fetch(lab)
    assert held(folder) == FILES
    assert server.requests.count("/info/p.csv") == 2
    assert (folder / "t.csv").stat().st_mode == lab.stat().st_mode


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("corrupt", "does not have the manifest's checksum"),
        ("interrupted", "connection broke off"),
        ("stalled", "stopped answering"),
        ("absent", "answered 404"),
    ],
)
def test_a_failed_download_leaves_no_part_behind(
    tmp_path, server, cache, monkeypatch, fault, cause
):
    lab, server.fault = manifest(tmp_path, server.server_port), fault
    with monkeypatch.context() as patch, pytest.raises(InputError, match=cause):
        patch.setattr(_fetch, "_TIMEOUT_SECONDS", 0.3 if fault == "stalled" else 30)
        fetch(lab)
    assert held(cache / "lab") == {"t.csv": FILES["t.csv"]}
    with pytest.raises(InputError, match="has not been downloaded"):
        load(lab)
    server.fault = None
    assert held(fetch(lab)) == FILES
    assert server.requests.count("/t.csv") == 1


def test_offline(tmp_path, cache):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        lab = manifest(tmp_path, deaf.getsockname()[1])
        with pytest.raises(InputError, match="If you are offline") as refusal:
            fetch(lab)
        assert str(cache / "lab" / "t.csv") in str(refusal.value)
        for name, body in FILES.items():
            write(cache / "lab" / name, body)
        assert held(fetch(lab)) == FILES


def test_a_file_changed_since_is_refused_and_fetched_again(tmp_path, server, cache):
    lab = f"{manifest(tmp_path, server.server_port)}={tmp_path / 'elsewhere'}"
    assert fetch(lab) == tmp_path / "elsewhere"
    write(tmp_path / "elsewhere" / "t.csv", thickness(seed=1))
    with pytest.raises(InputError, match=r"t\.csv does not have the checksum"):
        load(lab)
    fetch(lab)
    assert_thickness(load(lab), thickness())
    assert not cache.exists()


def test_a_cache_that_cannot_be_written(tmp_path, server, cache):
    write(cache, "a file")
    with pytest.raises(InputError, match="Set NEUROVNN_DATA"):
        fetch(manifest(tmp_path, server.server_port))


def test_what_cannot_be_fetched_is_explained(capsys):
    with pytest.raises(InputError, match=r"indi/retro/dlbs\.html.*dlbs=FOLDER"):
        fetch("dlbs")
    with pytest.raises(InputError, match="nor one of abide, aomic, camcan"):
        fetch("nothing")
    fetch_command()
    listed = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines())
    assert (len(listed), listed["ixi"], listed["enki"]) == (9, "download", "bring")
