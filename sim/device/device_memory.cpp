#include "sim/device/device_memory.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "sim/machine/device_spec.hpp"
#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::device {
namespace {

template <class Map>
auto find_at_or_below(const Map& map, sim::Address address) {
  const auto above = map.upper_bound(address);
  return above == map.begin() ? map.end() : std::prev(above);
}

bool is_on_device(MemoryKind kind) {
  return kind == MemoryKind::Device || kind == MemoryKind::Managed;
}

const char* get_allocator_names(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::Pinned: return "cudaMallocHost or cudaHostAlloc";
    case MemoryKind::Registered: return "cudaHostRegister";
    default: return "cudaMalloc or cudaMallocManaged";
  }
}

/// Maps host pages at the address of each managed variable. Returns `std::nullopt` if one of these
/// addresses is in use.
std::optional<std::vector<HostPages>> try_map_managed_variables(const sim::LoadedModule& loaded) {
  std::vector<HostPages> mappings;
  for (std::size_t index = 0; index < loaded.variable_addresses.size(); ++index) {
    const ptx::Variable& variable = loaded.module->variables[index];
    void* pointer = get_pointer(loaded.variable_addresses[index]);
    if (!variable.is_managed || pointer == nullptr || variable.size == 0) continue;
    std::optional<HostPages> pages = HostPages::try_map_at(pointer, variable.size);
    if (!pages) return std::nullopt;
    mappings.push_back(std::move(*pages));
  }
  return mappings;
}

}  // namespace

// Each removal from the sorted list moves its tail, so many are done in one pass.
sim::GlobalMemory& DeviceMemory::get_global_memory() {
  constexpr std::size_t kMaxSingleRemovals = 8;
  const std::vector<sim::Address> stale = std::exchange(stale_allocations_, {});
  if (stale.size() <= kMaxSingleRemovals) {
    for (const sim::Address base : stale) memory_.release(base);
    return memory_;
  }
  std::vector<sim::Allocation> live;
  for (std::size_t index = 0; index < memory_.get_allocations().size(); ++index) {
    sim::Allocation& allocation = memory_.get_allocation(index);
    if (!freed_sizes_.contains(allocation.get_base())) live.push_back(std::move(allocation));
  }
  return memory_ = {std::move(live), memory_.get_allocator_state()};
}

// The pages take their addresses from the device's allocator. These ascend, so a new allocation is
// inserted near the end of the sorted list, and they are the same in every run.
std::span<std::byte> DeviceMemory::allocate_host_pages(u64 size) {
  constexpr u64 kMinMappingBytes = u64{4} << 20;
  // One unused page separates two allocations, so that a kernel's overrun is detected.
  const u64 padded_size = sim::round_up(size, kHostPageBytes) + kHostPageBytes;
  while (unused_host_pages_.size() < padded_size) {
    const sim::Address address = memory_.allocate(std::max(size, kMinMappingBytes));
    memory_.release(address);
    if (auto pages =
            HostPages::try_map_at(get_pointer(address), std::max(padded_size, kMinMappingBytes)))
      unused_host_pages_ = host_pages_.emplace_back(std::move(*pages)).get_bytes();
  }
  return std::exchange(unused_host_pages_, unused_host_pages_.subspan(padded_size)).first(size);
}

void* DeviceMemory::add_allocation(sim::Address address, AllocationInfo allocation) {
  allocations_[address] = allocation;
  if (is_on_device(allocation.kind)) used_bytes_ += allocation.size;
  return get_pointer(address);
}

void* DeviceMemory::add_host_allocation(std::span<std::byte> bytes, MemoryKind kind,
                                        ptx::Declaration declaration) {
  const sim::Address address = memory_.map_host_memory(bytes, std::move(declaration));
  const AddressRange range{address.value, address.value + bytes.size()};
  // Registered memory shares its first and last page with other data.
  host_.on_memory_mapped(kind == MemoryKind::Registered ? range : range.align_outward());
  return add_allocation(address, {kind, bytes.size()});
}

void* DeviceMemory::allocate(u64 size, MemoryKind kind) {
  if (size == 0) return nullptr;
  if (size > get_free_bytes()) throw ApiError(ErrorCode::OutOfMemory);
  if (kind != MemoryKind::Device) return add_host_allocation(allocate_host_pages(size), kind);
  return add_allocation(memory_.allocate_uninitialized(size), {kind, size});
}

void* DeviceMemory::allocate_pooled(u64 size) {
  void* pointer = allocate(size, MemoryKind::Device);
  if (pointer != nullptr) allocations_.at(get_address(pointer)).is_pooled = true;
  return pointer;
}

DeviceMemory::PitchedAllocation DeviceMemory::allocate_pitched(u64 row_bytes, u64 row_count) {
  if (row_bytes > sim::kDeviceSpec.global_memory_bytes / std::max<u64>(row_count, 1))
    throw ApiError(ErrorCode::OutOfMemory);
  const u64 pitch = sim::round_up(row_bytes, sim::kDeviceSpec.texture_alignment_bytes);
  return {allocate(pitch * row_count, MemoryKind::Device), pitch};
}

void DeviceMemory::register_host_memory(void* pointer, u64 size) {
  if (pointer == nullptr) throw ApiError(ErrorCode::InvalidValue, "pointer must not be null");
  if (size == 0) throw ApiError(ErrorCode::InvalidValue, "size must be positive, got 0");
  const auto next = allocations_.lower_bound(get_address(pointer));
  if (find_allocation(pointer) != nullptr ||
      (next != allocations_.end() && next->first.value - get_address(pointer).value < size)) {
    throw ApiError(ErrorCode::HostMemoryAlreadyRegistered);
  }
  add_host_allocation({static_cast<std::byte*>(pointer), size}, MemoryKind::Registered);
}

// A managed variable has one address on host and device. Another context may have mapped that host
// address already; the variables then move to higher addresses.
sim::LoadedModule DeviceMemory::allocate_variables(
    const std::shared_ptr<const ptx::Module>& module) {
  for (;;) {
    sim::GlobalMemory extended_memory = memory_;
    sim::LoadedModule loaded = sim::load_module(module, extended_memory);
    std::optional<std::vector<HostPages>> mappings = try_map_managed_variables(loaded);
    if (!mappings) {
      memory_ = {memory_.get_allocations(), extended_memory.get_allocator_state()};
      continue;
    }
    memory_ = std::move(extended_memory);
    for (HostPages& pages : *mappings) {
      const sim::Address address = get_address(pages.get_bytes().data());
      ptx::Declaration declaration = memory_.find_nearest_allocation(address)->get_declaration();
      memory_.read(address, pages.get_bytes());
      memory_.release(address);
      add_host_allocation(host_pages_.emplace_back(std::move(pages)).get_bytes(),
                          MemoryKind::Managed, std::move(declaration));
    }
    return loaded;
  }
}

void DeviceMemory::release(void* pointer, MemoryKind kind) {
  if (pointer == nullptr) return;
  const sim::Address address = get_address(pointer);
  const auto entry = allocations_.find(address);
  const bool matches = entry != allocations_.end() &&
                       (entry->second.kind == kind ||
                        (entry->second.kind == MemoryKind::Managed && kind == MemoryKind::Device));
  if (!matches) {
    throw ApiError(kind == MemoryKind::Registered ? ErrorCode::HostMemoryNotRegistered
                                                  : ErrorCode::InvalidValue,
                   {"pointer", pointer},
                   was_freed(pointer) ? "was already freed"
                                      : fmt::format("is not from {}", get_allocator_names(kind)));
  }

  const AllocationInfo allocation = entry->second;
  allocations_.erase(entry);
  // A large allocation returns its memory at once, and a registered address may be used again.
  constexpr u64 kMaxStaleBytes = u64{1} << 20;
  if (allocation.size > kMaxStaleBytes || allocation.kind == MemoryKind::Registered) {
    memory_.release(address);
  } else {
    stale_allocations_.push_back(address);
  }
  if (is_on_device(allocation.kind)) used_bytes_ -= allocation.size;
  if (allocation.kind != MemoryKind::Device) host_.on_memory_unmapped(address);
  if (allocation.kind == MemoryKind::Registered) return;
  freed_sizes_[address] = allocation.size;
  if (allocation.kind != MemoryKind::Device) HostPages::decommit(pointer, allocation.size);
}

void DeviceMemory::release_all() {
  while (!allocations_.empty()) {
    release(get_pointer(allocations_.rbegin()->first), allocations_.rbegin()->second.kind);
  }
  while (!get_global_memory().get_allocations().empty())
    memory_.release(memory_.get_allocations().back().get_base());
}

const DeviceMemory::AllocationInfo* DeviceMemory::find_allocation(const void* pointer) const {
  const sim::Address address = get_address(pointer);
  const auto entry = find_at_or_below(allocations_, address);
  if (entry == allocations_.end() || address.value - entry->first.value >= entry->second.size) {
    return nullptr;
  }
  return &entry->second;
}

bool DeviceMemory::was_freed(const void* pointer) const {
  const auto entry = find_at_or_below(freed_sizes_, get_address(pointer));
  return entry != freed_sizes_.end() &&
         get_address(pointer).value - entry->first.value < entry->second;
}

MemoryKind DeviceMemory::get_kind(const void* pointer) const {
  if (const AllocationInfo* allocation = find_allocation(pointer)) return allocation->kind;
  return memory_.contains_range(get_address(pointer), 1) && !was_freed(pointer)
             ? MemoryKind::Device
             : MemoryKind::Pageable;
}

MemoryKind DeviceMemory::classify_operand(const void* pointer) const {
  if (const AllocationInfo* allocation = find_allocation(pointer)) return allocation->kind;
  const sim::Allocation* nearest = memory_.find_nearest_allocation(get_address(pointer));
  return was_freed(pointer) || (nearest != nullptr && !nearest->is_host_mapped())
             ? MemoryKind::Device
             : MemoryKind::Pageable;
}

void DeviceMemory::validate_access(const MemoryAccess& access, AddressArgument argument) const {
  const auto make_error = [&](std::string_view problem, std::string_view position = {}) {
    return ApiError(
        ErrorCode::InvalidValue, argument,
        fmt::format("{}: {} of {} bytes{}", problem,
                    access.kind == sim::AccessKind::Read ? "read" : "write", access.size, position),
        sim::FindingKind::OutOfBounds);
  };
  if (argument.value == 0) throw make_error("is null");
  if (was_freed(access.start)) throw make_error("points to freed memory");

  const sim::Address address = get_address(access.start);
  const sim::Allocation* allocation = memory_.find_nearest_allocation(address);
  if (allocation == nullptr || memory_.contains_range(address, access.size)) return;
  // Ordinary host memory may be adjacent to a mapped host allocation.
  if (allocation->is_host_mapped() && find_allocation(access.start) == nullptr) return;
  const std::string& name = allocation->get_declaration().name;
  throw make_error("overruns its allocation",
                   fmt::format(" at offset {} of {}, which has {} bytes",
                               static_cast<i64>(address.value - allocation->get_base().value),
                               name.empty() ? "an allocation" : name, allocation->size()));
}

}  // namespace lanewise::device
