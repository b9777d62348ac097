"""Which hosts we can serve. Any other gets one line that says why not."""

import mmap
import platform
import sys

from vertices.errors import MachineError

PROCESSORS = ("x86_64", "aarch64")
LARGEST_PAGE = 16 * 1024  # a tile is mapped at its true address, which no larger page starts at


def check_system() -> None:
    if (system := platform.system()) != "Linux":
        raise MachineError(f"this host runs {system}, and vertex-tests needs Linux; a container or WSL 2 will do")


def check_processor() -> None:
    """For C++ and assembly. A kernel in Python runs on any."""
    processor = platform.machine() if sys.maxsize > 2**32 else "a 32-bit Python"
    if processor not in PROCESSORS:
        raise MachineError(f"C++ and assembly need {' or '.join(PROCESSORS)}, and this host has {processor}")
    if mmap.PAGESIZE > LARGEST_PAGE:
        most, size = LARGEST_PAGE // 1024, mmap.PAGESIZE // 1024
        raise MachineError(f"C++ and assembly need pages of at most {most} KiB, and this host's have {size} KiB")
