#include "sim/machine/spin_detection.hpp"

#include <functional>
#include <string_view>

namespace lanewise::sim {
namespace {

template <class T>
u64 hash_bytes(const std::vector<T>& values) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

}  // namespace

void yield_group(const Machine& machine, const Warp& warp, LaneGroup& group) {
  u64 state_hash = hash_combine(group.pc.value, group.lanes.get_bits());
  for (const CallFrame& frame : group.call_stack)
    state_hash = hash_combine(state_hash, frame.call_pc.value);
  for (const u64 file_hash : {hash_bytes(warp.narrow_registers), hash_bytes(warp.wide_registers),
                              hash_bytes(warp.predicates), hash_bytes(warp.local_memory)}) {
    state_hash = hash_combine(state_hash, file_hash);
  }
  if (state_hash == group.spin.state_hash &&
      group.spin.memory_version == machine.get_memory_version()) {
    park_group(machine, group);
  }
  group.spin.state_hash = state_hash;
  group.spin.memory_version = machine.get_memory_version();
  group.yield_step = machine.get_step_count();
}

}  // namespace lanewise::sim
