// A correct codelet: A += scaleB * B in half. Its name is in the table, so it is found by itself.
#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

template <typename AType, typename BType, typename ScaleType, bool constrainedAB>
class ScaledAddSupervisor : public MultiVertex {
public:
  InOut<Vector<half, VectorLayout::ONE_PTR, 8>> A;
  Input<Vector<half, VectorLayout::ONE_PTR, 8>> B;
  Input<Vector<half, VectorLayout::SCALED_PTR128>> scaleB;
  const unsigned short size;

  void compute(unsigned worker) {
    auto *a = reinterpret_cast<half4 *>(&A[0]);
    auto *b = reinterpret_cast<const half4 *>(&B[0]);
    const half scale = scaleB[0];
    for (unsigned i = worker; i < size / 4; i += numWorkers())
      a[i] += scale * b[i];
    if (worker == 0) // one worker takes the whole tail, so that no word is shared
      for (unsigned i = size / 4 * 4; i < size; ++i)
        A[i] += scale * B[i];
  }
};

template class ScaledAddSupervisor<half, half, half, false>;
