#pragma once

#include <atomic>

namespace lanewise {

/// The progress and cancellation flag that a long-running operation shares with the thread that
/// waits for it.
struct ProgressToken {
  /// From 0 to 1; negative while unknown.
  std::atomic<float> progress = -1;
  /// Requests that the operation return early. Its result is then incomplete.
  std::atomic<bool> is_canceled = false;
};

}  // namespace lanewise
