"""What differed between two sides besides their results."""

from statistics import median

from meshbench_analysis.commands.compare.sides import Side
from meshbench_analysis.data.text import distinct

# These differ between any two runs.
_INCIDENTAL = ("Measured", "Command", "Seed of the order", "Resumed")
_FACTS = ("duration", "warmup", "quic_stack", "cache_server", "flood_cap_mbit", "not_tuned")


def differences(before: Side, after: Side) -> list[tuple[str, str, str]]:
    """Each thing, as it was on either side."""
    one, other = _surroundings(before), _surroundings(after)
    differing: dict[tuple[str, str, str], list[str]] = {}
    for key in dict.fromkeys([*one, *other]):
        (whose, what), values = key, (one.get(key), other.get(key))
        is_shared = any(k[0] == whose for k in one) and any(k[0] == whose for k in other)
        if values[0] != values[1] and is_shared:
            differing.setdefault((what, values[0] or "none", values[1] or "none"), []).append(whose)
    return [
        (f"{what} ({', '.join(owners)})" if any(owners) else what, old, new)
        for (what, old, new), owners in differing.items()
    ]


def _surroundings(side: Side) -> dict[tuple[str, str], str]:
    """By whose it is and what it is."""
    campaign, trials = side.campaign, side.trials
    found = {("", name): v for name, v in campaign.method.items() if name not in _INCIDENTAL}
    found["", "Hosts"] = ", ".join(campaign.hosts)
    for name, host in campaign.hosts.items():
        found |= {(name, what): value for what, value in host.items() if what != "Tools"}
        for tool in host.get("Tools", "").split(", "):
            program, _, version = tool.partition(" ")
            found[name, program] = version
    for name in distinct(trial.trial.profile for trial in trials):
        whose = "" if side.dimension == "profile" else name
        found[whose, "Profile"] = campaign.profiles[name].netem
    for name in distinct(trial.trial.vpn for trial in trials):
        vpn, whose = campaign.vpns[name], "" if side.dimension == "vpn" else name
        facts = {"VPN version": vpn.version, "Data plane": vpn.data_plane}
        facts["MTU"] = str(vpn.mtu or "")
        for program in distinct(name for build in vpn.builds.values() for name in build):
            digests = (build[program][:12] for build in vpn.builds.values() if program in build)
            facts[f"SHA-256 of {program}"] = ", then ".join(distinct(digests))
        facts |= {f"Setting {key}": value for key, value in vpn.settings.items() if key != "mtu"}
        found |= {(whose, what): value for what, value in facts.items()}
    for trial in trials:
        for name in filter(trial.facts.__contains__, _FACTS):
            found.setdefault((trial.cell.workload, name), trial.facts[name])
    if loads := [trial.metrics["other_load"] for trial in trials if "other_load" in trial.metrics]:
        found["", "CPU taken by other work"] = f"about {round(2 * median(loads)) / 2:g} cores"
    return found
