"""`nix copy` of a closure from the target's binary cache, into an empty store on the source."""

import hashlib
import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from meshbench.model.demand import Demand
from meshbench.model.reading import Flow, Reading, TrialError
from meshbench.model.records import Attempt
from meshbench.model.trial import Cause, Status
from meshbench.network.path import Path
from meshbench.rigs.rig import Testbed
from meshbench.system.host import UPTIME, Host, Job, in_parallel, last_lines, shell
from meshbench.system.tools import NGINX, PYTHON, Tool
from meshbench.workloads.base import CongestionControl, Options, Seconds, Workload
from meshbench.workloads.support.network import set_congestion_control
from meshbench.workloads.support.nginx import nginx_command
from meshbench.workloads.support.output import (
    command_of,
    failure,
    mbit_per_second,
    require_steady_clock,
    require_success,
)
from meshbench.workloads.support.scope import TrialScope
from meshbench.workloads.support.work_folder import WorkFolder

NIX = Tool("nix", "nix-bin", "nix", oldest="2.4")
NIX_SERVE = Tool("nix-serve", "", "nix-serve", version_option="")

_WORKERS = 5  # as nix-serve has by default
_SOCKET = "nix-serve.sock"
_START_SECONDS = 30
_PREPARATION_SECONDS = 1800
_STORE_PATH = r"^(/nix/store/[0-9a-z]{32}-[A-Za-z0-9+._?=-]{1,211})?$"
# No other cache, and none of the host's own settings that would change what is measured.
_NIX_CONFIG = (
    "NIX_CONFIG=experimental-features = nix-command\nsubstituters =\nbuild-users-group =\n"
    "http-connections = 25"
)
_SUM_OF_SIZES = r"""sed -n 's/^NarSize: //p' "$1"/cache/*.narinfo"""
# A narinfo cache from an earlier trial would spare Nix every one of those requests.
_TIMED_COPY = f"""
export XDG_CACHE_HOME="$1/narinfos" no_proxy='*'
{UPTIME}
began=$(date +%s.%N)
nix copy --no-check-sigs --from "$2" --to "$1/store" "$3" || exit
echo "copied from $began to $(date +%s.%N)"
{UPTIME}
"""


class NixCacheOptions(Options):
    paths: Annotated[int, Field(ge=1, le=10_000)] = 30
    megabytes: Annotated[float, Field(ge=0.01, le=4000)] = 1
    seed: Annotated[int, Field(ge=0, le=2**32)] = 1
    path: Annotated[str, Field(pattern=_STORE_PATH)] = ""  # in the target's store, to copy instead
    cc: CongestionControl = "cubic"
    limit: Seconds = 120


class NixCache(Workload[NixCacheOptions]):
    name = "nix-cache"
    title = "Nix cache"
    short_title = "Nix"
    description = "Time to copy a Nix closure from another host's binary cache"
    options = NixCacheOptions
    headline = "download_time"
    verbatim = ("path",)
    toolsets = ((NIX, NIX_SERVE, NGINX, PYTHON), (NIX, NGINX, PYTHON))
    presets = {
        "standard": {"paths": 120, "megabytes": 40, "limit": 600},
        "thesis": {"paths": 370, "megabytes": 900, "limit": 1800},
    }

    def estimate(self, options: NixCacheOptions) -> float:
        return 0.4 + options.megabytes / 50

    def demand(self, options: NixCacheOptions, path: Path) -> Demand:
        return path.streams_demand(streams=2, algorithm=options.cc, is_timed=True)

    def round_trips(self, options: NixCacheOptions) -> float:
        # A window of some 12 kB, which is what loss leaves, and a request for each path.
        return 80 * options.megabytes + 2 * options.paths

    def run(self, scope: TrialScope, options: NixCacheOptions) -> None:
        source, target, port = scope.source, scope.target, scope.work_folder.port()
        has_nix_serve = NIX_SERVE in scope.work_folder.tools[self.name]
        closure = _closure(scope.work_folder, target.host, options, has_nix_serve)
        root = target.host.succeed(["cat", f"{closure}/root"]).strip()
        sizes = [int(size) for size in target.host.succeed(shell(_SUM_OF_SIZES, closure)).split()]
        scope.facts |= {
            "cache_server": "nix-serve" if has_nix_serve else "static files",
            "closure_paths": len(sizes),
            "closure_bytes": sum(sizes),
        }
        set_congestion_control(scope, options.cc)
        content = f"root {closure}/cache;"
        if has_nix_serve:
            seconds = _START_SECONDS + options.limit + 4 * scope.patience
            job = scope.start(target, "nix-serve", _nix_serve(closure, scope.scratch), seconds)
            _await_workers(scope.work_folder, job, closure, scope.scratch)
            content = f"location / {{ proxy_pass http://unix:{scope.scratch}/{_SOCKET}; }}"
        server = nginx_command(scope, f"listen {target.at(port)}; {content}")
        scope.serve(target, "server", server, ("tcp", port), options.limit)
        copy = shell(_TIMED_COPY, scope.scratch, f"http://{target.at(port)}", root)
        with scope.sampling(options.limit):
            scope.run(source, "copy", ["env", _NIX_CONFIG, *copy], options.limit)
        listing = ["nix", "path-info", "--store", f"{scope.scratch}/store", "--all", "--size"]
        scope.run(source, "inventory", ["env", _NIX_CONFIG, *listing], 4 * scope.patience)

    def parse(self, attempt: Attempt, options: NixCacheOptions) -> Reading:
        copy, inventory = command_of(attempt, "copy"), command_of(attempt, "inventory")
        sizes = re.findall(r"^/nix/store/\S+\s+(\d{1,15})$", inventory.stdout, re.MULTILINE)
        size = sum(map(int, sizes))
        paths, total = attempt.facts.get("closure_paths"), attempt.facts.get("closure_bytes")
        if not isinstance(paths, int) or not isinstance(total, int) or total <= 0:
            raise TrialError(Status.FAILED, "the record does not say how large the closure was")
        progress = f"{len(sizes)} of {paths} paths ({size / 1e6:.1f} of {total / 1e6:.1f} MB)"
        if copy.ending == "deadline":
            reason = f"nix copy had {progress} at its limit of {options.limit:g} s"
            raise TrialError(Status.TIMEOUT, f"{reason}; raise it with nix-cache:limit=SECONDS")
        require_success(copy, "nix copy")
        require_success(inventory, "nix path-info")
        if (len(sizes), size) != (paths, total):
            raise failure(copy, "nix copy", f"exited 0 with only {progress}")
        times = re.search(r"^copied from (\d{1,12}\.\d+) to (\d{1,12}\.\d+)$", copy.stdout, re.M)
        seconds = float(times[2]) - float(times[1]) if times else 0
        require_steady_clock(copy, "nix copy", seconds)
        if seconds <= 0:
            raise failure(copy, "nix copy", "could not be timed")
        return Reading(
            metrics={"download_time": seconds, "throughput": mbit_per_second(size, seconds)},
            flows=[Flow(attempt.trial.target, attempt.trial.source, size)],
        )


def choose_cache_server(testbed: Testbed, tools: dict[str, Sequence[Tool]]) -> list[str]:
    """Takes nix-serve out of `tools` unless it serves a path on every host, and says so.

    That is settled before the run, since trials with different servers could not be compared.
    """
    if NIX_SERVE not in tools.get(NixCache.name, ()):
        return []
    hosts = testbed.hosts[: len(testbed.machines)]
    work_folder = WorkFolder(hosts, tools)

    def fault(host: Host) -> str:
        try:
            closure = _closure(work_folder, host, NixCacheOptions(megabytes=0.01), as_store=True)
            server = host.start(_nix_serve(closure, closure), deadline=2 * _START_SECONDS)
            try:
                _await_workers(work_folder, server, closure, closure)
            finally:
                server.stop()
        except TrialError as error:
            return error.outcome.reason
        return ""

    faults = list(filter(None, in_parallel(fault, hosts)))
    work_folder.clear()
    if faults:
        tools[NixCache.name] = NixCache.toolsets[-1]
    return [f"The Nix cache is served as static files, since {fault}" for fault in faults[:1]]


def _closure(work_folder: WorkFolder, host: Host, options: NixCacheOptions, as_store: bool) -> str:
    """A folder on the host with `cache/`, `root` and, for nix-serve, `store/`."""
    size = round(options.megabytes * 1e6)
    recipe = options.path or f"{options.seed} {options.paths} {size}"

    def prepare(what: str, argv: Sequence[str]) -> str:
        done = host.start(argv, deadline=_PREPARATION_SECONDS).finish()
        if done.exit_status != 0:
            said = last_lines(done.stderr)
            raise TrialError(Status.FAILED, f"{host.name} could not make {what}: {said}")
        return done.stdout

    def make(folder: str) -> None:
        cache, copy = f"file://{folder}/cache", ["env", _NIX_CONFIG, "nix", "copy"]
        if root := options.path:
            prepare("the cache", [*copy, "--to", f"{cache}?compression=none", root])
        else:
            writer = work_folder.probe(host, "closure", f"{folder}/cache", *recipe.split())
            root = prepare("the closure", writer).strip()
        host.succeed(shell('echo "$2" > "$1/root"', folder, root))
        if as_store:
            stores = ["--no-check-sigs", "--from", cache, "--to", f"{folder}/store"]
            prepare("a store", [*copy, *stores, root])

    name = f"closure-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    return work_folder.once(host, name, make)


def _nix_serve(closure: str, folder: str) -> list[str]:
    """To stand behind nginx, since nix-serve's web server cannot be given an IPv6 address."""
    options = ["--listen", f"{folder}/{_SOCKET}", "--workers", str(_WORKERS)]
    return ["env", _NIX_CONFIG, f"NIX_REMOTE={closure}/store", "nix-serve", *options]


def _await_workers(work_folder: WorkFolder, server: Job, closure: str, folder: str) -> None:
    host = server.host
    root = host.succeed(["cat", f"{closure}/root"]).strip()
    argv = work_folder.probe(
        host, "nix_serve", f"{folder}/{_SOCKET}", _WORKERS, root, _START_SECONDS
    )
    probe = host.start(argv, deadline=_PREPARATION_SECONDS)
    while server.running and not probe.ends_within(0.1):
        pass
    done = probe.stop()
    if done.exit_status != 0 or not server.running:
        ended = "" if server.running else f"it exited with {server.finish().exit_status}"
        said = last_lines("\n".join([server.output(), ended or done.stderr]))
        reason = f"nix-serve does not work on {host.name}: {said}"
        raise TrialError(Status.FAILED, reason, Cause.SETUP)
