"""How late the emulator ran, and whether a hypervisor is to blame."""

from meshbench.model.records import ImpairmentCounters

_STOLEN_SHARE = 0.02  # less would hardly make the mean packet late


def late_ms_per_packet(counters: ImpairmentCounters) -> float:
    return counters.late_ms / counters.packets if counters.packets else 0.0


def machine_was_paused(counters: ImpairmentCounters, seconds: float) -> bool:
    """`counters` are the differences over those seconds."""
    return counters.stolen_ms > _STOLEN_SHARE * seconds * 1e3
