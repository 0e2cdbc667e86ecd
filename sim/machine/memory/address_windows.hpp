#pragma once

#include "ptx/types.hpp"

namespace lanewise::sim {

/// Each state space has a window in the generic address space. Global and constant memory need
/// none: their addresses are generic already.
inline constexpr u64 kWindowBytes = u64{1} << 32;
inline constexpr u64 kSharedWindowBase = 0x1100'0000'0000;
inline constexpr u64 kLocalWindowBase = 0x1200'0000'0000;
inline constexpr u64 kParamWindowBase = 0x1300'0000'0000;
/// A function's address is this base plus its index in the module.
inline constexpr u64 kFunctionWindowBase = 0x1400'0000'0000;

/// Distributed shared memory: an address in the block of cluster rank r is offset by (r + 1) times
/// this stride.
inline constexpr u32 kClusterRankStride = 1U << 24;

constexpr u64 get_window_base(ptx::Space space) {
  switch (space) {
    case ptx::Space::Shared: return kSharedWindowBase;
    case ptx::Space::Local: return kLocalWindowBase;
    case ptx::Space::Param: return kParamWindowBase;
    default: return 0;
  }
}

constexpr ptx::Space get_address_space(u64 generic_address) {
  for (const auto space : {ptx::Space::Shared, ptx::Space::Local, ptx::Space::Param}) {
    if (generic_address - get_window_base(space) < kWindowBytes) return space;
  }
  return ptx::Space::Global;
}

template <class T>
constexpr T round_up(T value, u64 multiple) {
  return static_cast<T>((value + multiple - 1) / multiple * multiple);
}

}  // namespace lanewise::sim
