"""A faulty kernel: it rounds each row up to whole groups of four halves."""

import vertices


@vertices.kernel("ScaledAdd2D<half,half,half,true>")
def scaled_add_rows(v, worker):
    for a, b in zip(v.A, v.B, strict=True):
        n = (len(a) + 3) // 4 * 4
        a[:n] = a[:n] + v.scaleB[0] * b[:n]
