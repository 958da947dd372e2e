"""A VPN as the user chose it: a module, its overridden settings, and perhaps another build."""

from dataclasses import dataclass, field
from pathlib import Path

from meshbench.catalog.loading import Catalog, Module
from meshbench.model.errors import BadInputError
from meshbench.model.names import resolve_name, split_spec
from meshbench.model.trial import BARE_LINK, Setting, spell_settings
from meshbench.results.manifest import Subject

_BUILD = "bin"


@dataclass(frozen=True)
class VpnChoice:
    module: Module | None = None  # none: the bare link
    overrides: dict[str, Setting] = field(default_factory=dict)
    bin_folder: str | None = None

    @property
    def name(self) -> str:
        if self.module is None:
            return BARE_LINK
        chosen = self.overrides | ({_BUILD: self.bin_folder} if self.bin_folder else {})
        return f"{self.module.name}:{spell_settings(chosen)}" if chosen else self.module.name

    @property
    def as_declared(self) -> bool:
        """With no setting changed and no other build, so that deployed units can serve."""
        return not self.overrides and not self.bin_folder

    @property
    def programs(self) -> list[str]:
        if self.module is None:
            return []
        kernel = self.module.vpn.kernel
        fallback = kernel.fallback_binaries if kernel else []
        return [*self.module.vpn.binaries, *fallback, *self.hub_programs]

    @property
    def hub_programs(self) -> list[str]:
        """What its settings add on the first host."""
        declared = self.module.vpn.settings if self.module else {}
        return [
            program
            for name, setting in declared.items()
            for program in setting.binaries.get(str(self.overrides.get(name, setting.default)), [])
        ]

    @property
    def planned(self) -> Subject:
        if self.module is None:
            return Subject(name=BARE_LINK, module=BARE_LINK, title="Bare link")
        defaults = {name: setting.default for name, setting in self.module.vpn.settings.items()}
        return Subject(
            name=self.name,
            module=self.module.name,
            title=self.module.vpn.title,
            settings={**defaults, **self.overrides},
            declaration=self.module.digest,
        )


def choose_vpn(spec: str, catalog: Catalog) -> VpnChoice:
    """`spec` is NAME or NAME:SETTING=VALUE,..."""
    given, texts = split_spec("--vpn", spec)
    name = resolve_name("VPN", given, [BARE_LINK, *catalog.modules])
    if name == BARE_LINK:
        if texts:
            raise BadInputError(f"--vpn {spec}: the bare link has no settings. Leave them out.")
        return VpnChoice()
    module = catalog.modules[name]
    overrides, bin_folder = {}, None
    for key, text in texts.items():
        setting = resolve_name(f"setting of {name}", key, [*module.vpn.settings, _BUILD])
        if setting == _BUILD:
            bin_folder = _bin_folder(spec, text)
            continue
        try:
            value = module.vpn.parse_setting(setting, text)
        except ValueError as error:
            raise BadInputError(f"--vpn {spec}: {setting}: {error}.") from error
        if value != module.vpn.settings[setting].default:
            overrides[setting] = value
    return VpnChoice(module, overrides, bin_folder)


def _bin_folder(spec: str, text: str) -> str:
    if ":" in text or not text.isprintable():
        raise BadInputError(
            f"--vpn {spec}: a folder on PATH cannot have a colon or a control character in its "
            "name. Link to it from one that has none."
        )
    try:
        return str(Path(text).expanduser().absolute())
    except RuntimeError as error:
        raise BadInputError(f"--vpn {spec}: no such home folder. Give the whole path.") from error
