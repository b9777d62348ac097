// Twins of many shapes. With -DBUG, the device's side of each has a fault.
#include <poplar/Vertex.hpp>
using namespace poplar;
template <class T> using Flat = Vector<T, VectorLayout::ONE_PTR>;

#if defined(__IPU__) && defined(BUG)
#define SIDES(sound, faulty) faulty
#else
#define SIDES(sound, faulty) sound
#endif

struct Strided : Vertex {
  Input<Flat<float>> x;
  Output<Flat<float>> y;
  unsigned short countM1, increment;
  void compute() {
    assert(increment > 0 && "or all would land in one place");
    for (unsigned i = 0; i <= countM1; ++i)
      y[i * increment] = x[SIDES(i, i > 40 ? i - 1 : i)];
  }
};

template <class T> struct Packed : Vertex {
  InOut<Flat<T>> x;
  unsigned short words; // and in its low bits, the elements that are left
  void compute() {
    const unsigned n = (words >> 3) * (8 / sizeof(T)) + SIDES(words % 8, words % 4);
    for (unsigned i = 0; i < n; ++i)
      x[i] = -x[i];
  }
};
template struct Packed<half>;
template struct Packed<float>;

struct Gather : Vertex {
  Input<Flat<int>> table;
  Input<Vector<unsigned>> indices;
  Output<Flat<int>> y;
  void compute() {
    for (unsigned i = 0; i < indices.size(); ++i)
      y[i] = table[SIDES(indices[i], indices[i] % 256)];
  }
};

struct Dot : Vertex {
  Input<Vector<float>> x, y;
  Output<float> sum;
  void compute() {
    assert(x.size() == y.size() && x.size() % 2 == 0);
#ifdef __IPU__
    float lanes[2] = {};
    for (unsigned i = x.size(); i--;)
      lanes[i % 2] += SIDES(x[i] * y[i], float(half(x[i] * y[i])));
    *sum = lanes[0] + lanes[1];
#else
    float total = 0;
    for (unsigned i = 0; i < x.size(); ++i)
      total += x[i] * y[i];
    *sum = total;
#endif
  }
};

struct RowSums : Vertex {
  Input<VectorList<int, VectorListLayout::DELTANELEMENTS>> x;
  Output<Flat<int>> sums;
  void compute() {
    int sum = 0;
    for (unsigned row = 0; row < x.size(); ++row) {
      sum = SIDES(0, x[row].size() ? 0 : sum);
      for (int each : x[row])
        sum += each;
      sums[row] = sum;
    }
  }
};

struct Counted : Vertex {
  Vector<InOut<Flat<float>>, VectorLayout::ONE_PTR> x;
  Input<Flat<unsigned short>> counts;
  unsigned short height;
  float scale;
  void compute() {
    for (unsigned row = 0; row < height; ++row)
      for (unsigned i = 0; i < counts[row]; ++i)
        x[row][i] *= SIDES(scale, counts[row] == counts[0] ? scale : 1);
  }
};

struct Segments : Vertex {
  Input<Flat<float>> x;
  Input<Flat<unsigned>> offsets;
  Output<Vector<float>> highest;
  void compute() {
    for (unsigned row = 0; row < highest.size(); ++row) {
      float most = SIDES(-1e30f, 0);
#ifdef __IPU__
      for (unsigned left = offsets[row + 1] - offsets[row]; left--;)
        most = std::max(most, x[offsets[row] + left]);
#else
      for (unsigned i = offsets[row]; i < offsets[row + 1]; ++i)
        most = std::max(most, x[i]);
#endif
      highest[row] = most;
    }
  }
};

struct Choose : Vertex {
  Input<Flat<bool>> which;
  Input<Flat<float>> a, b;
  Output<Vector<float>> y;
  void compute() {
    for (unsigned i = 0; i < y.size(); ++i) {
#ifdef __IPU__
      const float both[] = {b[i], SIDES(a[i], a[i] * 1.0000001f)};
      y[i] = both[which[i]];
#else
      y[i] = which[i] ? a[i] : b[i];
#endif
    }
  }
};
