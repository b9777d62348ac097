// The types of a vertex's fields. Each holds a pointer and a count, which the harness fills in.
#pragma once

#include <cstddef>
#include <type_traits>

#include "QuarterFloat.hpp"

#define NO_INSTRUMENT

namespace poplar {

struct InOutBase {};

enum class VectorLayout { SPAN, SHORT_SPAN, ONE_PTR, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128, COMPACT_PTR };
enum class VectorListLayout { DELTAN, DELTANELEMENTS, COMPACT_DELTAN };

namespace detail {

struct Field {};
template <class T> constexpr bool isField = std::is_base_of_v<Field, T>;

constexpr bool hasCount(VectorLayout layout) { return layout <= VectorLayout::SHORT_SPAN; }

template <class T> struct Pointer : Field {
  T *pointer_;
  std::size_t count_;
  MetadataType *metadata_;

  MetadataType *getMetadata() const { return metadata_; }
};

template <class T, bool HasCount = true> struct Span : Pointer<T> {
  using Pointer<T>::pointer_;
  using value_type = std::remove_const_t<T>;
  using iterator = T *;
  using const_iterator = const T *;

  // An address has 32 bits on the device, so an unsigned index that has wrapped lies before the start.
  T &operator[](std::ptrdiff_t index) const { return pointer_[static_cast<int>(index)]; }
  T *data() const { return pointer_; }
  T *begin() const { return pointer_; }
  T *end() const { return pointer_ + size(); }
  T &front() const { return pointer_[0]; }
  T &back() const { return end()[-1]; }
  bool empty() const { return size() == 0; }
  unsigned size() const {
    static_assert(HasCount, "this layout stores no count, so it has no size() and no end(); use SPAN or a field");
    return this->count_;
  }
};

// The row pointers lie outside the tile, where no padding guards them. A null row follows the last.
template <class Row, bool HasCount = true> struct Rows : Span<Row, HasCount> {
  // Untraced, because this use of the count is ours and not the codelet's.
  __attribute__((no_sanitize("thread"))) Row &operator[](std::size_t row) const {
    return this->pointer_[row < this->count_ ? row : this->count_];
  }
};

template <class T> struct Scalar : Pointer<T> {
  using Pointer<T>::pointer_;

  T &operator*() const { return *pointer_; }
  T *operator->() const { return pointer_; }
  operator T &() const { return *pointer_; }
  template <class U> T &operator=(const U &value) const { return *pointer_ = value; }
  template <class U> T &operator+=(const U &value) const { return *pointer_ += value; }
  template <class U> T &operator-=(const U &value) const { return *pointer_ -= value; }
  template <class U> T &operator*=(const U &value) const { return *pointer_ *= value; }
  template <class U> T &operator/=(const U &value) const { return *pointer_ /= value; }
  template <class U> T &operator%=(const U &value) const { return *pointer_ %= value; }
  template <class U> T &operator&=(const U &value) const { return *pointer_ &= value; }
  template <class U> T &operator|=(const U &value) const { return *pointer_ |= value; }
  template <class U> T &operator^=(const U &value) const { return *pointer_ ^= value; }
  template <class U> T &operator<<=(const U &value) const { return *pointer_ <<= value; }
  template <class U> T &operator>>=(const U &value) const { return *pointer_ >>= value; }
};

// Clang offers no built-in operator on halves to a class that converts to one, so `scale * x[i]` would be ambiguous.
#ifdef __clang__
template <class T> T &valueOf(const Scalar<T> &field) { return *field; }
template <class T, std::enable_if_t<!isField<T>, bool> = true> const T &valueOf(const T &plain) { return plain; }
template <class T> using ValueOf = std::decay_t<decltype(valueOf(std::declval<const T &>()))>;
template <class... T>
using IfFieldAndHalf = std::enable_if_t<(isField<T> || ...) && (std::is_same_v<ValueOf<T>, half> || ...), bool>;

// clang-format off: the rest is a table
#define BINARY(op) \
  template <class L, class R, IfFieldAndHalf<L, R> = true> \
  auto operator op(const L &left, const R &right) -> decltype(valueOf(left) op valueOf(right)) { \
    return valueOf(left) op valueOf(right); \
  }
#define ARITHMETIC(op) BINARY(op) \
  template <class L, class R, std::enable_if_t<!isField<L>, bool> = true, IfFieldAndHalf<L, R> = true> \
  L &operator op##=(L &left, const R &right) { return left op##= *right; }
#define UNARY(op) \
  template <class T, IfFieldAndHalf<T> = true> half operator op(const T &field) { return op *field; }
ARITHMETIC(+) ARITHMETIC(-) ARITHMETIC(*) ARITHMETIC(/) UNARY(+) UNARY(-)
BINARY(==) BINARY(!=) BINARY(<) BINARY(<=) BINARY(>) BINARY(>=)
#undef BINARY
#undef ARITHMETIC
#undef UNARY
// clang-format on
#endif

} // namespace detail

template <class T, VectorLayout Layout = VectorLayout::SPAN, unsigned MinAlign = 1, bool Interleaved = false>
struct Vector : std::conditional_t<detail::isField<T>, detail::Rows<T, detail::hasCount(Layout)>,
                                   detail::Span<T, detail::hasCount(Layout)>> {};

template <class T, VectorListLayout Layout = VectorListLayout::DELTANELEMENTS, unsigned MinAlign = 1,
          bool Interleaved = false>
struct VectorList : detail::Rows<detail::Span<T>> {};

namespace detail {

// The device's headers let a cast drop the const of an input. The build turns this off for a file that needs that.
constexpr bool inputsAreConst = true;
template <class T, bool IsInput> using Element = std::conditional_t<IsInput && inputsAreConst, const T, T>;

template <class T, bool IsInput> struct Edge : Scalar<Element<T, IsInput>> {
  using Scalar<Element<T, IsInput>>::operator=;
};

// An edge has the members of its vector, and also converts and dereferences to that.
template <class Whole, class Members, bool IsInput> struct EdgeOf : Members {
  using Target = Element<Whole, IsInput>;

  Target &operator*() const { return *operator->(); }
  Target *operator->() const { return (Target *)this; }
  operator Target &() const { return **this; }
};
template <class T, VectorLayout Layout, unsigned MinAlign, bool Interleaved, bool IsInput>
struct Edge<Vector<T, Layout, MinAlign, Interleaved>, IsInput>
    : EdgeOf<Vector<T, Layout, MinAlign, Interleaved>, Span<Element<T, IsInput>, hasCount(Layout)>, IsInput> {};
template <class T, VectorListLayout Layout, unsigned MinAlign, bool Interleaved, bool IsInput>
struct Edge<VectorList<T, Layout, MinAlign, Interleaved>, IsInput>
    : EdgeOf<VectorList<T, Layout, MinAlign, Interleaved>, Rows<Span<Element<T, IsInput>>>, IsInput> {};

} // namespace detail

template <class T, unsigned MinAlign = 1> struct Input : detail::Edge<T, true>, InOutBase {};
template <class T, unsigned MinAlign = 1> struct Output : detail::Edge<T, false>, InOutBase {
  using detail::Edge<T, false>::operator=;
};
template <class T, unsigned MinAlign = 1> struct InOut : detail::Edge<T, false>, InOutBase {
  using detail::Edge<T, false>::operator=;
};

} // namespace poplar
