#include "ui/common/output/long_run_notice.hpp"

#include <chrono>
#include <cstdio>

#include <fmt/format.h>

#include "sim/machine/launch.hpp"
#include "support/interruptible_sleep.hpp"

namespace lanewise::ui {
namespace {

constexpr std::chrono::seconds kLongRunNoticeDelay(10);

void print_notice_after_delay(const std::stop_token& stop_token, u64 step_limit) {
  if (!sleep_unless_stopped(stop_token, kLongRunNoticeDelay)) return;
  std::fputs(fmt::format("still running after {} seconds; a launch is aborted after {} warp "
                         "instructions, and a lower --max-steps shows where it loops\n",
                         kLongRunNoticeDelay.count(), step_limit)
                 .c_str(),
             stderr);
}

}  // namespace

LongRunNotice::LongRunNotice(std::optional<u64> step_limit)
    : timer_thread_(print_notice_after_delay, step_limit.value_or(sim::Launch().step_limit)) {}

}  // namespace lanewise::ui
