"""A foreign kernel: a C function, called through ctypes."""

import ctypes
import subprocess
import tempfile

import vertices

SOURCE = """
void axpy(unsigned n, unsigned scale, const unsigned *b, unsigned *a) {
  for (unsigned i = 0; i < n; ++i) a[i] += scale * b[i];
}
"""

with tempfile.TemporaryDirectory() as folder:
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", f"{folder}/axpy.so"], input=SOURCE, text=True, check=True
    )
    axpy = ctypes.CDLL(f"{folder}/axpy.so").axpy
axpy.argtypes = (ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p, ctypes.c_void_p)


@vertices.kernel("ScaledAdd2D<unsigned,unsigned,unsigned,false>")
def c_axpy(v, worker):
    for a, b in zip(v.A, v.B, strict=True):
        axpy(len(a), int(v.scaleB[0]), b.view().ctypes.data, a.view().ctypes.data)
