#pragma once

#include <compare>

#include "sim/isa/lane_mask.hpp"

namespace lanewise::sim {

/// A strongly typed integer: ids with different tags do not convert to each other.
template <class Tag, class Value = u32>
struct Id {
  Value value = 0;

  friend constexpr auto operator<=>(Id, Id) = default;
};

/// An index into Program::ops.
using Pc = Id<struct PcTag>;
/// An index into Program::functions.
using FunctionId = Id<struct FunctionTag>;
/// An index into the table of special_registers.cpp.
using SpecialRegisterId = Id<struct SpecialRegisterTag>;
/// A block's linear index in the grid; x varies fastest.
using BlockId = Id<struct BlockTag, u64>;
/// A warp's index in its block.
using WarpId = Id<struct WarpTag>;
/// A virtual address in device memory.
using Address = Id<struct AddressTag, u64>;

struct ThreadId {
  BlockId block;
  WarpId warp;
  u32 lane = 0;

  u32 get_index_in_block() const { return warp.value * kWarpSize + lane; }
  friend auto operator<=>(const ThreadId&, const ThreadId&) = default;
};

struct Dim3 {
  u32 x = 1;
  u32 y = 1;
  u32 z = 1;

  u64 count() const { return u64{x} * y * z; }
  /// The coordinates of the element at `linear_index`; x varies fastest.
  Dim3 to_coordinates(u64 linear_index) const {
    return {static_cast<u32>(linear_index % x), static_cast<u32>(linear_index / x % y),
            static_cast<u32>(linear_index / x / y)};
  }
  friend bool operator==(const Dim3&, const Dim3&) = default;
};

}  // namespace lanewise::sim
