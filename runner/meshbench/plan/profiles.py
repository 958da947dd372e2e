"""A profile by its name or in netem's own words, and a tuning by its name."""

from pydantic import ValidationError

from meshbench.catalog.loading import Catalog
from meshbench.model.errors import BadInputError
from meshbench.model.names import resolve_name
from meshbench.model.netem import KEYWORDS
from meshbench.model.network import Profile
from meshbench.model.tc_line import is_tc_line, netem_words
from meshbench.model.tuning import Tuning
from meshbench.model.validation import explain
from meshbench.plan.sweeps import typed_sweep

_THESIS_PROFILES = ("low", "medium", "high")


def choose_profiles(text: str, catalog: Catalog) -> list[Profile]:
    """One, or a sweep such as `loss 0..5%`."""
    try:
        return [choose_profile(each, catalog) for each in typed_sweep(text)]
    except ValueError as error:
        raise BadInputError(f"--profile {text[:200]!r}: {error}.") from error


def choose_profile(text: str, catalog: Catalog) -> Profile:
    try:
        words = (netem_words(text) if is_tc_line(text) else text).lower().split()
    except ValueError as error:
        raise BadInputError(f"--profile {text!r}: {error}.") from error
    if is_tc_line(text) and not words:
        return catalog.profiles["baseline"]
    if (
        is_tc_line(text)
        or len(words) > 1
        or (words and words[0] in KEYWORDS and words[0] not in catalog.profiles)
    ):
        try:
            return Profile(name=" ".join(words), netem=" ".join(words))
        except ValidationError as error:
            raise BadInputError(f"--profile {text!r}: {explain(error, Profile)}.") from error
    return catalog.profiles[resolve_name("profile", text, catalog.profiles)]


def choose_tuning(text: str, catalog: Catalog) -> Tuning:
    return catalog.tunings[resolve_name("tuning", text, catalog.tunings)]


def profile_warnings(profile: Profile) -> list[str]:
    # The thesis's own keep their correlation, and reorder through their jitter all the same.
    if profile.name in _THESIS_PROFILES or not profile.impairment.has_correlation:
        return []
    return [
        f"The profile {profile.name!r} sets a correlation, with which netem's rare events become "
        "far rarer than asked. Leave it out; for bursts of loss, use `loss gemodel`."
    ]
