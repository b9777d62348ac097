// The types of a vertex's fields. Each holds a pointer and a count, which the harness fills in.
#pragma once

#include <cstddef>
#include <type_traits>

namespace poplar {

enum class VectorLayout { SPAN, SHORT_SPAN, ONE_PTR, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128, COMPACT_PTR };
enum class VectorListLayout { DELTAN, DELTANELEMENTS, COMPACT_DELTAN };

namespace detail {

template <class T> struct Span {
  using value_type = std::remove_const_t<T>;
  using iterator = T *;
  using const_iterator = const T *;

  T *pointer_;
  std::size_t count_;

  // An address has 32 bits on the device, so an unsigned index that has wrapped lies before the start.
  T &operator[](std::ptrdiff_t index) const { return pointer_[static_cast<int>(index)]; }
  T *data() const { return pointer_; }
  T *begin() const { return pointer_; }
  T *end() const { return pointer_ + count_; }
  T &front() const { return pointer_[0]; }
  T &back() const { return end()[-1]; }
  unsigned size() const { return count_; }
  bool empty() const { return count_ == 0; }
};

// The row pointers lie outside the tile, where no padding guards them. A null row follows the last.
template <class Row> struct Rows : Span<Row> {
  Row &operator[](std::size_t row) const { return this->pointer_[row < this->count_ ? row : this->count_]; }
};

template <class T> struct Scalar {
  T *pointer_;
  std::size_t count_;

  T &operator*() const { return *pointer_; }
  T *operator->() const { return pointer_; }
  operator T &() const { return *pointer_; }
  template <class U> T &operator=(const U &value) const { return *pointer_ = value; }
  template <class U> T &operator+=(const U &value) const { return *pointer_ += value; }
  template <class U> T &operator-=(const U &value) const { return *pointer_ -= value; }
  template <class U> T &operator*=(const U &value) const { return *pointer_ *= value; }
  template <class U> T &operator/=(const U &value) const { return *pointer_ /= value; }
};

} // namespace detail

template <class T, VectorLayout Layout = VectorLayout::SPAN, unsigned MinAlign = 1, bool Interleaved = false>
struct Vector : std::conditional_t<std::is_class_v<T>, detail::Rows<T>, detail::Span<T>> {};

template <class T, VectorListLayout Layout = VectorListLayout::DELTANELEMENTS, unsigned MinAlign = 1,
          bool Interleaved = false>
struct VectorList;

namespace detail {

template <class T, bool IsInput> using Element = std::conditional_t<IsInput, const T, T>;

template <class T, bool IsInput> struct Edge : Scalar<Element<T, IsInput>> {
  using Scalar<Element<T, IsInput>>::operator=;
};
template <class T, VectorLayout Layout, unsigned MinAlign, bool Interleaved, bool IsInput>
struct Edge<Vector<T, Layout, MinAlign, Interleaved>, IsInput> : Span<Element<T, IsInput>> {};
template <class T, VectorListLayout Layout, unsigned MinAlign, bool Interleaved, bool IsInput>
struct Edge<VectorList<T, Layout, MinAlign, Interleaved>, IsInput> : Rows<Span<Element<T, IsInput>>> {};

} // namespace detail

template <class T, unsigned MinAlign = 1> struct Input : detail::Edge<T, true> {};
template <class T, unsigned MinAlign = 1> struct Output : detail::Edge<T, false> {
  using detail::Edge<T, false>::operator=;
};
template <class T, unsigned MinAlign = 1> struct InOut : detail::Edge<T, false> {
  using detail::Edge<T, false>::operator=;
};

} // namespace poplar
