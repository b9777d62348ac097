// What a call may find that no field gave it: the stack, and the static variables of its files.
#pragma once

#include <cstring>
#include <cwchar>
#include <string>

#include "launch.hpp"

extern char vertex_data_start[], vertex_data_end[], vertex_bss_start[], vertex_bss_end[]; // see `marks.cpp`

namespace runtime {

struct Statics {
  char *start, *end;
  std::string atFirst = {start, end};

  bool areAsAtFirst() const { return atFirst.compare(0, atFirst.size(), start, end - start) == 0; }
  void reset() const { atFirst.copy(start, atFirst.size()); }
};

// First asked for at the first launch, when the initialisers have run.
inline const auto &statics() {
  static const Statics both[] = {{vertex_data_start, vertex_data_end}, {vertex_bss_start, vertex_bss_end}};
  return both;
}

// A worker's frames are nearly always near the top, so only a launch fills all of it.
inline void spoilStack(long bytes) {
  wmemset(reinterpret_cast<wchar_t *>(stackTop - bytes), uint32_t(launch->rubbish), bytes / sizeof(wchar_t));
}

} // namespace runtime
