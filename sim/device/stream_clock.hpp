#pragma once

#include <map>
#include <optional>
#include <string>

#include "sim/machine/ids.hpp"

namespace lanewise::device {

/// Unlike a StreamHandle, it distinguishes the default streams of host threads.
using StreamId = sim::Id<struct StreamTag>;
inline constexpr StreamId kLegacyStreamId{0};

/// An operation, together with the earlier operations of its stream.
struct StreamPosition {
  StreamId stream;
  /// Whether `stream` synchronizes with the legacy default stream.
  bool is_blocking = true;
  /// The operations of all streams are numbered from 1, in order of submission.
  u64 sequence = 0;
};

/// A sparse vector clock. A position in the legacy stream also covers the earlier operations of all
/// blocking streams, so a clock does not grow with their number.
class StreamClock {
 public:
  bool covers(const StreamPosition& position) const;
  u64 get_sequence(StreamId stream) const;
  const std::map<StreamId, StreamPosition>& get_positions() const { return positions_; }

  void set_position(const StreamPosition& position) { positions_[position.stream] = position; }
  void join(const StreamClock& other);
  /// Removes the positions that `completed` or this clock's legacy position covers.
  void remove_redundant(const StreamClock& completed);

 private:
  std::map<StreamId, StreamPosition> positions_;
};

/// The vector timestamp of a stream operation.
struct StreamTimestamp {
  StreamPosition position;
  /// "the default stream", "stream 2".
  std::string stream_name;
  /// Covers this operation, and every operation that CUDA completes before it. It may omit those
  /// that the host has waited for.
  StreamClock clock;
  /// For a programmatic dependent launch: the sequence number of the first kernel of its stream
  /// that may still run when it starts.
  std::optional<u64> first_overlapped_sequence;

  /// `clock` without the operation itself.
  StreamClock get_predecessors() const;
};

}  // namespace lanewise::device
