// Passes a log in which the sanitizer would find nothing, and reruns that change nothing. See `accesses.py`.
#include <algorithm>
#include <cstring>
#include <iterator>
#include <machine/launch.hpp>
#include <vector>

namespace accesses {

using tile::Record;

struct Region {
  long start, end, operand;
  long firstWord() const { return start & ~3L; }
  long firstLoad() const { return start & ~7L; }
  long pastLastWord() const { return (end + 3) & ~3L; }
};

struct Operand {
  long reads, writes, mustBeStored;
  uint8_t guard[512];
};

// One line of the plan.
struct Rerun {
  long rubbish, varied, hides, pads;
  const tile::Cover *covers;
};

struct Launch {
  const Record *records;
  const long *cells, *phases; // the record with which each phase ends
  const Region *regions;
  const Operand *operands;
  uint8_t *memory;
  long phaseCount, regionCount, isSimulator, overRead, hasThreads;
  long *bytesPast;    // for each operand
  long loadedOutputs; // a bit for each pure one
  long *sharesWords;  // for each phase
  const tile::Span *spans;
  long spanCount;
};

// For each byte of the outputs, a bit for each thread.
alignas(8) static uint8_t loaders[tile::bytes], storers[tile::bytes], everStored[tile::bytes];
static std::vector<tile::Span> spans;

static bool isAllowed(Launch &launch, const Record &record, const Region &region) {
  const Operand &operand = launch.operands[region.operand];
  if (record.low < 0 || record.high > tile::bytes || record.low % record.width)
    return false;
  if ((record.store && !operand.writes) || region.operand > 62)
    return false;
  launch.loadedOutputs |= long(!record.store && !operand.reads) << region.operand;
  if (record.low >= region.start && record.high <= region.end)
    return true;
  if (!launch.isSimulator || record.low < (record.store ? region.firstWord() : region.firstLoad()))
    return false;
  if (!record.store) {
    launch.bytesPast[region.operand] = std::max({launch.bytesPast[region.operand], record.high - region.end, 0L});
    return record.high <= std::max(region.pastLastWord(), region.end + launch.overRead);
  }
  const auto isKept = [&](long from, long to) {
    while (from < to && launch.memory[from] == operand.guard[from % std::size(operand.guard)])
      ++from;
    return from >= to;
  };
  return region.end > region.start && record.high <= region.pastLastWord() && isKept(record.low, region.start) &&
         isKept(region.end, record.high);
}

// Marks the bytes of each access: all at once if the unit has its width, and otherwise one by one.
template <class Unit> static void fold(const Record &record, const long *cells) {
  uint8_t *masks = record.store ? storers : loaders;
  const Unit thread = Unit(0x0101010101010101) << record.worker;
  const long count = record.count, low = record.low, width = record.width, stride = record.stride;
  for (long i = 0; i < count; ++i)
    for (long part = 0; part < (sizeof(Unit) > 1 ? 1 : width); ++part) {
      uint8_t *at = masks + (stride == tile::Log::scattered ? cells[i] * width : low + i * stride) + part;
      Unit all;
      std::memcpy(&all, at, sizeof all);
      all |= thread;
      std::memcpy(at, &all, sizeof all);
    }
}

// A byte that one thread loads and another stores. It continues one of the latest spans, or starts its own.
static void noteForeign(long thread, long byte, long operand) {
  for (auto span = spans.rbegin(); span != spans.rend() && span - spans.rbegin() < 8; ++span)
    if (span->worker == thread && span->end == byte)
      return void(++span->end);
  spans.push_back({thread, byte, byte + 1, operand});
}

// Notes the foreign bytes of an output, and tells whether two threads store to one of its words.
static bool isShared(const Launch &launch, const Region &region) {
  bool shared = false;
  for (long at = region.firstWord(), end = region.pastLastWord(); at < end; at += 4) {
    uint32_t loaded, stored;
    std::memcpy(&loaded, loaders + at, 4);
    std::memcpy(&stored, storers + at, 4);
    const uint8_t all = stored | stored >> 8 | stored >> 16 | stored >> 24;
    if (__builtin_expect(!((all & (all - 1)) | (loaded & ~stored)), true))
      continue;
    for (long byte = at; byte < at + 4; ++byte) {
      const uint8_t sharing = launch.isSimulator ? all : storers[byte]; // there, a store rewrites its whole word
      shared |= bool(sharing & (sharing - 1));
      for (unsigned others = storers[byte] ? loaders[byte] & ~storers[byte] : 0; others; others &= others - 1)
        noteForeign(__builtin_ctz(others), byte, region.operand);
    }
  }
  return shared;
}

// Apart from the stores of the phases that share words.
extern "C" bool is_sound(Launch &launch) {
  const auto forEachOutput = [&](auto holds) {
    return std::all_of(launch.regions, launch.regions + launch.regionCount,
                       [&](const Region &each) { return !launch.operands[each.operand].writes || holds(each); });
  };
  const auto isPure = [&](const Region &each) { return launch.operands[each.operand].mustBeStored; };
  const auto clear = [&](uint8_t *masks) {
    forEachOutput(
        [&](auto &each) { return std::fill_n(masks + each.firstWord(), each.pastLastWord() - each.firstWord(), 0); });
  };
  clear(everStored);
  spans.clear();
  const Record *record = launch.records;
  const long *cells = launch.cells;
  for (long phase = 0; phase < launch.phaseCount; ++phase) {
    clear(loaders);
    clear(storers);
    for (; record < launch.records + launch.phases[phase]; ++record) {
      const Region &region = launch.regions[record->region];
      if (!isAllowed(launch, *record, region))
        return false;
      if (launch.operands[region.operand].writes && (launch.hasThreads || isPure(region)))
        (record->width == 8 ? fold<uint64_t> : record->width == 4 ? fold<uint32_t> : fold<uint8_t>)(*record, cells);
      cells += record->stride == tile::Log::scattered ? record->count : 0;
    }
    forEachOutput([&](const Region &each) {
      for (long at = each.start, end = isPure(each) ? each.end : 0; at < end; ++at)
        everStored[at] |= storers[at];
      launch.sharesWords[phase] |= launch.hasThreads && isShared(launch, each);
      return true;
    });
  }
  launch.spans = spans.data();
  launch.spanCount = spans.size();
  return forEachOutput(
      [&](auto &each) { return !isPure(each) || !std::memchr(everStored + each.start, 0, each.end - each.start); });
}

// Gives the outputs their `elements` again, and the padding that may be loaded its cover or its guard.
static void lay(const Launch &launch, const Rerun &rerun, const uint8_t *elements) {
  for (const Region *region = launch.regions; region < launch.regions + launch.regionCount; ++region) {
    const Operand &operand = launch.operands[region->operand];
    const long end = std::max(region->pastLastWord(), region->end + launch.overRead);
    for (const auto &[low, high] : {std::pair(region->firstLoad(), region->start), std::pair(region->end, end)})
      for (long at = low; at < high && launch.bytesPast[region->operand] >= 0; ++at)
        launch.memory[at] =
            rerun.pads ? rerun.covers[region->operand][at % 8] : operand.guard[at % sizeof operand.guard];
    if (operand.writes) {
      std::copy_n(elements, region->end - region->start, launch.memory + region->start);
      elements += region->end - region->start;
    }
  }
}

// Whether each rerun takes the path of the first launch, and leaves its `results`.
extern "C" bool is_steady(const Launch &launch, tile::Launch &again, const Rerun *plan, int reruns,
                          const uint8_t *elements, const uint8_t *results) {
  const uint64_t path = again.path;
  again.log = nullptr;
  again.hidden = launch.spans;
  const bool isSteady = std::all_of(plan, plan + reruns, [&](const Rerun &rerun) {
    lay(launch, rerun, elements);
    again.rubbish = rerun.rubbish;
    again.varied = rerun.varied;
    again.oneByOne = rerun.hides;
    again.spanCount = rerun.hides * launch.spanCount;
    again.covers = rerun.covers;
    const uint8_t *result = results;
    const auto isAsAtFirst = [&](const Region &each) {
      const long bytes = launch.operands[each.operand].writes ? each.end - each.start : 0;
      result += bytes;
      return !std::memcmp(result - bytes, launch.memory + each.start, bytes);
    };
    return again.run(again) && again.path == path &&
           std::all_of(launch.regions, launch.regions + launch.regionCount, isAsAtFirst);
  });
  std::fill_n(launch.memory, again.floor, tile::background);
  return isSteady;
}

} // namespace accesses
