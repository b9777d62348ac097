// Lays a call into the arena, launches it, screens its log and varies what must not matter, all in one call.
// `rehearsal.py` is the other side of these layouts.
#include <vector>

#include <machine/engine.hpp>

#include "screen.hpp"

namespace {

using namespace screen;

struct Extent {
  long low, high;
};

// What the calls of one variant share.
struct Stage {
  tile::Engine *engine;
  tile::Log *log;
  const Operand *operands;
  long operandCount;
  Rules rules;
  const long *patterns; // of rubbish
  long patternCount;

  Seen *seen; // for each operand
  long accesses, records, bundles;
};

uint8_t *const memory = reinterpret_cast<uint8_t *>(tile::baseAddress);

// A pattern of a power of two of bytes, which starts at each multiple of its length.
void spread(const void *pattern, long length, long low, long high) {
  for (long at = low, count; at < high; at += count) {
    count = std::min(length - (at & (length - 1)), high - at);
    std::memcpy(memory + at, static_cast<const uint8_t *>(pattern) + (at & (length - 1)), count);
  }
}

void refill(const Operand &operand, long which, long low, long high) {
  uint8_t pattern[256];
  for (long at = 0; at < long(sizeof pattern); ++at)
    pattern[at] = operand.refills[which % 3] >> 8 * (at & (operand.size - 1));
  spread(pattern, sizeof pattern, low, high);
}

// While a worker runs, the bytes that it loads of others' hold a pattern.
struct Hiding {
  static inline const Foreign *foreign;
  static inline const Operand *operands;
  static inline long which;
  static inline std::vector<std::pair<long, uint8_t>> hidden;

  static void uncover() {
    for (; !hidden.empty(); hidden.pop_back())
      memory[hidden.back().first] = hidden.back().second;
  }

  static void beforeTurn(long worker) {
    uncover();
    for (const Span *span = foreign->spans; span < foreign->spans + foreign->count; ++span)
      if (span->thread == worker) {
        for (long at = span->start; at < span->end; ++at)
          hidden.emplace_back(at, memory[at]);
        refill(operands[span->operand], which, span->start, span->end);
      }
  }
};

struct Rehearsal {
  Stage &stage;
  tile::Request request;
  const Region *regions;
  long regionCount;
  const Extent *extents;
  const uint8_t *elements; // of all the operands, end to end
  uint8_t *results;        // of the outputs

  tile::Result first = {};
  Foreign foreign = {};

  bool passes() {
    lay([](long) { return true; }, -1);
    if (!stage.engine->launch(*stage.engine, request, first) || first.hasFaults || !hasASoundLog())
      return false;
    forEachResult([](uint8_t *result, const uint8_t *stored, long bytes) { return std::memcpy(result, stored, bytes); });
    const bool isPadded = std::any_of(stage.seen, stage.seen + stage.operandCount, [](auto &each) { return each.loadsPadding; });
    if (isPadded && first.invalidOperations)
      return false;
    const long reruns = first.readsUnset ? stage.patternCount : isPadded || foreign.count ? 3 : 0;
    for (long rerun = 0; rerun < reruns; ++rerun)
      if (!isSteady(rerun))
        return false;
    return true;
  }

  // The chosen operands get their padding, the usual or a refill. They and the outputs get their elements.
  template <class Chosen> void lay(Chosen isChosen, long which) const {
    const uint8_t *data = elements;
    for (const Region *region = regions; region < regions + regionCount; data += region->end - region->start, ++region) {
      const Operand &operand = stage.operands[region->operand];
      const auto [low, high] = extents[region->operand];
      if (isChosen(region->operand) && (region == regions || region[-1].operand != region->operand))
        which < 0 ? spread(operand.guard, sizeof operand.guard, low, high) : refill(operand, which, low, high);
      if (isChosen(region->operand) || operand.writes)
        std::memcpy(memory + region->start, data, region->end - region->start);
    }
  }

  template <class Holds> bool forEachResult(Holds holds) const {
    uint8_t *result = results;
    return std::all_of(regions, regions + regionCount, [&](const Region &each) {
      const long bytes = stage.operands[each.operand].writes ? each.end - each.start : 0;
      return holds((result += bytes) - bytes, memory + each.start, bytes) || !bytes;
    });
  }

  bool hasASoundLog() {
    tile::Log &log = *stage.log;
    std::vector<long> room(log.entryCount ? log.entryCount + log.recordCount : 0);
    log.finish(room.data(), room.data() + log.entryCount);
    stage.bundles = first.bundles, stage.records = log.recordCount, stage.accesses = 0;
    for (const Record *record = log.records; record < log.records + log.recordCount; ++record)
      stage.accesses += record->count;
    std::vector<long> phases(first.phases, first.phases + first.phaseCount);
    phases.push_back(log.recordCount);
    std::fill_n(stage.seen, stage.operandCount, Seen{});
    return isSound(log.records, room.data(), phases.data(), phases.size(), regions, regionCount, stage.operands, &stage.rules,
                   memory, stage.seen, &foreign);
  }

  // As `steadiness.py`.
  bool isSteady(long rerun) {
    lay([&](long operand) { return stage.seen[operand].loadsPadding; }, rerun);
    request.log = nullptr;
    if (first.readsUnset)
      request.rubbish = stage.patterns[rerun], request.varied = -1;
    if (foreign.count)
      request.beforeTurn = Hiding::beforeTurn, Hiding::foreign = &foreign, Hiding::operands = stage.operands, Hiding::which = rerun;
    tile::Result again;
    const bool isFinished = stage.engine->launch(*stage.engine, request, again);
    Hiding::uncover();
    return isFinished && again.path == first.path &&
           forEachResult([](const uint8_t *result, const uint8_t *stored, long bytes) { return !std::memcmp(result, stored, bytes); });
  }
};

} // namespace

// `outline` has the regions, an extent for each operand, the borders and their owners. The arena is left as it was.
extern "C" bool rehearse(Stage *stage, const long *outline, int regionCount, const uint8_t *elements, const uint8_t *state,
                         int stateBytes, const uint8_t *order, int workers, uint8_t *results) {
  const auto regions = reinterpret_cast<const Region *>(outline);
  const auto extents = reinterpret_cast<const Extent *>(regions + regionCount);
  tile::Log &log = *stage->log;
  log.borders = reinterpret_cast<const long *>(extents + stage->operandCount), log.owners = log.borders + regionCount + 1;
  log.regions = regionCount, log.recordCount = log.entryCount = 0;
  const bool passes =
      Rehearsal{*stage, {state, stateBytes, order, workers, &log}, regions, regionCount, extents, elements, results}.passes();
  if (!passes) // it may have stored anywhere
    std::fill_n(memory, tile::bytes, tile::background);
  for (const Extent *extent = extents; extent < extents + stage->operandCount; ++extent)
    std::fill(memory + extent->low, memory + extent->high, tile::background);
  return passes;
}
