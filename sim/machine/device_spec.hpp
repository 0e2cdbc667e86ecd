#pragma once

#include <string_view>

#include "sim/machine/ids.hpp"

namespace lanewise::sim {

/// The limits and rates of a GPU, for launch validation, occupancy and the device queries.
struct DeviceSpec {
  std::string_view name;
  /// 90 for sm_90.
  u32 compute_capability;
  u32 multiprocessor_count;
  u32 schedulers_per_multiprocessor;
  u32 clock_khz;

  Dim3 max_grid_size;
  Dim3 max_block_size;
  u32 max_threads_per_block;
  u32 max_blocks_per_cluster;
  u32 max_threads_per_multiprocessor;
  u32 max_blocks_per_multiprocessor;
  u32 registers_per_multiprocessor;
  u32 barriers_per_block;

  u32 shared_bytes_per_multiprocessor;
  /// The driver's part of each block's shared memory, which precedes the kernel's variables.
  u32 reserved_shared_bytes_per_block;
  /// What a block may use without `cudaFuncAttributeMaxDynamicSharedMemorySize`.
  u32 default_shared_bytes_per_block;
  /// A block's shared memory is rounded up to a multiple of this.
  u32 shared_allocation_unit_bytes;
  u32 shared_bank_count;
  u32 shared_bank_bytes;
  u32 max_local_bytes_per_thread;
  u32 constant_memory_bytes;

  u64 global_memory_bytes;
  /// The unit in which global memory is transferred.
  u32 sector_bytes;
  u32 l2_cache_bytes;
  u32 memory_clock_khz;
  u32 memory_bus_bits;
  u32 copy_engine_count;
  u64 host_copy_bytes_per_second;
  /// The fixed cost of a launch or a copy.
  double operation_overhead_ms;
  u32 single_to_double_precision_ratio;

  u32 max_pitch_bytes;
  u32 texture_alignment_bytes;
  u32 texture_pitch_alignment_bytes;
  /// Lower numbers are higher priorities, and the lowest priority is 0.
  i32 highest_stream_priority;
  /// The initial values of the limits that `cudaDeviceSetLimit` changes.
  u32 default_stack_bytes_per_thread;
  u32 default_heap_bytes;
  u32 default_printf_buffer_bytes;

  constexpr u32 get_max_shared_bytes_per_block() const {
    return shared_bytes_per_multiprocessor - reserved_shared_bytes_per_block;
  }
};

/// The simulated device: an H100 SXM.
inline constexpr DeviceSpec kDeviceSpec{
    .name = "NVIDIA H100",
    .compute_capability = 90,
    .multiprocessor_count = 132,
    .schedulers_per_multiprocessor = 4,
    .clock_khz = 1'980'000,
    .max_grid_size = {0x7fff'ffff, 65535, 65535},
    .max_block_size = {1024, 1024, 64},
    .max_threads_per_block = 1024,
    .max_blocks_per_cluster = 16,
    .max_threads_per_multiprocessor = 2048,
    .max_blocks_per_multiprocessor = 32,
    .registers_per_multiprocessor = 65536,
    .barriers_per_block = 16,
    .shared_bytes_per_multiprocessor = 228 * 1024,
    .reserved_shared_bytes_per_block = 1024,
    .default_shared_bytes_per_block = 48 * 1024,
    .shared_allocation_unit_bytes = 128,
    .shared_bank_count = 32,
    .shared_bank_bytes = 4,
    .max_local_bytes_per_thread = 512 * 1024,
    .constant_memory_bytes = 64 * 1024,
    .global_memory_bytes = u64{80} << 30,
    .sector_bytes = 32,
    .l2_cache_bytes = 50 << 20,
    .memory_clock_khz = 2'619'000,
    .memory_bus_bits = 5120,
    .copy_engine_count = 3,
    .host_copy_bytes_per_second = 50'000'000'000,
    .operation_overhead_ms = 0.002,
    .single_to_double_precision_ratio = 2,
    .max_pitch_bytes = 0x7fff'ffff,
    .texture_alignment_bytes = 512,
    .texture_pitch_alignment_bytes = 32,
    .highest_stream_priority = -5,
    .default_stack_bytes_per_thread = 1024,
    .default_heap_bytes = 8 << 20,
    .default_printf_buffer_bytes = 1 << 20,
};

}  // namespace lanewise::sim
