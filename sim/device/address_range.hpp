#pragma once

#include <algorithm>

#include "support/integer_types.hpp"

namespace lanewise::device {

inline constexpr u64 kHostPageBytes = 4096;

/// The addresses or offsets in [`begin`, `end`).
struct AddressRange {
  u64 begin = 0;
  u64 end = 0;

  bool empty() const { return begin >= end; }
  u64 size() const { return empty() ? 0 : end - begin; }
  AddressRange intersect(AddressRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  /// Grows to the smallest range that also contains `other`.
  void extend(AddressRange other) {
    if (other.empty()) return;
    *this = empty() ? other : AddressRange{std::min(begin, other.begin), std::max(end, other.end)};
  }
  AddressRange align_outward(u64 alignment = kHostPageBytes) const {
    return {begin / alignment * alignment, (end + alignment - 1) / alignment * alignment};
  }
  AddressRange align_inward() const {
    return {(begin + kHostPageBytes - 1) / kHostPageBytes * kHostPageBytes,
            end / kHostPageBytes * kHostPageBytes};
  }

  friend bool operator==(AddressRange, AddressRange) = default;
};

}  // namespace lanewise::device
