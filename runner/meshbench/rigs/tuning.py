"""A tuning as shell commands for one host. Each rig says how they are undone."""

import shlex

from meshbench.model.tuning import Tuning

# These expect a function `undo COMMAND...`, and print a line for each setting that does not take.
_FUNCTIONS = """
tune_sysctl() {
  file=/proc/sys/$(echo "$1" | tr . /)
  if ! before=$(cat "$file" 2> /dev/null); then
    echo "$1: the kernel does not offer it here"
  elif [ "$(echo $before)" != "$2" ]; then
    undo "{ echo '$before' > $file; } 2> /dev/null"
    { echo "$2" > "$file"; } 2> /dev/null || true
    [ "$(echo $(cat "$file"))" = "$2" ] || echo "$1: the kernel keeps it at" $before
  fi
}
tune_qdisc() {
  kind=$1; shift
  there=$(tc qdisc show "$@" | cut -d' ' -f2,3)
  # Only a default qdisc, whose handle is 0, can be brought back as it was.
  if [ "${there% *}" = "$kind" ]; then
    :
  elif [ -n "$there" ] && [ "${there#* }" != 0: ]; then
    echo "qdisc $kind: the host's own ${there% *} stays in place"
  elif said=$(tc qdisc add "$@" "$kind" 2>&1); then
    undo "$undo_qdisc"
  else
    echo "qdisc $kind:" ${said#Error:}
  fi
}
"""


def tuning_script(tuning: Tuning, qdisc_place: str, undo_qdisc: str) -> str:
    """All but the congestion control, which rigs set in different ways."""
    lines = [_FUNCTIONS, f"undo_qdisc={shlex.quote(undo_qdisc)}"]
    for name, value in tuning.sysctls.items():
        lines.append(shlex.join(["tune_sysctl", name, " ".join(value.split())]))
    if tuning.qdisc:
        lines.append(f"tune_qdisc {tuning.qdisc} {qdisc_place}")
    return "\n".join(lines)


def refusals(printed: dict[str, str]) -> list[str]:
    """What each host's script printed, with a line that several share said once."""
    hosts: dict[str, list[str]] = {}
    for host, text in printed.items():
        for line in text.splitlines():
            hosts.setdefault(line.rstrip("."), []).append(host)
    return [
        line if len(names) == len(printed) else f"{line} (on {', '.join(names)})"
        for line, names in hosts.items()
    ]
