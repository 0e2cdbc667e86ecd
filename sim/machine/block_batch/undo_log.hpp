#pragma once

#include <cstring>
#include <vector>

#include "sim/isa/lane_mask.hpp"

namespace lanewise::sim {

/// The previous contents of host memory that stores have overwritten. The saved ranges must stay at
/// their addresses until `restore` or `clear`.
class UndoLog {
 public:
  std::size_t get_size_bytes() const { return used_bytes_; }
  void clear() { used_bytes_ = 0; }

  void save(std::byte* start, u32 size_bytes) {
    const std::size_t end = used_bytes_ + size_bytes + sizeof(Range);
    if (end > log_.size()) [[unlikely]]
      log_.resize(2 * end);
    std::byte* const destination = &log_[used_bytes_];
    // Constant sizes let the compiler inline `memcpy` for the most common cases.
    if (size_bytes == sizeof(Row<u32>)) {
      for (std::size_t offset = 0; offset < sizeof(Row<u32>); offset += kCopyChunkBytes)
        std::memcpy(destination + offset, start + offset, kCopyChunkBytes);
    } else if (size_bytes == sizeof(u32)) {
      std::memcpy(destination, start, sizeof(u32));
    } else {
      std::memcpy(destination, start, size_bytes);
    }
    const Range range{start, size_bytes};
    std::memcpy(destination + size_bytes, &range, sizeof range);
    used_bytes_ = end;
  }

  void restore() {
    while (used_bytes_ != 0) {
      Range range{};
      std::memcpy(&range, &log_[used_bytes_ - sizeof range], sizeof range);
      used_bytes_ -= sizeof range + range.size_bytes;
      std::memcpy(range.start, &log_[used_bytes_], range.size_bytes);
    }
  }

 private:
  static constexpr std::size_t kCopyChunkBytes = 32;

  /// Stored in the log after the bytes that it describes, so that the log can be read backward.
  struct Range {
    std::byte* start;
    std::size_t size_bytes;
  };

  std::vector<std::byte> log_;
  std::size_t used_bytes_ = 0;
};

}  // namespace lanewise::sim
