#include "sim/check/race/lost_update.hpp"

#include <optional>
#include <utility>

#include "sim/check/finding_log.hpp"

namespace lanewise::sim {
namespace {

/// The maximum number of instructions between the load and the store of an update.
constexpr u32 kMaxUpdateLength = 128;

bool ends_update_search(const Op& op) {
  return op.kind == OpKind::Barrier || op.kind == OpKind::SyncWarp || op.kind == OpKind::Return ||
         op.kind == OpKind::Exit ||
         (op.kind == OpKind::Store && op.space != ptx::Space::Local &&
          op.space != ptx::Space::Param);
}

bool have_same_address(const Program& program, Pc a, Pc b) {
  return program.get_op(a).address_offset == program.get_op(b).address_offset &&
         program.get_op(a).operands[0] == program.get_op(b).operands[0] &&
         program.get_op_info(a).operands[0].register_name ==
             program.get_op_info(b).operands[0].register_name;
}

/// Returns the load of the element that `store` updates. A store that also depends on another
/// element of its shared array, as in a scan or a butterfly, is a stage of an algorithm that needs
/// barriers, and not an update.
std::optional<Pc> find_update_load(const Program& program, Pc store) {
  const SourceLine store_line(program, store);
  const std::optional<u32> array = program.get_op_info(store).shared_variable_index;
  std::optional<Pc> load;
  for (u32 distance = 1; distance <= store.value && distance <= kMaxUpdateLength; ++distance) {
    const Pc pc{store.value - distance};
    const Op& op = program.get_op(pc);
    const bool is_on_store_line = SourceLine(program, pc) == store_line;
    if (ends_update_search(op) || (op.kind == OpKind::Branch && !is_on_store_line)) break;
    if (op.kind != OpKind::Load) continue;
    if (have_same_address(program, pc, store)) {
      load = pc;
    } else if (array && program.get_op_info(pc).shared_variable_index == array) {
      return std::nullopt;
    }
  }
  return load;
}

/// Returns the source lines of the load and the store of the update that `access` is a part of.
/// Unrolling and inlining copy an update, so its instructions do not identify it.
std::optional<std::pair<SourceLine, SourceLine>> find_update_lines(const Program& program,
                                                                   Pc access) {
  Pc store = access;
  while (store.value + 1 < program.ops.size() && !ends_update_search(program.get_op(store)))
    ++store.value;
  if (program.get_op(store).kind != OpKind::Store) return std::nullopt;
  const std::optional<Pc> load = find_update_load(program, store);
  if (!load || (access != store && access != *load)) return std::nullopt;
  return std::pair(SourceLine(program, *load), SourceLine(program, store));
}

}  // namespace

bool is_lost_update(const Program& program, const Finding& race) {
  const auto lines = find_update_lines(program, race.locations.front().pc);
  return lines && lines == find_update_lines(program, race.locations.back().pc);
}

}  // namespace lanewise::sim
