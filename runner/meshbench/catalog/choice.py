"""A VPN as the user chose it: a module, its overridden settings, and perhaps another build."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from meshbench.catalog.declarations import Implementation
from meshbench.catalog.loading import Catalog, Module
from meshbench.model.errors import BadInputError
from meshbench.model.names import Spec, resolve_name
from meshbench.model.network import Network
from meshbench.model.records import DataPlane
from meshbench.model.settings import Setting
from meshbench.model.subject import BUILD_SETTING, IMPLEMENTATION_SETTING, Subject
from meshbench.model.trial import BARE_LINK, RELAYED


@dataclass(frozen=True)
class VpnChoice:
    module: Module | None = None  # none: the bare link
    overrides: dict[str, Setting] = field(default_factory=dict)
    bin_folder: str | None = None

    @property
    def name(self) -> str:
        return self.subject.name

    @property
    def as_declared(self) -> bool:
        """With no setting changed and no other build, so that deployed units can serve."""
        return not self.overrides and not self.bin_folder

    @property
    def programs(self) -> list[str]:
        own = self.module.vpn.binaries if self.module else []
        return [*own, *self.userspace_programs, *self.hub_programs]

    @property
    def implementation(self) -> Implementation | None:
        """None where the module takes whatever the host has."""
        if self.module is None or not self.module.vpn.implementations:
            return None
        default = self.module.vpn.settings[IMPLEMENTATION_SETTING].default
        chosen = self.overrides.get(IMPLEMENTATION_SETTING, default)
        return self.module.vpn.implementations.get(str(chosen))

    @property
    def userspace_programs(self) -> list[str]:
        """What may carry the packets in the kernel's place."""
        if implementation := self.implementation:
            return [implementation.program] if implementation.program else []
        kernel = self.module and self.module.vpn.kernel
        return kernel.fallback_binaries if kernel else []

    def carriers(self, data_plane: DataPlane) -> list[str]:
        """What did carry the packets in the kernel's place."""
        return self.userspace_programs if data_plane == "userspace" else []

    def is_star(self, hosts: int) -> bool:
        """Two hosts have nobody between them."""
        return bool(self.module and self.module.vpn.star) and hosts > 2

    def title_as_run(self, data_plane: DataPlane, hosts: int) -> str:
        """Names what a reader would otherwise take for the same VPN."""
        marks = []
        if self.implementation:
            marks.append(self.implementation.title)
        elif self.module and self.module.vpn.kernel and data_plane != "none":
            marks.append(next(iter(self.carriers(data_plane)), data_plane))
        marks += [RELAYED] if self.is_star(hosts) else []
        return self.subject.title + (f" ({', '.join(marks)})" if marks else "")

    @property
    def hub_programs(self) -> list[str]:
        """What its settings add on the first host."""
        declared = self.module.vpn.settings if self.module else {}
        return [
            program
            for name, setting in declared.items()
            for program in setting.binaries.get(str(self.overrides.get(name, setting.default)), [])
        ]

    @cached_property
    def subject(self) -> Subject:
        if self.module is None:
            return Subject()
        defaults = {name: setting.default for name, setting in self.module.vpn.settings.items()}
        build = {BUILD_SETTING: self.bin_folder} if self.bin_folder else {}
        return Subject(
            module=self.module.name,
            title=self.module.vpn.title,
            settings={**defaults, **self.overrides},
            overrides={**self.overrides, **build},
            declaration=self.module.digest,
        )

    def built_in(self, option: str, folder: str) -> "VpnChoice":
        return replace(self, bin_folder=_bin_folder(f"{option} {folder}", folder))

    def fits(self, network: Network) -> bool:
        if network.accesses:
            return self.module is None or self.module.vpn.traversal is not None
        return not network.relay or bool(self.module and self.module.vpn.can_relay)


def choose_vpn(spec: Spec, catalog: Catalog) -> VpnChoice:
    name = resolve_name("VPN", spec.name, [BARE_LINK, *catalog.modules])
    if name == BARE_LINK:
        if spec.settings:
            raise BadInputError(f"--vpn {spec}: the bare link has no settings. Leave them out.")
        return VpnChoice()
    module = catalog.modules[name]
    overrides, bin_folder = {}, None
    for key, text in spec.settings.items():
        setting = resolve_name(f"setting of {name}", key, [*module.vpn.settings, BUILD_SETTING])
        if setting == BUILD_SETTING:
            bin_folder = _bin_folder(f"--vpn {spec}", text)
            continue
        try:
            value = module.vpn.parse_setting(setting, text)
        except ValueError as error:
            raise BadInputError(f"--vpn {spec}: {setting}: {error}.") from error
        if value != module.vpn.settings[setting].default:
            overrides[setting] = value
    return VpnChoice(module, overrides, bin_folder)


def _bin_folder(given: str, text: str) -> str:
    if ":" in text or not text.isprintable():
        raise BadInputError(
            f"{given}: a folder on PATH cannot have a colon or a control character in its "
            "name. Link to it from one that has none."
        )
    try:
        return str(Path(text).expanduser().absolute())
    except RuntimeError as error:
        raise BadInputError(f"{given}: no such home folder. Give the whole path.") from error
