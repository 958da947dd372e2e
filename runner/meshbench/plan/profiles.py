"""A profile by its name or in netem's own words, and a tuning by its name."""

from meshbench.catalog.loading import Catalog
from meshbench.model.errors import BadInputError
from meshbench.model.names import resolve_name
from meshbench.model.netem import KEYWORDS, parse_netem
from meshbench.model.trial import DEFAULT_TUNING
from meshbench.results.manifest import Profile, Tuning

_THESIS_PROFILES = ("low", "medium", "high")


def choose_profile(spec: str, catalog: Catalog) -> Profile:
    words = spec.lower().split()
    if len(words) > 1 or (words and words[0] in KEYWORDS and words[0] not in catalog.profiles):
        try:
            parse_netem(spec)
        except ValueError as error:
            raise BadInputError(f"--profile {spec!r}: {error}.") from error
        return Profile(name=" ".join(words), netem=" ".join(words))
    name = resolve_name("profile", spec, profiles_by_delay(catalog))
    profile = catalog.profiles[name]
    return Profile(name=name, netem=profile.words, description=profile.description)


def choose_tuning(spec: str, catalog: Catalog) -> Tuning:
    name = resolve_name("tuning", spec, [DEFAULT_TUNING, *catalog.tunings])
    if name == DEFAULT_TUNING:
        return Tuning(name=name)
    tuning = catalog.tunings[name]
    return Tuning(
        name=name,
        description=tuning.description,
        sysctls={key: str(value) for key, value in tuning.sysctls.items()},
        congestion_control=tuning.congestion_control,
        qdisc=tuning.qdisc,
    )


def profiles_by_delay(catalog: Catalog) -> list[str]:
    profiles = catalog.profiles
    return sorted(profiles, key=lambda name: parse_netem(profiles[name].words).longest_rtt_ms)


def profile_warnings(profile: Profile) -> list[str]:
    # The thesis's own keep their correlation, and reorder through their jitter all the same.
    if profile.name in _THESIS_PROFILES or not parse_netem(profile.netem).has_correlation:
        return []
    return [
        f"The profile {profile.name!r} sets a correlation, with which netem's rare events become "
        "far rarer than asked. Leave it out; for bursts of loss, use `loss gemodel`."
    ]
