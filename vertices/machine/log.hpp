// The log, as native code fills it. `log.py` says what a record is, and `arena.py` owns the memory.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tile {

constexpr long baseAddress = 0x4C000, bytes = 624 * 1024, interleavedAddress = 0x80000;
constexpr uint8_t background = 0xA5; // as in `padding.py`

struct Record {
  long worker, store, region, width, low, high, stride, count, site;
};

struct Entry {
  uint32_t record;
  int32_t address;
};

// What one worker last did at one site. Most accesses continue a run, and cost a comparison and an addition.
struct Cursor {
  Record *record;
  long next, first, end; // the address that would continue the run, and the bounds of its region

  bool isOf(long worker, bool store, long width) const {
    return record && record->worker == worker && record->store == store && record->width == width;
  }
};

struct Log {
  static constexpr long scattered = -1, nowhere = INT64_MIN;

  const long *borders; // the addresses from borders[i] up to borders[i + 1] are blamed on the region owners[i]
  const long *owners;
  long regions;
  Record *records;
  Entry *entries; // the addresses of scattered records
  long mostRecords, mostEntries, trapRecord, trapAddress;
  long recordCount, entryCount;

  [[gnu::always_inline]] static bool extend(Cursor &cursor, long address) {
    if (address != cursor.next || address < cursor.first || address >= cursor.end)
      return false;
    ++cursor.record->count;
    cursor.next += cursor.record->stride;
    return true;
  }

  // `count` accesses, one after another. False if the log is full.
  bool add(Cursor &cursor, long worker, long site, bool store, long width, long address, long count = 1) {
    Record *last = cursor.record;
    const bool isAlike = cursor.isOf(worker, store, width) && address >= cursor.first && address < cursor.end &&
                         (address - last->low) % width == 0;
    if (isAlike && count > 1 && address == cursor.next && last->stride == width) {
      last->count += count;
      cursor.next += count * width;
      return true;
    }
    if (isAlike && count == 1) {
      if (extend(cursor, address))
        return true;
      if (last->count == 1) {
        last->stride = address - last->low;
        last->count = 2;
        cursor.next = address + last->stride;
        return true;
      }
      if (isScattered(*last) || last->count < 8)
        return scatter(cursor, address);
    }
    if (recordCount == mostRecords)
      return false;
    const long at = std::clamp<long>(std::upper_bound(borders, borders + regions, address) - borders - 1, 0, regions);
    records[recordCount] = {worker, store, owners[at], width, address, nowhere, width, count, site};
    cursor = {&records[recordCount++], count > 1 ? address + count * width : nowhere, borders[at], borders[at + 1]};
    return true;
  }

  bool isTrap(const Cursor &cursor, long address, long width) const {
    return cursor.record - records == trapRecord && address <= trapAddress && trapAddress < address + width;
  }

  // Gives each run its ends, and sorts the scattered cells by record. `cursors` is room for one number a record.
  void finish(long *cells, long *cursors) {
    for (long index = 0, start = 0; index < recordCount; ++index) {
      Record &record = records[index];
      if (isScattered(record)) {
        cursors[index] = start;
        start += record.count;
        continue;
      }
      const long last = record.low + (record.count - 1) * record.stride;
      record.high = std::max(record.low, last) + record.width;
      record.low = std::min(record.low, last);
      record.stride = std::abs(record.stride);
    }
    for (const Entry *entry = entries; entry != entries + entryCount; ++entry)
      cells[cursors[entry->record]++] = entry->address / records[entry->record].width;
  }

private:
  static bool isScattered(const Record &record) { return record.high != nowhere; }

  bool scatter(Cursor &cursor, long address) {
    Record &record = *cursor.record;
    if (entryCount + 8 >= mostEntries)
      return false;
    const auto enter = [&](long at) {
      entries[entryCount++] = {uint32_t(&record - records), int32_t(at)};
      record.low = std::min(record.low, at);
      record.high = std::max(record.high, at + record.width);
    };
    if (!isScattered(record))
      for (long index = 0, first = record.low; index < record.count; ++index)
        enter(first + index * record.stride);
    enter(address);
    record.stride = scattered;
    ++record.count;
    cursor.next = nowhere;
    return true;
  }
};

} // namespace tile
