"""Each rule of the conformance check fails on a module that breaks it, and no other rule does."""

import contextlib
import re
import socket
import sys

import pytest

from meshbench.catalog.loading import load_catalog
from meshbench.doctor.conformance import watcher
from meshbench.doctor.conformance.command import check_vpns
from meshbench.model.errors import MeshbenchError
from meshbench.provision.scaffold import write_module
from meshbench.system.scrubbing import Secrets
from vpns.variants import ALL_PASSED, FLAT_ONLY, outcomes, write_variant

# Both are the lab's own: its centre, and the check's stand-in resolver.
PHONES_HOME = f"""after node ''
  ping -c 1 -W 1 "$(ip -4 route show default | cut -d' ' -f3)"
  {sys.executable} -c 'import socket; socket.gethostbyname("updates.vpn.invalid")' || true
''"""
MAKE_KEY = 'echo "k1$(od -An -N16 -tx1 /dev/urandom | tr -d " ")" > "$out/key"'
RANDOM_KEY = f"""{{ hostKeys = {{ secret = [ "key" ]; script = ''{MAKE_KEY}''; }}; }}"""
FIXED_KEY = "f1xedKeyThatIsWrittenInTheModule"

BROKEN = {
    "large packets are dropped": (
        "full-size",
        ["packets of 1450 bytes do not pass from hub to second"],
        'after node "tc qdisc add dev mb-base root tbf rate 1gbit burst 1300 limit 99999"',
    ),
    "the mtu setting is ignored": (
        "full-size",
        ["has MTU 1460, though settings.mtu is 1450"],
        'after node "ip link set mb-base mtu 1460"',
    ),
    "the hub relays": (
        "direct",
        ["what second sent third did not go straight there"],
        """after node (if self.name == hub.name then ''
          echo 1 > /proc/sys/net/ipv4/ip_forward
          echo 0 | tee /proc/sys/net/ipv4/conf/*/send_redirects
        '' else "ip route add 10.110.0.0/25 via 10.110.0.1")""",
    ),
    "the probe denies it": (
        "direct",
        ["the direct probe on hub says no for second"],
        'node // { direct = "false"; }',
    ),
    "a stale lock": (
        "restart",
        ["File exists"],
        'after node "mkdir ${dirs.state}/lock"',
    ),
    "it phones home": (
        "contacts",
        ["gateway, which is not declared", "updates.vpn.invalid, which is not declared"],
        PHONES_HOME,
    ),
    "it cleans up nothing": (
        "leftovers",
        [
            "interface stray on hub",
            "route blackhole 10.111.0.0/24",
            "firewall rule INPUT -p udp",
            "process sleep",
            "file /run/stray on hub",
        ],
        """if self.name != hub.name then node else after node ''
          ip tuntap add stray mode tun || true
          ip route replace blackhole 10.111.0.0/24
          iptables -A INPUT -p udp --dport 4789 -j ACCEPT
          setsid -f sleep 600
          touch /run/stray
          sleep 0.1
        ''""",
    ),
    "a key is logged": (
        "secrets",
        ["key is in the log"],
        """after node "cat ${secret "key"}" """,
        RANDOM_KEY,
    ),
    "a key is public": (
        "secrets",
        ["key is in a public file"],
        "node",
        f"""{{ hostKeys = {{
          secret = [ "key" ]; public = [ "copy" ];
          script = ''{MAKE_KEY}; cp "$out/key" "$out/copy"'';
        }}; }}""",
    ),
    "a key is in the module": (
        "secrets",
        ["key is in node's files or scripts, which go to the Nix store"],
        f'node // {{ files = node.files // {{ password = "{FIXED_KEY}"; }}; }}',
        f'{{ hostKeys = {{ secret = [ "key" ]; script = "echo {FIXED_KEY} > $out/key"; }}; }}',
    ),
}


@pytest.fixture
def check(tunnels, tmp_path, capsys, monkeypatch):
    """Checks a variant of the folder that new-vpn writes, and returns what was printed."""
    monkeypatch.setattr("meshbench.vpn.mesh._DIRECT_SECONDS", 0)
    monkeypatch.setattr("meshbench.doctor.conformance.rules._SHORTEST_WATCH_SECONDS", 0)
    monkeypatch.setattr("meshbench.doctor.conformance.links._ANSWER_SECONDS", 1)

    def run(*changes, passes=False):
        write_variant(tmp_path / "trial", write_module("base", tmp_path) / "vpn.nix", *changes)
        refusal = pytest.raises(MeshbenchError, match="trial did not pass")
        with contextlib.nullcontext() if passes else refusal:
            check_vpns(["trial"], load_catalog([tmp_path]))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_module_fails_its_rule(check, fault):
    rule, reasons, *changes = BROKEN[fault]
    printed = check(*changes)
    unchecked = ["nat", "starts"] if rule in ("full-size", "direct", "restart") else ["nat"]
    expected = ALL_PASSED | dict.fromkeys(unchecked, "not checked") | {rule: "failed"}
    assert outcomes(printed) == expected, printed
    for reason in reasons:
        assert reason in printed


def test_a_daemon_that_dies_shows_its_log_without_its_key(check):
    dies = """service node {
      run = "echo bad option, with key $(cat ${secret "key"}); exit 7";
      post = "sleep 5";
    }"""
    printed = check(dies, RANDOM_KEY)
    assert outcomes(printed)["meshes"] == "failed"
    assert outcomes(printed)["restart"] == "not checked"
    assert "exited 7" in printed
    assert "The log on hub ends:\n  bad option, with key [secret]" in printed
    assert not re.search("k1[0-9a-f]{32}", printed)


def test_nothing_passes_when_the_keys_cannot_be_made(check):
    printed = check("node", '{ hostKeys.script = "echo no entropy >&2; exit 1"; }')
    assert outcomes(printed) == dict.fromkeys(ALL_PASSED, "not checked") | {"meshes": "failed"}
    assert "no entropy" in printed


def test_declared_contacts_pass_and_are_shown(check):
    printed = check(PHONES_HOME, '{ contacts = [ "gateway" "*.vpn.invalid" ]; }', passes=True)
    assert outcomes(printed) == FLAT_ONLY
    assert "gateway, updates.vpn.invalid, as declared" in printed


@pytest.mark.parametrize(
    ("protocol", "first_byte", "expected"),
    [(17, 0, "2001:db8::1"), (58, 128, "2001:db8::1"), (58, 135, None), (0, 58, None)],
    ids=["udp", "ping", "neighbour solicitation", "multicast report"],
)
def test_the_kernels_own_ipv6_packets_are_no_contacts(protocol, first_byte, expected):
    target = socket.inet_pton(socket.AF_INET6, "2001:db8::1")
    packet = bytes([0x60, 0, 0, 0, 0, 8, protocol, 64, *bytes(16), *target, first_byte, *bytes(7)])
    assert watcher.destination(0x86DD, packet) == expected


def test_the_public_half_of_an_identity_is_no_secret():
    public, private = "0a" * 32, "1b" * 32
    secrets = Secrets([("identity", f"{public}:{private}".encode())], [public])
    assert not secrets.published
    assert secrets.found_in({"one": public, "two": private}) == ["identity is in two"]


def test_a_binary_key_is_found_in_hex():
    key = bytes(range(200, 232))
    assert Secrets([("key", key)], []).found_in({"log": f"key={key.hex()}"}) == ["key is in log"]


def test_a_module_that_fails_its_later_starts_does_not_pass(check, tmp_path):
    count = f"echo >> {tmp_path}/starts; test $(wc -l < {tmp_path}/starts) -le 2"
    printed = check(f'after node (if self.name == hub.name then "{count}" else "true")')
    assert outcomes(printed) == ALL_PASSED | {"nat": "not checked", "starts": "failed"}, printed
    assert "start 2:" in printed and "start 3:" in printed
