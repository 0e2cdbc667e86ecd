#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "sim/device/handles.hpp"
#include "sim/device/stream_clock.hpp"

namespace lanewise::device {

/// A context's events. A function that takes a handle throws ApiError if it is invalid.
class EventTable {
 public:
  struct Event {
    bool is_timing_enabled = true;
    std::optional<double> recorded_time_ms;
    /// The operations before the last record.
    StreamClock dependencies;
    /// The same, and the record itself.
    StreamClock clock;
  };

  void create_event(EventHandle handle, bool is_timing_enabled);
  void destroy_event(EventHandle handle);
  void destroy_all() { events_.clear(); }

  Event& get_event(EventHandle handle, std::string_view parameter_name = "event");
  double get_elapsed_time_ms(EventHandle start, EventHandle end);

 private:
  std::map<EventHandle, Event> events_;
};

}  // namespace lanewise::device
