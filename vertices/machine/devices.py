"""The rules in which devices differ."""

from dataclasses import dataclass, replace
from functools import lru_cache

from vertices.errors import UsageError, unknown


@dataclass(frozen=True)
class Device:
    name: str
    simulator: bool  # runs the assembly, with word stores, saturation and floating-point exceptions
    rounding_seed: int | None = None  # set: results narrower than float are rounded stochastically

    @property
    def macros(self) -> list[str]:
        """That its compiler defines."""
        version = self.name.removeprefix("Sim") if self.simulator else "2"
        return ["__IPU__", f"__IPU_ARCH_VERSION__={version}", "__IPU_REPEAT_COUNT_SIZE__=16"]


DEVICES = {
    device.name: device
    for device in (
        Device("Sim2", simulator=True),
        Device("Sim21", simulator=True),
        Device("Cpu", simulator=False),
        Device("IpuModel2", simulator=False),
        Device("IpuModel21", simulator=False),
    )
}


@lru_cache(maxsize=16)
def device_named(name: str, rounding_seed: int | None = None) -> Device:
    for device in DEVICES.values():
        if device.name.lower() == name.lower():
            return device if rounding_seed is None else replace(device, rounding_seed=rounding_seed)
    if name.lower() == "hw":
        raise UsageError(
            "Hw is refused: the device rules are read from PopLibs' sources and are not validated on "
            f"hardware; choose from {', '.join(DEVICES)}"
        )
    raise unknown("device", name, DEVICES)
