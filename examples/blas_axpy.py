"""A foreign kernel: BLAS's saxpy, through SciPy."""

from scipy.linalg.blas import saxpy

import vertices


@vertices.kernel("ScaledAdd2D<float,float,float,false>")
def blas_axpy(v, worker):
    for a, b in zip(v.A, v.B, strict=True):
        if len(a):
            saxpy(b.view(), a.view(), a=v.scaleB[0])  # updates its second argument in place
