// Passes arguments and results between C++ and a thread's registers, by the device's calling convention.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "../poplar/HalfFloat.hpp"

// Moving values about is no part of the kernel.
#define VERTEX_TESTS_UNTRACED __attribute__((no_sanitize("thread", "alignment")))

namespace vertex_tests {

// Between an address of the host and one that fits a register.
uint32_t narrowed(uintptr_t address);
uintptr_t widened(uint32_t address);

// The codelet's own `long` has been narrowed, so this one is an address or a size from the standard library.
template <class T>
constexpr bool isAddress = std::is_pointer_v<T> || std::is_same_v<T, long> || std::is_same_v<T, unsigned long>;

template <class T, class = void> struct IsFloating : std::is_floating_point<T> {};
template <class T>
struct IsFloating<T, std::enable_if_t<!std::is_pointer_v<T> && !std::is_class_v<T>, std::void_t<decltype(T()[0])>>>
    : std::is_floating_point<std::decay_t<decltype(T()[0])>> {};

template <class T> constexpr unsigned wordsOf = isAddress<T> ? 1 : (sizeof(T) + 3) / 4;

template <class T> VERTEX_TESTS_UNTRACED T fromWords(const uint32_t *words) {
  if constexpr (std::is_same_v<T, long>) {
    return int32_t(words[0]);
  } else if constexpr (isAddress<T>) {
    return T(widened(words[0]));
  } else if constexpr (std::is_same_v<T, bool>) {
    return words[0] & 0xFF;
  } else {
    return *reinterpret_cast<const T *>(words);
  }
}

// A narrow integer is extended, and a half is broadcast.
template <class T> VERTEX_TESTS_UNTRACED void toWords(uint32_t *words, T value) {
  if constexpr (isAddress<T>)
    words[0] = narrowed(uintptr_t(value));
  else if constexpr ((std::is_integral_v<T> || std::is_enum_v<T>) && sizeof(T) <= 4)
    words[0] = uint32_t(value);
  else {
    words[0] = 0;
    *reinterpret_cast<T *>(words) = value;
  }
  if constexpr (std::is_same_v<std::remove_cv_t<T>, half>)
    words[0] *= 0x10001;
}

// Gives out $m0 to $m3 and $a0 to $a5, and then the stack.
struct Convention {
  uint32_t *registers, taken = 0, stackBytes = 0;

  template <class T> VERTEX_TESTS_UNTRACED uint32_t *next() {
    const unsigned words = wordsOf<T>, first = IsFloating<T>::value ? 16 : 0, end = IsFloating<T>::value ? 22 : 4;
    for (unsigned at = first; at + words <= end; at += words > 1 ? 2 : 1)
      if (const uint32_t wanted = ((1u << words) - 1) << at; !(taken & wanted)) {
        taken |= wanted;
        return registers + at;
      }
    stackBytes += words > 1 ? stackBytes % 8 : 0;
    stackBytes += 4 * words;
    return reinterpret_cast<uint32_t *>(uintptr_t(registers[11] + stackBytes - 4 * words));
  }
};

using Callee = void (*)(uint32_t *registers, uint32_t *read, uint32_t *written);

template <class Result, class... Parameters>
void callWith(Result (*function)(Parameters...), uint32_t *registers, uint32_t *read, uint32_t *written) {
  Convention in{registers}, out{registers};
  const std::tuple<Parameters...> arguments{fromWords<Parameters>(in.next<Parameters>())...};
  *read |= in.taken;
  if constexpr (std::is_void_v<Result>)
    std::apply(function, arguments);
  else
    toWords(out.next<Result>(), std::apply(function, arguments));
  *written = out.taken;
}

} // namespace vertex_tests
