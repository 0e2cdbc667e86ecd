#include "sim/device/stream_table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/device/api_error.hpp"

namespace lanewise::device {
namespace {

bool is_default_stream(StreamHandle handle) {
  return handle == kLegacyStream || handle == kPerThreadStream;
}

}  // namespace

void StreamTable::create_stream(StreamHandle handle, bool is_non_blocking) {
  created_streams_[handle] = {
      {++last_id_}, fmt::format("stream {}", ++creation_count_), is_non_blocking};
}

void StreamTable::destroy_stream(StreamHandle handle) {
  validate_handle(handle);
  if (is_default_stream(handle)) {
    throw ApiError(ErrorCode::InvalidHandle, {"stream", handle.value},
                   "is a default stream, which cannot be destroyed");
  }
  created_streams_.erase(handle);
}

void StreamTable::validate_handle(StreamHandle handle) const {
  if (!is_default_stream(handle) && !created_streams_.contains(handle))
    throw ApiError(ErrorCode::InvalidHandle, {"stream", handle.value}, "does not exist");
}

StreamTable::StreamState& StreamTable::get_stream(StreamHandle handle) {
  if (handle == kPerThreadStream) {
    StreamState& stream = per_thread_streams_[std::this_thread::get_id()];
    if (stream.name.empty()) {
      stream = {{++last_id_},
                fmt::format("the default stream of host thread {}", per_thread_streams_.size())};
    }
    return stream;
  }
  validate_handle(handle);
  return handle == kLegacyStream ? legacy_stream_ : created_streams_.at(handle);
}

StreamClock StreamTable::get_dependencies(StreamHandle handle) {
  const StreamState& stream = get_stream(handle);
  StreamClock clock = stream.clock;
  if (stream.id == kLegacyStreamId) {
    blocking_clock_.remove_redundant(completed_clock_);
    clock.join(blocking_clock_);
  } else if (!stream.is_non_blocking) {
    clock.join(legacy_stream_.clock);
  }
  clock.remove_redundant(completed_clock_);
  return clock;
}

StreamTimestamp StreamTable::enqueue(StreamHandle handle, const StreamClock& dependencies) {
  StreamState& stream = get_stream(handle);
  const StreamPosition position{stream.id, !stream.is_non_blocking, ++last_sequence_};
  stream.clock = get_dependencies(handle);
  stream.clock.join(dependencies);
  stream.clock.set_position(position);
  stream.clock.remove_redundant(completed_clock_);
  stream.first_overlapped_sequence.reset();
  if (stream.id == kLegacyStreamId) {
    blocking_clock_ = {};
  } else if (position.is_blocking) {
    blocking_clock_.join(stream.clock);
  }
  submitted_clock_.set_position(position);
  return {position, stream.name, stream.clock};
}

StreamTimestamp StreamTable::enqueue_launch(StreamHandle handle, LaunchOverlap overlap) {
  StreamState& stream = get_stream(handle);
  const StreamPosition previous{stream.id, !stream.is_non_blocking,
                                stream.clock.get_sequence(stream.id)};
  const bool follows_legacy_operation =
      stream.id != kLegacyStreamId && legacy_stream_.clock.covers(previous);
  const std::optional<u64> first_overlapped = stream.first_overlapped_sequence;
  StreamTimestamp timestamp = enqueue(handle);
  if (overlap.is_dependent && !follows_legacy_operation && !completed_clock_.covers(previous))
    timestamp.first_overlapped_sequence = first_overlapped;
  stream.first_overlapped_sequence =
      overlap.triggers_before_wait
          ? timestamp.first_overlapped_sequence.value_or(timestamp.position.sequence)
          : timestamp.position.sequence;
  return timestamp;
}

bool StreamTable::is_complete(const StreamClock& clock) const {
  return std::ranges::all_of(clock.get_positions(), [&](const auto& entry) {
    return completed_clock_.covers(entry.second);
  });
}

StreamClock StreamTable::get_incomplete_clock() {
  submitted_clock_.remove_redundant(completed_clock_);
  return submitted_clock_;
}

}  // namespace lanewise::device
