"""Moves a finished draft into the user's folder: all of it or none, and over nobody's work."""

import contextlib
import shutil
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench_analysis.data.text import counted, one_line
from meshbench_analysis.output.ownership import Written, digest_of, ledger_text, untouched_files

_MOST_NAMED = 20


@dataclass(frozen=True)
class Destination:
    path: Path
    command: str
    overwrite: bool = False
    again: str = ""
    keeps_earlier: bool = False  # otherwise no figure of other data is left behind


def publish(draft: Path, without_data: Container[str], to: Destination) -> None:
    ledger = to.path / f".meshbench-{to.command}"
    names = sorted(
        file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file()
    )
    new = {n: Written(n, digest_of(draft / n), n.rpartition(".")[0] in without_data) for n in names}
    ours = untouched_files(ledger)
    _require_free(new, ours, to)
    kept = ours | new if to.keeps_earlier else new
    # The first ledger vouches for old and new files alike, in case a kill comes between them.
    (draft / ".both").write_text(ledger_text({*ours.values(), *new.values()}), "utf-8", "replace")
    (draft / ".new").write_text(ledger_text(kept.values()), "utf-8", "replace")
    moves = [(".both", ledger), *((name, to.path / name) for name in new), (".new", ledger)]
    waiting: dict[Path, Path] = {}
    try:
        # All that needs room on the disk comes before the first file is replaced.
        for number, (name, target) in enumerate(moves):
            target.parent.mkdir(parents=True, exist_ok=True)
            beside = target.with_name(f"{ledger.name}-{number}.partial")
            waiting[beside] = target
            beside.unlink(missing_ok=True)
            shutil.copyfile(draft / name, beside)
            if target.is_file() and not target.is_symlink():
                shutil.copymode(target, beside)
        *files, last = waiting
        for beside in files:
            beside.replace(waiting[beside])
        for stale in (to.path / name for name in ours.keys() - kept.keys()):
            if stale.resolve().is_relative_to(to.path.resolve()):
                stale.unlink()
        last.replace(ledger)
    finally:
        for folder in {beside.parent for beside in waiting}:
            for left in folder.glob(f"{ledger.name}-*.partial"):  # an earlier kill's too
                with contextlib.suppress(OSError):
                    left.unlink()


def _require_free(new: Mapping[str, Written], ours: Mapping[str, Written], to: Destination) -> None:
    blocked, precious = {}, {}
    for name, file in new.items():
        target = to.path / name
        for folder in (to.path / parent for parent in Path(name).parents):
            if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
                blocked[folder] = "is not a folder"
        if target.is_symlink():
            precious[target] = "is a link"
        elif target.exists() and not target.is_file():
            blocked[target] = "is not a regular file"
        elif not target.exists() or not target.stat().st_size or digest_of(target) == file.digest:
            continue
        elif name not in ours:
            precious[target] = "was not written by meshbench, or has been edited since"
        elif file.empty and not ours[name].empty:
            precious[target] = "shows data, and this run has none for it"
    if found := blocked or ({} if to.overwrite else precious):
        lines = [f"  {one_line(str(path))} {why}" for path, why in found.items()]
        if rest := lines[_MOST_NAMED:]:
            lines[_MOST_NAMED:] = [f"  and {len(rest)} more"]
        forced = f"run `{to.again} --overwrite`" if to.again else "add --overwrite"
        elsewhere = f"give `{to.again}` another --out" if to.again else "name another --out"
        remedy = f"Move what you want to keep and {forced}, or {elsewhere}."
        if blocked:
            remedy = f"Move that away, or {elsewhere}."
        opening = f"Nothing was written, since {counted(len(found), 'file')} would be lost:"
        raise BadInputError("\n".join([opening, *lines, remedy]))
