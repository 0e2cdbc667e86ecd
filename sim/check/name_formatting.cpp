#include "sim/check/name_formatting.hpp"

#include <bit>
#include <cctype>
#include <filesystem>

#include <fmt/format.h>

namespace lanewise::sim {
namespace {

/// "0-3, 8, 9".
std::string format_ranges(u64 bits) {
  std::string text;
  while (bits != 0) {
    const int first = std::countr_zero(bits);
    const int length = std::countr_one(bits >> first);
    if (!text.empty()) text += ", ";
    text +=
        length == 1 ? fmt::format("{}", first) : fmt::format("{}-{}", first, first + length - 1);
    bits &= ~u64{0} << (first + length);
  }
  return text;
}

std::string format_index_set(std::string_view noun, u32 bits) {
  if (bits == 0) return fmt::format("no {}s", noun);
  return fmt::format("{}{} {}", noun, std::has_single_bit(bits) ? "" : "s", format_ranges(bits));
}

std::string format_coordinates(Dim3 extent, u64 index) {
  const Dim3 coordinates = extent.to_coordinates(index);
  if (extent.z > 1) return fmt::format("({}, {}, {})", coordinates.x, coordinates.y, coordinates.z);
  if (extent.y > 1) return fmt::format("({}, {})", coordinates.x, coordinates.y);
  return fmt::format("{}", coordinates.x);
}

std::string format_block_suffix(const Launch& launch, BlockId block) {
  return launch.grid.count() == 1 ? "" : " of " + format_block(launch, block);
}

std::optional<NamedArray> find_shared_array(const Launch& launch, u64 address,
                                            std::optional<Pc> access_pc) {
  const Program& program = *launch.program;
  if (access_pc) {
    const OpInfo& info = program.get_op_info(*access_pc);
    if (info.mbarrier_variable_index) {
      const NamedArray mbarrier = get_shared_array(launch, *info.mbarrier_variable_index);
      if (address - mbarrier.start_address < mbarrier.size_bytes) return mbarrier;
    }
    if (info.shared_variable_index) return get_shared_array(launch, *info.shared_variable_index);
  }
  std::optional<NamedArray> nearest_below;
  for (u32 variable = 0; variable < program.shared_variables.size(); ++variable) {
    const NamedArray array = get_shared_array(launch, variable);
    if (array.start_address <= address &&
        (!nearest_below || array.start_address > nearest_below->start_address))
      nearest_below = array;
  }
  return nearest_below;
}

}  // namespace

std::string NamedArray::get_name() const {
  return declaration->name.empty() ? fmt::format("buffer@{:#x}", start_address) : declaration->name;
}

std::string NamedArray::format_element(u64 address) const {
  const auto offset = static_cast<i64>(address - start_address);
  const i64 element_size = declaration->element_size;
  const bool is_scalar = declaration->extents.empty() && !declaration->is_pointer &&
                         size_bytes == declaration->element_size;
  if (element_size == 0 || is_scalar) {
    return offset == 0 ? get_name() : fmt::format("{}{:+}", get_name(), offset);
  }
  const i64 offset_in_element = (offset % element_size + element_size) % element_size;
  i64 index = (offset - offset_in_element) / element_size;
  std::string indices;
  // The outermost index is not reduced modulo its extent, so that it shows an overrun.
  for (std::size_t dimension = declaration->extents.size(); dimension > 1; --dimension) {
    const i64 extent = std::max(declaration->extents[dimension - 1], 1U);
    const i64 inner_index = (index % extent + extent) % extent;
    indices.insert(0, fmt::format("[{}]", inner_index));
    index = (index - inner_index) / extent;
  }
  return fmt::format("{}[{}]{}{}", get_name(), index, indices,
                     offset_in_element == 0 ? "" : fmt::format("+{}", offset_in_element));
}

NamedArray get_shared_array(const Launch& launch, u32 variable_index) {
  const VariableLayout& layout = launch.program->shared_variables[variable_index];
  return {&layout.variable->declaration, layout.offset,
          layout.is_dynamic() ? launch.dynamic_shared_bytes : layout.size, layout.is_dynamic()};
}

std::optional<NamedArray> find_array(const Launch& launch, ptx::Space space, u64 address,
                                     std::optional<Pc> access_pc) {
  if (space == ptx::Space::Shared) return find_shared_array(launch, address, access_pc);
  if (space == ptx::Space::Local || space == ptx::Space::Param) return std::nullopt;
  const Allocation* allocation = launch.memory.find_nearest_allocation(Address{address});
  if (allocation == nullptr) return std::nullopt;
  return NamedArray{&allocation->get_declaration(), allocation->get_base().value,
                    allocation->size()};
}

std::string format_element_name(const Launch& launch, ptx::Space space, u64 address,
                                std::optional<Pc> access_pc) {
  if (const auto array = find_array(launch, space, address, access_pc))
    return array->format_element(address);
  return fmt::format("{} address {:#x}", ptx::get_name(space), address);
}

std::string format_lanes(LaneMask lanes) {
  constexpr LaneMask kEvenLanes(0x5555'5555);
  if (lanes == kEvenLanes) return "the even lanes";
  if (lanes == ~kEvenLanes) return "the odd lanes";
  return format_index_set("lane", lanes.get_bits());
}

std::string format_warps(u32 warp_mask) { return format_index_set("warp", warp_mask); }

std::string format_block(const Launch& launch, BlockId block) {
  return "block " + format_coordinates(launch.grid, block.value);
}

std::string format_thread_in_block(const Launch& launch, ThreadId thread) {
  return "thread " + format_coordinates(launch.block, thread.get_index_in_block());
}

std::string format_thread(const Launch& launch, ThreadId thread) {
  return format_thread_in_block(launch, thread) + format_block_suffix(launch, thread.block);
}

std::string format_warp(const Launch& launch, BlockId block, WarpId warp) {
  return fmt::format("warp {}{}", warp.value, format_block_suffix(launch, block));
}

std::string format_lane_group(const Launch& launch, BlockId block, WarpId warp, LaneMask lanes) {
  return fmt::format("{} of {}", format_lanes(lanes), format_warp(launch, block, warp));
}

std::string format_count(u64 count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view get_access_verb(AccessKind kind) {
  if (kind == AccessKind::Atomic) return "atomically updates";
  return kind == AccessKind::Read ? "reads" : "writes";
}

std::string_view get_access_noun(AccessKind kind) {
  if (kind == AccessKind::Atomic) return "atomic update";
  return kind == AccessKind::Read ? "read" : "write";
}

std::string format_sentence(std::string clause) {
  clause[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(clause[0])));
  return clause + '.';
}

std::string format_source_line(const Program& program, Pc site) {
  const ptx::Location location = program.get_location(site);
  if (location.line == 0) return "an unknown line";
  if (location.file == program.get_location(program.functions.front().entry).file)
    return fmt::format("line {}", location.line);
  return fmt::format(
      "line {} of {}", location.line,
      std::filesystem::path(program.module->files[location.file].path).filename().string());
}

}  // namespace lanewise::sim
