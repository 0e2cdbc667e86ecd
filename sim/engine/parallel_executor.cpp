#include "sim/engine/parallel_executor.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "sim/check/race/deferred_accesses.hpp"
#include "sim/engine/block_runner.hpp"
#include "sim/engine/forkable_checker.hpp"
#include "sim/machine/memory/speculative_memory.hpp"
#include "support/parallel_for.hpp"

namespace lanewise::sim {
namespace {

/// Steps between two checks of whether a task has been canceled.
constexpr u64 kCancellationCheckSteps = 4096;
/// The memory budget for the speculative memory and deferred accesses of a batch, in addition to an
/// eighth of the allocated device memory.
constexpr u64 kBaseBatchBytes = u64{16} << 20;
/// Their target size per thread, so that they stay in its CPU cache.
constexpr u64 kTargetBytesPerThread = u64{512} << 10;
/// The task size doubles after each committed batch, up to this multiple of the initial size.
constexpr u64 kMaxTaskGrowth = 64;
/// Later rounds of a batch have smaller tasks, so that the threads finish at about the same time.
constexpr std::array<u64, 4> kRoundDivisors = {1, 1, 2, 4};

using Action = BlockRunner::Action;

// Atomically sets `value` to the minimum of `value` and `bound`.
void store_min(std::atomic<std::size_t>& value, std::size_t bound) {
  for (std::size_t current = value;
       bound < current && !value.compare_exchange_weak(current, bound);) {
  }
}

/// A range of consecutive blocks.
struct WorkerTask {
  u64 first_block = 0;
  u64 block_count = 0;
};

/// A fork of the machine, the scheduler and the checkers, which runs one task at a time.
struct Worker {
  Worker(const Machine& main_machine, Scheduler main_scheduler, const CheckerSet& main_checkers,
         const ForkableChecker* main_extra_checker, u32 shard_count,
         const ExecutionOptions& options)
      : speculative_memory(main_machine.get_memory(), shard_count),
        deferred_accesses(shard_count),
        machine(main_machine.fork(speculative_memory.make_view())),
        scheduler(std::move(main_scheduler)),
        checkers(main_checkers.fork(machine.get_launch(), deferred_accesses)),
        extra_checker(main_extra_checker != nullptr ? main_extra_checker->fork() : nullptr),
        runner(machine, scheduler, checkers, options) {
    if (extra_checker) runner.add_global_access_checker(*extra_checker);
  }

  std::size_t get_size_bytes() const {
    return speculative_memory.get_size_bytes() + deferred_accesses.get_size_bytes() +
           machine.get_printf_output().size();
  }

  /// Returns false if a block faults or does not finish in one time slice, or once
  /// `should_continue` returns false.
  template <class Predicate>
  bool run(WorkerTask task, const Predicate& should_continue) {
    machine.skip_to_block(task.first_block);
    const auto is_complete = [&] {
      return machine.get_started_block_count() == task.first_block + task.block_count &&
             (machine.is_between_blocks() || machine.get_status() == LaunchStatus::Finished);
    };
    u64 next_check_step = 0;
    runner.run(~u64{0}, [&](u64 /*step_budget*/) {
      if (is_complete() || runner.is_block_preempted()) return Action::Stop;
      if (machine.get_step_count() < next_check_step) return Action::Advance;
      next_check_step = machine.get_step_count() + kCancellationCheckSteps;
      return should_continue() ? Action::Advance : Action::Stop;
    });
    if (!is_complete()) return false;
    deferred_accesses.close_logs();
    return true;
  }

  SpeculativeMemory speculative_memory;
  DeferredAccesses deferred_accesses;
  Machine machine;
  Scheduler scheduler;
  CheckerSet checkers;
  std::unique_ptr<ForkableChecker> extra_checker;
  BlockRunner runner;
};

// Runs a launch in batches of tasks, with optimistic concurrency: workers execute the tasks
// speculatively, the longest conflict-free prefix is committed in block order, and the remaining
// blocks run again.
class ParallelExecutor {
 public:
  ParallelExecutor(Machine& machine, Scheduler& scheduler, CheckerSet& checkers,
                   ForkableChecker* extra_checker, ExecutionOptions options)
      : machine_(machine),
        scheduler_(scheduler),
        checkers_(checkers),
        extra_checker_(extra_checker),
        runner_(machine, scheduler, checkers, options),
        options_(options),
        shard_count_(std::min(std::bit_ceil(4 * options.thread_count), 256U)) {
    if (extra_checker != nullptr) runner_.add_global_access_checker(*extra_checker);
  }

  FastPathStatistics run(u64 steps) {
    // The first block runs serially, to estimate the steps per block.
    u64 serial_end_step = 1;
    runner_.run(steps, [&](u64 step_budget) {
      if (!machine_.is_between_blocks() || machine_.get_step_count() < serial_end_step)
        return Action::Advance;
      // The last step is left to the main machine, so that it holds a block to inspect.
      if (!try_run_batch(step_budget - 1)) {
        // Exponential backoff, so that a kernel that cannot run in parallel loses little time.
        backoff_steps_ = std::max({2 * backoff_steps_, options_.min_parallel_steps, u64{1}});
        serial_end_step = compute_end_step(machine_, backoff_steps_);
      }
      return Action::Repeat;
    });
    return {statistics_.parallel_steps,
            statistics_.batched_steps + runner_.consume_batched_steps()};
  }

 private:
  /// Returns whether a batch was worthwhile and all its tasks were committed.
  bool try_run_batch(u64 max_steps) {
    if (!checkers_.can_fork()) return false;
    const std::vector<WorkerTask> tasks = plan_batch(max_steps);
    return !tasks.empty() && run_batch(tasks, max_steps);
  }

  u64 compute_batch_byte_budget() const {
    u64 bytes = kBaseBatchBytes;
    for (const Allocation& allocation : machine_.get_memory().get_allocations())
      bytes += allocation.size() / 8;
    return bytes;
  }

  // Returns the tasks of the next batch, or none if a batch is not worthwhile.
  std::vector<WorkerTask> plan_batch(u64 max_steps) const {
    const u64 block_steps = std::max<u64>(
        steps_per_block_ != 0 ? steps_per_block_
                              : machine_.get_step_count() / machine_.get_started_block_count(),
        1);
    // The last block often differs from the others, which costs more in a fork than in the main
    // machine.
    const u64 remaining_blocks =
        machine_.get_launch().grid.count() - machine_.get_started_block_count();
    const u64 eligible_blocks =
        block_steps < options_.task_steps ? remaining_blocks - 1 : runner_.count_fast_path_blocks();
    // Leave a margin of 1/16 for error in the estimate.
    u64 block_count = std::min(eligible_blocks, (max_steps - max_steps / 16) / block_steps);
    if (block_count < 2 ||
        block_count < options_.min_parallel_steps / (last_batch_succeeded_ ? 8 : 1) / block_steps)
      return {};
    const u64 max_cached_blocks =
        std::max<u64>(options_.thread_count, 8) * kTargetBytesPerThread / (bytes_per_block_ + 1);
    block_count =
        std::min({block_count, std::max<u64>(max_cached_blocks, 4 * options_.thread_count),
                  std::max<u64>(compute_batch_byte_budget() / (bytes_per_block_ + 1), 2)});

    // At the start and after a failure, one short round tests whether more are worthwhile. Each
    // task also has its own block trace, so large traces allow only one round.
    const u64 max_tasks = kRoundDivisors.size() * options_.thread_count;
    const bool has_multiple_rounds =
        last_batch_succeeded_ &&
        max_tasks * workers_.front()->runner.get_trace_bytes() < kBaseBatchBytes;
    const std::span<const u64> divisors =
        std::span(kRoundDivisors).last(has_multiple_rounds ? 4 : 1);
    const u64 max_task_blocks =
        std::min(task_growth_ * options_.task_steps / block_steps,
                 has_multiple_rounds ? block_count * 4 / 11 / options_.thread_count
                                     : block_count * 4 / options_.thread_count);
    std::vector<WorkerTask> tasks;
    u64 first_block = machine_.get_started_block_count();
    for (const u64 divisor : divisors) {
      for (u32 thread = 0; thread < options_.thread_count && block_count != 0; ++thread) {
        const u64 count = std::clamp<u64>(max_task_blocks / divisor, 1, block_count);
        tasks.push_back({first_block, count});
        first_block += count;
        block_count -= count;
      }
    }
    return tasks;
  }

  /// Returns the number of leading tasks that completed.
  std::size_t run_tasks(const std::vector<WorkerTask>& tasks) {
    // Kernels that use device `malloc` never run in parallel, so the set of allocations is
    // constant.
    const std::size_t allocation_count = machine_.get_memory().get_allocations().size();
    const std::vector<bool> track_all_reads(is_written_.empty() ? allocation_count : 0, true);
    workers_.resize(std::max(workers_.size(), tasks.size()));
    const u64 max_bytes = 2 * compute_batch_byte_budget();
    std::atomic<std::size_t> first_failed_task = tasks.size();
    std::atomic<u64> total_bytes = 0;
    parallel_for(tasks.size(), options_.thread_count, [&](std::size_t index) {
      if (index > first_failed_task) return;
      std::unique_ptr<Worker>& worker = workers_[index];
      if (!worker)
        worker = std::make_unique<Worker>(machine_, scheduler_, checkers_, extra_checker_,
                                          shard_count_, options_);
      worker->speculative_memory.reset(is_written_.empty() ? track_all_reads : is_written_);
      worker->deferred_accesses.clear();
      u64 counted_bytes = 0;
      const auto should_continue = [&] {
        const u64 added_bytes = worker->get_size_bytes() - counted_bytes;
        counted_bytes += added_bytes;
        return index < first_failed_task && (total_bytes += added_bytes) <= max_bytes;
      };
      if (!worker->run(tasks[index], should_continue)) store_min(first_failed_task, index);
    });
    is_written_.resize(allocation_count);
    return first_failed_task;
  }

  /// How many of the first `worker_count` workers the main machine and checkers can join.
  std::size_t count_joinable_workers(std::size_t worker_count, u64 max_steps) const {
    u64 steps = 0;
    u64 printf_bytes = machine_.get_printf_output().size();
    std::vector<const CheckerSet*> forks;
    for (const auto& worker : std::span(workers_).first(worker_count)) {
      steps += worker->machine.get_step_count();
      printf_bytes += worker->machine.get_printf_output().size();
      if (steps > max_steps || printf_bytes >= kMaxPrintfBytes) break;
      forks.push_back(&worker->checkers);
    }
    return checkers_.count_joinable_forks(forks);
  }

  /// Commits the accesses of as many leading workers as possible to global memory and to the race
  /// checker's shadow memory. Returns the number of workers committed.
  std::size_t merge_workers(std::size_t worker_count) {
    std::vector<const SpeculativeMemory*> speculative_memories;
    for (const auto& worker : std::span(workers_).first(worker_count))
      speculative_memories.push_back(&worker->speculative_memory);
    const SpeculativeMemoryMerger memory_merger(machine_.get_mutable_memory(),
                                                speculative_memories);
    memory_merger.mark_written_allocations(is_written_);
    std::atomic<std::size_t> independent_count = worker_count;
    if (memory_merger.needs_dependency_check()) {
      parallel_for(shard_count_, options_.thread_count, [&](std::size_t shard) {
        store_min(independent_count, memory_merger.count_independent_forks(shard));
      });
    }
    if (independent_count == 0) return 0;

    std::vector<const CheckerSet*> forks;
    for (const auto& worker : std::span(workers_).first(independent_count)) {
      forks.push_back(&worker->checkers);
    }
    AccessMerger access_merger = checkers_.begin_merge(machine_.get_memory(), forks);
    std::atomic<bool> is_race_free = true;
    parallel_for(access_merger.has_records() ? shard_count_ : 0, options_.thread_count,
                 [&](std::size_t shard) {
                   if (is_race_free && !access_merger.try_merge_shard(shard)) is_race_free = false;
                 });
    if (!is_race_free) {
      access_merger.roll_back();
      return 0;
    }
    const std::size_t logged_allocation_count = access_merger.count_logged_allocations();
    parallel_for(logged_allocation_count + shard_count_, options_.thread_count,
                 [&](std::size_t index) {
                   if (index < logged_allocation_count) {
                     access_merger.merge_logged_allocation(index);
                   } else {
                     memory_merger.commit_shard(index - logged_allocation_count, forks.size());
                   }
                 });
    return forks.size();
  }

  /// Returns whether all `tasks` were committed.
  bool run_batch(const std::vector<WorkerTask>& tasks, u64 max_steps) {
    const std::size_t committed_count =
        merge_workers(count_joinable_workers(run_tasks(tasks), max_steps));

    u64 steps = 0;
    u64 bytes = 0;
    for (const auto& worker : std::span(workers_).first(committed_count)) {
      steps += worker->machine.get_step_count();
      bytes += worker->get_size_bytes();
      statistics_.batched_steps += worker->runner.consume_batched_steps();
      checkers_.join(worker->checkers, machine_.get_step_count());
      if (extra_checker_ != nullptr)
        extra_checker_->join(*worker->extra_checker, machine_.get_step_count());
      machine_.join(worker->machine);
    }
    statistics_.parallel_steps += steps;
    if (committed_count != 0) {
      const u64 block_count = machine_.get_started_block_count() - tasks.front().first_block;
      steps_per_block_ = steps / block_count;
      bytes_per_block_ = bytes / block_count;
    } else if (workers_.front()) {
      bytes_per_block_ = std::max(2 * bytes_per_block_,
                                  workers_.front()->get_size_bytes() / tasks.front().block_count);
    }
    last_batch_succeeded_ = committed_count == tasks.size();
    task_growth_ = last_batch_succeeded_ ? std::min(2 * task_growth_, kMaxTaskGrowth) : 1;
    if (2 * committed_count > tasks.size() && committed_count > 1) backoff_steps_ = 0;
    // The uncommitted workers are in the middle of a block, or hold invalid findings.
    if (!last_batch_succeeded_) workers_.resize(committed_count);
    return last_batch_succeeded_;
  }

  Machine& machine_;
  Scheduler& scheduler_;
  CheckerSet& checkers_;
  ForkableChecker* extra_checker_;
  BlockRunner runner_;
  ExecutionOptions options_;
  u32 shard_count_;
  std::vector<std::unique_ptr<Worker>> workers_;
  /// Indexed by allocation; empty until the first batch has run.
  std::vector<bool> is_written_;

  /// Averages over the last batch.
  u64 steps_per_block_ = 0;
  u64 bytes_per_block_ = 0;
  bool last_batch_succeeded_ = false;
  u64 task_growth_ = 1;
  u64 backoff_steps_ = 0;
  FastPathStatistics statistics_;
};

}  // namespace

FastPathStatistics run_blocks_in_parallel(Machine& machine, Scheduler& scheduler,
                                          CheckerSet& checkers, u64 steps, ExecutionOptions options,
                                          ForkableChecker* extra_checker) {
  if (steps > options.min_parallel_steps && machine.can_fork() &&
      scheduler.is_block_independent()) {
    options.thread_count =
        std::min(options.thread_count != 0 ? options.thread_count : ~0U, get_max_thread_count());
    if (options.thread_count > 1)
      return ParallelExecutor(machine, scheduler, checkers, extra_checker, options).run(steps);
  }
  BlockRunner runner(machine, scheduler, checkers, options);
  if (extra_checker != nullptr) runner.add_global_access_checker(*extra_checker);
  runner.run(steps);
  return {.batched_steps = runner.consume_batched_steps()};
}

}  // namespace lanewise::sim
