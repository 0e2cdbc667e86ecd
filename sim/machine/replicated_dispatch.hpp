#pragma once

#include <vector>

#include "ptx/types.hpp"

namespace lanewise::sim {

// Dispatch replication. On many virtual machines the host CPU predicts only the last target of an
// indirect call, so a call site with several targets costs more than simulating most warp
// instructions. Conditional branches are still predicted from their history. These helpers
// replicate an indirect call so that each copy has a single target.

inline constexpr u32 kDispatchSiteCount = 32;

/// Runs copy number `site_index` of `callback`, selected by a binary tree of conditional branches.
template <u32 Bit = kDispatchSiteCount / 2, u32 SelectedBits = 0, class Callback>
[[gnu::always_inline]] inline void dispatch_at_site(u32 site_index, const Callback& callback) {
  if constexpr (Bit == 0) {
    callback();
    // Prevents the compiler from merging the identical copies.
    asm volatile("" : : "i"(SelectedBits));
  } else if ((site_index & Bit) != 0) {
    dispatch_at_site<Bit / 2, SelectedBits | Bit>(site_index, callback);
  } else {
    dispatch_at_site<Bit / 2, SelectedBits>(site_index, callback);
  }
}

/// Calls `callback(observer)` for each observer. The first kUnrolledCallCount each get a separate
/// call site.
template <class Observer, class Callback>
[[gnu::always_inline]] inline void notify_observers(const std::vector<Observer*>& observers,
                                                    const Callback& callback) {
  constexpr std::size_t kUnrolledCallCount = 10;
  Observer* const* const list = observers.data();
  const std::size_t observer_count = observers.size();
#pragma GCC unroll 10
  for (std::size_t index = 0; index < kUnrolledCallCount; ++index) {
    if (index == observer_count) return;
    callback(*list[index]);
  }
  for (std::size_t index = kUnrolledCallCount; index < observer_count; ++index)
    callback(*list[index]);
}

}  // namespace lanewise::sim
