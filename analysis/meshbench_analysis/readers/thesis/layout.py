"""Which folders of a thesis run are read, and why the others are not."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from meshbench.results.files import UnreadableFileError, read_json
from meshbench_analysis.data.text import listed, one_line

PROFILES = ("baseline", "low", "medium", "high")
PARALLEL = "parallel_tcp_iperf3.json"
_ONCE_A_VPN = ("connection_timings.json", "reboot_connection_timings.json")  # under its baseline
HOST_TESTS = (
    "tcp_iperf3.json", "udp_iperf3.json", "ping.json", "qperf.json", "nix_cache.json",
    "rist_stream.json", *_ONCE_A_VPN,
)  # fmt: skip

_HOST_FOLDER = re.compile(r"(\d{1,4})_([\w.-]+)")
_RESULT = re.compile(rf"(?<![a-z])({'|'.join(name[:-5] for name in HOST_TESTS)})(?![a-z]).*\.json")
# What file managers and people add to the name of a copy.
_COPY_WORD = r"(copy|kopie|copie|copia|bak|backup|bkp|old|orig|original|prev|saved?|te?mp)"
_BEFORE_COPY = rf"({_COPY_WORD}( of |[ ._-]))?"
_AFTER_COPY = rf"([ ._-]+{_COPY_WORD}[\d ._-]*| ?\(\d+\)| \({_COPY_WORD}.*\)|[ .]\d+|~)*"


@dataclass(frozen=True)
class Folder:
    """One VPN under one profile."""

    path: Path
    vpn: str
    profile: str
    hosts: dict[Path, dict[str, Path]]  # the test files in each host's folder
    parallel: Path | None

    @property
    def tests(self) -> set[str]:
        names = {name for files in self.hosts.values() for name in files}
        return names | {PARALLEL} if self.parallel else names


def is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "__"))


def host_of(folder: Path) -> tuple[int, str]:
    """Its place in the ring, and its name."""
    place, _, name = folder.name.casefold().partition("_")
    return int(place), name


def looks_like_result(file: Path) -> bool:
    name = file.name.casefold()
    if not (_RESULT.search(name) or (".json" in name and _HOST_FOLDER.match(file.parent.name))):
        return False
    try:
        return isinstance(read_json(file), dict)
    except UnreadableFileError:
        return True


def is_thesis_run(path: Path) -> bool:
    return any(candidates(path))


def candidates(run: Path) -> Iterator[Folder]:
    for target in _entries(run):
        for folder in _entries(target) if target.name.casefold() != "general" else ():
            entries, hosts = _by_name(folder), {}
            for host in _entries(folder):
                files = _by_name(host) if _HOST_FOLDER.fullmatch(host.name) else {}
                if known := {name: files[name] for name in HOST_TESTS if name in files}:
                    hosts[host] = known
            if hosts or PARALLEL in entries:
                profile = one_line(folder.name).casefold().removesuffix("_impairment")
                vpn = one_line(target.name).casefold()
                yield Folder(folder, vpn, profile, hosts, entries.get(PARALLEL))


class FolderTree:
    def __init__(self, run: Path) -> None:
        self._run = run
        self._left_out: dict[Path, str] = {}
        self.folders = self._originals(list(candidates(run)))
        self._drop_copied_hosts()
        self._account_for_the_rest()

    def warnings(self) -> list[str]:
        left_out = [f"{self.name(p)} is left out: {why}." for p, why in self._left_out.items()]
        return left_out + list(self._gaps())

    def name(self, path: Path) -> str:
        return one_line(path.relative_to(self._run).as_posix())

    def _originals(self, found: list[Folder]) -> list[Folder]:
        vpns = {each.path.parent for each in found}
        copies = {path for path in vpns if self._is_copy(path, vpns)}
        chosen: dict[tuple[str, str], Folder] = {}
        for folder in found:
            siblings = [each.path for each in found if each.path.parent == folder.path.parent]
            if folder.path.parent in copies or self._is_copy(folder.path, siblings):
                continue
            first = chosen.setdefault((folder.vpn, folder.profile), folder)
            if first is not folder:
                why = f"{self.name(first.path)} has the same VPN and profile"
                self._left_out[folder.path] = why
        return list(chosen.values())

    def _is_copy(self, path: Path, siblings: Collection[Path]) -> bool:
        name = path.name.casefold()
        for other in sorted(sibling for sibling in siblings if len(sibling.name) < len(name)):
            original = other.name.casefold()
            if original in name and re.fullmatch(
                f"{_BEFORE_COPY}{re.escape(original)}{_AFTER_COPY}", name
            ):
                why = f"it is named like a copy of {other.name}. Rename it, if it is not one"
                self._left_out[path] = why
                return True
        return False

    def _drop_copied_hosts(self) -> None:
        """A place in the ring has one host, and a host one place: as most folders have it."""
        seen = [host_of(host) for folder in self.folders for host in folder.hosts]
        ranked = sorted(set(seen), key=lambda host: (-seen.count(host), len(host[1]), host))
        for folder in self.folders:
            kept: list[Path] = []
            for path in sorted(folder.hosts, key=lambda p: (ranked.index(host_of(p)), len(p.name))):
                place, name = host_of(path)
                rivals = [host_of(each) for each in kept]
                rivals += [
                    h for h in ranked if h[0] == place and name != h[1] and name.startswith(h[1])
                ]
                if rival := next((h for h in rivals if h[0] == place or h[1] == name), None):
                    self._left_out[path] = f"that host of the ring is {rival[0]}_{rival[1]}"
                    del folder.hosts[path]
                else:
                    kept.append(path)

    def _account_for_the_rest(self) -> None:
        read = {file for f in self.folders for files in f.hosts.values() for file in files.values()}
        read |= {folder.parallel for folder in self.folders if folder.parallel}
        used = {parent for file in read for parent in file.parents}
        visited = set()

        def unreadable(error: OSError) -> None:
            self._left_out[Path(error.filename)] = f"it cannot be read: {error.strerror}"

        for top, folders, files in os.walk(self._run, onerror=unreadable, followlinks=True):
            here = Path(top)
            # General/comparison holds aggregates of the files that are read.
            aggregates = self.name(here).casefold() == "general/comparison"
            if aggregates or here in self._left_out or here.resolve() in visited:
                folders.clear()
                continue
            visited.add(here.resolve())
            folders[:] = sorted(name for name in folders if not is_hidden(here / name))
            for file in (here / name for name in sorted(files)):
                if file in read or is_hidden(file):
                    continue
                stray = next(
                    p
                    for p in [*reversed(file.parents), file]
                    if p not in used and p != self._run and p.is_relative_to(self._run)
                )
                if stray in self._left_out:
                    continue
                if not file.exists():
                    self._left_out[file] = "it is a link that leads nowhere"
                elif looks_like_result(file) or (here / "attempts").is_dir():
                    self._left_out[stray] = (
                        f"{self.name(file) if stray != file else 'it'} is not a known test at "
                        "VPN/PROFILE/N_HOST/TEST.json. Move it there, or name its run as well"
                    )

    def _gaps(self) -> Iterator[str]:
        """What no VPN has under a profile was not run. What only some have is missing."""
        present = {(folder.vpn, folder.profile) for folder in self.folders}
        for vpn, path in {folder.vpn: folder.path.parent for folder in self.folders}.items():
            if lacking := sorted({p for _, p in present if (vpn, p) not in present}):
                yield f"{self.name(path)} has no results for {listed(lacking)}, as other VPNs do."
        for folder in self.folders:
            others = [each for each in self.folders if each is not folder]
            siblings = [other for other in others if other.profile == folder.profile]
            kind = "VPNs"
            if all(other.vpn == folder.vpn for other in others):
                siblings, kind = others, "profiles"
            missing = {name for sibling in siblings for name in sibling.tests} - folder.tests
            if folder.profile != PROFILES[0]:
                missing -= set(_ONCE_A_VPN)
            if missing:
                yield (
                    f"{self.name(folder.path)} lacks {listed(sorted(missing))}, which other {kind} "
                    "have. That is shown as not measured."
                )


def _entries(path: Path) -> list[Path]:
    try:
        entries = [entry for entry in path.iterdir() if not is_hidden(entry)]
    except OSError:
        return []  # the layout's warnings name it
    return sorted(entries, key=lambda entry: (entry.name.casefold(), entry.name))


def _by_name(path: Path) -> dict[str, Path]:
    return {entry.name.casefold(): entry for entry in _entries(path)}
