"""What `gate --expect` holds the new build to, whatever the old one does."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import RootModel, model_validator

from meshbench.catalog import nix
from meshbench.catalog.declarations import Declaration
from meshbench.model.errors import BadInputError
from meshbench.model.metrics import METRICS
from meshbench.model.names import resolve_name
from meshbench.plan.options import RunOptions
from meshbench.plan.request import Request, resolve


class _Entry(Declaration):
    workload: str
    metric: str
    profile: str = "baseline"
    nat: str | None = None
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give atLeast, atMost or both")
        return self


class _Entries(RootModel[dict[str, _Entry]]):
    pass


@dataclass(frozen=True)
class Expected:
    name: str
    request: Request  # of what it is about
    metric: str
    at_least: float | None
    at_most: float | None


def load_expectations(file: Path, gated: RunOptions) -> list[Expected]:
    """Each is measured on its own network, with the gate's VPN, hosts and lengths."""
    query = {"kind": "plain", "file": str(file.absolute())}
    entries = nix.validate(query, _Entries, nix.evaluate([query])[0]).root
    if not entries:
        raise BadInputError(f"{file} holds no expectation. Add one, or leave out --expect.")
    found = []
    for name, entry in entries.items():
        own = replace(gated, workloads=[entry.workload], profiles=[entry.profile], study=None)
        own = replace(own, nats=[entry.nat] if entry.nat else [], path=None, relay_cores=())
        try:
            metric = resolve_name("metric", entry.metric, METRICS)
            found.append(Expected(name, resolve(own), metric, entry.at_least, entry.at_most))
        except BadInputError as error:
            raise BadInputError(f"{file}: {name}: {error}") from error
    return found
