"""Joins the shards of one plan into an ordinary run."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from meshbench.model.errors import BadInputError
from meshbench.model.plan import Plan
from meshbench.results.folder import RunWriter, exclusive, require_unused
from meshbench.results.manifest import Manifest
from meshbench.results.run import Run

_PLAN_PARTS = {
    "seed": "seed",
    "subjects": "VPNs, or their modules",
    "networks": "networks",
    "tunings": "tunings",
    "blocks": "workloads or repeats",
    "allow_busy": "--allow-busy",
}
_MOST_NAMED = 20
_kind_of_machine = attrgetter("cpu", "cores", "kernel", "tools")


def merge(paths: Sequence[Path], out: Path, partial: bool = False) -> list[str]:
    """Returns what the user should know. The shards are left as they are."""
    require_unused(out)
    shards, notices = _one_of_each([_open(path) for path in paths])
    first = shards[min(shards)]
    assert first.manifest.plan.shard
    count = first.manifest.plan.shard.count
    if missing := [f"{n}/{count}" for n in range(1, count + 1) if n not in shards]:
        more = " and more" if len(missing) > _MOST_NAMED else ""
        named = f"Missing shards: {', '.join(missing[:_MOST_NAMED])}{more}."
        if not partial:
            raise BadInputError(
                f"{named} Name their folders too, or merge the rest with --partial."
            )
        notices.append(f"{named} Their trials count as never run, until `resume` measures them.")
    _require_same_builds(list(shards.values()))
    manifest = _joined(first.manifest, list(shards.values()))
    with exclusive(out):
        writer = RunWriter(out, manifest)
        for number in sorted(shards):
            _copy(shards[number], writer)
    return notices


def _open(path: Path) -> Run:
    if not Run.is_at(path):
        raise BadInputError(f"{path} has no manifest.json. Name the folders of the shards.")
    run = Run(path)
    if run.manifest.plan.shard is None:
        raise BadInputError(
            f"{path} is a whole run, and not a shard. `report` shows whole runs side by side."
        )
    return run


def _one_of_each(runs: Sequence[Run]) -> tuple[dict[int, Run], list[str]]:
    """Of a shard that is given twice, the one with more trials done; never the better results."""
    shards: dict[int, Run] = {}
    notices = []
    for run in runs:
        if difference := _difference(runs[0].manifest.plan, run.manifest.plan):
            raise BadInputError(
                f"{runs[0].path} and {run.path} are shards of different plans: they differ in "
                f"their {difference}. Run every shard with the same options and the same VPNs."
            )
        shard = run.manifest.plan.shard
        assert shard
        if other := shards.get(shard.number):
            run = max(other, run, key=lambda each: sum(bool(r.files) for r in each.results()))
            notices.append(f"Shard {shard} is given twice, and counts once: from {run.path}.")
        shards[shard.number] = run
    return shards, notices


def _difference(one: Plan, other: Plan) -> str:
    assert one.shard and other.shard
    if one.shard.count != other.shard.count:
        return "number of shards"
    differing = (
        part for name, part in _PLAN_PARTS.items() if getattr(one, name) != getattr(other, name)
    )
    return next(differing, "")


def _require_same_builds(runs: Sequence[Run]) -> None:
    """Their trials are pooled, so they must have measured the same thing."""
    known: dict[str, tuple[object, Run]] = {}
    for run in runs:
        builds = {
            f"build of {mesh.vpn}": (mesh.version, mesh.data_plane, mesh.binaries)
            for mesh in run.meshes
            if mesh.binaries and not mesh.error
        }
        rig = {"rig or impairment": run.manifest.rig.model_dump(exclude={"description"})}
        for what, found in {**builds, **rig}.items():
            expected, source = known.setdefault(what, (found, run))
            if found != expected:
                raise BadInputError(
                    f"{source.path} and {run.path} did not have the same {what}, so their trials "
                    "cannot be pooled. Give every machine the same, and run that shard again."
                )


def _joined(first: Manifest, runs: Sequence[Run]) -> Manifest:
    warnings = [text for run in runs for text in (*run.manifest.warnings, *run.damaged)]
    for run in runs:
        own = run.manifest.hosts[0]
        if _kind_of_machine(own) != _kind_of_machine(first.hosts[0]):
            warnings.append(
                f"Shard {run.manifest.plan.shard} ran on another kind of machine, or with other "
                f"tools: {own.cores} cores of {own.cpu}, kernel {own.kernel}."
            )
    words = iter(first.command)
    command = [
        word
        for word in words
        if not (word.startswith("--shard=") or (word == "--shard" and next(words, "")))
    ]
    plan = Plan(
        **{name: getattr(first.plan, name) for name in Plan.model_fields if name != "shard"}
    )
    update = {"plan": plan, "command": command, "warnings": list(dict.fromkeys(warnings))}
    return first.model_copy(update=update | {"created": min(run.manifest.created for run in runs)})


def _copy(run: Run, writer: RunWriter) -> None:
    for result in run.results():
        for file in result.files:
            writer.copy_attempt(file)
    for mesh in run.meshes:
        writer.add_mesh(mesh)
    for check in run.profile_checks:
        writer.add_profile_check(check)
    for probe in run.nat_checks:
        writer.add_nat_check(probe)
    for resumption in run.resumptions:
        writer.add_resumption(resumption)
