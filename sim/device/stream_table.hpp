#pragma once

#include <map>
#include <string>
#include <thread>

#include "sim/device/handles.hpp"
#include "sim/device/stream_clock.hpp"

namespace lanewise::device {

/// How a launch overlaps its neighbors in a stream under programmatic dependent launch.
struct LaunchOverlap {
  /// It may start before the previous kernel has completed.
  bool is_dependent = false;
  /// A dependent launch may start before this one has waited for the previous kernel.
  bool triggers_before_wait = false;
};

/// A context's streams, and the happens-before order that CUDA guarantees among their operations.
/// Synchronization between host threads is not observable, so a wait on one host thread orders all
/// host threads.
class StreamTable {
 public:
  void create_stream(StreamHandle handle, bool is_non_blocking);
  /// The functions that take a handle throw `ApiError` if it is not a valid stream.
  void destroy_stream(StreamHandle handle);
  void validate_handle(StreamHandle handle) const;
  /// The incomplete operations that the stream's next operation would wait for.
  StreamClock get_dependencies(StreamHandle handle);
  /// Appends an operation that also waits for `dependencies`.
  StreamTimestamp enqueue(StreamHandle handle, const StreamClock& dependencies = {});
  StreamTimestamp enqueue_launch(StreamHandle handle, LaunchOverlap overlap);

  /// The operations that the host has waited for. They happen before all future operations.
  const StreamClock& get_completed_clock() const { return completed_clock_; }
  bool is_complete(const StreamClock& clock) const;
  void record_host_wait(const StreamClock& clock) { completed_clock_.join(clock); }
  /// The incomplete operations of all streams.
  StreamClock get_incomplete_clock();
  void destroy_all() { created_streams_.clear(); }

 private:
  struct StreamState {
    StreamId id;
    std::string name;
    bool is_non_blocking = false;
    StreamClock clock;
    /// See StreamTimestamp; for a dependent launch that would be submitted next.
    std::optional<u64> first_overlapped_sequence;
  };

  StreamState& get_stream(StreamHandle handle);

  StreamState legacy_stream_{kLegacyStreamId, "the default stream"};
  std::map<std::thread::id, StreamState> per_thread_streams_;
  std::map<StreamHandle, StreamState> created_streams_;
  u32 last_id_ = 0;
  u32 creation_count_ = 0;
  u64 last_sequence_ = 0;
  StreamClock submitted_clock_;
  /// The operations of blocking streams since the legacy stream's last one.
  StreamClock blocking_clock_;
  StreamClock completed_clock_;
};

}  // namespace lanewise::device
