"""Keeps one real host in a run: renews the lease, and takes the host back after it was away."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Mapping

from meshbench.model.errors import HostError
from meshbench.rigs.ssh import lease
from meshbench.rigs.ssh.connection import SshHost
from meshbench.rigs.ssh.daemons import Deployed, SystemdDaemons
from meshbench.rigs.ssh.filters import FilterSetup, HostFilters

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 2


class LeaseHolder:
    def __init__(
        self, host: SshHost, filters: HostFilters, deployed: Mapping[str, Deployed]
    ) -> None:
        self.host = host
        self.filters = filters
        self.deployed = deployed
        self.daemons: list[SystemdDaemons] = []
        self._lock = threading.Lock()  # so that a host cannot return with the last impairment
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep, name=host.name, daemon=True)

    def open(self) -> None:
        self._claim()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            try:
                lease.give_back(self.host)
            except HostError as error:
                logging.getLogger(__name__).warning(
                    "%s. It cleans up by itself within two minutes of running.",
                    str(error).rstrip("."),
                )

    def change(self, setup: FilterSetup) -> None:
        with self._lock:
            self.filters.choose(setup)
            self._unless_away(self.filters.apply)

    def not_tuned(self) -> str:
        try:
            return self.filters.not_tuned()
        except HostError as error:
            return f"perhaps all of it: {error}"

    def read_counters(self) -> None:
        if not self.host.absence:
            with self._lock:
                self._unless_away(self.filters.read)

    def _unless_away(self, action: Callable[[], None]) -> None:
        """A host that is away fails its own trials, and not those between the others."""
        try:
            action()
        except HostError:
            if not self.host.absence:
                raise

    def _claim(self) -> None:
        lease.claim(self.host, [unit for vpn in self.deployed.values() for unit in vpn.units])

    def _keep(self) -> None:
        renewed = time.monotonic()
        while not self._closing.wait(_POLL_SECONDS):
            if not self.host.connected:
                self._take_back("")
            elif time.monotonic() - renewed > lease.RENEW_SECONDS:
                renewed = time.monotonic()
                with contextlib.suppress(HostError):  # the next round tries again
                    if not lease.renew(self.host):
                        self._take_back("it heard nothing from this run, and cleaned up")

    def _take_back(self, trouble: str) -> None:
        self.host.reserve(trouble)
        while not self._closing.is_set():
            try:
                self.host.connect()
                with self._lock:
                    if self._closing.is_set():
                        break
                    self._claim()
                    wanted = {daemons.vpn for daemons in self.daemons if daemons.wanted}
                    lease.catch_up(self.host, wanted)
                    self.filters.apply()
                    self.host.release()
                    return
            except HostError as error:
                self.host.reserve(str(error).removeprefix(f"{self.host.name} has dropped out: "))
                self._closing.wait(_RETRY_SECONDS)
            except (OSError, ValueError):  # the rig has closed, and with it the pipes and folder
                break
        self.host.disconnect()
