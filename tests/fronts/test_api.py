"""`check`."""

import pytest

from vertex_tests import check

SOUND = "for a, b in zip(v.A, v.B):\n    a[:] += v.scaleB[0] * b[:]"
OVERRUN = f"{SOUND}\n    if len(a) == 3:\n        a[3] = 0"


def test_check_takes_a_file_and_ones_own_arrays(kernel_file):
    variant, kernel = "ScaledAdd2D<float,float,float,false>", kernel_file(OVERRUN)
    assert check(variant, kernel, A=[[1, 2]], B=[[3, 4]], scaleB=2) == []
    assert [finding.kind for finding in check(variant, str(kernel))] == ["overrun"]
    with pytest.raises(ValueError, match="no kernel for"):
        check("ScaledAdd2D<int,int,int,false>", kernel)
