// Runs a class as a worker that a supervisor has started. The supervisor has written its state as a plain struct.
#pragma once

#include <alloca.h>

#include "../include/vertex_tests/reflection.hpp"
#include "hooks.hpp"
#include "instructions.hpp"

namespace runtime {

class StateReader {
  const char *start;
  long pointerBytes, at = 0;

public:
  StateReader(const char *start, long pointerBytes) : start(start), pointerBytes(pointerBytes) {}

  void read(void *to, long bytes, long alignment) {
    at += -at & (alignment - 1);
    __real_memmove(to, start + at, bytes);
    at += bytes;
  }

  uint64_t number(long bytes) {
    uint64_t value = 0;
    read(&value, bytes, bytes);
    return value;
  }

  // As `VectorTypes.hpp` has it: an address, a count, and the address of a quarter's metadata.
  void readPointer(void *to, const vertex_tests::Field &field) {
    const auto layout = poplar::VectorLayout(field.layout - 1);
    const bool isShort = field.layout && layout == poplar::VectorLayout::SHORT_SPAN;
    uint64_t parts[3] = {number(isShort ? 4 : pointerBytes)};
    if (isShort)
      parts[1] = std::exchange(parts[0], parts[0] % (1 << 20)) >> 20;
    else if (field.layout && layout == poplar::VectorLayout::SPAN)
      parts[1] = number(4);
    if (strstr(field.element, "quarter"))
      parts[2] = number(pointerBytes);
    __real_memmove(to, parts, sizeof parts);
  }
};

// A pointer takes 8 bytes in a struct of C++, and 4 where assembly has written it.
inline bool computeAsWorker(const vertex_tests::Class &vertex, char *state, long pointerBytes) {
  if (state == launch->state)
    return vertex.compute(state, worker);
  char *const object = static_cast<char *>(alloca(vertex.size));
  StateReader reader(state, pointerBytes);
  for (const vertex_tests::Field *field = vertex.fields; field < vertex.fields + vertex.fieldCount; ++field)
    if (field->table)
      leave(rowsInAWorker);
    else if (field->shape && strcmp(field->shape, "value") == 0)
      reader.read(object + field->offset, field->size, field->alignment);
    else if (field->shape)
      reader.readPointer(object + field->offset, *field);
  return vertex.compute(object, worker);
}

// While its supervisor, which is C++ too, waits further up the same stack.
inline void within(long id, const std::function<bool()> &work) {
  collectInvalid();
  sigjmp_buf exit;
  const long outer = std::exchange(worker, id);
  sigjmp_buf *const outerExit = std::exchange(workersExit, &exit);
  vertex_tests::isWorkerMode = true;
  if (!sigsetjmp(exit, 0))
    if (!work())
      leave(returnedFalse);
  collectInvalid();
  vertex_tests::isWorkerMode = false;
  workersExit = outerExit;
  worker = outer;
}

} // namespace runtime
