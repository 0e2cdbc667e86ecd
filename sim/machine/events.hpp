#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sim/machine/async_completion.hpp"
#include "sim/machine/branch_rules.hpp"
#include "sim/machine/memory/access_pattern.hpp"
#include "sim/machine/program.hpp"

namespace lanewise::sim {

class Machine;
struct Block;

/// The lanes that caused an event, and the instruction that they were executing.
struct Actor {
  BlockId block;
  WarpId warp;
  /// The participating lanes.
  LaneMask lanes;
  Pc pc;
  /// Equal to `pc`, or, if `pc` is in a library function, the call in the user's code that led to
  /// it.
  Pc site;

  ThreadId get_thread_id(u32 lane) const { return {block, warp, lane}; }
};

/// An instruction is about to execute. `actor.lanes` are the lanes whose guard is true; there may
/// be none.
struct InstructionEvent {
  Actor actor;
  LaneMask group_lanes;
};

enum class AccessKind : u8 { Read, Write, Atomic };

/// A valid memory access. It is emitted after a load or an atomic but before a store, so
/// observers can still read the old value. An instruction emits one event for each allocation or
/// state space that it accesses.
struct AccessEvent {
  Actor actor;
  AccessKind kind = AccessKind::Read;
  /// Shared, Global, Const or Local.
  ptx::Space space = ptx::Space::Global;
  Ordering ordering = Ordering::Weak;
  Scope scope = Scope::System;
  /// Bytes per lane: a power of two, to which every offset is aligned.
  u32 size_bytes = 0;
  /// The base of the allocation that `offsets` are relative to; 0 in shared memory, where offsets
  /// are addresses.
  Address base;
  /// Valid for `actor.lanes` only. `min_offset` and `max_offset` range over those lanes.
  Row<u32> offsets{};
  u32 min_offset = 0;
  u32 max_offset = 0;
  /// The lanes that start a contiguous run: their bytes do not directly follow the previous lane's.
  LaneMask run_start_lanes = LaneMask::all();
  /// Wavefronts in shared memory or sectors in global memory; and the minimum possible number.
  u32 cost = 0;
  u32 ideal_cost = 0;
  /// See AccessPattern::is_inefficient.
  bool is_inefficient = false;
  /// Set for `red`, and for an atomic whose result is unused, which a GPU executes as one. It never
  /// acquires.
  bool is_reduction = false;
  /// For an atomic: the lanes that stored. A `cas` that fails only reads.
  LaneMask stored_lanes;
  /// The block that owns the shared memory. In a cluster it may differ from `actor.block`.
  BlockId owner_block;
  CopyStage copy_stage = CopyStage::None;

  /// Sets the size, offsets and costs.
  void set_offsets(const LaneOffsets& lane_offsets) {
    const AccessPattern& pattern = lane_offsets.pattern;
    size_bytes = pattern.size_bytes;
    lane_offsets.copy_to(offsets);
    min_offset = lane_offsets.get_min();
    max_offset = lane_offsets.get_max();
    run_start_lanes = pattern.run_start_lanes;
    cost = pattern.cost;
    ideal_cost = pattern.ideal_cost;
    is_inefficient = pattern.is_inefficient;
  }
  /// Calls `callback(offset, size_bytes)` for each contiguous byte range that the lanes access.
  template <class Callback>
  void for_each_span(Callback callback) const {
    for_each_contiguous_run(actor.lanes, run_start_lanes, [&](u32 lane, u32 lane_count) {
      callback(offsets[lane], lane_count * size_bytes);
    });
  }
};

/// The address that `lane` accesses, in the state space of `access`.
inline u64 get_lane_address(const AccessEvent& access, u32 lane) {
  return access.base.value + access.offsets[lane];
}

/// Whether `access` is to the memory of OpInfo::shared_variable_index. It is not if a copy signals
/// its mbarrier, or completes a write that was already reported when it was issued.
inline bool is_data_access(const Program& program, const AccessEvent& access) {
  return program.get_op(access.actor.pc).kind != OpKind::AsyncCopy ||
         (access.kind != AccessKind::Atomic && access.copy_stage != CopyStage::Completed);
}

struct FenceEvent {
  Actor actor;
  Ordering ordering = Ordering::AcquireRelease;
  Scope scope = Scope::Device;
};

/// A thread is about to commit or wait for its asynchronous copies.
struct CopySyncEvent {
  enum class Kind : u8 {
    Commit,
    Wait,
    WaitRead,        // waits only until the sources have been read
    WaitAll,         // a Commit, and a Wait that leaves no group in flight
    MbarrierArrive,  // binds the thread's copies to an mbarrier, whose update follows
  };

  Actor actor;
  Kind kind = Kind::Wait;
  AsyncCompletion completion = AsyncCompletion::CopyGroup;
  /// The number of most recent groups that a wait leaves in flight.
  u32 max_pending_groups = 0;
};

/// A conditional branch.
struct BranchEvent {
  Actor actor;
  LaneMask taken_lanes;
  Pc target;

  bool is_divergent() const { return is_divergent_branch(actor.lanes, taken_lanes); }
};

/// Diverged lanes have reconverged into one group, `actor.lanes`, at `actor.pc`.
struct MergeEvent {
  Actor actor;
};

/// A warp has arrived at a barrier, which happens once all its live lanes have reached it.
struct BarrierArrivalEvent {
  Actor actor;
  u32 barrier_id = 0;
  /// False for `bar.arrive`.
  bool is_blocking = true;
  /// True if the instruction has no thread count operand.
  bool is_block_wide = true;
  /// `bar.*`, or `barrier.*.aligned`: the whole warp must use the same instruction.
  bool is_aligned = true;
  /// The arrived count includes this warp.
  u32 arrived_warp_count = 0;
  u32 expected_warp_count = 0;
};

struct BarrierReleaseEvent {
  BlockId block;
  u32 barrier_id = 0;
  /// One bit per warp: the warps that arrived, and the subset that waited.
  u32 arrived_warp_mask = 0;
  u32 waiting_warp_mask = 0;
  /// True if every live warp waited.
  bool is_block_wide = true;
};

/// `__syncwarp`, a shuffle, a vote, a match or a redux has completed for `actor.lanes`.
struct CollectiveEvent {
  Actor actor;
  OpKind kind = OpKind::SyncWarp;
  LaneMask member_mask;
  Row<u64> inputs{};
  Row<u64> results{};
  /// For a shuffle: the lane that each lane read, and the lanes whose source did not participate.
  Row<u8> source_lanes{};
  LaneMask inactive_source_readers;
};

/// An illegal operation by the kernel, or a failure to make progress.
struct Fault {
  enum class Kind : u8 {
    OutOfBounds,
    Misaligned,
    MisalignedStride,  // of a `wmma` matrix; `address` is the stride in bytes
    DivergentBarrier,  // a warp's lanes are at different aligned barriers; see `other_actors`
    InvalidBarrier,    // the barrier id or the thread count is invalid
    NotInMask,         // lanes execute a collective whose member mask excludes them
    Deadlock,          // `other_actors` has every waiting group of the actor's block
    Livelock,          // `other_actors`: the block's looping warps; `size_bytes`: 0 if no read
    Assertion,
    Trap,
    StackOverflow,
    StepLimit,
    Unsupported,
  };

  Kind kind = Kind::OutOfBounds;
  /// The faulting lanes.
  Actor actor;
  /// Whether the fault ends the launch. As on a GPU, an access slightly out of bounds does not;
  /// such a load returns zero.
  bool is_fatal = true;
  /// For an invalid access: the first faulting lane's address, which is relative to `space`.
  ptx::Space space = ptx::Space::Global;
  AccessKind access_kind = AccessKind::Read;
  u64 address = 0;
  u32 size_bytes = 0;
  /// The assertion's condition, the unsupported instruction, or why a barrier is invalid.
  std::string detail;
  std::vector<Actor> other_actors;
};

using Event = std::variant<InstructionEvent, AccessEvent, FenceEvent, BranchEvent, MergeEvent,
                           BarrierArrivalEvent, BarrierReleaseEvent, CollectiveEvent, Fault>;

/// Receives the events that it subscribes to, with read-only access to the machine.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_instruction(const Machine& /*machine*/, const InstructionEvent& /*event*/) {}
  virtual void on_access(const Machine& /*machine*/, const AccessEvent& /*event*/) {}
  virtual void on_fence(const Machine& /*machine*/, const FenceEvent& /*event*/) {}
  virtual void on_copy_sync(const Machine& /*machine*/, const CopySyncEvent& /*event*/) {}
  virtual void on_branch(const Machine& /*machine*/, const BranchEvent& /*event*/) {}
  virtual void on_merge(const Machine& /*machine*/, const MergeEvent& /*event*/) {}
  virtual void on_barrier_arrival(const Machine& /*machine*/,
                                  const BarrierArrivalEvent& /*event*/) {}
  virtual void on_barrier_release(const Machine& /*machine*/,
                                  const BarrierReleaseEvent& /*event*/) {}
  virtual void on_collective(const Machine& /*machine*/, const CollectiveEvent& /*event*/) {}
  virtual void on_fault(const Machine& /*machine*/, const Fault& /*fault*/) {}
  virtual void on_block_start(const Machine& /*machine*/, BlockId /*block*/) {}
  virtual void on_block_end(const Machine& /*machine*/, BlockId /*block*/) {}
};

/// Arguments are passed to a function, or results are returned from it.
struct ParameterPassEvent {
  LaneMask lanes;
  /// The base offsets of the two frames. A destination with no source is set by a system call.
  FrameSize source_frame;
  FrameSize destination_frame;
  std::span<const OpInfo::CallValue> sources;
  std::span<const OpInfo::CallValue> destinations;
  /// For a call: the size of the frame just created at `destination_frame`.
  FrameSize new_frame_size;
};

/// An observer that tracks data flow. It receives instruction events only while
/// needs_instruction_events() is true.
class ValueTracer {
 public:
  virtual ~ValueTracer() = default;

  /// All events up to the next move belong to `warp`.
  virtual void on_move(const Block& block, WarpId warp) = 0;
  virtual void on_traced_instruction(const Machine& machine, const InstructionEvent& event) = 0;
  virtual void on_parameter_pass(const ParameterPassEvent& event) = 0;
  /// The next access of a `wmma.load` or `wmma.store` is for the fragment's bytes at `byte_offset`.
  virtual void on_fragment_access(u32 /*byte_offset*/) {}
  /// `printf` reads one byte of its format, its arguments or a string.
  virtual void on_printf_read(const Machine& /*machine*/, const AccessEvent& /*event*/) {}

  bool needs_instruction_events() const { return needs_instruction_events_; }

 protected:
  bool needs_instruction_events_ = false;
};

/// The observers of each class of event. An event with no subscribers is not constructed.
struct Subscribers {
  using ObserverList = std::vector<Observer*>;

  ObserverList instructions;
  ObserverList shared_accesses;
  ObserverList global_accesses;
  ObserverList local_accesses;
  /// Branches and merges.
  ObserverList control_flow;
  /// Fences, barriers, collectives and waits for copies.
  ObserverList synchronization;
  /// Faults, and block start and end events.
  ObserverList lifecycle;
  ValueTracer* value_tracer = nullptr;

  bool contains(const Observer* observer) const {
    return std::ranges::any_of(
        std::array{&instructions, &shared_accesses, &global_accesses, &local_accesses,
                   &control_flow, &synchronization, &lifecycle},
        [&](const ObserverList* list) { return std::ranges::contains(*list, observer); });
  }
};

}  // namespace lanewise::sim
