"""Quarters with metadata: their values, and a kernel that makes them."""

import ml_dtypes
import numpy as np
import pytest

from vertex_tests.numerics import quarters

FAMILY = """
import ml_dtypes, numpy as np, vertices
from vertex_tests import HALF, Family, In, Out

Family("Narrow", fields={"x": In(HALF), "y": Out("quarter", metadata=True)}, formula=lambda x: {"y": x})

@vertices.kernel("Narrow")
def kernel(v, worker):
    metadata = int(v.y_metadata[0])
    dtype, scale = ml_dtypes.float8_e4m3fnuz if metadata & 128 else ml_dtypes.float8_e5m2fnuz, (metadata ^ 32) % 64 - 32
    v.y[:] = (v.x[:].astype(np.float32) * np.float32(2.0**-scale)).astype(dtype).view(np.uint8)
"""


@pytest.mark.parametrize(("metadata", "dtype", "scale"), [(0x80, "float8_e4m3fnuz", 0), (0x3D, "float8_e5m2fnuz", -3)])
def test_codes_and_values(metadata, dtype, scale):
    codes = np.arange(256, dtype=np.uint8)
    values = codes.view(getattr(ml_dtypes, dtype)).astype(float) * 2.0**scale
    assert np.array_equal(quarters.decoded(codes, metadata), values, equal_nan=True)
    assert quarters.encoded(values, metadata).tolist() == codes.tolist()


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("", "", 0), ("2.0**-scale", "1", 1), ("metadata & 128", "True", 1), ("^ 32) % 64 - 32", ") % 64", 1)],
)
@pytest.mark.long
def test_the_cases_vary_the_format_and_the_scale(old, new, status, cli, write):
    write("narrow.py", FAMILY.replace(old, new))
    assert cli("narrow.py --pattern plain every --size", *range(40, 70), 3000).status == status
