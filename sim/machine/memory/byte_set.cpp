#include "sim/machine/memory/byte_set.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {

ByteSet::ByteSet(u64 size) : word_count_(round_up(size, kWordBits) / kWordBits), byte_count_(size) {
  pages_.resize(round_up(word_count_, kPageWords) / kPageWords);
}

void ByteSet::copy_page_on_write(u64 page_index) {
  const u64 word_count = std::min(kPageWords, word_count_ - page_index * kPageWords);
  Page copy = std::make_shared_for_overwrite<u64[]>(word_count);
  if (pages_[page_index]) {
    std::copy_n(pages_[page_index].get(), word_count, copy.get());
  } else {
    std::fill_n(copy.get(), word_count, ~u64{0});
  }
  pages_[page_index] = std::move(copy);
}

bool ByteSet::intersects(u64 offset, u64 size) const {
  for (const u64 end = offset + size; !empty() && offset < end;) {
    const auto chunk_size =
        static_cast<u32>(std::min(end - offset, kWordBits - offset % kWordBits));
    if (get_bits(offset, chunk_size) != 0) return true;
    offset += chunk_size;
  }
  return false;
}

void ByteSet::insert(u64 offset) {
  if (get_bits(offset, 1) != 0) return;
  get_mutable_word(offset / kWordBits) |= u64{1} << (offset % kWordBits);
  ++byte_count_;
}

u64 ByteSet::erase_uncounted(u64 offset, u64 bits) {
  const u64 present_bits =
      std::atomic_ref(byte_count_).load(std::memory_order_relaxed) == 0 || bits == 0
          ? 0
          : get_word(offset / kWordBits) & bits;
  if (present_bits != 0) get_mutable_word(offset / kWordBits) ^= present_bits;
  return std::popcount(present_bits);
}

void ByteSet::subtract_erased_count(u64 byte_count) { std::atomic_ref(byte_count_) -= byte_count; }

}  // namespace lanewise::sim
