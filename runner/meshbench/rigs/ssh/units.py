"""systemd units that a run makes, and which last until it is cleaned up."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from meshbench.rigs.ssh import paths

Section = Mapping[str, str | Sequence[str]]


def install_script(name: str, unit: Section, service: Section, path: str) -> str:
    """Shell commands that write a service, to start at boot."""
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    lines = ["[Unit]", *_lines(unit)]
    lines += ["[Service]", f'Environment="PATH={escaped}" LC_ALL=C', *_lines(service)]
    wants = f"{paths.UNITS}/multi-user.target.wants"
    return "\n".join(
        [
            f"mkdir -p {wants}",
            write_script(f"{paths.UNITS}/{name}", "\n".join(lines)),
            f"ln -sf ../{name} {wants}/",
        ]
    )


def vpn_units_script(vpn: str, units: Any, path: str) -> str:
    """Installs what lib/units.nix made, in place of the VPN's earlier units."""
    stale = f"{paths.UNIT_PREFIX}{vpn}_*"
    lines = [f"rm -f {paths.UNITS}/{stale} {paths.UNITS}/*.wants/{stale}"]
    for each in units:
        name = f"{each['name']}.service"
        service = each["service"] | {"Environment": f"HOME={paths.HOME} TMPDIR={paths.TEMPORARY}"}
        for key, texts in each["scripts"].items():
            files = [f"{paths.RIG}/{name}.{key}{number}" for number in range(len(texts))]
            lines += map(write_script, files, texts)
            service[key] = [f"/bin/sh {file}" for file in files]
        unit = each["unit"] | {"After": [paths.GUARD_UNIT, *each["unit"]["After"]]}
        lines.append(install_script(name, unit, service, path))
    return "\n".join([*lines, "systemctl daemon-reload"])


def write_script(file: str, text: str) -> str:
    return f"printf '%s\\n' {shlex.quote(text)} > {shlex.quote(file)}"


def _lines(section: Section) -> list[str]:
    return [
        f"{key}={value}"
        for key, values in section.items()
        for value in ([values] if isinstance(values, str) else values)
    ]
