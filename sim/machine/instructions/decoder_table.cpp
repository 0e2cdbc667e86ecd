#include "sim/machine/instructions/instructions.hpp"

namespace lanewise::sim {

std::span<const MachineOpcode> get_machine_opcodes() {
  static constexpr auto kOpcodes = std::to_array<MachineOpcode>({
      {"mov", decode_move},
      {"cvta", decode_convert_address},
      {"isspacep", decode_is_space},
      {"ld", decode_load},
      {"ldu", decode_load},
      {"st", decode_store},
      {"atom", decode_atomic},
      {"red", decode_atomic},
      {"fence", decode_fence},
      {"membar", decode_fence},
      {"bra", decode_branch},
      {"brx", decode_indexed_branch},
      {"call", decode_call},
      {"ret", decode_return},
      {"exit", decode_exit},
      {"trap", decode_trap},
      {"bar", decode_barrier},
      {"barrier", decode_barrier},
      {"shfl", decode_shuffle},
      {"vote", decode_vote},
      {"match", decode_match},
      {"redux", decode_redux},
      {"activemask", decode_active_mask},
      {"elect", decode_elect},
      {"ldmatrix", decode_load_matrix},
      {"stmatrix", decode_store_matrix},
      {"wmma", decode_wmma},
      {"cp", decode_async_copy},
      {"mbarrier", decode_mbarrier},
      {"mapa", decode_map_address},
      {"getctarank", decode_block_rank},
      {"alloca", decode_alloca},
      {"stacksave", decode_stack_save},
      {"stackrestore", decode_stack_restore},
      {"nanosleep", decode_hint},
      {"prefetch", decode_hint},
      {"prefetchu", decode_hint},
      {"griddepcontrol", decode_hint},
  });
  return kOpcodes;
}

}  // namespace lanewise::sim
