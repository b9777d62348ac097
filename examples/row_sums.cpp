// The sum of each row of a matrix. The workers share the rows.
#include <poplar/Vertex.hpp>

using namespace poplar;

class RowSums : public MultiVertex {
public:
  Input<Vector<float, VectorLayout::ONE_PTR>> in;
  Output<Vector<float, VectorLayout::ONE_PTR>> sums;
  unsigned height, width;

  void compute(unsigned worker) {
    for (unsigned row = worker; row < height; row += numWorkers()) {
      float sum = 0;
      for (unsigned column = 0; column < width; ++column)
        sum += in[row * width + column];
      sums[row] = sum;
    }
  }
};
