// Passes arguments and results between C++ and a thread's registers, by the device's calling convention.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#include <poplar/HalfFloat.hpp>

namespace vertex_tests {

template <class T, class = void> struct IsFloating : std::is_floating_point<T> {};
template <class T>
struct IsFloating<T, std::enable_if_t<!std::is_pointer_v<T> && !std::is_class_v<T>, std::void_t<decltype(T()[0])>>>
    : std::is_floating_point<std::decay_t<decltype(T()[0])>> {};

template <class T> constexpr unsigned wordsOf = std::is_pointer_v<T> ? 1 : (sizeof(T) + 3) / 4;

template <class T> T fromWords(const uint32_t *words) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(uintptr_t(words[0]));
  } else if constexpr (std::is_same_v<T, bool>) {
    return words[0] & 0xFF;
  } else {
    std::remove_const_t<T> value;
    return memcpy(&value, words, sizeof value), value;
  }
}

// A narrow integer is extended, and a half is broadcast.
template <class T> void toWords(uint32_t *words, const T &value) {
  if constexpr (std::is_pointer_v<T>)
    words[0] = uint32_t(reinterpret_cast<uintptr_t>(value));
  else if constexpr ((std::is_integral_v<T> || std::is_enum_v<T>) && sizeof(T) <= 4)
    words[0] = uint32_t(value);
  else
    words[0] = 0, memcpy(words, &value, sizeof value);
  if constexpr (std::is_same_v<std::remove_cv_t<T>, half>)
    words[0] *= 0x10001;
}

// Gives out $m0 to $m3 and $a0 to $a5, and then the stack.
struct Convention {
  uint32_t *registers, taken = 0, stackBytes = 0;

  template <class T> uint32_t *next() {
    const unsigned words = wordsOf<T>, first = IsFloating<T>::value ? 16 : 0, end = IsFloating<T>::value ? 22 : 4;
    for (unsigned at = first; at + words <= end; at += words > 1 ? 2 : 1)
      if (const uint32_t wanted = ((1u << words) - 1) << at; !(taken & wanted))
        return taken |= wanted, registers + at;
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
