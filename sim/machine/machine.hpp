#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/machine/block_state.hpp"
#include "sim/machine/events.hpp"
#include "sim/machine/launch.hpp"
#include "sim/machine/memory/access_pattern.hpp"

namespace lanewise::sim {

/// Determines which moves are legal.
enum class WarpModel : u8 {
  /// Volta and later: any subset of the lanes of any group that is not blocked.
  Independent,
  /// Before Volta: only the whole group on top of a warp's reconvergence stack. No current GPU can
  /// confirm this model.
  Lockstep,
};

/// A scheduling choice: the lanes, all from one group, that run next.
struct Move {
  BlockId block;
  WarpId warp;
  LaneMask lanes;

  friend bool operator==(const Move&, const Move&) = default;
};

enum class LaunchStatus : u8 { Running, Finished, Faulted };

/// The name of the zero-initialized allocation that grid and cluster barriers use.
inline constexpr std::string_view kWorkspaceName = "driver workspace";

/// The limit on device `printf` output. A GPU's buffer is finite too.
inline constexpr std::size_t kMaxPrintfBytes = std::size_t{64} << 20;

struct ExecutionCounters {
  u64 warp_instructions = 0;
  /// Counts every lane of the executing group, whether its guard is true or not.
  u64 thread_instructions = 0;
  /// These three count loads and stores, but not atomics.
  u64 shared_wavefronts = 0;
  u64 ideal_shared_wavefronts = 0;
  u64 global_sectors = 0;

  ExecutionCounters& operator+=(const ExecutionCounters& other);
  friend bool operator==(const ExecutionCounters&, const ExecutionCounters&) = default;
};

/// The state of one launch, as a value: a copy is a snapshot.
class Machine {
 public:
  /// Throws InputError if find_launch_error rejects `launch`.
  Machine(Launch launch, WarpModel model);

  /// The launch, with the current contents of its `memory`.
  const Launch& get_launch() const { return launch_; }
  const Program& get_program() const { return *launch_.program; }
  const GlobalMemory& get_memory() const { return launch_.memory; }
  /// Between steps, only for the engine.
  GlobalMemory& get_mutable_memory() { return launch_.memory; }
  WarpModel get_warp_model() const { return warp_model_; }
  LaunchStatus get_status() const { return status_; }
  /// The fault that ended the run, if the status is Faulted.
  const std::optional<Fault>& get_fault() const { return fault_; }
  const ExecutionCounters& get_counters() const { return counters_; }
  /// The number of warp instructions executed so far.
  u64 get_step_count() const { return counters_.warp_instructions; }
  /// The output of device `printf`.
  const std::string& get_printf_output() const { return printf_output_; }

  /// Blocks that have started and not retired, in order of id.
  const std::vector<Block>& get_blocks() const { return blocks_; }
  const Block* find_block(BlockId id) const {
    return !blocks_.empty() && blocks_.back().id == id ? &blocks_.back() : find_block_slow_path(id);
  }
  u64 get_started_block_count() const { return started_block_count_; }
  /// Increases whenever shared or global memory may have changed.
  u64 get_memory_version() const { return memory_version_; }
  /// A group's registers, which the caller must not write.
  Registers get_registers(const Warp& warp, const LaneGroup& group) const;
  Actor make_actor(const Block& block, WarpId warp, const LaneGroup& group) const;

  /// Whether an unstarted block remains and fits under the resident block limit.
  bool can_start_block() const;
  /// Starts a block that has not been started. Finished blocks are retired only here, so their
  /// state can still be inspected at the end of a run.
  void start_block(BlockId id, const Subscribers& subscribers);

  /// Whether `group` may run now.
  bool can_move(const Warp& warp, const LaneGroup& group) const {
    if (warp_model_ == WarpModel::Lockstep && &group != warp.find_top_group()) return false;
    if (group.wait_reason == WaitReason::Memory)
      return group.spin.memory_version != memory_version_;
    return group.wait_reason == WaitReason::None || group.wait_reason == WaitReason::Reconvergence;
  }
  bool can_move(const Block& block) const;
  /// One move for each runnable group of `block`, with all the group's lanes.
  std::vector<Move> get_legal_moves(const Block& block) const;

  struct AdvanceResult {
    u64 step_count = 0;
    /// The lanes diverged, reconverged, blocked, exited or yielded, so the move cannot continue.
    bool has_ended = false;
    bool has_reached_barrier = false;
  };
  /// Runs a legal move for up to `max_steps` instructions. If its lanes are a subset of a group,
  /// they are split off. Advancing by n and then m steps equals advancing by n + m.
  AdvanceResult advance(const Move& move, u64 max_steps, const Subscribers& subscribers);
  /// Merges the warp's groups that are at the same instruction and are not waiting. This is always
  /// legal.
  void merge_ready_groups(BlockId block, WarpId warp, const Subscribers& subscribers);
  /// Whether no group can move and no block can start.
  bool is_deadlocked() const;
  /// Ends the run with a Deadlock fault. Requires is_deadlocked().
  void report_deadlock(const Subscribers& subscribers);
  /// Prepares a copy to run ahead speculatively: it detaches from host memory, has no step limit,
  /// skips livelock checks, and retries its parked lanes.
  void enter_speculative_mode();

  // A fork runs later blocks on another host thread; see ParallelExecutor.

  /// Whether blocks can affect each other only through global memory.
  bool can_fork() const;
  /// Whether the launch is still running, and every started block has finished.
  bool is_between_blocks() const {
    return status_ == LaunchStatus::Running && started_block_count_ == finished_block_count_;
  }
  u64 get_remaining_steps() const { return launch_.step_limit - counters_.warp_instructions; }
  /// Undoes the start of the first block. Valid only before the first step.
  void undo_first_block_start();
  /// Returns a machine for the same launch on `memory`, with no blocks and no step limit.
  Machine fork(GlobalMemory memory) const;
  /// For a fork: resets the counters and output, and treats all blocks before `block_index` as
  /// finished.
  void skip_to_block(u64 block_index);
  /// Merges the results, except memory, of the blocks that `fork` has run since skip_to_block.
  void join(const Machine& fork);

 private:
  friend class Execution;
  friend class BlockExecutor;

  /// Resets `block` to its initial state.
  void initialize_block(Block& block, BlockId id) const;
  /// Accounts for the blocks before `end_block`, which ran to completion outside this machine's
  /// warp interpreter.
  void record_finished_blocks(u64 end_block, const ExecutionCounters& counters);
  const Block* find_block_slow_path(BlockId id) const;
  [[noreturn]] static void throw_not_resident(BlockId id);
  Block& get_mutable_block(BlockId id) {
    const Block* found = find_block(id);
    if (found == nullptr) throw_not_resident(id);
    return const_cast<Block&>(*found);
  }
  Fault make_no_progress_fault(Fault::Kind kind, const Block& block, WarpId preferred_warp) const;
  void report_fault(Fault fault, const Subscribers& subscribers);

  Launch launch_;
  WarpModel warp_model_;
  LaunchStatus status_ = LaunchStatus::Running;
  std::optional<Fault> fault_;
  ExecutionCounters counters_;
  std::string printf_output_;
  std::vector<Block> blocks_;
  u64 started_block_count_ = 0;
  u64 finished_block_count_ = 0;
  u64 max_resident_blocks_ = 0;
  /// `finished_block_count_` at the last livelock check; nullopt in speculative mode.
  std::optional<u64> finished_at_last_check_ = 0;
  u64 memory_version_ = 0;
  /// `%tid.x`, `.y` and `.z` of each warp of a block.
  std::shared_ptr<const std::vector<std::array<Row<u32>, 3>>> thread_indices_;
  /// The driver's workspace for grid and cluster barriers; 0 until a kernel needs it.
  Address workspace_;
  AccessPatternCache pattern_cache_;
};

}  // namespace lanewise::sim
