#include "sim/machine/memory/global_memory.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <sys/mman.h>

#include "sim/machine/memory/address_windows.hpp"
#include "sim/machine/memory/speculative_memory.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

/// Each allocation has at least this much unused address space of its own on each side.
constexpr u64 kGuardBytes = u64{8} << 20;

/// Calls `callback(allocation_offset, range_offset, chunk_size)` for each part of the range that
/// lies within one page.
template <class Callback>
void for_each_page_chunk(u64 offset, u64 size, Callback callback) {
  for (u64 range_offset = 0; range_offset < size;) {
    const u64 bytes_to_page_end =
        Allocation::kPageBytes - (offset + range_offset) % Allocation::kPageBytes;
    const u64 chunk_size = std::min(size - range_offset, bytes_to_page_end);
    callback(offset + range_offset, range_offset, chunk_size);
    range_offset += chunk_size;
  }
}

void check_allocation_size(u64 size, const ptx::Declaration& declaration) {
  if (size <= GlobalMemory::kMaxAllocationBytes) return;
  throw InputError(
      fmt::format("the size of {} must be at most {} bytes (4 GiB less 64 KiB), got {}",
                  declaration.name.empty() ? "an allocation" : declaration.name,
                  GlobalMemory::kMaxAllocationBytes, size));
}

[[noreturn]] void throw_out_of_range(std::string_view access, Address address, u64 size) {
  throw std::out_of_range(fmt::format("{} of {} bytes at {:#x} is not within one device allocation",
                                      access, size, address.value));
}

constexpr u64 kHugePageBytes = u64{2} << 20;

/// Suballocates a zeroed page from a huge page, because 4 KiB page faults take a third of the time
/// of a streaming kernel. The huge page is unmapped once all its pages are freed.
std::shared_ptr<std::byte[]> allocate_zero_page() {
  thread_local std::shared_ptr<std::byte> mapping;
  thread_local std::span<std::byte> remaining;
  if (remaining.empty()) {
    // Maps twice the size, so that the mapping contains an aligned huge page.
    void* start = mmap(nullptr, 2 * kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    mapping.reset(static_cast<std::byte*>(start),
                  [](std::byte* bytes) { munmap(bytes, 2 * kHugePageBytes); });
    std::size_t space = 2 * kHugePageBytes;
    remaining = {static_cast<std::byte*>(std::align(kHugePageBytes, kHugePageBytes, start, space)),
                 kHugePageBytes};
    madvise(remaining.data(), remaining.size(), MADV_HUGEPAGE);
  }
  std::byte* page = std::exchange(remaining, remaining.subspan(Allocation::kPageBytes)).data();
  return {page, [owner = mapping](std::byte* /*page*/) {}};
}

/// The bytes of the device heap that an allocation of `size` bytes uses.
u64 get_heap_block_size(u64 size) { return round_up(size + 1, 16); }

}  // namespace

const std::array<std::byte, Allocation::kPageBytes> Allocation::kZeroPage{};

Allocation::Allocation(Address base, u64 size_bytes, ptx::Declaration declaration,
                       std::byte* host_data)
    : base_(base),
      size_(size_bytes),
      host_data_(host_data),
      pages_(round_up(size_bytes, kPageBytes) / kPageBytes),
      page_table_(pages_.size(), kZeroPage.data()) {
  for (u64 index = 0; is_host_mapped() && index < page_table_.size(); ++index)
    page_table_[index] = host_data + index * kPageBytes;
  set_declaration(std::move(declaration));
}

Allocation::Allocation(SpeculativeAllocation& speculative)
    : base_(speculative.origin->base_),
      size_(speculative.origin->size_),
      speculative_(&speculative),
      origin_(speculative.origin),
      declaration_(speculative.origin->declaration_) {}

const std::byte* Allocation::get_speculative_read_pointer(u64 offset) const {
  return speculative_->memory->get_read_pointer(*speculative_, static_cast<u32>(offset));
}

std::byte* Allocation::get_speculative_write_pointer(u64 offset) {
  return speculative_->memory->get_write_pointer(*speculative_, static_cast<u32>(offset));
}

u64 Allocation::get_uninitialized_mask(u32 offset, u32 size) const {
  const u64 mask =
      get_uninitialized_bytes().empty() ? 0 : get_uninitialized_bytes().get_bits(offset, size);
  if (mask == 0 || speculative_ == nullptr) return mask;
  return mask & ~speculative_->memory->get_written_mask(*speculative_, offset, size);
}

void Allocation::copy_page_on_write(u64 page_index) {
  Page page;
  if (size_ >= kHugePageBytes && page_table_[page_index] == kZeroPage.data()) {
    page = allocate_zero_page();
  } else {
    const u64 page_bytes = std::min<u64>(kPageBytes, size_ - page_index * kPageBytes);
    page = std::make_shared_for_overwrite<std::byte[]>(page_bytes);
    std::memcpy(page.get(), page_table_[page_index], page_bytes);
  }
  page_table_[page_index] = page.get();
  pages_[page_index] = std::move(page);
}

void Allocation::detach_from_host() {
  for (u64 index = 0; is_host_mapped() && index < pages_.size(); ++index) copy_page_on_write(index);
  host_data_ = nullptr;
}

void Allocation::set_declaration(ptx::Declaration declaration) {
  declaration_ = std::make_shared<const ptx::Declaration>(std::move(declaration));
}

void GlobalMemory::insert(Allocation allocation) {
  const auto next =
      std::ranges::upper_bound(allocations_, allocation.get_base(), {}, &Allocation::get_base);
  allocations_.insert(next, std::move(allocation));
}

Address GlobalMemory::allocate(u64 size, ptx::Declaration declaration) {
  check_allocation_size(size, declaration);
  const Address base = allocator_state_.next_address;
  insert({base, size, std::move(declaration)});
  allocator_state_.next_address.value += round_up(size, kGuardBytes) + 2 * kGuardBytes;
  return base;
}

Address GlobalMemory::allocate_uninitialized(u64 size, ptx::Declaration declaration) {
  const Address base = allocate(size, std::move(declaration));
  find_nearest_allocation(base)->get_uninitialized_bytes() = ByteSet(size);
  return base;
}

Address GlobalMemory::map_host_memory(std::span<std::byte> bytes, ptx::Declaration declaration) {
  check_allocation_size(bytes.size(), declaration);
  const Address base{reinterpret_cast<u64>(bytes.data())};
  insert({base, bytes.size(), std::move(declaration), bytes.data()});
  return base;
}

void GlobalMemory::detach_from_host() {
  for (Allocation& allocation : allocations_) allocation.detach_from_host();
}

Address GlobalMemory::allocate_from_heap(u64 size) {
  if (size > kMaxAllocationBytes || allocator_state_.heap_used_bytes + get_heap_block_size(size) >
                                        allocator_state_.heap_limit_bytes)
    return {};
  allocator_state_.heap_used_bytes += get_heap_block_size(size);
  return *allocator_state_.heap_blocks.insert(allocate_uninitialized(size, {.name = "heap"})).first;
}

bool GlobalMemory::release_to_heap(Address base) {
  const Allocation* allocation = find_nearest_allocation(base);
  if (allocation == nullptr || allocator_state_.heap_blocks.erase(base) == 0) return false;
  allocator_state_.heap_used_bytes -= get_heap_block_size(allocation->size());
  return release(base);
}

bool GlobalMemory::release(Address base) {
  const Allocation* allocation = find_nearest_allocation(base);
  if (allocation == nullptr || allocation->get_base() != base) return false;
  allocations_.erase(allocations_.begin() + (allocation - allocations_.data()));
  return true;
}

const Allocation* GlobalMemory::find_nearest_allocation(Address address) const {
  const auto next = std::ranges::upper_bound(allocations_, address, {}, &Allocation::get_base);
  const u64 distance_to_next =
      next == allocations_.end() ? kGuardBytes : next->get_base().value - address.value;
  if (next != allocations_.begin()) {
    const Allocation& previous = next[-1];
    if (address.value - previous.get_base().value <
        previous.size() + std::min(distance_to_next, kGuardBytes)) {
      return &previous;
    }
  }
  return distance_to_next < kGuardBytes ? &*next : nullptr;
}

Allocation* GlobalMemory::find_nearest_allocation(Address address) {
  return const_cast<Allocation*>(std::as_const(*this).find_nearest_allocation(address));
}

bool GlobalMemory::contains_range(Address address, u64 size) const {
  const Allocation* allocation = find_nearest_allocation(address);
  return allocation != nullptr && size <= allocation->size() &&
         address.value - allocation->get_base().value <= allocation->size() - size;
}

void GlobalMemory::read(Address address, std::span<std::byte> destination) const {
  if (!contains_range(address, destination.size()))
    throw_out_of_range("read", address, destination.size());
  const Allocation& allocation = *find_nearest_allocation(address);
  for_each_page_chunk(address.value - allocation.get_base().value, destination.size(),
                      [&](u64 offset, u64 range_offset, u64 size) {
                        std::memcpy(&destination[range_offset], allocation.get_read_pointer(offset),
                                    size);
                      });
}

void GlobalMemory::write(Address address, std::span<const std::byte> source) {
  if (!contains_range(address, source.size())) throw_out_of_range("write", address, source.size());
  Allocation& allocation = *find_nearest_allocation(address);
  allocation.get_uninitialized_bytes().erase(address.value - allocation.get_base().value,
                                             source.size());
  for_each_page_chunk(address.value - allocation.get_base().value, source.size(),
                      [&](u64 offset, u64 range_offset, u64 size) {
                        std::memcpy(allocation.get_write_pointer(offset), &source[range_offset],
                                    size);
                      });
}

}  // namespace lanewise::sim
