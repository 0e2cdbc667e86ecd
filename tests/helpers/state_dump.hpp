#pragma once

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "sim/engine/simulation.hpp"

namespace lanewise::test {

template <class T>
std::size_t hash_vector(const std::vector<T>& data) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(data.data()), data.size() * sizeof(T)});
}

inline std::string dump_memory(const sim::GlobalMemory& memory) {
  std::string text;
  for (const sim::Allocation& allocation : memory.get_allocations()) {
    std::vector<std::byte> bytes(allocation.size());
    memory.read(allocation.get_base(), bytes);
    std::vector<u64> uninitialized_masks;
    const sim::ByteSet& uninitialized = allocation.get_uninitialized_bytes();
    // An empty set may have no bitmap to query.
    for (u64 offset = 0; offset < bytes.size() && !uninitialized.empty(); offset += 64) {
      uninitialized_masks.push_back(
          uninitialized.get_bits(offset, std::min<u64>(64, bytes.size() - offset)));
    }
    text += fmt::format("memory {:x} {:x}\n", hash_vector(bytes), hash_vector(uninitialized_masks));
  }
  return text;
}

/// Formats the observable state of `simulation`, except its resident blocks, so that two runs can
/// be compared.
inline std::string dump_results(const sim::Simulation& simulation) {
  const sim::Machine& machine = simulation.get_machine();
  const sim::ExecutionCounters& counters = machine.get_counters();
  std::string text = fmt::format(
      "status {}, {} blocks, counters {} {} {} {} {}\n{}{}", static_cast<int>(machine.get_status()),
      machine.get_started_block_count(), counters.warp_instructions, counters.thread_instructions,
      counters.shared_wavefronts, counters.ideal_shared_wavefronts, counters.global_sectors,
      dump_memory(machine.get_memory()), machine.get_printf_output());
  for (const sim::Finding& finding : simulation.get_findings()) {
    text += fmt::format("{} {} x{} at {}: {} {} {}\n", get_name(finding.severity),
                        get_name(finding.kind), finding.occurrence_count, finding.step,
                        finding.message, finding.reason, finding.fix);
    for (const sim::FindingLocation& location : finding.locations) {
      text += fmt::format("  {} {}\n", location.pc.value, location.label);
    }
  }
  return text;
}

/// Like `dump_results`, but includes the resident blocks.
inline std::string dump_state(const sim::Simulation& simulation) {
  std::string text = dump_results(simulation);
  for (const sim::Block& block : simulation.get_machine().get_blocks()) {
    text += fmt::format("block {} {:x}", block.id.value, hash_vector(block.shared_memory));
    for (const sim::Warp& warp : block.warps) {
      text += fmt::format(" {:x}/{:x}/{:x}/{:x}", hash_vector(warp.narrow_registers),
                          hash_vector(warp.wide_registers), hash_vector(warp.predicates),
                          hash_vector(warp.local_memory));
    }
    text += '\n';
  }
  return text;
}

}  // namespace lanewise::test
