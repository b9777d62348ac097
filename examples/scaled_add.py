"""A correct kernel: A += scaleB * B in half, on six workers."""

import numpy as np

import vertices


@vertices.kernel("ScaledAddSupervisor<half,half,half,false>")
def scaled_add(v, worker):
    i = np.arange(v.size)
    i = i[i // 4 % 6 == worker]  # four halves at a time, so that no two workers share a word
    v.A[i] = v.A[i] + v.scaleB[0] * v.B[i]
