#include "sim/device/memory_findings.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/device/stream_race_report.hpp"
#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::device {
namespace {

bool contains_whole_range(const sim::ByteSet& bytes, u64 offset, u64 size) {
  constexpr u64 kWordBytes = 64;
  for (const u64 end = offset + size; offset < end;) {
    const auto count = static_cast<u32>(std::min(end - offset, kWordBytes - offset % kWordBytes));
    if (bytes.get_bits(offset, count) != ~u64{0} >> (kWordBytes - count)) return false;
    offset += count;
  }
  return true;
}

}  // namespace

std::optional<HostFinding> find_uninitialized_copy(const DeviceMemory& memory,
                                                   std::span<const MemoryAccess> accesses,
                                                   std::string_view call_name,
                                                   const HostStack& stack) {
  constexpr u64 kDefaultElementBytes = 4;
  AddressRange bounds;
  u64 uninitialized_count = 0;
  u64 copied_count = 0;
  for (const MemoryAccess& access : accesses) {
    if (access.kind != sim::AccessKind::Read || memory.get_kind(access.start) != MemoryKind::Device)
      continue;
    copied_count += access.size;
    const sim::Allocation& source =
        *memory.get_global_memory().find_nearest_allocation(get_address(access.start));
    const u64 base = source.get_base().value;
    const u64 begin = get_address(access.start).value - base;
    if (!source.get_uninitialized_bytes().intersects(begin, access.size)) continue;
    const u64 declared_size = source.get_declaration().element_size;
    const u64 element_size =
        std::min(access.size, declared_size != 0 ? declared_size : kDefaultElementBytes);
    for (u64 offset = sim::round_up(begin, element_size);
         offset + element_size <= begin + access.size; offset += element_size) {
      if (!contains_whole_range(source.get_uninitialized_bytes(), offset, element_size)) continue;
      bounds.extend({base + offset, base + offset + element_size});
      uninitialized_count += element_size;
    }
  }
  if (bounds.empty()) return std::nullopt;

  const std::string element = format_global_element(memory.get_global_memory(), {bounds.begin});
  HostFinding note{
      .finding = {.kind = sim::FindingKind::UninitRead,
                  .severity = sim::Severity::Note,
                  .message = fmt::format("Uninitialized memory copied to the host: {} copies {}, "
                                         "of which {} are uninitialized, starting at {}.",
                                         call_name, sim::format_count(copied_count, "byte"),
                                         uninitialized_count, element),
                  .reason = "On a GPU these bytes have arbitrary values. That is harmless only if "
                            "the host does not use them.",
                  .fix = "Check that the launch covers every element, or copy only the part that "
                         "was written.",
                  .memory_location = {{ptx::Space::Global, bounds.begin, element}}},
      .deduplication_key = std::string(call_name)};
  add_host_location(stack, fmt::format("{} reads {}", call_name, element), note.files,
                    note.finding);
  return note;
}

HostFinding describe_invalid_host_access(const DeviceMemory& memory, const MemoryAccess& access) {
  const sim::Address address = get_address(access.start);
  const bool is_freed = memory.was_freed(access.start);
  const std::string element = is_freed ? fmt::format("at address {:#x}", address.value)
                                       : format_global_element(memory.get_global_memory(), address);
  HostFinding error{
      .finding = {
          .kind = sim::FindingKind::OutOfBounds,
          .message = fmt::format("Invalid host access: {} of {} memory {}.",
                                 sim::get_access_noun(access.kind), is_freed ? "freed" : "device",
                                 element),
          .reason = "The address is not mapped on the host, so the program gets a segmentation "
                    "fault.",
          .fix = is_freed
                     ? "Free the memory after its last use."
                     : "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged."}};
  add_host_location(HostStack::capture(),
                    fmt::format("the host {} here", sim::get_access_verb(access.kind)), error.files,
                    error.finding);
  return error;
}

}  // namespace lanewise::device
