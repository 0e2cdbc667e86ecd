#include <optional>

#include "sim/check/async/copy_wait_tracker.hpp"
#include "sim/check/async/pending_copy_tracker.hpp"
#include "sim/check/checker.hpp"

namespace lanewise::sim {
namespace {

/// Reports accesses to the destination of an asynchronous copy that is in flight, and writes to its
/// source. It holds only the trackers that the kernel's copies need.
class AsyncCopyChecker final : public Checker {
 public:
  explicit AsyncCopyChecker(const Program& program) {
    for (const Op& op : program.ops) {
      const auto* details = op.find_details<AsyncCopyDetails>();
      if (details == nullptr) continue;
      if (details->completion == AsyncCompletion::CopyGroup) pending_copies_.emplace();
      if (CopyWaitTracker::is_tracked(*details)) copy_waits_.emplace();
    }
  }

  bool has_tracker() const { return pending_copies_ || copy_waits_; }

  void resolve_dependencies(std::span<PolymorphicChecker> checkers) override {
    if (copy_waits_) copy_waits_->set_race_checker(get_checker<RaceChecker>(checkers));
  }

  void subscribe(Subscribers& subscribers) override {
    subscribers.shared_accesses.push_back(this);
    subscribers.global_accesses.push_back(this);
    subscribers.lifecycle.push_back(this);
    subscribers.synchronization.push_back(this);
  }

  void on_access(const Machine& machine, const AccessEvent& event) override {
    const CopyHazardReporter reporter{log_, wait_history_};
    if (pending_copies_) pending_copies_->check_access(reporter, machine, event);
    if (copy_waits_) copy_waits_->check_access(reporter, machine, event);
  }

  void on_copy_sync(const Machine& machine, const CopySyncEvent& event) override {
    wait_history_.record_copy_sync(machine.get_launch(), event);
    if (copy_waits_) copy_waits_->record_copy_sync(machine, event);
  }

  void on_barrier_release(const Machine& /*machine*/, const BarrierReleaseEvent& event) override {
    if (!event.is_block_wide) return;
    wait_history_.record_barrier(event.block);
    if (copy_waits_) copy_waits_->retire_waits(event.block);
  }

  void on_block_start(const Machine& machine, BlockId block) override {
    if (pending_copies_) pending_copies_->add_block(machine.get_launch(), block);
  }

  void on_block_end(const Machine& /*machine*/, BlockId block) override {
    if (pending_copies_) pending_copies_->remove_block(block);
    if (copy_waits_) copy_waits_->remove_block(block);
    wait_history_.remove_block(block);
  }

 private:
  std::optional<PendingCopyTracker> pending_copies_;
  std::optional<CopyWaitTracker> copy_waits_;
  GroupWaitHistory wait_history_;
};

}  // namespace

PolymorphicChecker make_async_copy_checker(const Launch& launch, const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::AsyncHazard)) return {};
  AsyncCopyChecker checker(*launch.program);
  if (!checker.has_tracker()) return {};
  return checker;
}

}  // namespace lanewise::sim
