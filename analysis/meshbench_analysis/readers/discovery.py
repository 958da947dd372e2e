"""Finds the runs under the folders that the user names. Other data there is named with a reason."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench.results.run import RECORD_FOLDERS, Run
from meshbench.system.invocation import command_line
from meshbench_analysis.data.campaign import Campaign
from meshbench_analysis.data.text import one_line
from meshbench_analysis.readers import runs
from meshbench_analysis.readers.thesis import reader as thesis
from meshbench_analysis.readers.thesis.layout import (
    PROFILES,
    is_hidden,
    is_thesis_run,
    looks_like_result,
)

_DEEPEST = 8
_MOST_NAMED = 10
_RECORD = re.compile(r"\d{6}-.*\.json", re.IGNORECASE)
_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".xz", ".zst", ".bz2", ".7z")


def read_campaigns(paths: Sequence[Path]) -> list[Campaign]:
    """Each path is a run in either format, or a folder that holds runs at any depth."""
    searches = [_Search(path) for path in paths]
    found: dict[Path, Campaign] = {}
    for search in searches:
        search.read_into(found)
    campaigns = list(found.values())
    left_out = {path.resolve(): text for s in searches for path, text in s.left_out.items()}
    campaigns[0].unread = [text for path, text in left_out.items() if path not in found]
    campaigns[0].warnings += campaigns[0].unread
    names = Counter(campaign.name for campaign in campaigns)
    for number, campaign in enumerate(campaigns, 1):
        if names[campaign.name] > 1:
            campaign.name = f"{campaign.name} ({number})"
    return campaigns


class _Search:
    def __init__(self, root: Path) -> None:
        self.left_out: dict[Path, str] = {}
        self._root = root
        self._runs: list[Path] = []
        self._seen: set[Path] = set()
        try:
            if not root.is_dir():
                problem = "is not a folder" if root.exists() else "does not exist"
                raise BadInputError(f"{root} {problem}. Name the folder of a run.")
            self._visit(root, 0, within_run=False)
        except OSError as error:
            raise BadInputError(
                f"Cannot read {error.filename or root}: {error.strerror}."
            ) from error

    def read_into(self, found: dict[Path, Campaign]) -> None:
        """One run that cannot be read does not hide those beside it."""
        errors = []
        for path in self._runs:
            try:
                if path.resolve() not in found:
                    found[path.resolve()] = _read(path, self._name(path))
            except BadInputError as error:
                errors.append(error)
                self.left_out[path] = one_line(f"{self._shown(path)} is left out. {error}")
        if errors and len(errors) == len(self._runs):
            raise BadInputError("\n".join(map(str, errors)))
        if not self._runs:
            opening = (
                f"{self._root} holds no results that can be read. Name a folder that "
                f"`{command_line('run')}` wrote (it has a manifest.json), or one run of the "
                "thesis's data (it has a folder for each VPN)."
            )
            raise BadInputError("\n  ".join([opening, *[*self.left_out.values()][:_MOST_NAMED]]))

    def _visit(self, folder: Path, depth: int, within_run: bool) -> None:
        if folder.resolve() in self._seen:
            return None
        self._seen.add(folder.resolve())
        entries = sorted(entry for entry in folder.iterdir() if not is_hidden(entry))
        records = [entry for entry in entries if entry.name.casefold() in RECORD_FOLDERS]
        if Run.is_at(folder) or is_thesis_run(folder):
            if within_run:
                return self._leave_out(folder, "it is a run inside another. Name it as well")
            self._runs.append(folder)
            if is_thesis_run(folder):
                return None  # its reader accounts for every file
            entries, within_run = [entry for entry in entries if entry not in records], True
        elif any(_RECORD.match(file.name) for record in records for file in record.glob("*")):
            return self._leave_out(folder, "it has lost its manifest.json. Restore that file")
        for entry in entries:
            try:
                self._look_at(entry, depth + 1, within_run)
            except OSError as error:
                self._leave_out(entry, f"it cannot be read: {error.strerror}")
        return None

    def _look_at(self, entry: Path, depth: int, within_run: bool) -> None:
        if entry.is_dir() and depth > _DEEPEST:
            self._leave_out(entry, "it is too deep to be searched. Name it, if it holds runs")
        elif entry.is_dir():
            self._visit(entry, depth, within_run)
        elif not entry.exists():
            self._leave_out(entry, "it is a link that leads nowhere")
        elif entry.suffix.casefold() in _ARCHIVES and not within_run:
            self._leave_out(entry, "it is an archive. Unpack it, if it holds runs")
        elif _RECORD.match(entry.name) or looks_like_result(entry):
            place = entry if depth == 1 else self._outermost_without_runs(entry.parent)
            self._leave_out(place, f"no run's layout has a place for {self._shown(entry)}")

    def _outermost_without_runs(self, folder: Path) -> Path:
        """So that a misplaced tree is one warning, and not one for each file."""
        while folder.parent != self._root and not any(
            folder.parent in r.parents or folder.parent == r for r in self._runs
        ):
            folder = folder.parent
        return folder

    def _leave_out(self, path: Path, why: str) -> None:
        self.left_out.setdefault(path, one_line(f"{self._shown(path)} is left out: {why}."))

    def _shown(self, path: Path) -> str:
        return (self._root.resolve().name / path.relative_to(self._root)).as_posix()

    def _name(self, run: Path) -> str:
        """A folder that is called after a profile says nothing without its parent."""
        nested = run.relative_to(self._root).parts
        profile = run.resolve().name.casefold().removesuffix("_impairment") in PROFILES
        dated = profile and is_thesis_run(run)
        parts = nested if len(nested) > 1 else run.resolve().parts[1:][-2 if dated else -1 :]
        return one_line("/".join(parts)) or "run"


def _read(path: Path, name: str) -> Campaign:
    # A stray manifest.json does not make the thesis's data a run of ours.
    campaign = thesis.read(path, name) if is_thesis_run(path) else runs.read(path, name)
    if not campaign.observations:
        raise BadInputError(f"{path} holds no results: its plan has no trials. Name another run.")
    return campaign
