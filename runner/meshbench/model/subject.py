"""A VPN with its settings and build. The default is the bare link."""

from meshbench.model.settings import Record, Setting, spell_settings
from meshbench.model.trial import BARE_LINK

BUILD_SETTING = "bin"
IMPLEMENTATION_SETTING = "implementation"


class Subject(Record):
    module: str = BARE_LINK
    title: str = "Bare link"
    settings: dict[str, Setting] = {}  # all of the module's
    overrides: dict[str, Setting] = {}  # those that differ from its defaults, and any other build
    declaration: str = ""  # SHA-256 of its vpn.nix

    @property
    def name(self) -> str:
        return f"{self.module}:{spell_settings(self.overrides)}" if self.overrides else self.module
