"""A supervisor in C++ that starts workers in C++, here for the matrix unit on quarters."""

import pytest

FAMILY = """
from vertex_tests import HALF, Count, Family, In, Out

mild = In("uchar", scalar=True, values=[0x80, 0x81, 0x3E, 0x00])
Family(
    "Product",
    dims={"n": range(40)},
    fields={
        "x": In("quarter", shape=("n", 8), metadata=True, finite=True),
        "x_metadata": mild,
        "w": In("quarter", shape=(2, 8), metadata=True, finite=True),
        "w_metadata": mild,
        "y": Out(HALF, shape=("n", 2)),
        "size": Count(),
    },
    formula=lambda x, w: {"y": x @ w.T},
)
"""
CODE = """
#include <poplar/Vertex.hpp>
using namespace poplar;
template <class T> using Flat = Vector<T, VectorLayout::ONE_PTR, 8>;

struct Rows : Vertex {
  Input<Flat<quarter>> x;
  Output<Flat<half>> y;
  unsigned size;
  void compute() {
    for (unsigned i = __builtin_ipu_get_worker_id(); i < size; i += 6) {
      __builtin_ipu_uput(8, 1);
      __builtin_ipu_f8v8hihov4amp(reinterpret_cast<const float2 *>(&x[0])[i], half4{}, TAMP_F16V4_E1_P0);
      const half4 sums = __builtin_ipu_f8v8hihov4amp(float2{}, half4{}, TAMP_F16V4_E1_P0);
      reinterpret_cast<half2 *>(&y[0])[i] = half2{sums[0], sums[1]};
    }
    asm volatile("exitz $mzero");
  }
};

struct Product : SupervisorVertex {
  Input<Flat<quarter>> x, w;
  Output<Flat<half>> y;
  unsigned short size;
  void compute() {
    struct { const quarter *x, *metadata; half *y; unsigned size; } state = {&x[0], nullptr, &y[0], size};
    __builtin_ipu_put(*w.getMetadata() >> 7 | *x.getMetadata() >> 7 << 1, CSR_S_FP_INFMT__INDEX);
    __builtin_ipu_put(*w.getMetadata() + *x.getMetadata(), CSR_S_FP_ISCL__INDEX);
    asm volatile("put $CR, %0" ::"r"(4));
    __builtin_ipu_put(unsigned(&w[0]), CSR_S_CCCSLOAD__INDEX);
    __builtin_ipu_ld64putcs(0);
    __builtin_ipu_ld64putcs(4);
    unsigned entry;
    asm volatile("setzi %0, __runCodelet_Rows" : "=r"(entry));
    asm volatile("runall %0, %1, 0" ::"r"(entry), "r"(&state) : "memory");
    asm volatile("sync 0" ::: "memory");
  }
};
"""


@pytest.fixture
def run(cli, write):
    def run(old="", new=""):
        assert old in CODE
        write("product.cpp", CODE.replace(old, new)), write("product.py", FAMILY)
        return cli(
            "product.py --codelets product.cpp --device-type Sim21 --size 0 1 5 6 7 13 20 39 --pattern plain integers"
        )

    return run


def test_it_passes_and_the_workers_class_is_no_stranger(run, compiler):
    assert (result := run()).status == 0 and "Rows" not in result.out


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("*w.getMetadata() + *x", "*x", "mismatch"),
        ("[i] = half2{", "[i / 2] = half2{", "race"),
        ("  void compute() {\n    for", "  bool compute() { return false;\n    for", "crash"),
        ('asm volatile("sync 0"', 'y[0] = 0; asm volatile("sync 0"', "race"),
        ('asm volatile("sync 0" ::: "memory");', "", "race"),
        ("i < size", "i <= size", "overrun"),
        ('asm volatile("sync 0"', 'asm volatile("put $CR, %0" ::"r"(4)); asm volatile("sync 0"', "race"),
    ],
)
@pytest.mark.long
def test_a_fault_is_found(old, new, kind, run):
    assert kind in run(old, new).kinds


def test_state_that_changes_under_the_workers_is_a_race_although_the_values_pass(cli, write):
    write(
        "late.py",
        """
        from vertex_tests import Count, Family, In, Out

        Family("Late", fields={"x": In("float"), "y": Out("float"), "size": Count()}, formula=lambda x: {"y": 2 * x})
        """,
    )
    write(
        "late.cpp",
        """
        #include <poplar/Vertex.hpp>
        using namespace poplar;
        #define OPERANDS Input<Vector<float, VectorLayout::ONE_PTR>> x; Output<Vector<float, VectorLayout::ONE_PTR>> y;
        struct Part : Vertex {
          OPERANDS unsigned size;
          void compute() { for (unsigned i = __builtin_ipu_get_worker_id(); i < size; i += 6) y[i] = 2 * x[i]; }
        };
        struct Late : SupervisorVertex {
          OPERANDS unsigned short size;
          void compute() {
            struct { const float *x; float *y; unsigned size; } state = {&x[0], &y[0], 0};
            unsigned entry;
            asm volatile("setzi %0, __runCodelet_Part" : "=r"(entry));
            asm volatile("runall %0, %1, 0" ::"r"(entry), "r"(&state) : "memory");
            state.size = size;
            asm volatile("sync 0" ::: "memory");
          }
        };
        """,
    )
    assert cli("late.py --codelets late.cpp --size 7 100 --pattern plain --worker-order 012345").kinds == {"race"}
