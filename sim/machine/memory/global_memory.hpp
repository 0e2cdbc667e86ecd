#pragma once

#include <array>
#include <cstring>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "ptx/module.hpp"
#include "sim/machine/device_spec.hpp"
#include "sim/machine/ids.hpp"
#include "sim/machine/memory/byte_set.hpp"

namespace lanewise::sim {

struct SpeculativeAllocation;

/// Loads an unsigned value of `size` bytes: 1, 2, 4 or 8.
inline u64 load_bytes(const std::byte* source, u32 size) {
  const auto load_as = [source](auto value) -> u64 {
    std::memcpy(&value, source, sizeof value);
    return value;
  };
  if (size == 4) return load_as(u32{});
  if (size == 8) return load_as(u64{});
  return size == 2 ? load_as(u16{}) : load_as(u8{});
}

inline void store_bytes(std::byte* destination, u64 value, u32 size) {
  switch (size) {
    case 1: std::memcpy(destination, &value, 1); break;
    case 2: std::memcpy(destination, &value, 2); break;
    case 4: std::memcpy(destination, &value, 4); break;
    default: std::memcpy(destination, &value, 8);
  }
}

/// One contiguous range of device memory. Its pages are copy-on-write.
class Allocation {
 public:
  static constexpr u32 kPageBytes = 1U << 16;

  /// If `host_data` is set, the allocation aliases that host memory, and so do its copies.
  Allocation(Address base, u64 size_bytes, ptx::Declaration declaration,
             std::byte* host_data = nullptr);
  /// Creates a view of another allocation through a SpeculativeMemory. Its pointers are valid only
  /// to the end of a line.
  explicit Allocation(SpeculativeAllocation& speculative);

  Address get_base() const { return base_; }
  u64 size() const { return size_; }
  bool is_host_mapped() const { return host_data_ != nullptr; }
  SpeculativeAllocation* get_speculative_state() const { return speculative_; }
  const ptx::Declaration& get_declaration() const { return *declaration_; }
  void set_declaration(ptx::Declaration declaration);

  /// A pointer to the byte at `offset`, valid to the end of its page. Uninitialized memory is zero.
  const std::byte* get_read_pointer(u64 offset) const {
    if (speculative_ != nullptr) return get_speculative_read_pointer(offset);
    return page_table_[offset / kPageBytes] + offset % kPageBytes;
  }
  std::byte* get_write_pointer(u64 offset) {
    if (speculative_ != nullptr) return get_speculative_write_pointer(offset);
    if (is_host_mapped()) return host_data_ + offset;
    Page& page = pages_[offset / kPageBytes];
    if (page.use_count() != 1) copy_page_on_write(offset / kPageBytes);
    return page.get() + offset % kPageBytes;
  }

  /// The start of each page. Speculative writes are not visible through it.
  const std::byte* const* get_page_table() const {
    return (origin_ != nullptr ? origin_->page_table_ : page_table_).data();
  }
  /// Prefetches the 128 bytes at `offset` into the host's cache. `offset` may be out of range.
  void prefetch(u64 offset) const {
    if (offset >= size_) return;
    const std::byte* data = get_page_table()[offset / kPageBytes] + offset % kPageBytes;
    __builtin_prefetch(data);
    if (offset % kPageBytes < kPageBytes - 64 && offset + 64 < size_) __builtin_prefetch(data + 64);
  }

  /// The bytes that neither the host nor a kernel has written. Speculative writes do not count.
  const ByteSet& get_uninitialized_bytes() const {
    return origin_ != nullptr ? origin_->uninitialized_bytes_ : uninitialized_bytes_;
  }
  ByteSet& get_uninitialized_bytes() { return uninitialized_bytes_; }
  /// One bit for each of the `size` aligned bytes at `offset` that is uninitialized. Speculative
  /// writes count.
  u64 get_uninitialized_mask(u32 offset, u32 size) const;

  /// Copies the mapped host memory, and stops aliasing it.
  void detach_from_host();

 private:
  using Page = std::shared_ptr<std::byte[]>;
  static const std::array<std::byte, kPageBytes> kZeroPage;

  void copy_page_on_write(u64 page_index);
  const std::byte* get_speculative_read_pointer(u64 offset) const;
  std::byte* get_speculative_write_pointer(u64 offset);

  Address base_;
  u64 size_;
  std::byte* host_data_ = nullptr;
  SpeculativeAllocation* speculative_ = nullptr;
  const Allocation* origin_ = nullptr;
  std::shared_ptr<const ptx::Declaration> declaration_;
  std::vector<Page> pages_;
  /// The read pointer of each page.
  std::vector<const std::byte*> page_table_;
  ByteSet uninitialized_bytes_;
};

/// Global and constant memory. Addresses depend only on the order and sizes of allocations and are
/// never reused. Wide guard gaps let an out-of-bounds access be attributed to its allocation.
class GlobalMemory {
 public:
  static constexpr u64 kMaxAllocationBytes = (u64{1} << 32) - Allocation::kPageBytes;

  /// The state that determines the results of later allocations.
  struct AllocatorState {
    Address next_address{0x2000'0000'0000};
    /// The live blocks from device `malloc`.
    std::set<Address> heap_blocks;
    u64 heap_used_bytes = 0;
    u64 heap_limit_bytes = kDeviceSpec.default_heap_bytes;
  };

  GlobalMemory() = default;
  /// Rebuilds memory from the results of get_allocations() and get_allocator_state().
  GlobalMemory(std::vector<Allocation> allocations, AllocatorState allocator_state)
      : allocations_(std::move(allocations)), allocator_state_(std::move(allocator_state)) {}

  /// Allocates zeroed memory. Throws InputError if `size` exceeds kMaxAllocationBytes.
  Address allocate(u64 size, ptx::Declaration declaration = {});
  /// Like allocate, but the bytes are uninitialized until written, as after `cudaMalloc`.
  Address allocate_uninitialized(u64 size, ptx::Declaration declaration = {});
  /// Maps `bytes` into device memory at their host address, as for pinned and managed memory. They
  /// must not overlap an allocation.
  Address map_host_memory(std::span<std::byte> bytes, ptx::Declaration declaration = {});
  /// Copies all mapped host memory, so that this becomes an independent snapshot.
  void detach_from_host();
  /// Implements device `malloc`. Returns 0 if the heap is exhausted.
  Address allocate_from_heap(u64 size);
  /// Implements device `free`. Returns false unless `base` came from allocate_from_heap.
  bool release_to_heap(Address base);
  void set_heap_limit(u64 limit_bytes) { allocator_state_.heap_limit_bytes = limit_bytes; }
  /// Returns false unless `base` is the start of an allocation.
  bool release(Address base);

  /// The allocation that contains `address`, or the closest one within a guard gap; otherwise null.
  const Allocation* find_nearest_allocation(Address address) const;
  Allocation* find_nearest_allocation(Address address);
  /// Whether one allocation contains the whole range.
  bool contains_range(Address address, u64 size) const;

  /// Copy to and from the host. They throw std::out_of_range unless contains_range is true.
  void read(Address address, std::span<std::byte> destination) const;
  void write(Address address, std::span<const std::byte> source);

  /// Sorted by ascending address.
  const std::vector<Allocation>& get_allocations() const { return allocations_; }
  Allocation& get_allocation(std::size_t index) { return allocations_[index]; }
  const AllocatorState& get_allocator_state() const { return allocator_state_; }

 private:
  void insert(Allocation allocation);

  std::vector<Allocation> allocations_;
  AllocatorState allocator_state_;
};

}  // namespace lanewise::sim
