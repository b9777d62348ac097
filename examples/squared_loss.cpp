#include <poplar/HalfFloat.hpp>
#include <poplar/Vertex.hpp>

using namespace poplar;

template <typename T> class SquaredLoss : public MultiVertex {
public:
  Input<Vector<T, VectorLayout::ONE_PTR>> p, q;
  Output<Vector<T, VectorLayout::ONE_PTR, 4>> delta, loss;
  const unsigned short size;

  void compute(unsigned worker) {
    const unsigned chunk = 4 / sizeof(T); // the elements that a worker takes at a time
    for (unsigned start = worker * chunk; start < size; start += numWorkers() * chunk) {
      for (unsigned i = start; i < start + chunk && i < size; ++i) {
        const T difference = p[i] - q[i];
        delta[i] = difference;
        loss[i] = T(0.5) * difference * difference;
      }
    }
  }
};

template class SquaredLoss<half>;
template class SquaredLoss<float>;
