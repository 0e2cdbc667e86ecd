#include "sim/machine/remaining_work.hpp"

namespace lanewise::sim {

// Lanes that returned early may still have to execute a store that the compiler has tail-merged
// with one after the barrier. Such a store has no location of its own, so it inherits the previous
// op's.
bool has_remaining_work(const Program& program, Pc reconvergence_pc) {
  for (Pc pc = reconvergence_pc;; ++pc.value) {
    const Op& op = program.get_op(pc);
    if (op.kind == OpKind::Exit || op.kind == OpKind::Return) return false;
    if (op.kind == OpKind::Compute || op.space == ptx::Space::Param) continue;
    const ptx::Location location = program.get_location(pc);
    const bool is_merged_store =
        location.line == 0 || (reconvergence_pc.value != 0 &&
                               location == program.get_location({reconvergence_pc.value - 1}));
    if (op.kind != OpKind::Store || !is_merged_store) return true;
  }
}

}  // namespace lanewise::sim
