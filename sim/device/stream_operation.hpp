#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "sim/device/handles.hpp"

namespace lanewise::device {

struct KernelLaunch {
  KernelHandle kernel;
  sim::Dim3 grid;
  sim::Dim3 block;
  u64 dynamic_shared_bytes = 0;
  std::optional<sim::Dim3> cluster;
  bool is_cooperative = false;
  /// A programmatic dependent launch, which may start before the previous kernel has completed.
  bool is_dependent = false;
  /// The argument bytes, as from Kernel::pack_arguments.
  std::vector<std::byte> parameters;
};

/// Unified addressing determines where each pointer is. A direction only requires that the pointers
/// that it declares to be on the device are accessible to the device.
enum class CopyDirection : u8 { Inferred, HostToHost, HostToDevice, DeviceToHost, DeviceToDevice };

/// A pitch is the distance in bytes between the starts of two rows.
struct MemoryCopy {
  void* dst = nullptr;
  const void* src = nullptr;
  u64 row_bytes = 0;
  u64 row_count = 1;
  u64 dst_pitch = 0;
  u64 src_pitch = 0;
  CopyDirection direction = CopyDirection::Inferred;
};

struct MemoryFill {
  void* dst = nullptr;
  std::byte value{};
  u64 row_bytes = 0;
  u64 row_count = 1;
  u64 dst_pitch = 0;
};

/// The point in a stream from which a new allocation may be used.
struct AsyncAllocation {
  void* pointer = nullptr;
};

struct AsyncFree {
  void* pointer = nullptr;
};

struct EventRecord {
  EventHandle event;
};

/// Later operations of the stream wait for those that preceded the event's last record.
struct EventWait {
  EventHandle event;
};

/// `function` may run on any thread. It is not called if an earlier kernel has faulted.
struct HostFunction {
  std::function<void()> function;
};

/// One unit of work in a stream. It names no stream and owns its arguments, so it can be stored,
/// and submitted any number of times.
using StreamOperation = std::variant<KernelLaunch, MemoryCopy, MemoryFill, AsyncAllocation,
                                     AsyncFree, EventRecord, EventWait, HostFunction>;

}  // namespace lanewise::device
