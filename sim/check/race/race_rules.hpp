#pragma once

#include <bit>

#include "sim/check/race/access_record.hpp"
#include "sim/check/race/started_blocks.hpp"
#include "sim/machine/memory/access_conflict.hpp"

namespace lanewise::sim {

// The rules of access_conflict.hpp for pairs of access records, and the summaries that let most
// pairs be skipped.

/// Treats different blocks as being in different clusters, so it errs toward false.
inline bool are_morally_strong(const AccessRecord& a, const AccessRecord& b) {
  return are_morally_strong(a.get_atomicity(), b.get_atomicity(),
                            a.block == b.block ? Scope::Block : Scope::Device);
}

/// Exact: `blocks` gives the cluster of each block.
inline bool are_morally_strong(const AccessRecord& a, const AccessRecord& b,
                               const StartedBlocks& blocks) {
  return are_morally_strong(a, b) ||
         (are_morally_strong(a.get_atomicity(), b.get_atomicity(), Scope::Cluster) &&
          blocks.get_cluster(a.block) == blocks.get_cluster(b.block));
}

/// Whether a volatile write passes data to a volatile read. That is morally strong and so not a
/// data race, but it gets a warning if the two are unordered.
inline bool is_volatile_exchange_pair(const AccessRecord& a, const AccessRecord& b) {
  return a.is_volatile_exchange && b.is_volatile_exchange && a.is_write() != b.is_write();
}

/// The times up to which the accesses of a block, and those of one of its warps, happen-before that
/// warp's next access.
struct Epochs {
  LogicalTime block = 0;
  LogicalTime warp = 0;

  static Epochs from_happens_before(const HappensBefore& happens_before, WarpId id) {
    return {happens_before.get_block_epoch(), happens_before.get_warp_epoch(id)};
  }
  /// For a block that is known to have no internal data race.
  static Epochs make_fully_ordered() { return {~LogicalTime{0}, ~LogicalTime{0}}; }
};

/// A fast filter that returns false for most pairs that cannot race. `epochs` are those of
/// `current`.
inline bool needs_comparison(const AccessRecord& earlier, const AccessRecord& current,
                             Epochs epochs) {
  if ((earlier.word_mask & current.word_mask) == 0 || !are_conflicting(earlier.kind, current.kind))
    return false;
  if (earlier.block != current.block) return true;
  return earlier.time > (earlier.warp == current.warp ? epochs.warp : epochs.block) &&
         (earlier.stride == 0 || !earlier.has_same_pattern(current));
}

/// Summarizes `are_morally_strong` in one byte: records of one class, other than kNoAtomicClass,
/// never give a finding with each other. If the class has kBlockScopeBit, that holds only within a
/// block. The other bits are the element size.
using AtomicClass = u8;
inline constexpr AtomicClass kNoAtomicClass = 0;
inline constexpr AtomicClass kBlockScopeBit = 0x80;

inline AtomicClass get_atomic_class(const AccessRecord& record) {
  if (!record.is_strong || record.is_volatile_exchange) return kNoAtomicClass;
  return record.element_size | (record.has_full_scope ? 0 : kBlockScopeBit);
}

/// Summarizes any number of records from any blocks: the union of their atomic classes, and whether
/// one of them writes.
class AccessClasses {
 public:
  AccessClasses() = default;
  explicit AccessClasses(const AccessRecord& record) { add(record); }

  void add(const AccessRecord& record) {
    const AtomicClass atomic_class = get_atomic_class(record);
    bits_ |= (atomic_class != kNoAtomicClass ? atomic_class : kNonAtomicBit) |
             (record.is_write() ? kWriteBit : 0);
  }
  void add(AccessClasses other) { bits_ |= other.bits_; }
  bool empty() const { return bits_ == 0; }
  /// False while no two records conflict, or all have one atomic class without kBlockScopeBit. Such
  /// a class is a single bit, because an element size is a power of two.
  bool can_race() const {
    return (bits_ & kWriteBit) != 0 &&
           ((bits_ & kNonAtomicBit) != 0 || !std::has_single_bit(bits_ & ~kWriteBit));
  }

 private:
  static constexpr u32 kNonAtomicBit = 0x100;
  static constexpr u32 kWriteBit = 0x200;

  u32 bits_ = 0;
};

}  // namespace lanewise::sim
