// The sum of x. total.S adds in another order.
#include <poplar/Vertex.hpp>

using namespace poplar;

class Total : public Vertex {
public:
  Input<Vector<float, VectorLayout::SPAN, 8>> x;
  Output<float> sum;

  void compute() {
    assert(x.size() % 4 == 0);
    float total = 0;
    for (float each : x)
      total += each;
    *sum = total;
  }
};
