// Runs a user's code on a stack of the device's kind, and comes back whatever that code does.
#pragma once

#include <csignal>
#include <cstdio>
#include <exception>
#include <execinfo.h>
#include <functional>
#include <unistd.h>

#include "turns.hpp"

namespace runtime {

constexpr int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

inline struct sigaction usualActions[std::size(signals)];
inline bool isDividingByZero;
inline std::function<bool()> body;
inline std::function<void()> errand; // for the host's stack

// Steps over an x86 division that has trapped, and gives the device's result: x / 0 is 0, and INT_MIN / -1 wraps.
inline bool skipDivision(ucontext_t &context) {
#ifdef __x86_64__
  greg_t *registers = context.uc_mcontext.gregs;
  const uint8_t *code = reinterpret_cast<const uint8_t *>(registers[REG_RIP]);
  // prefixes
  code += *code == 0x66;
  code += *code >> 4 == 4;
  const bool isByte = *code == 0xF6;
  const int mode = code[1] >> 6, hasIndex = mode != 3 && code[1] % 8 == 4, base = code[1 + hasIndex] % 8;
  code += 2 + hasIndex + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
  registers[REG_RIP] = reinterpret_cast<greg_t>(code);
  // Two checks may come before their two divisions, so the flag decides only where the dividend could overflow.
  isDividingByZero |= int32_t(registers[REG_RAX]) != INT32_MIN && registers[REG_RAX] != INT64_MIN;
  if (isByte)
    registers[REG_RAX] = uint8_t(registers[REG_RAX]) << (isDividingByZero ? 8 : 0);
  else
    registers[REG_RDX] = isDividingByZero ? std::exchange(registers[REG_RAX], 0) : 0;
  isDividingByZero = false;
  return true;
#else
  return false; // no division traps
#endif
}

inline void restoreSignals() {
  for (std::size_t i = 0; i < std::size(signals); ++i)
    sigaction(signals[i], &usualActions[i], nullptr);
}

inline void onSignal(int number, siginfo_t *info, void *context) {
  if (!running) {
    restoreSignals();
    raise(number);
    return;
  }
  if (number == SIGFPE && info->si_code == FPE_INTDIV && skipDivision(*static_cast<ucontext_t *>(context)))
    return;
  void *stack[64];
  uintptr_t frames[depth] = {};
  const int count = backtrace(stack, std::size(stack));
  for (int i = 1, kept = 0; i < count && kept < depth; ++i)
    if (stack[i] >= __ehdr_start && stack[i] < _end)
      frames[kept++] = reinterpret_cast<uintptr_t>(stack[i]) - (i > 2); // the faulting address is exact
  launch->signalNumber = number;
  launch->lastSite = siteOf(frames);
  if (number == SIGSEGV && info->si_addr < stackBottom && info->si_addr >= stackBottom - 65536)
    siglongjmp(escape, outOfStack);
  siglongjmp(escape, number == SIGABRT && info->si_pid != getpid() ? interrupted : signalled);
}

inline void catchSignals() {
  static char room[1 << 16];
  const stack_t forSignals = {room, 0, sizeof room};
  sigaltstack(&forSignals, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (std::size_t i = 0; i < std::size(signals); ++i)
    sigaction(signals[i], &action, &usualActions[i]);
}

[[noreturn]] inline void leave(Ending status) { siglongjmp(escape, status + 256); } // never 0

inline void enterBody() {
  Ending outcome = threw;
  if (launch->rounding)
    fesetround(launch->rounding > 0 ? FE_UPWARD : FE_DOWNWARD);
  try {
    outcome = body() ? finished : returnedFalse;
  } catch (const std::exception &exception) {
    fprintf(stderr, "%s\n", exception.what());
  } catch (...) {
  }
  leave(outcome);
}

// Python cannot run on the small stack.
inline void onTheHostsStack(std::function<void()> work) {
  errand = std::move(work);
  swapcontext(&contexts[worker], &hostContext); // a started worker has the use of its own, which is free
}

inline long guarded(long first, long end, std::function<bool()> work) {
  body = std::move(work);
  if (fetestexcept(FE_INVALID | FE_OVERFLOW))
    feclearexcept(FE_INVALID | FE_OVERFLOW);
  makeContexts(first, end, enterBody);
  if (const int status = sigsetjmp(escape, 0)) { // each worker ends here
    running = false;
    collectInvalid();
    launch->outOfRange |= fetestexcept(FE_OVERFLOW);
    launch->lastWorker = worker;
    unfinished &= ~(1 << worker);
    if (status % 256 != finished || !unfinished)
      return status % 256;
    worker = nextWorker();
  }
  while (true) {
    running = true;
    swapcontext(&hostContext, &contexts[worker]);
    running = false;
    errand();
  }
}

} // namespace runtime

extern "C" void __ubsan_handle_missing_return(void *) {
  if (!runtime::running)
    abort();
  runtime::launch->lastSite = runtime::siteAbove(__builtin_frame_address(0));
  runtime::leave(runtime::noReturn);
}

// Finds a store past a local array through a pointer, which no check of an index sees.
extern "C" void __wrap___stack_chk_fail() {
  if (!runtime::running)
    abort();
  runtime::launch->lastSite = runtime::siteAbove(__builtin_frame_address(0));
  runtime::leave(runtime::smashed);
}

extern "C" void __assert_fail(const char *assertion, const char *, unsigned, const char *) noexcept {
  if (!runtime::running)
    abort();
  runtime::launch->assertion = assertion;
  runtime::launch->lastSite = runtime::siteAbove(__builtin_frame_address(0));
  runtime::leave(runtime::asserted);
}

extern "C" [[noreturn]] void __real_exit(int);
extern "C" void __wrap_exit(int status) {
  if (!runtime::running)
    __real_exit(status);
  runtime::launch->lastSite = runtime::siteAbove(__builtin_frame_address(0));
  runtime::leave(runtime::exited);
}

extern "C" void __ubsan_handle_float_cast_overflow(void *, void *) {
  if (runtime::running)
    runtime::launch->outOfRange = true;
}

namespace runtime {

inline void noteUndefined(void *frame, bool isAShift, void *number) {
  if (!running || launch->undefinedSite >= 0)
    return;
  launch->undefinedSite = siteAbove(frame);
  launch->undefinedNumber = int32_t(reinterpret_cast<intptr_t>(number));
  launch->isAShift = isAShift;
}

} // namespace runtime

extern "C" void __ubsan_handle_shift_out_of_bounds(void *, void *, void *count) {
  runtime::noteUndefined(__builtin_frame_address(0), true, count);
}

extern "C" void __ubsan_handle_out_of_bounds(void *, void *index) {
  runtime::noteUndefined(__builtin_frame_address(0), false, index);
  if (runtime::running) // the access might wreck the process
    runtime::leave(runtime::outOfBounds);
}

// Only the build that looks for the line of an overflow calls these.
extern "C" void __ubsan_handle_add_overflow(void *, void *, void *) {
  if (runtime::running && runtime::launch->overflowSite < 0)
    runtime::launch->overflowSite = runtime::siteAbove(__builtin_frame_address(0));
}
extern "C" void __ubsan_handle_sub_overflow(void *, void *, void *)
    __attribute__((alias("__ubsan_handle_add_overflow")));
extern "C" void __ubsan_handle_mul_overflow(void *, void *, void *)
    __attribute__((alias("__ubsan_handle_add_overflow")));
extern "C" void __ubsan_handle_negate_overflow(void *, void *, void *)
    __attribute__((alias("__ubsan_handle_add_overflow")));

extern "C" void __ubsan_handle_divrem_overflow(void *, void *, void *) {
  runtime::isDividingByZero = true;
  if (runtime::running && runtime::launch->divisionSite < 0)
    runtime::launch->divisionSite = runtime::siteAbove(__builtin_frame_address(0));
}
