// What builtins, inline assembly and calls of assembly become. The interpreter carries all of them out.
#pragma once

#include "calls.hpp"

namespace vertex_tests {

extern bool isWorkerMode;

// One instruction. Each operand has two words, and the result comes back in the first two.
void issue(const char *mnemonic, bool isAux, uint32_t immediate, uint32_t (&words)[8]);

template <class Result, class... Operands>
VERTEX_TESTS_UNTRACED Result instruction(const char *mnemonic, bool isAux, uint32_t immediate, Operands... operands) {
  alignas(8) uint32_t words[8] = {};
  uint32_t *next = words + (std::is_void_v<Result> ? 0 : 2);
  ((toWords(next, operands), next += 2), ...);
  issue(mnemonic, isAux, immediate, words);
  if constexpr (!std::is_void_v<Result>)
    return fromWords<Result>(words);
}

struct Operand {
  uint32_t words[2];
  char file; // 'm', 'a', or 'i' for an immediate
  uint8_t count;
  bool isRead, isWritten, isConstant;
};

template <class T>
VERTEX_TESTS_UNTRACED Operand operand(T value, bool isRead, bool isWritten, bool isImmediate, bool isConstant) {
  static_assert(sizeof(T) <= 8, "an operand of inline assembly has at most 64 bits");
  alignas(8) Operand made = {{},         isImmediate ? 'i' : IsFloating<T>::value ? 'a' : 'm',
                             wordsOf<T>, isRead,
                             isWritten,  isConstant && !isWritten};
  toWords(made.words, value);
  return made;
}

// `inline.py` writes the statement.
void runInline(const char *statement, Operand *operands, long count);

bool mayChangeLast(const volatile void *variable);

// An optimiser may keep a local variable in the register of an input, and so keep any change of that register.
template <class T> VERTEX_TESTS_UNTRACED void keepChange(T &&variable, const Operand &operand) {
  using Plain = std::remove_cv_t<std::remove_reference_t<T>>;
  if constexpr (std::is_lvalue_reference_v<T> && std::is_same_v<Plain, std::decay_t<T>>)
    if (operand.isWritten && mayChangeLast(&variable))
      const_cast<Plain &>(variable) = fromWords<Plain>(operand.words);
}

constexpr uint32_t argumentBytes = 128;
uint32_t *beginCall();
void finishCall(const char *symbol, uint32_t arguments, uint32_t results, uint32_t stackBytes);

// The linker gives `call` the name of a function that assembly defines. `Symbol::text` is that name.
template <class Symbol, class Function> struct Caller;
template <class Symbol, class Result, class... Parameters, bool IsNoexcept>
struct Caller<Symbol, Result(Parameters...) noexcept(IsNoexcept)> {
  template <class T> VERTEX_TESTS_UNTRACED static void pass(Convention &in, std::remove_reference_t<T> &value) {
    if constexpr (std::is_reference_v<T>)
      toWords(in.next<void *>(), &value);
    else
      toWords(in.next<T>(), value);
  }

  VERTEX_TESTS_UNTRACED static Result call(Parameters... arguments) {
    Convention in{beginCall()}, out{in.registers};
    (pass<Parameters>(in, arguments), ...);
    if constexpr (std::is_void_v<Result>) {
      finishCall(Symbol::text, in.taken, 0, in.stackBytes);
    } else {
      const uint32_t *result = out.next<Result>();
      finishCall(Symbol::text, in.taken, out.taken, in.stackBytes);
      return fromWords<Result>(result);
    }
  }
};

} // namespace vertex_tests
