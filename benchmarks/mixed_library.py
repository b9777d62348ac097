"""A library of thirty different vertices, of which three have a fault."""

import shutil
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"
IN_A_FILE = 3

HEAD = """#include <poplar/Vertex.hpp>
using namespace poplar;
template <class T> using Sized = Input<Vector<T>>;
template <class T> using From = Input<Vector<T, VectorLayout::ONE_PTR, 4>>;
template <class T> using To = Output<Vector<T, VectorLayout::ONE_PTR, 4>>;
#define EACH(n) for (unsigned i = 0; i < (n); ++i)
#ifdef __IPU__
#define SIDES(device, plain) device
#else
#define SIDES(device, plain) plain
#endif
"""

# For each class: its fields, and the body of `compute`.
CLASSES = {
    "Add": ("Sized<float> a; From<float> b; To<float> y;", "EACH(a.size()) y[i] = SIDES(b[i] + a[i], a[i] + b[i]);"),
    "Axpy": (
        "Sized<float> x; InOut<Vector<float, VectorLayout::ONE_PTR>> y; float k;",
        "EACH(x.size()) y[i] = SIDES(fmaf(k, x[i], y[i]), k * x[i] + y[i]);",
    ),
    "Relu": ("Sized<half> x; To<half> y;", "EACH(x.size()) y[i] = x[i] > 0 ? x[i] : half(0);"),
    "Dot": (
        "Sized<float> a; From<float> b; Output<float> y;",
        "float s = 0; unsigned n = a.size(); EACH(n) { unsigned j = SIDES(n - 1 - i, i); s += a[j] * b[j]; } *y = s;",
    ),
    "Largest": (
        "Sized<int> x; Output<int> y;",
        "int m = -9; EACH(x.size()) if (x[i] SIDES(>=, >) m) m = x[i]; *y = m;",
    ),
    "Lookup": ("From<int> table; Sized<unsigned> at; To<int> y;", "EACH(at.size()) y[i] = table[at[i]];"),
    "Reverse": (
        "From<int> x; To<int> y; unsigned short n;",
        "EACH(n) SIDES(y[i] = x[n - 1 - i], y[n - 1 - i] = x[i]);",
    ),
    "Scan": ("Sized<unsigned> x; To<unsigned> y;", "unsigned s = 0; EACH(x.size()) y[i] = s += x[i];"),
    "Widen": ("Sized<half> x; To<float> y;", "EACH(x.size()) y[i] = SIDES(x[i], float(x[i]));"),
    "Transpose": (
        "From<float> x; To<float> y; unsigned short h, w;",
        "EACH(h) for (unsigned j = 0; j < w; ++j) y[j * h + i] = x[i * w + j];",
    ),
    "Select": (
        "Sized<bool> c; From<int> a, b; To<int> y;",
        "EACH(c.size()) y[i] = SIDES(!c[i] ? b[i] : a[i], c[i] ? a[i] : b[i]);",
    ),
    "Count": ("Sized<char> x; Output<unsigned> y; char c;", "unsigned n = 0; EACH(x.size()) n += x[i] == c; *y = n;"),
    "Negate": ("Vector<InOut<Vector<float>>> x;", "for (auto &row : x) for (auto &e : row) e = SIDES(e * -1, -e);"),
    "Smooth": (
        "From<float> x; To<float> y; unsigned short n;",
        "EACH(n) y[i] = SIDES(x[i] / 2 + x[i + 1] / 2, (x[i] + x[i + 1]) / 2);",
    ),
    "Bits": ("Sized<unsigned> x; To<unsigned> y;", "EACH(x.size()) y[i] = SIDES(x[i] % 256, x[i] & 255);"),
    "Fill": ("To<short> y; unsigned short n; short value;", "EACH(n) y[i] = value;"),
    "Stride": ("From<int> x; To<int> y; unsigned short n, step;", "EACH(n) y[i] = x[SIDES(step * i, i * step)];"),
    "Sigmoid": ("Sized<float> x; To<float> y;", "EACH(x.size()) y[i] = 1 / (1 + expf(-x[i]));"),
    "Clamp": ("Sized<int> x; To<int> y;", "EACH(x.size()) y[i] = x[i] SIDES(<= 0, < 0) ? 0 : x[i] > 99 ? 99 : x[i];"),
    "Pairs": ("From<float> x; To<float> y; unsigned short n;", "EACH(n) y[i] = x[2 * i] * x[2 * i + 1];"),
    "Norm": ("Sized<float> x; Output<float> y;", "float s = 0; EACH(x.size()) s += x[i] * x[i]; *y = sqrtf(s);"),
    "Hash": (
        "Sized<unsigned char> x; Output<unsigned> y;",
        "unsigned h = 7; EACH(x.size()) h = h * 31 + x[i]; *y = h;",
    ),
    "OddTail": ("To<int> y; unsigned short n;", "EACH(SIDES(n + n % 2, n)) y[i] = i;"),
    "LongOnes": ("Sized<int> x; To<int> y;", "EACH(x.size()) y[i] = x[SIDES(i % 256, i)];"),
    "NoWork": ("Sized<int> x; Output<int> y;", "*y = SIDES(x[0], x.size() ? x[0] : 0);"),
}


def write(folder: Path) -> None:
    """The other five are examples, some of them in assembly."""
    classes = [
        f"struct {name} : Vertex {{ {fields} void compute() {{ {body} }} }};\n"
        for name, (fields, body) in CLASSES.items()
    ]
    for first in range(0, len(classes), IN_A_FILE):
        (folder / f"part{first}.cpp").write_text(HEAD + "".join(classes[first : first + IN_A_FILE]))
    for pattern in ("library/codelets/total.*", "library/codelets/gather.*", "matvec.[cS]*", "row_sums.cpp"):
        for file in EXAMPLES.glob(pattern):
            shutil.copy(file, folder)
