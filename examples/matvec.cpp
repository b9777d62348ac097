// y = a x. On a device, matvec.S takes the place of this loop.
#include <poplar/Vertex.hpp>

using namespace poplar;

class MatVec : public MultiVertex {
public:
  Input<Vector<float, VectorLayout::ONE_PTR, 8>> a; // row by row
  Input<Vector<float, VectorLayout::ONE_PTR, 8>> x;
  Output<Vector<float, VectorLayout::ONE_PTR>> y;
  const unsigned short height, width;

  void compute(unsigned worker) {
    assert(width % 2 == 0);
    for (unsigned row = worker; row < height; row += numWorkers()) {
      float sum = 0;
      for (unsigned column = 0; column < width; ++column)
        sum += a[row * width + column] * x[column];
      y[row] = sum;
    }
  }
};
