"""What a profile does, for a reader who does not know netem."""

from collections.abc import Iterable

from meshbench.model.impairment import Impairment
from meshbench.model.network import Profile
from meshbench.network.prediction import predict
from meshbench_analysis.data.text import listed, profile_title

_UNRECORDED = "an impairment that was not recorded"


def known_by_name(name: str) -> Profile:
    """For data that names a profile and may not say what it was."""
    return Profile(name=name, description="" if name == "baseline" else _UNRECORDED)


def is_clean(profile: Profile) -> bool:
    return profile.description != _UNRECORDED and not any(
        map(_effects, profile.impairment.directions)
    )


def loss_share(profile: Profile) -> float:
    return max(predict(direction).loss for direction in profile.impairment.directions)


def numbers_of(profile: Profile) -> dict[tuple[str, str], float | None]:
    """By netem's word, and the unit in the name of its column."""
    netem = profile.impairment
    return {
        ("delay", "ms"): netem.delay_ms,
        ("jitter", "ms"): netem.jitter_ms,
        ("loss", "percent"): 100 * loss_share(profile),
        ("reorder", "percent"): 100 * netem.reorder.probability,
        ("duplicate", "percent"): 100 * netem.duplicate,
        ("corrupt", "percent"): 100 * netem.corrupt,
        ("mtu", ""): netem.mtu,
        ("rate", "mbit"): netem.rate_mbit,
        ("limit", ""): netem.limit,
    }


def in_words(profile: Profile) -> str:
    if profile.description == _UNRECORDED:
        return _UNRECORDED
    there, back = (listed(_effects(direction)) for direction in profile.impairment.directions)
    if there == back:
        return f"{there}, each way" if there else "a clean link"
    return f"{there or 'clean'} one way; {back or 'clean'} back"


def explanations(profiles: Iterable[Profile]) -> tuple[str, ...]:
    """For a figure or table, which travels alone. A name in netem's words explains itself."""
    named = {profile.name: profile for profile in profiles if " " not in profile.name}
    return tuple(f"{profile_title(name)}: {in_words(each)}" for name, each in named.items())


def _effects(netem: Impairment) -> list[str]:
    bursts = " in bursts" if netem.burst_loss else ""
    loss = predict(netem).loss if bursts else netem.loss.probability
    amounts = [
        (float(f"{100 * loss:.2g}") if bursts else 100 * loss, f"% loss{bursts}"),
        (netem.delay_ms, " ms delay"),
        (netem.jitter_ms, " ms jitter"),
        (100 * netem.reorder.probability, "% reordering"),
        (100 * netem.duplicate, "% duplicates"),
        (100 * netem.corrupt, "% corruption"),
        (netem.rate_mbit, " Mbit/s"),
        (netem.limit, " packets of queue"),
        (netem.mtu, " bytes of MTU"),
    ]
    return [f"{float(f'{amount:.4g}'):g}{words}" for amount, words in amounts if amount]
