#pragma once

#include <map>

#include "sim/check/race/allocation_shadow.hpp"
#include "sim/machine/memory/byte_set.hpp"

namespace lanewise::sim {

/// The accesses to one allocation. Most allocations are only read, or only updated atomically.
/// While an allocation is conflict-free in this way its accesses are only logged; they enter shadow
/// memory when an access arrives that could race with them.
class AllocationHistory {
 public:
  explicit AllocationHistory(u64 size_bytes) : size_bytes_(size_bytes) {}

  bool is_conflict_free() const { return is_conflict_free_; }
  /// Whether the allocation is conflict-free, and would still be after accesses of `new_classes`.
  bool remains_conflict_free(AccessClasses new_classes) const {
    new_classes.add(classes_);
    return is_conflict_free_ && !new_classes.can_race();
  }

  /// Calls `append_to(log)` to log accesses for which `remains_conflict_free` holds. They belong to
  /// `block`, or to blocks from `block` on that exited without a release.
  template <class Callback>
  void append_deferred(BlockSerial block, AccessClasses classes, const StartedBlocks& blocks,
                       Callback append_to) {
    append_to(pending_log_);
    on_appended(block, classes, blocks);
  }

  /// Whether the access would be pruned if its block exited without a release.
  template <class Offsets>
  bool is_redundant(const AccessRecord& warp_access, LaneMask run_start_lanes,
                    const Offsets& offsets) const {
    const auto found = untouched_bytes_.find(get_access_key(warp_access));
    if (found == untouched_bytes_.end()) return false;
    bool touches_new_bytes = false;
    for_each_contiguous_run(warp_access.lanes, run_start_lanes, [&](u32 lane, u32 lane_count) {
      touches_new_bytes = touches_new_bytes ||
                          found->second.intersects(offsets[lane], lane_count * warp_access.size);
    });
    return !touches_new_bytes;
  }

  /// Requires that the allocation is not conflict-free.
  const AllocationShadow& get_shadow() const { return shadow_; }
  /// Moves the logged accesses into the shadow. The allocation then no longer counts as
  /// conflict-free.
  AllocationShadow& materialize_shadow(const StartedBlocks& blocks) {
    if (is_conflict_free_) [[unlikely]]
      end_conflict_free_mode(blocks);
    return shadow_;
  }

 private:
  static constexpr u32 kBasePendingBytes = 1U << 20;
  /// Pruning starts after this many accesses, plus one per cache line.
  static constexpr u32 kBaseUnprunedCount = 1U << 14;
  static constexpr u32 kMaxAccessesPerBlock = 1U << 16;

  static u32 get_access_key(const AccessRecord& warp_access) {
    return warp_access.element_size << 8U | static_cast<u32>(warp_access.kind) << 1U |
           (warp_access.has_full_scope ? 1 : 0);
  }

  void end_conflict_free_mode(const StartedBlocks& blocks);
  u64 get_max_unpruned_count() const { return size_bytes_ / kLineBytes + kBaseUnprunedCount; }
  void on_appended(BlockSerial block, AccessClasses classes, const StartedBlocks& blocks);
  void process_pending_log(const StartedBlocks& blocks);
  void begin_block(BlockSerial block, ShadowWriter& writer);
  void prune_redundant_accesses();
  void flush_to_shadow(ShadowWriter& writer);

  u64 size_bytes_;
  bool is_conflict_free_ = true;
  AccessClasses classes_;
  AllocationShadow shadow_;

  /// New accesses. They move on to `retained_log_` or `current_accesses_`.
  AccessLog pending_log_;
  BlockSerial last_appended_block_;
  AccessLog retained_log_;
  u64 unpruned_count_ = 0;
  /// Once pruning has started, the accesses of `current_block_` are held here until it exits.
  AccessList current_accesses_;
  BlockSerial current_block_;
  /// For each access key (kind, element size and scope): the bytes with no such access by a block
  /// that exited without a release.
  std::map<u32, ByteSet> untouched_bytes_;
};

}  // namespace lanewise::sim
