#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sim/machine/program.hpp"

namespace lanewise::sim {

/// A call in progress.
struct CallFrame {
  Pc call_pc;
  /// Where the callee's registers and local memory start.
  FrameSize base;
  /// The caller's LaneGroup::alloca_bytes.
  u32 caller_alloca_bytes = 0;

  friend bool operator==(const CallFrame&, const CallFrame&) = default;
};

/// What a lane group is waiting for.
enum class WaitReason : u8 {
  None,
  Reconvergence,  // the other side of a branch; independent scheduling need not wait
  Collective,     // the other lanes of its member mask; the pc stays at the instruction
  Barrier,        // the rest of the warp or block; the pc stays at the instruction
  Memory,         // a change to memory, without which its loop cannot end
};

/// Lanes of one warp that are at the same instruction.
struct LaneGroup {
  LaneMask lanes;
  Pc pc;
  WaitReason wait_reason = WaitReason::None;
  std::vector<CallFrame> call_stack;
  /// Local bytes that `alloca` has added to the current frame.
  u32 alloca_bytes = 0;

  /// Where the registers and local memory of the current function start.
  FrameSize get_frame_base() const {
    return call_stack.empty() ? FrameSize{} : call_stack.back().base;
  }

  /// For WaitReason::Collective.
  LaneMask member_mask;
  /// For WaitReason::Barrier: the barrier, and whether the warp's arrival has been counted.
  u32 barrier_id = 0;
  bool has_arrived = false;

  /// Distinguishes a spin-wait loop from one that makes progress; see spin_detection.hpp.
  struct SpinState {
    /// Hashes of the strong reads in this iteration of the loop, and in the previous one.
    u64 read_hash = 0;
    u64 previous_read_hash = 0;
    /// A hash of the lanes' state, and the memory version, when they last yielded.
    u64 state_hash = 0;
    u64 memory_version = 0;
    u32 iteration_count = 0;
  } spin;
  /// The step at which the group yielded in a loop; 0 once it has run again.
  u64 yield_step = 0;
  /// The group continued with its work while other lanes of the warp waited at an aligned barrier.
  bool has_skipped_barrier = false;
};

/// Lanes that diverged at a branch or call, and the instruction at which they reconverge.
struct ReconvergencePoint {
  LaneMask lanes;
  Pc pc;
  u32 call_depth = 0;
};

/// An issued `cp.async`. It completes as late as is legal: when its lanes wait for it.
struct PendingCopy {
  LaneMask lanes;
  Pc pc;
  Pc site;
  u32 size_bytes = 0;
  Row<u64> destination_addresses{};
  /// Each lane reads `source_bytes` from its source, and fills the remainder with zeros.
  Row<u64> source_addresses{};
  Row<u32> source_bytes{};
  Row<std::array<std::byte, 16>> data{};
  /// The number of groups that each lane has committed since it issued the copy.
  Row<u32> commits_since_issue{};
};

struct Warp {
  /// Lanes that were launched and have not exited.
  LaneMask live_lanes;
  /// The reconvergence stack: under lockstep only the last group runs.
  std::vector<LaneGroup> groups;
  /// Outermost first.
  std::vector<ReconvergencePoint> reconvergence_points;

  std::vector<CacheLine> narrow_registers;
  std::vector<CacheLine> wide_registers;
  std::vector<LaneMask> predicates;
  /// Local memory is interleaved by lane, in chunks of this many bytes.
  static constexpr u32 kLocalInterleaveBytes = 16;
  std::vector<CacheLine> local_memory;

  std::vector<PendingCopy> pending_copies;
  /// Lanes that have arrived at the cluster barrier, and those that may pass its wait.
  LaneMask cluster_arrived_lanes;
  LaneMask cluster_released_lanes;

  /// Grows the register files and local memory to hold frames up to `end`.
  void reserve_frames(FrameSize end);
  /// Resets the register files and local memory to one zeroed frame.
  void reset_frames(FrameSize size);
  static u32 get_local_index(u32 lane, u32 offset) {
    return (offset / kLocalInterleaveBytes * kWarpSize + lane) * kLocalInterleaveBytes +
           offset % kLocalInterleaveBytes;
  }
  /// A pointer to a byte of a lane's local memory, valid to the end of its interleaved chunk.
  std::byte* get_local_pointer(u32 lane, u32 offset) {
    return local_memory.data()->bytes.data() + get_local_index(lane, offset);
  }
  /// A view of the group's current frame. The caller must not write through it to a const warp.
  Registers get_registers(const LaneGroup& group, const Program& program,
                          const void* scratch) const {
    const auto to_byte_pointer = [](const void* data) {
      return static_cast<std::byte*>(const_cast<void*>(data));
    };
    const FrameSize base = group.get_frame_base();
    return {{to_byte_pointer(narrow_registers.data()) + base.narrow,
             to_byte_pointer(wide_registers.data()) + base.wide,
             to_byte_pointer(predicates.data()) + base.predicate,
             to_byte_pointer(program.constant_pool.data()), to_byte_pointer(scratch)}};
  }
  /// The group that contains `lane`, which must be live.
  const LaneGroup& get_lane_group(u32 lane) const;
  /// The one group that may move under lockstep, if any.
  const LaneGroup* find_top_group() const;
};

inline constexpr u32 kBarriersPerBlock = kDeviceSpec.barriers_per_block;

struct BarrierState {
  /// One bit per warp.
  u32 arrived_warp_mask = 0;
  /// The number of warps whose arrival releases the barrier; 0 means all live warps.
  u32 expected_warp_count = 0;
  /// For `bar.red`: threads that arrived, and those whose predicate was true.
  u32 thread_count = 0;
  u32 true_vote_count = 0;
};

struct Block {
  BlockId id;
  Dim3 coordinates;
  std::vector<Warp> warps;
  u32 live_warp_count = 0;
  /// Indexed by shared address, so the first kSharedStart bytes are unused.
  std::vector<std::byte> shared_memory;
  std::array<BarrierState, kBarriersPerBlock> barriers{};
  /// The number of cluster barriers completed so far.
  u32 cluster_barrier_phase = 0;
};

}  // namespace lanewise::sim
