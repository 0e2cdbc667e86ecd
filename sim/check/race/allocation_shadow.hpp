#pragma once

#include "sim/check/race/access_log.hpp"
#include "sim/check/race/shadow_memory.hpp"
#include "sim/check/race/word_ownership.hpp"

namespace lanewise::sim {

/// The shadow memory of a global allocation, with a fast path. In most kernels no two blocks access
/// the same word, so a batched block only acquires its words in a bitmap and logs its accesses. The
/// log is converted to records only when another access overlaps it.
class AllocationShadow {
 public:
  AllocationShadow() = default;
  explicit AllocationShadow(u64 size_bytes) : size_bytes_(size_bytes), owned_words_(size_bytes) {}

  /// False permanently once two blocks have overlapped, and also while the log exceeds its memory
  /// budget.
  bool is_tracking_ownership() const {
    return size_bytes_ != 0 && access_log_.get_size_bytes() < kBaseLogBudgetBytes + 2 * size_bytes_;
  }
  bool is_unaccessed(const BlockFootprint& footprint) const {
    return footprint.all_of_lines([&](u32 line, u32 word_mask) {
      return ((owned_words_.get_owned_words(line) | shadow_.get_accessed_words(line)) &
              word_mask) == 0;
    });
  }
  /// Thread-safe. If it returns false, `materialize_all` must be called.
  bool try_acquire_footprint(const BlockFootprint& footprint) const {
    return footprint.all_of_lines([&](u32 line, u32 word_mask) {
      return (shadow_.get_accessed_words(line) & word_mask) == 0 &&
             owned_words_.try_acquire_words(line, word_mask);
    });
  }
  /// The log for the accesses of blocks that have acquired their footprints.
  AccessLog& get_access_log() { return access_log_; }

  /// Returns the shadow memory, with the records of `line` complete.
  ShadowMemory& materialize_line(u32 line, const StartedBlocks& blocks) {
    if (access_log_.size() != 0 && owned_words_.get_owned_words(line) != 0) [[unlikely]]
      flush_access_log(blocks);
    return shadow_;
  }
  /// Returns the shadow memory with all records complete, and ends ownership tracking.
  ShadowMemory& materialize_all(const StartedBlocks& blocks) {
    if (size_bytes_ != 0) [[unlikely]] {
      flush_access_log(blocks);
      size_bytes_ = 0;
      owned_words_ = {};
    }
    return shadow_;
  }

 private:
  static constexpr u64 kBaseLogBudgetBytes = u64{1} << 20;

  void flush_access_log(const StartedBlocks& blocks);

  /// 0 once ownership tracking has ended.
  u64 size_bytes_ = 0;
  ShadowMemory shadow_;
  mutable WordOwnershipBitmap owned_words_;
  AccessLog access_log_;
};

}  // namespace lanewise::sim
