"""Operations that are planned over many tiles and built from vertices."""

from vertices.ops.public import multi_slice, multi_update
from vertices.ops.quarter import Quarter

__all__ = ["Quarter", "multi_slice", "multi_update"]
