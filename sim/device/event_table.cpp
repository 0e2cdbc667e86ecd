#include "sim/device/event_table.hpp"

#include "sim/device/api_error.hpp"

namespace lanewise::device {

void EventTable::create_event(EventHandle handle, bool is_timing_enabled) {
  events_[handle] = {is_timing_enabled};
}

void EventTable::destroy_event(EventHandle handle) {
  get_event(handle);
  events_.erase(handle);
}

EventTable::Event& EventTable::get_event(EventHandle handle, std::string_view parameter_name) {
  const auto entry = events_.find(handle);
  if (entry == events_.end())
    throw ApiError(ErrorCode::InvalidHandle, {parameter_name, handle.value}, "does not exist");
  return entry->second;
}

double EventTable::get_elapsed_time_ms(EventHandle start, EventHandle end) {
  const auto get_recorded_time = [&](EventHandle handle, std::string_view parameter_name) {
    const Event& event = get_event(handle, parameter_name);
    if (event.is_timing_enabled && event.recorded_time_ms) return *event.recorded_time_ms;
    throw ApiError(
        ErrorCode::InvalidHandle, {parameter_name, handle.value},
        event.is_timing_enabled ? "was never recorded" : "was created with timing disabled");
  };
  const double start_time_ms = get_recorded_time(start, "start event");
  return get_recorded_time(end, "end event") - start_time_ms;
}

}  // namespace lanewise::device
