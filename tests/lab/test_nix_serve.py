"""nix-serve is used only if it works, and is ready before the clock starts."""

import sys

import pytest

from meshbench.results.run import Run
from running import measure

# Like nix-serve, it listens at once, and each of its workers takes one connection at a time.
SERVER = """
import functools, http.server, os, socketserver, sys, time
def note(event):
    with open(EVENTS, "a") as file: print(event, file=file)
class Files(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments): pass
    def do_GET(self):
        if self.path == "/nix-cache-info": note("copy")
        FAULT
        super().do_GET()
socketserver.UnixStreamServer.request_queue_size = 100
handler = functools.partial(Files, directory=os.environ["NIX_REMOTE"] + "/../cache")
server = socketserver.UnixStreamServer(sys.argv[2], handler)
note("listening")
worker = next((number for number in range(1, 5) if not os.fork()), 0)
time.sleep(0.3 * worker)
note("worker")
server.serve_forever()
"""


@pytest.fixture
def copy_with(tmp_path, monkeypatch):
    def copy(fault):
        script = SERVER.replace("EVENTS", repr(str(tmp_path / "events"))).replace("FAULT", fault)
        (tmp_path / "nix-serve").write_text(f"#!{sys.executable}\n{script}")
        (tmp_path / "nix-serve").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        options = {"vpns": ["internal"], "workloads": ["nix-cache"], "repeats": 1, "links": 1}
        (result,) = measure(tmp_path / "run", **options)
        assert result.reading, result.outcome
        return result.attempts[-1].facts["cache_server"], Run(tmp_path / "run").manifest

    return copy


def test_every_worker_is_up_before_the_copy_begins(copy_with, tmp_path):
    server, manifest = copy_with("pass")
    assert server == "nix-serve" and not manifest.warnings
    events = (tmp_path / "events").read_text().rpartition("listening")[2].split()
    assert events == ["worker"] * 5 + ["copy"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("os.killpg(0, 9)", "it exited with"),
        ("return self.send_error(500)", "it answered 500"),
        ("if self.path.endswith('.nar'): return self.do_HEAD()", "it sent 0 of a path's"),
    ],
)
def test_one_that_does_not_work_gives_way_to_static_files(copy_with, fault, reason):
    server, manifest = copy_with(fault)
    (warning,) = manifest.warnings
    assert server == "static files" and "served as static files" in warning and reason in warning
    assert "nix-serve" not in manifest.hosts[0].tools
