#pragma once

#include <optional>
#include <thread>

#include "ptx/types.hpp"

namespace lanewise::ui {

/// If it is still alive after a delay, prints one notice about the step limit. Not every infinite
/// loop can be detected.
class LongRunNotice {
 public:
  explicit LongRunNotice(std::optional<u64> step_limit);

 private:
  std::jthread timer_thread_;
};

}  // namespace lanewise::ui
