"""Reads one run of the thesis's raw data: <run>/<VPN>/<profile>/<n>_<host>/<test>.json."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from meshbench.model.network import Profile
from meshbench.model.settings import spell_settings
from meshbench.model.trial import ALL_HOSTS, BARE_LINK, Cause, Outcome, Status, Trial
from meshbench.model.validation import ModelT, explain
from meshbench.results.files import UnreadableFileError, child, read_json, validated
from meshbench_analysis.data.campaign import MEASURING, SETTING_UP, WAITING, Campaign, VpnInfo
from meshbench_analysis.data.profile_words import known_by_name
from meshbench_analysis.data.text import counted, one_line
from meshbench_analysis.data.trials import Observation
from meshbench_analysis.readers.thesis import documents, tests
from meshbench_analysis.readers.thesis.layout import PARALLEL, PROFILES, Folder, FolderTree, host_of

TITLES = {
    title.casefold(): title
    for title in (
        "Internal", "WireGuard", "ZeroTier", "Headscale", "Yggdrasil", "Nebula",
        "EasyTier", "VpnCloud", "Hyprspace", "Tinc", "Mycelium",
    )
}  # fmt: skip
# The VPNs that the chapter singles out.
KERNEL_VPN, OFFLOADING_VPN, ROUTING_VPN = "wireguard", "headscale", "mycelium"
# A run does not record its tuning, but this one's send buffer gives it away.
TUNING_BY_SEND_BUFFER = {1572864: "tailscale-style"}


@dataclass(frozen=True)
class _Test:
    workload: str
    settings: dict[str, str]  # where they differ from the quick preset's
    model: type[BaseModel]
    judge: Callable[[Observation, Any], None]
    datagram: int | None = (
        None  # the UDP payload, RTP included, that the tool sends whatever the path
    )

    @property
    def enveloped(self) -> bool:
        return self.model is not documents.ConnectionTimings

    @property
    def unusual(self) -> dict[str, str]:
        return self.settings | {"impair": "batches"}  # netem sat on the sender


def _timing(workload: str, metric: str) -> _Test:
    judge = partial(tests.connection, metric=metric)
    return _Test(workload, {}, documents.ConnectionTimings, judge)


_BOTH = {"direction": "both"}
_TESTS = {
    "tcp_iperf3.json": _Test("tcp", _BOTH, documents.Iperf3, tests.tcp),
    "udp_iperf3.json": _Test("udp", _BOTH | {"rate": "flood"}, documents.Iperf3, tests.udp),
    "ping.json": _Test("ping", {"interval": "0.2"}, documents.PingResult, tests.ping),
    "qperf.json": _Test("quic", {"connections": "8"}, documents.QuicResult, tests.quic, 1280),
    "nix_cache.json": _Test("nix-cache", {"paths": "370"}, documents.Hyperfine, tests.nix_cache),
    "rist_stream.json": _Test("rist", {"payload": "1316"}, documents.Rist, tests.rist, 1328),
    "connection_timings.json": _timing("reconnect", "connect_time"),
    "reboot_connection_timings.json": _timing("reboot", "reconnect_time"),
}
UNUSUAL = {test.workload: test.unusual for test in _TESTS.values()}
UNUSUAL["parallel"] = {"impair": "batches"}  # both directions at once is its default


def read(path: Path, name: str) -> Campaign:
    return _Reader(path, name).read()


def _netem(stored: documents.TcValues | None) -> str:
    if stored is None:
        return ""
    words = []
    if stored.latency_ms:
        words.append(f"delay {stored.latency_ms / 2:g}ms")
        words += [f"{stored.jitter_ms / 2:g}ms"] if stored.jitter_ms else []
    if stored.packet_loss_percent:
        words.append(f"loss {stored.packet_loss_percent / 2:g}%")
    if stored.reorder_percent:
        words.append(f"reorder {stored.reorder_percent / 2:g}%")
        words += [f"{stored.reorder_correlation:g}%"] if stored.reorder_correlation else []
    if stored.bandwidth_mbit:
        words.append(f"rate {stored.bandwidth_mbit:g}mbit")
    return " ".join(words)


class _Reader:
    def __init__(self, path: Path, name: str) -> None:
        order = {profile: place for place, profile in enumerate(PROFILES)}
        self.layout = FolderTree(path)
        self.folders = sorted(
            self.layout.folders,
            key=lambda each: (each.vpn != BARE_LINK, each.vpn, order.get(each.profile, len(order))),
        )
        hosts = sorted({host_of(host) for folder in self.folders for host in folder.hosts})
        self.ring = list(dict.fromkeys(host for _, host in hosts))
        profiles = sorted({folder.profile for folder in self.folders} - set(PROFILES))
        present = [name for name in PROFILES if any(each.profile == name for each in self.folders)]
        self.campaign = Campaign(
            name=name,
            path=path,
            native=False,
            impairs_batches=True,
            description=f"the thesis's harness on {counted(len(self.ring), 'host')}",
            observations=[],
            vpns={},
            profiles={each: known_by_name(each) for each in (*present, *profiles)},
            hosts={host: {} for host in self.ring},
            method={
                "Data": "Raw results in the format of Qubasa/vpn-bench, the harness of the Clan "
                "master's thesis on mesh VPNs",
                "Impairment": "netem on each sender, which impairs whole offload batches and so "
                "favours whatever sends them",
                "Order": "one VPN after another, not interleaved",
            },
        )
        self.send_buffers: set[int] = set()
        self.times: list[int] = []

    def read(self) -> Campaign:
        campaign = self.campaign
        for folder in self.folders:
            self._read_folder(folder)
        campaign.warnings += self.layout.warnings()
        self._read_hardware()
        self._explain_by_mtu()
        tunings = {TUNING_BY_SEND_BUFFER.get(size) for size in self.send_buffers}
        if len(tunings) == 1 and (tuning := tunings.pop()):
            campaign.method["Tuning"] = f"{tuning}, going by the size of TCP's send buffer"
            for trial in campaign.observations:
                trial.trial = trial.trial.model_copy(update={"tuning": tuning})
        if self.times:
            days = [datetime.fromtimestamp(pick(self.times), UTC).date() for pick in (min, max)]
            campaign.method["Measured"] = " to ".join(dict.fromkeys(map(str, days)))
        return campaign

    def _read_folder(self, folder: Folder) -> None:
        title = TITLES.get(folder.vpn, one_line(folder.path.parent.name))
        self.campaign.vpns.setdefault(folder.vpn, VpnInfo(title))
        files = {host_of(host)[1]: known for host, known in folder.hosts.items()}
        for name, test in _TESTS.items():
            # A test that some host ran is missing from the others; one that none ran was not run.
            if any(name in known for known in files.values()):
                for host in self.ring:
                    self._read_test(folder, test, host, files.get(host, {}).get(name), name)
        if folder.parallel:
            judge = partial(tests.parallel, ring=self.ring)
            test = _Test("parallel", {}, documents.ParallelResult, judge)
            self._read_test(folder, test, ALL_HOSTS, folder.parallel, PARALLEL)
        if stored := self._optional(child(folder.path, "tc_settings.json"), documents.TcSettings):
            self._learn_profile(folder, _netem(stored.settings))
        self._read_timing(folder)

    def _learn_profile(self, folder: Folder, words: str) -> None:
        try:
            if not self.campaign.profiles[folder.profile].netem:
                self.campaign.profiles[folder.profile] = Profile(name=folder.profile, netem=words)
        except ValidationError as error:
            where = self.layout.name(folder.path)
            self.campaign.warnings.append(f"{where}/tc_settings.json: {explain(error, Profile)}.")

    def _read_test(
        self, folder: Folder, test: _Test, host: str, file: Path | None, name: str
    ) -> None:
        on_link = test.enveloped and host != ALL_HOSTS
        following = self.ring[(self.ring.index(host) + 1) % len(self.ring)] if on_link else None
        trial = Trial(
            vpn=folder.vpn,
            profile=folder.profile,
            workload=test.workload,
            variant=spell_settings(test.unusual),
            source=host,
            target=following or ALL_HOSTS,
            repeat=1,
        )
        each = Observation(
            trial, Outcome(status=Status.OK), [self.layout.name(file)] if file else []
        )
        each.unusual = test.unusual
        self.campaign.observations.append(each)
        if file is None:
            tests.refuse(each, Status.FAILED, f"{name} is missing, though other hosts have one")
            return
        try:
            document = read_json(file)
            if test.enveloped:
                envelope = validated(file, documents.Envelope, document)
                self._read_meta(each, envelope.meta, on_link)
                if envelope.status == "error":
                    tests.failed_command(each, envelope)
                    if "Message too long" in (envelope.meta.service_logs or ""):
                        each.notes.append("the server logged `sendmsg failed: Message too long`")
                    return
                document = envelope.data
            payload = validated(file, test.model, document)
        except UnreadableFileError as error:
            reason = f"{self.layout.name(file.parent)}/{error}"
            tests.refuse(each, Status.FAILED, reason)
            self.campaign.warnings.append(f"{reason}. Its trial counts as failed.")
            return
        test.judge(each, payload)
        if isinstance(payload, documents.Iperf3):
            self._learn_surroundings(each, payload)

    def _read_meta(self, each: Observation, meta: documents.Meta, on_link: bool) -> None:
        if on_link and meta.target:
            each.trial = each.trial.model_copy(update={"target": one_line(meta.target).casefold()})
        each.attempts = meta.test_attempts
        each.seconds = meta.duration_seconds if meta.test_attempts == 1 else None
        spend = partial(self.campaign.spend, each.trial.vpn, each.trial.profile)
        spend(MEASURING, meta.duration_seconds or 0.0)
        spend(WAITING, meta.vpn_restart_duration_seconds + meta.connectivity_wait_duration_seconds)

    def _learn_surroundings(self, each: Observation, document: documents.Iperf3) -> None:
        start, campaign = document.start, self.campaign
        self.times += filter(None, [start.seconds])
        host = campaign.hosts[each.trial.source]
        if kernel := re.match(r"Linux \S+ (\S+)", start.system_info):
            host.setdefault("Kernel", kernel[1])
        if start.version:
            host.setdefault("Tools", start.version)
        if each.trial.workload != "tcp":
            return
        self.send_buffers.update(filter(None, [start.sndbuf_actual]))
        mtus = [stream.pmtu for step in document.intervals for stream in step.streams]
        vpn = campaign.vpns[each.trial.vpn]
        if vpn.mtu is None and any(mtus) and start.local_host:
            family = 6 if ":" in start.local_host else 4
            campaign.vpns[each.trial.vpn] = replace(vpn, mtu=max(filter(None, mtus)), family=family)

    def _explain_by_mtu(self) -> None:
        """Only the TCP test records the tunnel's MTU, so this waits until every file is read."""
        datagrams = {test.workload: test.datagram for test in _TESTS.values()}
        for trial in self.campaign.observations:
            vpn, datagram = self.campaign.vpns[trial.trial.vpn], datagrams.get(trial.trial.workload)
            if vpn.mtu is None or datagram is None:
                continue
            trial.mtu, trial.mtu_needed = vpn.mtu, vpn.packet_size(datagram)
            # QUIC forbids fragments, so the client gives up without a line of output.
            tool_failed = trial.outcome.reason == tests.NO_OUTPUT
            if trial.trial.workload == "quic" and trial.mtu < trial.mtu_needed and tool_failed:
                reason = f"the tool's first packet needs MTU {trial.mtu_needed}"
                reason += f", and the tunnel has {vpn.mtu}"
                tests.refuse(trial, Status.UNSUPPORTED, reason, Cause.MTU)

    def _read_timing(self, folder: Folder) -> None:
        file = child(folder.path, "timing_breakdown.json")
        if not (timing := self._optional(file, documents.TimingBreakdown)):
            return
        spend = partial(self.campaign.spend, folder.vpn, folder.profile)
        for phase in timing.phases:
            if phase.phase == "vpn_installation":
                spend(SETTING_UP, phase.duration_seconds)
        # The phases pile up from one profile to the next, so only one wait is this profile's.
        steps = [step for phase in timing.phases for step in phase.operations]
        waits = [step.duration_seconds for step in steps if step.name == "tc_stabilization"]
        spend(WAITING, sum(waits[:1]))

    def _read_hardware(self) -> None:
        file = child(child(self.campaign.path, "General"), "hardware.json")
        hardware = self._optional(file, documents.Hardware)
        for machine in hardware.machines if hardware else []:
            host = self.campaign.hosts.get(machine.machine_name.casefold(), {})
            host["CPU"] = f"{machine.vendor} model {machine.model}"
            host["Cores"] = f"{machine.cores} ({machine.threads} threads)"
            host["Memory"] = f"{machine.memory_gb:g} GiB"
            host["Network driver"] = ", ".join(nic.driver for nic in machine.network_controllers)

    def _optional(self, file: Path, model: type[ModelT]) -> ModelT | None:
        try:
            return validated(file, model, read_json(file)) if file.exists() else None
        except UnreadableFileError as error:
            self.campaign.warnings.append(f"{self.layout.name(file.parent)}/{error}.")
            return None
