// Included ahead of every codelet file. Describes a class's fields to the harness (see `reflection.py`).
#pragma once

// The compiler expands these in line, where no access is reported. As calls they reach the runtime's wrappers.
#include <string.h>
#define __builtin_memcpy ::memcpy
#define __builtin_memmove ::memmove
#define __builtin_memset ::memset
// g++ expands the first in line, where it would follow the mode of rounding. It calls the second.
#define __builtin_rintf __builtin_nearbyintf

#include "../poplar/Vertex.hpp"

#ifndef __clang__
#include "clang_builtins.hpp"
#endif
#ifdef __IPU__ // its compiler knows the builtins without any header
#include "../ipu_builtins.h"
#endif
#ifdef VERTEX_TESTS_NARROW
#include "narrow.hpp"
#endif

extern "C" bool vertex_taken(), vertex_not_taken(); // see `native/blocks.hpp`

namespace vertex_tests {

struct Destroyed { // see `rewriting/copies.py`
  ~Destroyed() {}
};

// How a description spells a vector type.
template <class T, int Lanes> struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

struct Field {
  const char *name;
  const char *shape;
  const char *direction;
  const char *element;
  long alignment, offset, size;
  long layout, table, interleaved; // the first two count from 1; a table's is that of a VectorList from 8
  long elementSize;
};

struct Class {
  const char *name;
  const char *boundTo;
  const Field *fields;
  long fieldCount, size, workers, isSupervisor, external;
  void (*construct)(void *);
  unsigned char (*compute)(void *, unsigned); // a bool that was never set may hold any byte
};

bool add(const Class &);

template <class T> struct NameOf {
  static constexpr const char *text() { return __PRETTY_FUNCTION__; }
};

constexpr long impliedBy(poplar::VectorLayout layout) {
  using poplar::VectorLayout;
  return layout == VectorLayout::SCALED_PTR128  ? 16
         : layout == VectorLayout::SCALED_PTR64 ? 8
         : layout == VectorLayout::SCALED_PTR32 ? 4
                                                : 1;
}

constexpr Field with(Field field, const char *shape, const char *direction, long alignment) {
  field.shape = shape ? shape : field.shape;
  field.direction = direction ? direction : field.direction;
  field.alignment = alignment > field.alignment ? alignment : field.alignment;
  return field;
}

// What a field's type declares, from the inside out.
template <class T> struct Declared {
  static constexpr Field field() { return {nullptr, "value", "Input", NameOf<T>::text(), 1, 0, 0, 0, 0, 0, sizeof(T)}; }
};
template <class T> struct Declared<const T> : Declared<T> {};

template <class T, poplar::VectorLayout Layout, unsigned MinAlign, bool Interleaved>
struct Declared<poplar::Vector<T, Layout, MinAlign, Interleaved>> {
  static constexpr Field field() {
    Field inner = Declared<T>::field();
    (poplar::detail::isField<T> ? inner.table : inner.layout) = 1 + long(Layout);
    inner.interleaved |= Interleaved && !poplar::detail::isField<T>;
    if (!poplar::detail::isField<T>)
      return with(with(inner, "vector", nullptr, MinAlign), nullptr, nullptr, impliedBy(Layout));
    const bool isRow = __builtin_strcmp(inner.shape, "vector") == 0 || __builtin_strcmp(inner.shape, "scalar") == 0;
    return with(inner, isRow ? "rows" : "nested", nullptr, 1);
  }
};

template <class T, poplar::VectorListLayout Layout, unsigned MinAlign, bool Interleaved>
struct Declared<poplar::VectorList<T, Layout, MinAlign, Interleaved>> {
  static constexpr Field field() {
    Field inner = Declared<T>::field();
    inner.layout = inner.table = 8 + long(Layout);
    inner.interleaved = Interleaved;
    return with(inner, "rows", nullptr, MinAlign);
  }
};

template <class T> constexpr Field edge(const char *direction, long alignment) {
  return with(Declared<T>::field(), poplar::detail::isField<T> ? nullptr : "scalar", direction, alignment);
}
template <class T, unsigned MinAlign> struct Declared<poplar::Input<T, MinAlign>> {
  static constexpr Field field() { return edge<T>("Input", MinAlign); }
};
template <class T, unsigned MinAlign> struct Declared<poplar::Output<T, MinAlign>> {
  static constexpr Field field() { return edge<T>("Output", MinAlign); }
};
template <class T, unsigned MinAlign> struct Declared<poplar::InOut<T, MinAlign>> {
  static constexpr Field field() { return edge<T>("InOut", MinAlign); }
};

// All this is constant data, because code that describes a large library takes longer to compile than the library.
template <class T> constexpr Field field(const char *name, long offset) {
  Field result = Declared<T>::field();
  result.name = name;
  result.offset = offset;
  result.size = sizeof(T);
  if (__builtin_strcmp(result.shape, "value") == 0)
    result.alignment = alignof(T);
  return result;
}

template <class C> constexpr auto isExternal(int) -> decltype(bool(C::isExternalCodelet)) {
  return C::isExternalCodelet;
}
template <class C> constexpr bool isExternal(...) { return false; }

// A declared constructor is seldom defined, so only an aggregate's member initialisers can be run.
template <class C, class = void> constexpr bool isConstructed = false;
template <class C>
constexpr bool isConstructed<C, std::enable_if_t<std::is_aggregate_v<C>, decltype(void(C{}))>> = true;

template <class C> __attribute__((no_sanitize("thread"))) void construct(void *object) {
  if constexpr (isConstructed<C>) {
    const C made = C{};
    memcpy(object, &made, sizeof(C));
  }
}

// These call no hook, which would overwrite the rubbish where the frame of `compute` is about to lie.
template <class C, class... Worker> __attribute__((no_sanitize("thread"))) bool succeeds(C *vertex, Worker... worker) {
  if constexpr (std::is_void_v<decltype(vertex->compute(worker...))>) {
    vertex->compute(worker...);
    return true;
  } else
    return vertex->compute(worker...);
}

template <class C> __attribute__((no_sanitize("thread"))) unsigned char compute(void *object, unsigned worker) {
  if constexpr (std::is_base_of_v<poplar::MultiVertex, C>)
    return succeeds(static_cast<C *>(object), worker);
  else
    return succeeds(static_cast<C *>(object));
}

template <class C> constexpr Class describe(const char *boundTo, const Field *fields, long count) {
  const long workers = std::is_base_of_v<poplar::MultiVertex, C> ? poplar::MultiVertex::numWorkers() : 1;
  const bool isSupervisor = std::is_base_of_v<poplar::SupervisorVertex, C>;
  return {NameOf<C>::text(), boundTo,      fields,           count,        sizeof(C),
          workers,           isSupervisor, isExternal<C>(0), construct<C>, compute<C>};
}

} // namespace vertex_tests
