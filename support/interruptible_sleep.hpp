#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace lanewise {

/// Sleeps for `duration`. Returns false immediately if a stop is requested.
inline bool sleep_unless_stopped(const std::stop_token& stop_token,
                                 std::chrono::milliseconds duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop_token, duration, [] { return false; });
  return !stop_token.stop_requested();
}

}  // namespace lanewise
