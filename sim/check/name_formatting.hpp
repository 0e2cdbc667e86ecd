#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sim/machine/events.hpp"
#include "sim/machine/launch.hpp"

namespace lanewise::sim {

/// A shared variable or a global allocation. It must not outlive the Launch that it came from.
struct NamedArray {
  const ptx::Declaration* declaration = nullptr;
  /// An address in the array's state space.
  u64 start_address = 0;
  u64 size_bytes = 0;
  bool is_dynamic_shared = false;

  bool contains(u64 address, u32 size = 1) const {
    return address >= start_address && address - start_address + size <= size_bytes;
  }
  /// The declared name, or "buffer@0x..." if there is none.
  std::string get_name() const;
  /// "tile[3][17]"; "pairs[2]+4" inside an element; "out[-1]" outside the array.
  std::string format_element(u64 address) const;
};

NamedArray get_shared_array(const Launch& launch, u32 variable_index);

/// The array that contains `address`, or the nearby one that it overruns. `access_pc` is the
/// accessing instruction, which distinguishes overlapping shared arrays.
std::optional<NamedArray> find_array(const Launch& launch, ptx::Space space, u64 address,
                                     std::optional<Pc> access_pc = {});

/// "tile[3][17]", "out[42]", or "shared address 0x40" when no array is near.
std::string format_element_name(const Launch& launch, ptx::Space space, u64 address,
                                std::optional<Pc> access_pc = {});

/// "lane 3", "lanes 0-15", "lanes 0-3, 8", "the even lanes", "no lanes".
std::string format_lanes(LaneMask lanes);
/// "warp 1", "warps 0-3, 8". `warp_mask` has one bit per warp.
std::string format_warps(u32 warp_mask);
/// "block 3", or "block (1, 2)" in a multidimensional grid.
std::string format_block(const Launch& launch, BlockId block);
/// "thread 35", or "thread (3, 1)" in a multidimensional block.
std::string format_thread_in_block(const Launch& launch, ThreadId thread);
/// The same, with " of block 2" unless the grid has one block.
std::string format_thread(const Launch& launch, ThreadId thread);
/// "warp 1", with " of block 2" unless the grid has one block.
std::string format_warp(const Launch& launch, BlockId block, WarpId warp);
/// "lanes 0-15 of warp 1", with " of block 2" unless the grid has one block.
std::string format_lane_group(const Launch& launch, BlockId block, WarpId warp, LaneMask lanes);

/// "line 12", followed by " of util.cuh" if the line is not in the kernel's own file.
std::string format_source_line(const Program& program, Pc site);

/// "reads", "writes" or "atomically updates".
std::string_view get_access_verb(AccessKind kind);
/// "read", "write" or "atomic update".
std::string_view get_access_noun(AccessKind kind);
/// "1 byte", "4 bytes".
std::string format_count(u64 count, std::string_view noun);
/// Capitalizes `clause` and adds a period: "thread 3 waits" becomes "Thread 3 waits."
std::string format_sentence(std::string clause);

}  // namespace lanewise::sim
