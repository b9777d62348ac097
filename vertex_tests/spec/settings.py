"""The choices that hold for a whole run."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Settings:
    """Each is named after its command-line option."""

    codelets: tuple[str, ...] = ()
    family: str | None = None
    bind: tuple[str, ...] = ()
    include_dir: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    device_type: str = "Sim2"
    oracle: str = "bound"
    ulps: float = 0.0
    over_read: int = 48
    timeout: float = 10.0
    disable_fp_exceptions: bool = False
    stochastic_rounding: int | None = None  # its seed
    compare_cycles: str | None = None
    cycle_threshold: float = 10.0
    cycles: bool = False
    ignore_data: bool = False
    print_buffers: bool = False
    report: bool = False
    debug: bool = False

    @classmethod
    def from_options(cls, options: Any) -> "Settings":
        given = {field.name: getattr(options, field.name, None) for field in fields(cls)}
        chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        chosen |= {name: tuple(value) for name, value in chosen.items() if isinstance(value, list)}
        return cls(**chosen)

    def flags(self) -> list[str]:
        """The options that a replay needs for the same verdict."""
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            if value == field.default or field.name in ("family", "cycles", "print_buffers", "report", "debug"):
                continue
            flag = "--" + field.name.replace("_", "-")
            for item in value if isinstance(value, tuple) else [value]:
                words += [flag] if item is True else [flag, str(item)]
        return words
