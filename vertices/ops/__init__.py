"""Operations that are planned over many tiles and built from vertices."""

from vertices.ops.embedding import multi_slice, multi_update
from vertices.ops.popart import group_norm, group_norm_grad
from vertices.ops.quarter import Quarter

__all__ = ["Quarter", "group_norm", "group_norm_grad", "multi_slice", "multi_update"]
