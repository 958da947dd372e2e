"""Reads a run folder back. Each trial that was due has a result, judged afresh from raw output."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from meshbench.judge.checks import judge
from meshbench.model.access import NatCheck
from meshbench.model.errors import BadInputError
from meshbench.model.plan import PlannedTrial
from meshbench.model.reading import Reading
from meshbench.model.records import Attempt, MeshRecord, ProfileCheck, Resumption, SettledCell
from meshbench.model.settings import RecordT
from meshbench.model.trial import Outcome, Status, Trial
from meshbench.results import upgrade
from meshbench.results.files import UnreadableFileError, child, read_json, validated
from meshbench.results.folder import (
    ATTEMPTS,
    MANIFEST,
    MESHES,
    NAT_CHECKS,
    PROFILE_CHECKS,
    RESUMPTIONS,
    SETTLED,
)
from meshbench.results.manifest import FORMAT_VERSION, Manifest

RECORD_FOLDERS = (ATTEMPTS, MESHES, PROFILE_CHECKS, NAT_CHECKS, SETTLED, RESUMPTIONS)

_ATTEMPT_FILE = re.compile(r"(\d{6})-(\d{1,4})-.*\.json", re.IGNORECASE)
_RECORD_FILE = re.compile(r"(\d{1,6}).*\.json", re.IGNORECASE)
# Not a write that was cut off: `resume` repeats that.
_LIKE_DATA = re.compile(r"\.json|/$|^\d{6}-(?!.*\.partial$)", re.IGNORECASE)


@dataclass(frozen=True)
class TrialResult:
    planned: PlannedTrial
    outcome: Outcome
    reading: Reading | None  # present exactly when the status is ok
    attempts: list[Attempt]  # the readable ones, oldest first; the last one counts
    files: list[Path]

    @property
    def trial(self) -> Trial:
        return self.planned.trial

    @property
    def last_number(self) -> int:
        """Of its attempts, readable or not."""
        return int(self.files[-1].name.split("-")[1]) if self.files else 0


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = _read_manifest(child(path, MANIFEST))
        self.damaged: list[str] = []  # files that no trial accounts for, each with its reason
        self.meshes = self._records(MESHES, MeshRecord)
        self.profile_checks = self._records(PROFILE_CHECKS, ProfileCheck)
        self.nat_checks = self._records(NAT_CHECKS, NatCheck)
        self.settled = self._records(SETTLED, SettledCell)
        self.resumptions = self._records(RESUMPTIONS, Resumption)
        self._attempt_files(self.damaged)

    @staticmethod
    def is_at(path: Path) -> bool:
        return child(path, MANIFEST).is_file()

    def results(self) -> Iterator[TrialResult]:
        """One at a time, so that a long run's raw output is never in memory at once."""
        needless = {position for cell in self.settled for position in cell.skipped}
        attempts = self._attempt_files([])
        for planned in self.manifest.plan.own_trials:
            if planned.position in attempts or planned.position not in needless:
                yield self._result(planned, attempts.get(planned.position, []))

    def result(self, planned: PlannedTrial) -> TrialResult:
        """Of one trial, also while the run goes on."""
        files = child(self.path, ATTEMPTS).glob(f"{planned.position:06}-*.json")
        return self._result(planned, sorted(files, key=lambda file: int(file.name.split("-")[1])))

    def _attempt_files(self, left_out: list[str]) -> dict[int, list[Path]]:
        """By position in the plan, oldest first."""
        trials, attempts = self.manifest.plan.trials, defaultdict(list)
        for (position, _), files in self._numbered(ATTEMPTS, _ATTEMPT_FILE, left_out).items():
            if position >= len(trials):
                why = f"the plan has only {len(trials)} trials"
                left_out += [self._left_out(file, why) for file in files]
                continue
            if len(files) > 1:
                files.sort(key=lambda file: not self._result(trials[position], [file]).attempts)
            attempts[position].append(self._first(files, left_out))
        return attempts

    def _records(self, folder: str, kind: type[RecordT]) -> list[RecordT]:
        records = []
        for files in self._numbered(folder, _RECORD_FILE, self.damaged).values():
            try:
                records.append(self._read(self._first(files, self.damaged), kind))
            except UnreadableFileError as error:
                self.damaged.append(str(error))
        return records

    def _numbered(
        self, name: str, pattern: re.Pattern[str], left_out: list[str]
    ) -> dict[tuple[int, ...], list[Path]]:
        """A folder's files by the numbers in their names. A copy's name is the longer one."""
        folder, numbered = child(self.path, name), defaultdict(list)
        try:
            entries = list(folder.iterdir()) if folder.exists() or folder.is_symlink() else []
        except OSError as error:
            raise BadInputError(
                f"Cannot read {folder}: {error.strerror}. Restore it, or let this user read it."
            ) from error
        for file in sorted(entries, key=lambda file: (len(file.name), file.name)):
            if match := pattern.fullmatch(file.name):
                numbered[tuple(map(int, match.groups()))].append(file)
            elif not file.name.startswith((".", "__")) and _LIKE_DATA.search(
                f"{file.name}{'/' if file.is_dir() else ''}"
            ):
                left_out.append(self._left_out(file, "meshbench gives no record such a name"))
        return dict(sorted(numbered.items()))

    def _first(self, files: list[Path], left_out: list[str]) -> Path:
        why = f"{files[0].name} has the same number"
        left_out += [self._left_out(file, why) for file in files[1:]]
        return files[0]

    def _left_out(self, file: Path, why: str) -> str:
        name = "".join(filter(str.isprintable, file.relative_to(self.path).as_posix()))
        return f"{name} is left out: {why}."

    def _result(self, planned: PlannedTrial, files: list[Path]) -> TrialResult:
        outcome = Outcome(status=Status.FAILED, reason="never ran: the run ended before this trial")
        reading, attempts = None, []
        for file in files:
            try:
                attempt = self._read(file, Attempt)
                if attempt.trial != planned.trial:
                    raise UnreadableFileError(
                        f"{file.name} holds another trial than the planned one"
                    )
            except UnreadableFileError as error:
                outcome, reading = Outcome(status=Status.FAILED, reason=str(error)), None
                continue
            attempts.append(attempt)
            judged = judge(attempt)
            outcome, reading = judged.outcome, judged.reading
        return TrialResult(planned, outcome, reading, attempts, files)

    def _read(self, file: Path, kind: type[RecordT]) -> RecordT:
        record = validated(file, kind, read_json(file))
        return upgrade.record(record) if self.manifest.format == 1 else record


def _read_manifest(file: Path) -> Manifest:
    try:
        document = read_json(file)
        version = document.get("format") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise BadInputError(
                f"{file.parent} has results format {version}, and this meshbench reads up to "
                f"{FORMAT_VERSION}. Upgrade meshbench."
            )
        return validated(file, upgrade.Format1Manifest if version == 1 else Manifest, document)
    except UnreadableFileError as error:
        raise BadInputError(
            f"Cannot open the run in {file.parent}: {error}. Restore that file from a copy."
        ) from error
