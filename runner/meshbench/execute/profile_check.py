"""Applies a profile, and measures it on every link of the ring before it is used."""

import contextlib
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from meshbench.execute.bottleneck_check import (
    CheckedBottleneck,
    HostPair,
    check_bottlenecks,
    has_its_queues,
)
from meshbench.execute.damage_check import damaged_pings, mtu_discrepancy, require_checked_replies
from meshbench.execute.evidence import minus
from meshbench.model.errors import HostError, MissingRequirementError
from meshbench.model.events import Impair
from meshbench.model.impairment import Impairment
from meshbench.model.network import Link, Profile
from meshbench.model.reading import TrialError
from meshbench.model.records import Command, ImpairmentCounters, ProfileCheck, now
from meshbench.network.lateness import late_ms_per_packet, machine_was_paused
from meshbench.network.verification import (
    Probing,
    discrepancy,
    disorder,
    expectation,
    probing,
    tampering_discrepancy,
    tolerated_delay_ms,
)
from meshbench.rigs.rig import Testbed
from meshbench.system.host import in_parallel
from meshbench.workloads.support.pings import Pings, parse_pings, ping_command

Probed = tuple[Pings, Command]
CleanRtts = dict[Link, list[float]]  # in milliseconds, before the profile

# A busy moment can spoil one measurement. A profile that is not in effect spoils them all.
_TRIES = 3
_CLEAN = Probing(count=100, interval=0.002)
_CONFIRMING_PINGS = 30
_LAN_MS = 8


def verify_profile(
    testbed: Testbed,
    profile: Profile,
    event: Impair,
    repeat: int,
    record: Callable[[ProfileCheck], None],
) -> CleanRtts:
    """Applies it, and raises unless it is in effect. The clean link has nothing to verify."""
    netem = event.impairment
    pending, checks = testbed.probed_links, list[ProfileCheck]()
    rtts: CleanRtts = {}
    for retries in range(_TRIES):
        # Each try has its own clean pings, since the path or the machine's load may have changed.
        testbed.apply(replace(event, impairment=Impairment()))
        clean = _probe_clean(testbed, pending)
        pending = list(clean)
        rtts |= {(a.name, b.name): pings.rtts for (a, b), (pings, _) in clean.items()}
        if not profile.netem:
            break
        # With the same seed, the same unlucky draws would fail again.
        testbed.apply(replace(event, seed=event.seed + retries))
        require_checked_replies(testbed.edges, netem)
        started, began = now(), time.monotonic()
        queues = check_bottlenecks(testbed, netem, pending)
        clock, before = time.monotonic(), _counters(testbed)
        damaged = damaged_pings(testbed.edges, netem)
        probed = _probe(testbed, pending, probing(netem), netem, "impaired")
        common = {
            "profile": profile.name,
            "repeat": repeat,
            "started": started,
            "elapsed": time.monotonic() - began,
            "backend": testbed.info.backend,
        }
        excused_ms = _excused_ms(minus(_counters(testbed), before), time.monotonic() - clock)
        sent, copies = (
            sum(getattr(p, n) for p, _ in probed.values()) for n in ("sent", "duplicates")
        )
        damaged = damaged_pings(testbed.edges, netem) - damaged
        tampering = tampering_discrepancy(netem, sent, copies, damaged)
        latest = {
            link: _check(
                common, netem, link, clean[link], probed[link], excused_ms, queues, tampering
            )
            for link in probed
        }
        pending = [link for link, check in latest.items() if check.problem]
        checks = [check for check in checks if not check.problem] + list(latest.values())
        if not pending:
            break
    for check in checks:
        record(check)
    if problem := next((check.problem for check in checks if check.problem), ""):
        raise MissingRequirementError(
            f"{problem}. The run stops here, since its numbers would be wrong. Look for another "
            "qdisc or firewall rule on that path, or for other work on the cores."
        )
    if not (checks if profile.netem else rtts):
        raise HostError(f"The profile {profile.name!r} cannot be verified: the hosts are away.")
    return rtts


def confirm_profile(testbed: Testbed, event: Impair, clean: CleanRtts) -> bool:
    """Applies one that has been verified elsewhere. False if a few pings cannot vouch for it."""
    netem, links = event.impairment, testbed.probed_links
    testbed.apply(event)
    if netem == Impairment():
        return True
    is_plain = tolerated_delay_ms(netem, _CONFIRMING_PINGS, 0)[0] > 0 or not netem.touches_packets
    if not is_plain or any((a.name, b.name) not in clean for a, b in links):
        return False
    probes = Probing(_CONFIRMING_PINGS, probing(netem).interval)
    probed = _probe(testbed, links, probes, netem, "impaired")
    return len(probed) == len(links) and not any(
        discrepancy(netem, pings.sent, pings.rtts, clean[link[0].name, link[1].name], 0)
        or mtu_discrepancy(netem, link)
        or not has_its_queues(testbed, netem, link)
        for link, (pings, _) in probed.items()
    )


def own_rtt(testbed: Testbed) -> float:
    """Seconds between the farthest of real hosts. In coarse steps, so that shards get one plan."""
    clean = _probe_clean(testbed, testbed.probed_links).values()
    ms = max((min(pings.rtts) for pings, _ in clean), default=0)
    return 2 ** math.ceil(math.log2(ms)) / 1e3 if ms > _LAN_MS else 0.0


def _counters(testbed: Testbed) -> ImpairmentCounters:
    """Only the emulator counts its lateness."""
    return (
        testbed.impairment_counters()
        if testbed.info.backend == "emulator"
        else ImpairmentCounters()
    )


def _excused_ms(counters: ImpairmentCounters, seconds: float) -> float:
    """A hypervisor's pauses need not end a run, since each trial is checked for lateness too."""
    return 2 * late_ms_per_packet(counters) if machine_was_paused(counters, seconds) else 0.0


def _probe_clean(testbed: Testbed, links: list[HostPair]) -> dict[HostPair, Probed]:
    clean = _probe(testbed, links, _CLEAN, Impairment(), "clean")
    for (source, target), (pings, _) in clean.items():
        if not pings.replies:
            raise MissingRequirementError(
                f"{source.name} gets no answer to pings from {target.name} at {target.address}. "
                "Let the hosts reach each other, by ICMP too."
            )
    return clean


def _probe(
    testbed: Testbed, links: list[HostPair], probes: Probing, netem: Impairment, role: str
) -> dict[HostPair, Probed]:
    """Without the links of a host that is away: its trials will fail by themselves."""
    rtt = netem.longest_rtt_ms / 1e3

    def ping(link: HostPair) -> Probed | None:
        argv = ping_command(link[1].placement.reached_at[0], probes.count, probes.interval, rtt)
        deadline = 30 + probes.count * max(probes.interval, 0.01)
        with contextlib.suppress(HostError):
            command = link[0].start(argv, deadline=deadline, role=role).finish()
            for host in link:
                host.succeed(["true"])
            try:
                return parse_pings(command), command
            except TrialError as error:
                raise MissingRequirementError(f"Cannot verify the profile: {error}.") from error
        return None

    # At this pace ping spins, and virtual hosts that all spin at once delay each other's answers.
    answers = in_parallel(ping, links) if testbed.info.shared_cores else map(ping, links)
    return {link: got for link, got in zip(links, answers, strict=True) if got}


def _check(
    common: dict[str, Any],
    netem: Impairment,
    link: HostPair,
    clean: Probed,
    impaired: Probed,
    excused_ms: float,
    queues: dict[HostPair, CheckedBottleneck],
    tampering: str,
) -> ProfileCheck:
    pings, expected = impaired[0], expectation(netem)
    clean_rtt = statistics.median(clean[0].rtts)
    clean_loss = clean[0].loss_percent / 100
    wrong = discrepancy(netem, pings.sent, pings.rtts, clean[0].rtts, clean_loss, excused_ms)
    wrong = wrong or disorder(netem, [reply.sequence for reply in pings.replies])
    wrong = wrong or tampering or mtu_discrepancy(netem, link)
    found = [queues[way] for way in (link, (link[1], link[0])) if way in queues]
    where = f"from {link[0].name} to {link[1].name}"
    for bottleneck, fault in reversed(found):
        if fault:
            where, wrong = f"from {bottleneck.source} to {bottleneck.target}", fault
    return ProfileCheck(
        **common,
        source=link[0].name,
        target=link[1].name,
        probes=pings.sent,
        expected_rtt_ms=expected.rtt_ms,
        measured_rtt_ms=statistics.fmean(pings.rtts) - clean_rtt if pings.rtts else None,
        clean_rtt_ms=clean_rtt,
        expected_loss_percent=100 * expected.loss,
        measured_loss_percent=pings.loss_percent,
        bottlenecks=[bottleneck for bottleneck, _ in found],
        problem=wrong and f"The profile {common['profile']!r} is not in effect {where}: {wrong}",
        commands=[clean[1], impaired[1]],
    )
