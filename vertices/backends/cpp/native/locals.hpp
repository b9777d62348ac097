// In place of AddressSanitizer's runtime, for the build that looks for accesses outside local and static arrays. The
// compiler marks the gaps between a frame's variables in a shadow, which has one byte for eight of the stack.
#pragma once

#include <sys/mman.h>

#include "guard.hpp"

namespace runtime {

constexpr uintptr_t shadowOffset = 0x1C2000; // as in `build.py`. The shadow then lies just above the stack.

struct Global {
  const char *start;
  uintptr_t bytes, bytesWithGap, others[5];
};

inline Global globals[1024];
inline long globalCount;

inline int8_t *shadowOf(const void *address) {
  return reinterpret_cast<int8_t *>((reinterpret_cast<uintptr_t>(address) >> 3) + shadowOffset);
}

inline void mapShadow(const char *low, const char *high) {
  const uintptr_t page = sysconf(_SC_PAGESIZE), end = reinterpret_cast<uintptr_t>(shadowOf(high));
  for (uintptr_t at = reinterpret_cast<uintptr_t>(shadowOf(low)) / page * page; at <= end; at += page)
    mmap(reinterpret_cast<void *>(at), page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
         -1, 0);
}

// A codelet's static initialisers run on the host's stack.
[[gnu::constructor(101)]] static void mapShadows() {
  const char *const here = static_cast<char *>(__builtin_frame_address(0));
  const char *const bottom = reinterpret_cast<char *>(uintptr_t(isa::compiledStack)); // `stackBottom` is not set yet
  mapShadow(bottom, bottom + isa::compiledStackBytes);
  mapShadow(here - (1 << 20), here + (1 << 20));
}

// A launch that is cut short leaves its marks behind.
inline void clearShadow() {
  if (launch->watchesArrays)
    std::fill(shadowOf(stackBottom), shadowOf(stackTop), 0);
}

inline bool isInAGap(const char *first, long bytes) {
  if (first >= stackBottom && first < stackTop) {
    for (const char *at = first; at < first + bytes && at < stackTop; ++at)
      if (const int8_t usable = *shadowOf(at); usable && int8_t(reinterpret_cast<uintptr_t>(at) % 8) >= usable)
        return true;
    return false;
  }
  return first >= __ehdr_start && std::any_of(globals, globals + globalCount, [&](const Global &each) {
           return first < each.start + each.bytesWithGap && first + bytes > each.start + each.bytes;
         });
}

inline void checkArrays(const void *pointer, long bytes, void *frame) {
  if (running && launch->watchesArrays && bytes && isInAGap(static_cast<const char *>(pointer), bytes)) {
    launch->lastSite = siteAbove(frame);
    leave(smashed);
  }
}

} // namespace runtime

#define ARRAY_HOOKS(width)                                                                                             \
  void __asan_load##width##_noabort(void *p) { runtime::checkArrays(p, width, __builtin_frame_address(0)); }           \
  void __asan_store##width##_noabort(void *p) { runtime::checkArrays(p, width, __builtin_frame_address(0)); }
#define SHADOW_SETTER(mark)                                                                                            \
  void __asan_set_shadow_##mark(int8_t *shadow, std::size_t count) { std::fill_n(shadow, count, int8_t(0x##mark)); }

extern "C" {

ARRAY_HOOKS(1);
ARRAY_HOOKS(2);
ARRAY_HOOKS(4);
ARRAY_HOOKS(8);
ARRAY_HOOKS(16);
SHADOW_SETTER(00);
SHADOW_SETTER(f1);
SHADOW_SETTER(f2);
SHADOW_SETTER(f3);
SHADOW_SETTER(f8);
void __asan_loadN_noabort(void *p, long bytes) { runtime::checkArrays(p, bytes, __builtin_frame_address(0)); }
void __asan_storeN_noabort(void *p, long bytes) { runtime::checkArrays(p, bytes, __builtin_frame_address(0)); }
void __asan_register_globals(const runtime::Global *first, long count) {
  for (long i = 0; i < count && runtime::globalCount < long(std::size(runtime::globals)); ++i)
    runtime::globals[runtime::globalCount++] = first[i];
}
void __asan_unregister_globals(void *, long) {}
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char *) {}
void __asan_after_dynamic_init() {}
void __asan_alloca_poison(void *, long) {}
void __asan_allocas_unpoison(void *, void *) {}

} // extern "C"
