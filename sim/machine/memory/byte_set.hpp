#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "sim/isa/lane_mask.hpp"

namespace lanewise::sim {

/// A set of byte offsets into an array, stored as a paged bitmap. Pages are copy-on-write.
class ByteSet {
 public:
  ByteSet() = default;
  /// Creates the set of all offsets in [0, `size`).
  explicit ByteSet(u64 size);

  bool empty() const { return byte_count_ == 0; }
  /// Whether offsets below `size` can be inserted.
  bool covers(u64 size) const { return word_count_ * kWordBits >= size; }
  /// Returns one bit for each of the `size` bytes from `offset`. The range must not cross a
  /// multiple of 64.
  u64 get_bits(u64 offset, u32 size) const {
    return get_word(offset / kWordBits) >> (offset % kWordBits) & (~u64{0} >> (kWordBits - size));
  }
  bool intersects(u64 offset, u64 size) const;

  void insert(u64 offset);
  /// Returns whether the set contained any byte of the range.
  bool erase(u64 offset, u64 size) {
    const u64 previous_count = byte_count_;
    for (const u64 end = offset + size; !empty() && offset < end;) {
      const auto chunk_size =
          static_cast<u32>(std::min(end - offset, kWordBits - offset % kWordBits));
      if (const u64 present_bits = get_bits(offset, chunk_size); present_bits != 0) {
        get_mutable_word(offset / kWordBits) ^= present_bits << (offset % kWordBits);
        byte_count_ -= std::popcount(present_bits);
      }
      offset += chunk_size;
    }
    return byte_count_ != previous_count;
  }
  /// Erases the bytes selected by `bits`, starting at `offset` (a multiple of 64), and returns
  /// their count. Threads may call it concurrently on different 64 KiB pages. Each must pass the
  /// sum of the results to subtract_erased_count.
  u64 erase_uncounted(u64 offset, u64 bits);
  void subtract_erased_count(u64 byte_count);

 private:
  static constexpr u64 kWordBits = 64;
  static constexpr u64 kPageWords = 1024;
  /// A null page has all its bits set.
  using Page = std::shared_ptr<u64[]>;

  u64 get_word(u64 index) const {
    const Page& page = pages_[index / kPageWords];
    return page ? page.get()[index % kPageWords] : ~u64{0};
  }
  u64& get_mutable_word(u64 index) {
    const Page& page = pages_[index / kPageWords];
    if (page.use_count() != 1) copy_page_on_write(index / kPageWords);
    return page.get()[index % kPageWords];
  }
  void copy_page_on_write(u64 page_index);

  std::vector<Page> pages_;
  u64 word_count_ = 0;
  u64 byte_count_ = 0;
};

}  // namespace lanewise::sim
