// y = table[indices]. On a device, gather.S takes the place of this loop.
#include <poplar/Vertex.hpp>

using namespace poplar;

template <typename T> class Gather : public Vertex {
public:
  Input<Vector<T, VectorLayout::ONE_PTR>> table;
  Input<Vector<unsigned short>> indices;
  Output<Vector<T, VectorLayout::ONE_PTR>> y;

  void compute() {
    for (unsigned i = 0; i < indices.size(); ++i)
      y[i] = table[indices[i]];
  }
};

template class Gather<float>;
template class Gather<int>;
