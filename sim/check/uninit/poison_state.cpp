#include "sim/check/uninit/poison_state.hpp"

#include <algorithm>

namespace lanewise::sim {
namespace {

constexpr Poison kNoPoison{};

/// Up to this span, one test of the entire address range is faster than one test per lane.
constexpr u32 kMaxRangeTestBytes = 1024;

const PoisonOrigin* lookup_origin(const std::unordered_map<u32, PoisonOrigin>& origins, u32 key) {
  const auto found = origins.find(key);
  return found == origins.end() ? nullptr : &found->second;
}

/// Calls `callback(lanes, offset)` until every lane of a local access is covered.
template <class Callback>
void for_each_offset(const AccessEvent& event, Callback callback) {
  if (event.min_offset == event.max_offset) {
    callback(event.actor.lanes, event.min_offset);
    return;
  }
  for (const u32 lane : event.actor.lanes) callback(LaneMask::from_lane(lane), event.offsets[lane]);
}

}  // namespace

const Poison& RegisterPoison::get_poison(Slot slot, u32 lane) const {
  if (!get_poisoned_lanes(slot).contains(lane)) return kNoPoison;
  return files_[static_cast<std::size_t>(slot.file)][get_entry_index(slot)].values[lane];
}

void RegisterPoison::set_poison(Slot slot, u32 lane, const Poison& poison) {
  if (poison.bits == 0 || !is_register(slot)) {
    unpoison(slot, LaneMask::from_lane(lane));
    return;
  }
  std::vector<Entry>& entries = files_[static_cast<std::size_t>(slot.file)];
  if (get_entry_index(slot) >= entries.size()) entries.resize(get_entry_index(slot) + 1);
  Entry& entry = entries[get_entry_index(slot)];
  if (entry.lanes.none()) ++poisoned_slot_count_;
  entry.lanes |= LaneMask::from_lane(lane);
  entry.values.resize(kWarpSize);
  entry.values[lane] = poison;
}

void RegisterPoison::unpoison(Entry& entry, LaneMask lanes) {
  if (entry.lanes.any() && lanes.contains_all(entry.lanes)) --poisoned_slot_count_;
  entry.lanes -= lanes;
}

void RegisterPoison::unpoison(Slot slot, LaneMask lanes) {
  if (get_poisoned_lanes(slot).none()) return;
  unpoison(files_[static_cast<std::size_t>(slot.file)][get_entry_index(slot)], lanes);
}

void RegisterPoison::unpoison_frame(LaneMask lanes) {
  if (empty()) return;
  for (const RegisterFile file :
       {RegisterFile::Narrow, RegisterFile::Wide, RegisterFile::Predicate}) {
    std::vector<Entry>& entries = files_[static_cast<std::size_t>(file)];
    for (u32 index = get_entry_index({0, file}); index < entries.size(); ++index) {
      unpoison(entries[index], lanes);
    }
  }
}

bool may_intersect(const ByteSet& bytes, const AccessEvent& event) {
  const u32 span_bytes = event.max_offset - event.min_offset + event.size_bytes;
  return !bytes.empty() &&
         (span_bytes > kMaxRangeTestBytes || bytes.intersects(event.min_offset, span_bytes));
}

LaneMask get_intersecting_lanes(const ByteSet& bytes, const AccessEvent& event) {
  if (!may_intersect(bytes, event)) return {};
  LaneMask lanes;
  for (const u32 lane : event.actor.lanes) {
    if (bytes.get_bits(event.offsets[lane], event.size_bytes) != 0)
      lanes |= LaneMask::from_lane(lane);
  }
  return lanes;
}

SharedPoison::SharedPoison(u32 size_bytes) : poisoned_bytes_(size_bytes) {
  poisoned_bytes_.erase(0, kSharedStart);
}

const PoisonOrigin* SharedPoison::find_origin(u32 /*lane*/, u32 offset) const {
  return lookup_origin(origins_, offset);
}

void SharedPoison::poison_byte(u32 /*lane*/, u32 offset, const PoisonOrigin& origin) {
  poisoned_bytes_.insert(offset);
  origins_[offset] = origin;
}

LaneMask LocalPoison::get_poisoned_lanes(const AccessEvent& event) const {
  LaneMask poisoned_lanes;
  for_each_offset(event, [&](LaneMask lanes, u32 offset) {
    for (u32 byte = offset; byte < offset + event.size_bytes; ++byte)
      poisoned_lanes |= lanes - get_initialized_lanes(byte);
  });
  return poisoned_lanes;
}

const PoisonOrigin* LocalPoison::find_origin(u32 lane, u32 offset) const {
  return lookup_origin(origins_, offset * kWarpSize + lane);
}

void LocalPoison::unpoison(const AccessEvent& event) {
  for_each_offset(event,
                  [&](LaneMask lanes, u32 offset) { unpoison(lanes, offset, event.size_bytes); });
}

void LocalPoison::unpoison(LaneMask lanes, u32 offset, u32 size) {
  if (offset + size > initialized_lanes_.size()) initialized_lanes_.resize(offset + size);
  for (u32 byte = offset; byte < offset + size; ++byte) initialized_lanes_[byte] |= lanes;
}

void LocalPoison::poison_byte(u32 lane, u32 offset, const PoisonOrigin& origin) {
  if (offset < initialized_lanes_.size()) initialized_lanes_[offset] -= LaneMask::from_lane(lane);
  origins_[offset * kWarpSize + lane] = origin;
}

void LocalPoison::reset_from(LaneMask lanes, u32 offset) {
  for (u32 byte = offset; byte < initialized_lanes_.size(); ++byte)
    initialized_lanes_[byte] -= lanes;
  std::erase_if(origins_, [&](const auto& entry) {
    return entry.first / kWarpSize >= offset && lanes.contains(entry.first % kWarpSize);
  });
}

// Source bytes that were never written are treated as padding, and become initialized in the
// destination.
void LocalPoison::copy_poison(LaneMask lanes, u32 source_offset, u32 destination_offset, u32 size) {
  unpoison(lanes, destination_offset, size);
  for (u32 byte = 0; byte < size && !origins_.empty(); ++byte) {
    for (const u32 lane : lanes - get_initialized_lanes(source_offset + byte)) {
      if (const PoisonOrigin* source_origin = find_origin(lane, source_offset + byte))
        poison_byte(lane, destination_offset + byte, *source_origin);
    }
  }
}

}  // namespace lanewise::sim
