#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

namespace lanewise::device {

/// Zero-filled pages of the host's address space, unmapped on destruction.
class HostPages {
 public:
  /// Returns `std::nullopt` if some of the range is already mapped. Throws std::bad_alloc.
  static std::optional<HostPages> try_map_at(void* address, std::size_t size);

  std::span<std::byte> get_bytes() const { return {pages_.get(), pages_.get_deleter().size}; }
  /// Frees the pages of `size` bytes at `start`, but keeps their addresses reserved, so that a use
  /// after free cannot reach a valid allocation.
  static void decommit(void* start, std::size_t size);

 private:
  struct Unmapper {
    std::size_t size;
    void operator()(std::byte* pages) const;
  };

  HostPages(void* pages, std::size_t size) : pages_(static_cast<std::byte*>(pages), {size}) {}

  std::unique_ptr<std::byte, Unmapper> pages_;
};

}  // namespace lanewise::device
