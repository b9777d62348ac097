// Passes a log in which the sanitizer would find nothing. `screen.py` is the other side of these layouts.
#pragma once

#include <algorithm>
#include <cstring>
#include <iterator>

#include <machine/log.hpp>

namespace screen {

using tile::Record;

struct Region {
  long start, end, operand;

  long firstWord() const { return start & ~3L; }
  long pastLastWord() const { return (end + 3) & ~3L; }
};

struct Operand {
  long reads, writes, size;
  uint64_t refills[3];
  uint8_t guard[512]; // as in `padding.py`
};

struct Seen {
  long loadsPadding, bytesPast;
};

struct Span {
  long thread, start, end, operand;
};

struct Foreign {
  long count;
  Span spans[24];
};

struct Rules {
  long isSimulator, overRead, hasThreads;
};

// For each byte of the outputs, a bit for each thread.
alignas(8) uint8_t loaders[tile::bytes], storers[tile::bytes], everStored[tile::bytes];

bool isAllowed(const Record &record, const Region &region, const Operand &operand, const Rules &rules,
               const uint8_t *memory, Seen &seen) {
  if (record.low % record.width || (record.store ? !operand.writes : !operand.reads))
    return false;
  if (record.low >= region.start && record.high <= region.end)
    return true;
  if (!rules.isSimulator || record.low < region.firstWord())
    return false;
  if (!record.store) {
    seen = {true, std::max(seen.bytesPast, record.high - region.end)};
    return record.high <= std::max(region.pastLastWord(), region.end + rules.overRead);
  }
  const auto isKept = [&](long from, long to) {
    while (from < to && memory[from] == operand.guard[from % std::size(operand.guard)])
      ++from;
    return from >= to;
  };
  return region.end > region.start && record.high <= region.pastLastWord() && isKept(record.low, region.start) &&
         isKept(region.end, record.high);
}

template <class Bytes> void mark(uint8_t *masks, uint8_t thread) {
  Bytes all;
  std::memcpy(&all, masks, sizeof all);
  all |= thread * Bytes(0x0101010101010101);
  std::memcpy(masks, &all, sizeof all);
}

template <class Mark> void forEachAccess(const Record &record, const long *cells, Mark mark) {
  if (record.stride == tile::Log::scattered)
    std::for_each(cells, cells + record.count, [&](long cell) { mark(cell * record.width); });
  else
    for (long at = record.low, end = record.high, step = std::max(record.stride, record.width); at < end; at += step)
      mark(at);
}

void fold(const Record &record, const long *cells) {
  uint8_t *masks = record.store ? storers : loaders;
  const uint8_t thread = 1 << record.worker;
  if (record.width == 8)
    forEachAccess(record, cells, [=](long at) { mark<uint64_t>(masks + at, thread); });
  else if (record.width == 4)
    forEachAccess(record, cells, [=](long at) { mark<uint32_t>(masks + at, thread); });
  else
    forEachAccess(record, cells, [&](long at) { std::for_each_n(masks + at, record.width, [=](auto &each) { each |= thread; }); });
}

// Notes a byte that one thread loads and another stores. False if there are too many.
bool note(Foreign &foreign, long thread, long byte, long operand) {
  for (Span *span = foreign.spans; span < foreign.spans + foreign.count; ++span)
    if (span->thread == thread && span->end == byte)
      return ++span->end;
  if (foreign.count == long(std::size(foreign.spans)))
    return false;
  foreign.spans[foreign.count++] = {thread, byte, byte + 1, operand};
  return true;
}

[[gnu::noinline]] bool areBytesUnshared(long at, uint8_t all, long operand, bool isSimulator, Foreign &foreign) {
  for (long byte = at; byte < at + 4; ++byte) {
    if (const uint8_t sharing = isSimulator ? all : storers[byte]; sharing & (sharing - 1))
      return false;
    for (unsigned others = storers[byte] ? loaders[byte] & ~storers[byte] : 0; others; others &= others - 1)
      if (!note(foreign, __builtin_ctz(others), byte, operand))
        return false;
  }
  return true;
}

// Whether no two threads store to a word of an output. On a simulator, a store rewrites its whole word.
[[gnu::always_inline]] inline bool isUnshared(long at, long operand, bool isSimulator, Foreign &foreign) {
  uint32_t loaded, stored;
  std::memcpy(&loaded, loaders + at, 4), std::memcpy(&stored, storers + at, 4);
  const uint8_t all = stored | stored >> 8 | stored >> 16 | stored >> 24;
  return !((all & (all - 1)) | (loaded & ~stored)) || areBytesUnshared(at, all, operand, isSimulator, foreign);
}

// `phases` has the record with which each phase ends. `seen` has an entry for each operand.
bool isSound(const Record *records, const long *cells, const long *phases, int phaseCount, const Region *regions,
             int regionCount, const Operand *operands, const Rules *rules, const uint8_t *memory, Seen *seen, Foreign *foreign) {
  const auto forEachOutput = [&](auto holds) {
    return std::all_of(regions, regions + regionCount, [&](auto &each) { return !operands[each.operand].writes || holds(each); });
  };
  const auto clear = [&](uint8_t *masks) {
    forEachOutput([&](auto &each) { return std::fill(masks + each.firstWord(), masks + each.pastLastWord(), 0), true; });
  };
  clear(everStored);
  const Record *record = records;
  for (int phase = 0; phase < phaseCount; ++phase) {
    clear(loaders), clear(storers);
    for (; record < records + phases[phase]; ++record) {
      const Region &region = regions[record->region];
      const Operand &operand = operands[region.operand];
      if (record->low < 0 || record->high > tile::bytes || !isAllowed(*record, region, operand, *rules, memory, seen[region.operand]))
        return false;
      if (operand.writes && (rules->hasThreads || !operand.reads))
        fold(*record, cells);
      cells += record->stride == tile::Log::scattered ? record->count : 0;
    }
    const bool areApart = forEachOutput([&](const Region &each) {
      for (long at = each.firstWord(), end = rules->hasThreads ? each.pastLastWord() : 0; at < end; at += 4)
        if (!isUnshared(at, each.operand, rules->isSimulator, *foreign))
          return false;
      for (long at = each.start; !operands[each.operand].reads && at < each.end; ++at)
        everStored[at] |= storers[at];
      return true;
    });
    if (!areApart)
      return false;
  }
  return forEachOutput([&](const Region &each) {
    return operands[each.operand].reads || !std::memchr(everStored + each.start, 0, each.end - each.start);
  });
}

} // namespace screen
