"""The shape of each declaration. docs/adding-a-vpn.md explains the fields."""

import re
from ipaddress import IPv4Address
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from meshbench.model.access import Access, Filtering, NatMapping, Timeout
from meshbench.model.netem import parse_netem
from meshbench.model.network import MAX_HOSTS, Profile
from meshbench.model.settings import Setting
from meshbench.model.subject import IMPLEMENTATION_SETTING
from meshbench.model.tc_line import is_tc_line, netem_words
from meshbench.model.tuning import KernelName, SysctlName, SysctlValue, Tuning
from meshbench.system.invocation import command_line

_MTU_RANGE = (576, 65535)
_IPV6_MIN_MTU = 1280
# Modules splice settings into scripts and configuration files, so none may need quoting.
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_./:@+][A-Za-z0-9_./:@+-]*")


def _netem_words(words: str) -> str:
    parse_netem(words)
    return netem_words(words) if is_tc_line(words) else words


def _ipv4(address: str) -> str:
    return str(IPv4Address(address))


Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")]
RelativePath = Annotated[str, Field(pattern=r"^[\w-][\w.-]*(/[\w-][\w.-]*)*$")]
Port = Annotated[int, Field(ge=1, le=65535)]
PinnedPackage = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]*@v?[0-9][\w.+-]*$")]
# A host name, in which * stands for anything; an address; or the word "gateway".
Contact = Annotated[str, Field(pattern=r"^[a-z0-9*_:][a-z0-9*_.:-]*$")]
Wait = Annotated[int, Field(ge=0, le=900)]
Interface = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,14}$")]


class Declaration(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", alias_generator=to_camel)


class ProfileFile(Declaration):
    description: str
    netem: Annotated[str, AfterValidator(_netem_words)]
    reverse: Annotated[str, AfterValidator(_netem_words)] | None = None

    @model_validator(mode="after")
    def _directions_agree(self) -> Self:
        self.named("")
        return self

    def named(self, name: str) -> Profile:
        words = self.netem if self.reverse is None else f"{self.netem} reverse {self.reverse}"
        return Profile(name=name, netem=words.strip(), description=self.description)


class TuningFile(Declaration):
    description: str
    sysctls: dict[SysctlName, Annotated[int, Field(ge=0)] | SysctlValue] = {}
    congestion_control: KernelName | None = None
    qdisc: KernelName | None = None

    def named(self, name: str) -> Tuning:
        sysctls = {key: str(value) for key, value in self.sysctls.items()}
        return Tuning.model_validate({**dict(self), "name": name, "sysctls": sysctls})


class AccessFile(Declaration):
    description: str
    mapping: NatMapping = "none"
    filtering: Filtering = "anyone"
    carrier: bool = False
    only_tcp_ports: Annotated[list[Port], Field(min_length=1, max_length=20)] | None = None
    shared: bool = False
    family: Literal[4, 6] = 4
    mapping_seconds: Timeout = 120
    unanswered_seconds: Timeout = 30

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        self.named("")
        return self

    def named(self, name: str) -> Access:
        # No mapping outlives its own timeout for want of an answer.
        unanswered = min(self.unanswered_seconds, self.mapping_seconds)
        return Access.model_validate({**dict(self), "name": name, "unanswered_seconds": unanswered})


class Machine(Declaration):
    index: Annotated[int, Field(ge=1, le=MAX_HOSTS)]  # its place in the ring; the first is the hub
    address: Annotated[str, AfterValidator(_ipv4)] | None = None
    interface: Interface | None = None  # the device that has the address
    ssh_user: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_.-]{0,30}$")] = "root"
    opt_in: list[Word] = []  # VPNs to deploy although stock nixpkgs cannot supply them


class SettingDeclaration(Declaration):
    default: bool | int | str
    description: str
    choices: list[str] | None = None
    min: int | None = None
    max: int | None = None
    binaries: dict[str, list[Word]] = {}  # further programs that a choice runs, on the hub

    @model_validator(mode="after")
    def _default_is_allowed(self) -> Self:
        self.parse(str(self.default))
        return self

    def parse(self, text: str) -> Setting:
        """The value that `text` spells, of the default's type."""
        if isinstance(self.default, bool):
            if text.lower() not in ("true", "false"):
                raise ValueError(f"{text!r} must be true or false")
            return text.lower() == "true"
        if isinstance(self.default, int):
            return _whole_number(text, self.min or 0, 2**31 if self.max is None else self.max)
        if self.choices is not None:
            for choice in self.choices:
                if choice.casefold() == text.casefold():
                    return choice
            raise ValueError(f"{text!r} must be one of {', '.join(self.choices)}")
        if not _PLAIN_WORD.fullmatch(text):
            raise ValueError(f"{text!r} may hold only letters, digits and _ . / : @ + -")
        return text


def _whole_number(text: str, lowest: int, highest: int) -> int:
    if not re.fullmatch(r"-?[0-9]{1,10}", text) or not lowest <= int(text) <= highest:
        raise ValueError(f"{text!r} must be a whole number from {lowest} to {highest}")
    return int(text)


class Generator(Declaration):
    secret: list[Word] = []
    public: list[Word] = []
    script: str


class Ports(Declaration):
    tcp: list[Port] = []
    udp: list[Port] = []


class Install(Declaration):
    """Where the binaries come from without the flake."""

    debian: list[Word] = []
    cargo: list[PinnedPackage] = []
    go: list[PinnedPackage] = []
    build_tools: dict[Word, list[Word]] = {}  # a program that the build runs: its Debian packages
    hint: str = ""

    def remedy(self, name: str) -> str:
        """How to get the VPN that is called `name`."""
        ways = []
        if self.debian:
            ways.append(f"`apt-get install {' '.join(self.debian)}`")
        if self.cargo or self.go:
            ways.append(f"`{command_line('install', name)}`")
        run = f"Run {' or '.join(ways)}." if ways else ""
        return f"{run} {self.hint}".strip() or "Put its binaries on PATH."


class FaultyBuild(Declaration):
    """A build whose failures would say nothing about the VPN, and which is never measured."""

    test: str  # a script that succeeds if the programs on PATH are such a build
    advice: str


class KernelDataPlane(Declaration):
    module: Word
    fallback_binaries: list[Word] = []  # needed only where the module is absent


class Implementation(Declaration):
    """What carries the packets under one choice of `settings.implementation`."""

    title: str
    program: Word | None = None  # none: the kernel's module
    cargo: PinnedPackage | None = None


class Traversal(Declaration):
    """Declares that `node` is written for hosts behind NAT, and how long its VPN may take there."""

    connect_seconds: Wait = 30
    direct_seconds: Wait = 30  # after it has connected
    fallback_seconds: Wait = 0  # more, where UDP is blocked
    fallback_binaries: list[Word] = []  # which the hub needs there


class Vpn(Declaration):
    title: str
    description: str
    packages: list[Word]
    install: Install = Install()
    binaries: list[Word]
    faulty_build: FaultyBuild | None = None
    kernel: KernelDataPlane | None = None
    implementations: dict[Word, Implementation] = {}
    version: str
    interface: Interface
    family: Literal[4, 6]
    ports: Ports = Ports()
    contacts: list[Contact] = []  # what it tries to reach besides the hosts, with no switch
    handshake_hold: Annotated[int, Field(ge=0, le=600)] = 0  # seconds in which it refuses another
    relays: bool = False  # whether the hub can carry traffic between hosts that cannot meet
    star: bool = False  # members always talk through the hub
    traversal: Traversal | None = None
    start_seconds: Annotated[float, Field(ge=0, le=600)] = 1.5  # up and down, for estimates
    settings: dict[Word, SettingDeclaration]
    shared_keys: Generator | None = None
    host_keys: Generator | None = None

    @model_validator(mode="after")
    def _has_the_common_settings(self) -> Self:
        if "mtu" not in self.settings:
            raise ValueError("settings.mtu: every VPN has this setting")
        if "bin" in self.settings:
            raise ValueError("settings.bin: this name is taken by the option that picks a build")
        return self

    @model_validator(mode="after")
    def _implementations_can_be_chosen(self) -> Self:
        setting = self.settings.get(IMPLEMENTATION_SETTING)
        for name, implementation in self.implementations.items():
            if name not in ((setting and setting.choices) or []):
                raise ValueError(
                    f"implementations.{name}: settings.implementation lacks that choice"
                )
            if not implementation.program and not self.kernel:
                raise ValueError(f"implementations.{name}: give it a program, or declare `kernel`")
        return self

    @property
    def can_relay(self) -> bool:
        return self.relays or self.star

    def parse_setting(self, name: str, text: str) -> Setting:
        if name == "mtu":
            lowest = _IPV6_MIN_MTU if self.family == 6 else _MTU_RANGE[0]
            _whole_number(text, lowest, _MTU_RANGE[1])
        return self.settings[name].parse(text)


class File(Declaration):
    text: str
    executable: bool = False


class Service(Declaration):
    name: Word
    pre: str | None = None
    run: str | None = None  # stays in the foreground; absent if the kernel does all the work
    post: str | None = None
    cleanup: str | None = None  # runs after any end, also a kill


class NodeConfig(Declaration):
    """A VPN on one host."""

    files: dict[RelativePath, File] = {}
    services: Annotated[list[Service], Field(min_length=1)]
    direct: str | None = None
