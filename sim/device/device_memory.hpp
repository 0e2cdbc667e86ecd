#pragma once

#include <bit>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "sim/device/api_error.hpp"
#include "sim/device/host_environment.hpp"
#include "sim/device/host_pages.hpp"
#include "sim/machine/memory/global_memory.hpp"
#include "sim/machine/program.hpp"

namespace lanewise::device {

/// `Pageable` is ordinary host memory, which the device cannot access.
enum class MemoryKind : u8 { Device, Managed, Pinned, Registered, Pageable };

inline sim::Address get_address(const void* pointer) { return {reinterpret_cast<u64>(pointer)}; }
inline void* get_pointer(sim::Address address) { return std::bit_cast<void*>(address.value); }

/// A range of bytes that an API call reads or writes.
struct MemoryAccess {
  sim::AccessKind kind = sim::AccessKind::Write;
  const void* start = nullptr;
  u64 size = 0;
};

/// The simulator's global memory as seen by a host program. Memory that both host and device can
/// access is backed by host pages, which kernels access at the same address.
class DeviceMemory {
 public:
  struct AllocationInfo {
    MemoryKind kind = MemoryKind::Device;
    u64 size = 0;
    /// From a stream-ordered memory pool.
    bool is_pooled = false;
  };
  struct PitchedAllocation {
    void* pointer = nullptr;
    u64 pitch = 0;
  };

  explicit DeviceMemory(HostEnvironment& host) : host_(host) {}

  sim::GlobalMemory& get_global_memory();
  /// May still contain allocations that were freed since the last call of the other overload.
  const sim::GlobalMemory& get_global_memory() const { return memory_; }
  u64 get_free_bytes() const { return sim::kDeviceSpec.global_memory_bytes - used_bytes_; }

  /// `kind` is Device, Managed or Pinned. Returns null if `size` is 0.
  void* allocate(u64 size, MemoryKind kind);
  void* allocate_pooled(u64 size);
  PitchedAllocation allocate_pitched(u64 row_bytes, u64 row_count);
  /// Maps existing host memory into the device's address space.
  void register_host_memory(void* pointer, u64 size);
  /// Allocates and initializes the variables of `module`. The host can access the managed ones.
  sim::LoadedModule allocate_variables(const std::shared_ptr<const ptx::Module>& module);
  /// `kind` is the kind of memory that the API call frees; `Device` also matches `Managed`.
  void release(void* pointer, MemoryKind kind);
  void release_all();

  /// Returns the live allocation that contains `pointer`, or null. Of a module's variables, only
  /// the managed ones count as allocations.
  const AllocationInfo* find_allocation(const void* pointer) const;
  /// The kind of the live allocation or variable that contains `pointer`.
  MemoryKind get_kind(const void* pointer) const;
  /// Like `get_kind`, but a pointer to freed memory, or slightly outside device memory, is `Device`
  /// too: the host must not dereference it.
  MemoryKind classify_operand(const void* pointer) const;
  bool was_freed(const void* pointer) const;
  /// Throws an ApiError that names `argument` if `access` exceeds its allocation, or is to freed
  /// memory.
  void validate_access(const MemoryAccess& access, AddressArgument argument) const;

 private:
  std::span<std::byte> allocate_host_pages(u64 size);
  void* add_allocation(sim::Address address, AllocationInfo allocation);
  /// Maps `bytes` into the device's address space.
  void* add_host_allocation(std::span<std::byte> bytes, MemoryKind kind,
                            ptx::Declaration declaration = {});

  HostEnvironment& host_;
  sim::GlobalMemory memory_;
  std::map<sim::Address, AllocationInfo> allocations_;
  std::map<sim::Address, u64> freed_sizes_;
  /// Freed allocations that `memory_` still contains.
  std::vector<sim::Address> stale_allocations_;
  /// Includes the pages of freed allocations.
  std::vector<HostPages> host_pages_;
  /// The rest of the mapping from which host pages were last allocated.
  std::span<std::byte> unused_host_pages_;
  u64 used_bytes_ = 0;
};

}  // namespace lanewise::device
