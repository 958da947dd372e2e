import socket
from pathlib import Path

import pytest

from meshbench.model.errors import HostError, MissingRequirementError
from meshbench.rigs.ssh.connection import SshHost
from meshbench.rigs.ssh.targets import Target, parse_hosts
from meshbench.rigs.ssh.testbed import SshTestbed
from meshbench.system.host import shell, wait_until
from ssh.client import make_key


@pytest.fixture
def host(client, tmp_path_factory):
    client.trust("first", client.host_key)
    host = SshHost(Target("lom", 1, "first"), tmp_path_factory.mktemp("s"), "test")
    host.connect()
    yield host
    host.disconnect()


def refusal(*specs, programs=None):
    rig = SshTestbed(parse_hosts(specs, {}), programs)
    with pytest.raises(MissingRequirementError) as caught, rig:
        pass
    problems = {}
    for line in str(caught.value).splitlines()[1:]:
        name, _, problem = line.strip().partition(": ")
        problems[name] = problems.get(name, "") + problem + "\n"
    return problems


def test_arguments_and_input_arrive_unchanged(host):
    words = ["", "two words", "it's", 'a "b" \\ \\\\', "$HOME `id` $(id)", "*", "a\nb", "é;&|~!"]
    assert host.succeed(["printf", "%s\\0", *words]).split("\0")[:-1] == words
    assert host.run(["cat"], stdin=bytes(range(256))).stdout == bytes(range(256))


def test_a_commands_own_255_is_not_a_lost_host(host):
    assert host.run(shell("exit 255")).returncode == 255


def test_the_host_enforces_a_jobs_deadline(host):
    done = host.start(["sleep", "100"], deadline=0.2).finish()
    assert (done.ending, done.exit_status) == ("deadline", 124)


def test_more_jobs_than_sshd_allows_sessions_keep_their_output_clean(host):
    jobs = [host.start(shell("echo $1; exec sleep 100", str(n)), deadline=100) for n in range(5)]
    assert wait_until(lambda: all(job.output() for job in jobs), 60)
    outputs = [(done.stdout, done.stderr) for done in (job.stop() for job in jobs)]
    assert outputs == [(f"{n}\n", "") for n in range(5)]


def test_a_lost_connection_ends_jobs_and_fails_commands(host):
    job = host.start(shell("echo $$; exec sleep 100"), deadline=100)
    assert wait_until(job.output, 60)
    process = Path("/proc", job.output().strip(), "cwd")
    assert process.exists()
    host.disconnect()
    assert wait_until(lambda: not process.exists(), 30)
    assert job.finish().exit_status != 0
    with pytest.raises(HostError, match="lom has dropped out"):
        host.run(["true"])


@pytest.mark.parametrize("checking", ["yes", "accept-new", "no"])
def test_a_changed_host_key_is_refused(client, tmp_path, checking):
    client.configure(f"StrictHostKeyChecking {checking}")
    client.trust("first", make_key(tmp_path / "earlier_key"))
    client.trust("second", client.host_key)
    known = client.known_hosts.read_text()
    problems = refusal("lom=first", "yuki=second")
    assert problems["lom"].startswith("its host key has changed")
    assert problems["lom"].count("\n") == 1  # nothing was asked of it
    assert "host key" not in problems["yuki"]
    assert client.known_hosts.read_text() == known


def test_all_that_is_missing_is_reported_at_once(client):
    client.trust("first", client.host_key)
    programs = {"sh": "Unused.", "no-such-tool": "Install it.", "nor; this": "And this."}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        client.configure(f"Host deaf\nHostName 127.0.0.1\nPort {deaf.getsockname()[1]}")
        problems = refusal("lom=first", "yuki=second", "luna=deaf", programs=programs)
    assert "sudo does not work" in problems["lom"]
    assert "no-such-tool is missing. Install it.\nnor; this is missing." in problems["lom"]
    assert "Unused" not in problems["lom"]
    assert "host key is not known yet. Run `ssh second`" in problems["yuki"]
    assert "Connection refused" in problems["luna"]
