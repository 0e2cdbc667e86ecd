#pragma once

#include "sim/machine/ids.hpp"

namespace lanewise::device {

/// A handle is valid only in the context that created it. Handles are never reused, so that a stale
/// one is detected.
using StreamHandle = sim::Id<struct StreamHandleTag, u64>;
using EventHandle = sim::Id<struct EventHandleTag, u64>;
using ModuleHandle = sim::Id<struct ModuleHandleTag, u64>;
using KernelHandle = sim::Id<struct KernelHandleTag, u64>;

/// The default streams, which every context has. CUDA's handles for them have the same values.
inline constexpr StreamHandle kLegacyStream{1};
/// Names a different stream on each host thread.
inline constexpr StreamHandle kPerThreadStream{2};

}  // namespace lanewise::device
