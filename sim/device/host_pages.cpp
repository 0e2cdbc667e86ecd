#include "sim/device/host_pages.hpp"

#include <cerrno>
#include <new>

#include <sys/mman.h>

namespace lanewise::device {

std::optional<HostPages> HostPages::try_map_at(void* address, std::size_t size) {
  void* pages = mmap(address, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (pages != MAP_FAILED) return HostPages(pages, size);
  if (errno != EEXIST) throw std::bad_alloc();
  return std::nullopt;
}

void HostPages::decommit(void* start, std::size_t size) {
  if (mprotect(start, size, PROT_NONE) == 0) madvise(start, size, MADV_DONTNEED);
}

void HostPages::Unmapper::operator()(std::byte* pages) const { munmap(pages, size); }

}  // namespace lanewise::device
