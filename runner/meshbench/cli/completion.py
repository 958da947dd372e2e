"""Names for the shell to complete. They come from the declarations' files, without Nix."""

from collections.abc import Callable


def _declared(pattern: str, *also: str) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        from meshbench.catalog.nix import declarations_root

        files = sorted(declarations_root().glob(pattern))
        return _matching(
            incomplete, *also, *(f.parent.name if "*/" in pattern else f.stem for f in files)
        )

    return complete


def _matching(incomplete: str, *names: str) -> list[str]:
    """The last name of a comma list."""
    earlier, comma, begun = incomplete.rpartition(",")
    return [earlier + comma + name for name in names if name.startswith(begun)]


def one_of(*names: str) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        return _matching(incomplete, *names)

    return complete


def workloads(incomplete: str) -> list[str]:
    from meshbench.workloads.registry import WORKLOADS

    return _matching(incomplete, *WORKLOADS)


vpns = _declared("clanModules/*/vpn.nix", "internal")
profiles = _declared("profiles/*.nix")
tunings = _declared("profiles/tuning/*.nix", "default")
nats = _declared("profiles/nat/*.nix", "all")
studies = _declared("studies/*.nix")
