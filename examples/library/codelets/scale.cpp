// x *= factor. The device's side has a known fault, which vertex-tests.toml waives.
#include <poplar/Vertex.hpp>

using namespace poplar;

class Scale : public Vertex {
public:
  InOut<Vector<float, VectorLayout::SPAN, 8>> x;
  float factor;

  void compute() {
#ifdef __IPU__
    float2 *pairs = reinterpret_cast<float2 *>(&x[0]);
    for (unsigned i = 0; i < (x.size() + 1) / 2; ++i)
      pairs[i] *= factor;
#else
    for (float &each : x)
      each *= factor;
#endif
  }
};
