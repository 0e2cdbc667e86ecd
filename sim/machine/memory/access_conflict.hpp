#pragma once

#include "sim/machine/events.hpp"

namespace lanewise::sim {

// The rules of the PTX memory model for two accesses that overlap:
//
// - They conflict if at least one writes: `are_conflicting`. Their order can then change a result.
// - Conflicting accesses are a data race, unless one happens-before the other or they are morally
//   strong: `are_morally_strong`.
//
// Each client has its own representation of overlap and of happens-before.

/// An atomic counts as a write. A `cas` that fails should be passed as a read.
constexpr bool is_write(AccessKind kind) { return kind != AccessKind::Read; }

constexpr bool are_conflicting(AccessKind a, AccessKind b) { return is_write(a) || is_write(b); }

/// `are_conflicting` for many locations at once. Given the masks of the locations that have been
/// read and written, returns the mask of those at which an access of `kind` conflicts.
constexpr u32 get_conflict_mask(AccessKind kind, u32 read_mask, u32 written_mask) {
  return (are_conflicting(kind, AccessKind::Read) ? read_mask : 0) |
         (are_conflicting(kind, AccessKind::Write) ? written_mask : 0);
}

/// The properties of an access that decide whether it is morally strong with another.
struct Atomicity {
  /// False for a weak access; true for an atomic, volatile, relaxed, acquire or release access.
  bool is_strong = false;
  /// The unit of atomicity: the size of one element of a vector access.
  u8 element_size = 0;
  Scope scope = Scope::Block;
};

/// `common_scope` is the narrowest scope that contains the threads of both accesses.
constexpr bool are_morally_strong(Atomicity a, Atomicity b, Scope common_scope) {
  return a.is_strong && b.is_strong && a.element_size == b.element_size &&
         a.scope >= common_scope && b.scope >= common_scope;
}

/// The innermost level of the thread hierarchy that two threads share. It determines which
/// synchronization can order their accesses.
enum class ThreadDistance : u8 { SameWarp, SameBlock, SameGrid };

constexpr ThreadDistance get_thread_distance(const ThreadId& a, const ThreadId& b) {
  if (a.block != b.block) return ThreadDistance::SameGrid;
  return a.warp != b.warp ? ThreadDistance::SameBlock : ThreadDistance::SameWarp;
}

}  // namespace lanewise::sim
