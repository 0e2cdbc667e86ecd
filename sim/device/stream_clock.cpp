#include "sim/device/stream_clock.hpp"

namespace lanewise::device {

bool StreamClock::covers(const StreamPosition& position) const {
  return get_sequence(position.stream) >= position.sequence ||
         (position.is_blocking && get_sequence(kLegacyStreamId) >= position.sequence);
}

u64 StreamClock::get_sequence(StreamId stream) const {
  const auto entry = positions_.find(stream);
  return entry == positions_.end() ? 0 : entry->second.sequence;
}

void StreamClock::join(const StreamClock& other) {
  for (const auto& [stream, position] : other.positions_) {
    if (!covers(position)) set_position(position);
  }
}

void StreamClock::remove_redundant(const StreamClock& completed) {
  const u64 legacy_sequence = get_sequence(kLegacyStreamId);
  std::erase_if(positions_, [&](const auto& entry) {
    const StreamPosition& position = entry.second;
    return completed.covers(position) ||
           (position.is_blocking && position.sequence < legacy_sequence);
  });
}

StreamClock StreamTimestamp::get_predecessors() const {
  StreamClock predecessors = clock;
  predecessors.set_position({position.stream, position.is_blocking, position.sequence - 1});
  return predecessors;
}

}  // namespace lanewise::device
