"""The lifecycle of a VPN that meshbench starts: brought up, watched, and taken down again."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from meshbench.catalog.choice import VpnChoice
from meshbench.catalog.loading import Module
from meshbench.catalog.render import Folders, Member, render_nodes
from meshbench.model.errors import HostError
from meshbench.model.network import Link
from meshbench.model.records import Command, DataPlane
from meshbench.rigs.daemons import Daemons, Deployment
from meshbench.rigs.rig import Testbed
from meshbench.system.host import Host, in_parallel, last_lines, ring, wait_until
from meshbench.system.scrubbing import Secrets
from meshbench.system.transfer import send_files
from meshbench.vpn.contact import ColdStart, Contact, Endpoint, PingAll
from meshbench.vpn.interfaces import read_interfaces
from meshbench.vpn.keys import KeyRing, Keys, deployed_secrets
from meshbench.vpn.overlay import Overlay

CONNECT_SECONDS = 90
_DIRECT_SECONDS = 30
_ASKING_SECONDS = 0.5  # each time runs several programs on every host
_MODES = {False: 0o444, True: 0o555}  # by whether a file is executable


class Mesh:
    """May be brought up many times; it keeps its keys. With no module, it is the bare link."""

    def __init__(
        self,
        testbed: Testbed,
        choice: VpnChoice,
        through_hub: bool = False,
        keys: KeyRing | None = None,
    ) -> None:
        self.testbed = testbed
        self.is_behind_nat = bool(testbed.accesses)
        hub = testbed.hosts[0]
        relay = hub if through_hub or self.is_behind_nat else None
        centre = hub if choice.is_star(len(testbed.hosts)) and not relay else None
        self.overlay = Overlay(testbed, processes=self, relay=relay, centre=centre)
        self.cold_start: ColdStart | None = None  # how it came up behind NAT
        self.choice = choice
        self.keys: Keys | None = None
        self._key_ring = keys or KeyRing()
        self.secrets = Secrets()
        self.daemons: dict[str, Daemons] = {}
        self.data_plane: DataPlane = "none"
        self.disturbed = False  # a workload restarted part of it, so it has to mesh again
        self._meshed_at = 0.0
        # By ring link: how long after its later end was started the contact began, and the contact.
        self.first_contacts: dict[Link, tuple[float, Command]] = {}

    def up(self) -> None:
        """On the flat network. Raises HostError, after which `down` is still due."""
        with self.scrubbing():
            self.install()
            if self.choice.module:
                self._start()
                self.await_mesh()
                self.read_ends_again()

    @contextlib.contextmanager
    def scrubbing(self) -> Iterator[None]:
        try:
            yield
        except HostError as error:
            raise HostError(self.scrub(str(error))) from error

    def install(self) -> None:
        """Starts nothing. The bare link has its ends from here on."""
        if self.choice.module is None:
            for host in self.testbed.hosts:
                self.overlay.ends[host.name] = self.overlay.ends.get(host.name) or self._await_end(
                    host
                )
            return
        self._deploy(self.choice.module)
        for daemons in self.daemons.values():
            daemons.secrets = self.secrets

    def read_ends_again(self) -> None:
        """Some VPNs set the MTU after the address."""
        self.overlay.ends = {
            name: self._await_end(end.host) for name, end in self.overlay.ends.items()
        }

    def find_end(self, host: Host, seconds: float) -> Endpoint | None:
        """Waits for its device to have an address."""
        vpn = self.choice.module.vpn if self.choice.module else None
        interface = vpn.interface if vpn else host.interface
        family = vpn.family if vpn else host.placement.families[0]
        began = time.monotonic()
        while True:
            found = read_interfaces(host).get(interface)
            if found and family in found.addresses:
                if vpn and self.data_plane != "userspace":
                    self.data_plane = "userspace" if found.kind == "tun" else "kernel"
                address = found.addresses[family] if vpn else host.address
                return Endpoint(host, interface, address, found.mtu)
            self.require_alive(host.name)
            if (waited := time.monotonic() - began) >= seconds:
                return None
            time.sleep(max(0.002, min(0.02, waited / 20), waited / 100))  # part of a timed start

    def down(self) -> None:
        module, self.cold_start = self.choice.module, None
        if module is None:
            return

        def remove(host: Host) -> None:
            with contextlib.suppress(HostError):  # a lost host cleans up by itself
                if daemons := self.daemons.get(host.name):
                    daemons.stop()
                host.run(["rm", "-rf", str(_root(module))])

        # The hub goes last: some clients take long to stop without their controller.
        in_parallel(remove, self.testbed.hosts[1:])
        remove(self.testbed.hosts[0])
        self.daemons, self.overlay.ends, self.first_contacts = {}, {}, {}

    def start_on(self, host: str) -> None:
        """Raises HostError, with the end of the VPN's log."""
        try:
            self.daemons[host].start()
        except HostError as error:
            raise HostError(f"{self.scrub(str(error))}{self.last_words(host)}") from error

    def await_mesh(self) -> None:
        """Wait until every host answers every other, and for a while until all do so directly."""
        hosts = self.overlay.measured_hosts if self.is_behind_nat else list(self.overlay.ends)
        # One way first: two handshakes that cross can cancel each other for seconds.
        self.await_answers(list(itertools.combinations(reversed(hosts), 2)))
        self.await_answers(list(itertools.combinations(hosts, 2)))
        waiting = [] if self.overlay.relay else self.overlay.watched_links

        def are_direct() -> bool:
            nonlocal waiting
            self.require_alive()
            if waiting := self.relayed(waiting):
                # Most VPNs look for a better path only while there is traffic.
                self.await_answers(waiting)
            return not waiting

        wait_until(are_direct, _DIRECT_SECONDS, interval=_ASKING_SECONDS)
        self.disturbed = False
        self._meshed_at = time.monotonic()

    def outlast_handshakes(self) -> None:
        """Before a kill, so that the time to recover does not depend on how young the mesh is."""
        hold = self.choice.module.vpn.handshake_hold if self.choice.module else 0
        time.sleep(max(0, self._meshed_at + hold - time.monotonic()))

    def await_answers(self, links: Sequence[Link]) -> None:
        """Follows an end whose overlay address changes meanwhile."""
        deadline = time.monotonic() + CONNECT_SECONDS
        while True:
            targets: dict[str, list[Endpoint]] = {}
            for source, target in links:
                targets.setdefault(source, []).append(self.overlay.ends[target])
            seconds = max(1, deadline - time.monotonic())
            calls = [
                PingAll(self.overlay.ends[name], ends, seconds) for name, ends in targets.items()
            ]
            if self._answers(calls, lambda: time.monotonic() < deadline and self._moved(links)):
                return

    def contact(self, link: Link, role: str = "", seconds: float = CONNECT_SECONDS) -> Contact:
        return Contact(self.overlay.ends[link[0]], self.overlay.ends[link[1]], seconds, role)

    def relayed(self, links: Sequence[Link]) -> list[Link]:
        """The links that the VPN itself does not call direct."""

        def ask(source: str) -> list[Link]:
            own = (
                link
                for link in links
                if link[0] == source and not self.overlay.crosses_centre(link)
            )
            return [link for link in own if not self._is_direct(link)]

        return [link for found in in_parallel(ask, self.daemons) for link in found]

    def pids(self, host: str) -> list[int]:
        return self.daemons[host].pids() if host in self.daemons else []

    def require_alive(self, *hosts: str) -> None:
        """On the named hosts, or on all."""
        for name, daemons in self.daemons.items():
            if (not hosts or name in hosts) and (failure := daemons.failure()):
                raise HostError(f"the VPN's service {failure}{self.last_words(name)}")

    def log(self, host: str) -> str:
        """Its last lines."""
        done = self.testbed.host(host).run(self.daemons[host].command("log | tail -n 200"))
        return self.scrub(done.stdout.decode(errors="replace"))

    def scrub(self, text: str) -> str:
        return self.secrets.scrubbed(text)

    def _deploy(self, module: Module) -> None:
        may_use_deployed = self.choice.as_declared and not self.overlay.relay
        if may_use_deployed and (deployed := self.testbed.deployed_daemons(module)):
            self.daemons = deployed
            nodes = {name: daemons.node for name, daemons in deployed.items()}
            self.secrets = deployed_secrets(module, self.testbed.hosts, nodes)
            return
        hosts = self.testbed.hosts
        keys = self.keys = self._key_ring.get(self.choice, module, hosts)
        self.secrets = keys.secrets
        members = [
            Member(h.name, h.index, h.address, keys.hosts[h.name].public, h.placement)
            for h in hosts
        ]
        stun = self.testbed.beacon.servers if self.testbed.beacon else None
        nodes = render_nodes(
            module,
            self.choice.overrides,
            members,
            keys.shared.public,
            bool(self.overlay.relay),
            stun,
        )
        folders, root = Folders.of(module.name), _root(module)

        def inside(folder: str, name: str) -> str:
            return str(PurePosixPath(folder, name).relative_to(root))

        def install(host: Host) -> Daemons:
            node = nodes[host.name]
            files = {
                inside(folders.config, name): (file.text.encode(), _MODES[file.executable])
                for name, file in node.files.items()
            }
            for name, secret in keys.hosts[host.name].secret.items():
                files[inside(folders.secrets, name)] = (secret, 0o400)
            host.succeed(["install", "-d", "-m", "700", folders.secrets, folders.state])
            send_files(host, str(root), files)
            return self.testbed.daemons(host, Deployment(module, node, self.choice.bin_folder))

        self.daemons = dict(zip(nodes, in_parallel(install, hosts), strict=True))

    def _start(self) -> None:
        """One host after another: started together, some VPNs settle on a path through a third."""
        contacts: dict[Link, tuple[float, Contact]] = {}
        timed = ring(
            self.overlay.measured_hosts[1:] if self.overlay.centre else self.overlay.measured_hosts
        )
        try:
            for host in self.testbed.hosts:
                started = time.monotonic()
                self.start_on(host.name)
                self.overlay.ends[host.name] = self._await_end(host)
                for link in timed:
                    if host.name in link and set(link) <= set(self.overlay.ends):
                        contact = self.contact(link, "first-contact")
                        contacts[link] = (contact.began - started, contact)
            self._answers([contact for _, contact in contacts.values()])
        finally:
            self.first_contacts = {
                link: (offset, each.job.stop("KILL")) for link, (offset, each) in contacts.items()
            }

    def _await_end(self, host: Host) -> Endpoint:
        if end := self.find_end(host, CONNECT_SECONDS):
            return end
        vpn = self.choice.module.vpn if self.choice.module else None
        interface, family = (vpn.interface, vpn.family) if vpn else (host.interface, 4)
        raise HostError(
            f"{interface} on {host.name} got no IPv{family} address in {CONNECT_SECONDS} s"
            f"{self.last_words(host.name)}"
        )

    def _moved(self, links: Sequence[Link]) -> bool:
        """Reads their ends' addresses again, and no other host's, which may have dropped out."""
        before = {name: self.overlay.ends[name] for link in links for name in link}
        self.overlay.ends |= {
            name: self.find_end(end.host, 0) or end for name, end in before.items()
        }
        return any(self.overlay.ends[name].address != end.address for name, end in before.items())

    def _answers(
        self, calls: Sequence[Contact | PingAll], are_stale: Callable[[], bool] = lambda: False
    ) -> bool:
        """False if the calls were given up as stale."""
        try:
            for call in calls:
                job, source = call.job, call.job.host
                while not job.ends_within(0.5) and not job.overdue:
                    call.awaited.host.require_present()
                    self.require_alive()
                    if are_stale():
                        return False
                if job.finish().exit_status != 0:
                    source.require_present()
                    raise HostError(
                        f"{source.name} got no answer from {call.awaited.name} in "
                        f"{CONNECT_SECONDS} s{self.last_words(source.name)}"
                    )
        finally:
            for call in calls:
                call.job.stop("KILL")
        return True

    def _is_direct(self, link: Link) -> bool:
        daemons, peer = self.daemons[link[0]], self.overlay.ends[link[1]]
        if daemons.node.direct is None:
            return True
        probe = daemons.command(
            daemons.node.direct,
            peer_name=peer.name,
            peer_index=str(peer.host.index),
            peer_address=peer.host.address,
            peer_overlay=peer.address,
        )
        return self.testbed.host(link[0]).run(probe).returncode == 0

    def last_words(self, host: str) -> str:
        try:
            return f"; its log ends: {last_lines(self.log(host))}" if host in self.daemons else ""
        except HostError:
            return ""


def _root(module: Module) -> PurePosixPath:
    return PurePosixPath(Folders.of(module.name).state).parent
