#include <algorithm>

#include "sim/machine/cluster_position.hpp"
#include "sim/machine/execution.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "sim/machine/spin_detection.hpp"

namespace lanewise::sim {
namespace {

template <class Generator>
constexpr Row<u32> generate_row(Generator generator) {
  Row<u32> row{};
  for (u32 lane = 0; lane < kWarpSize; ++lane) row[lane] = generator(lane);
  return row;
}

SpecialRegisterValue make_uniform(u64 value) { return {nullptr, value}; }

template <u32 Axis>
SpecialRegisterValue read_thread_index(Execution& execution) {
  return {&execution.get_thread_indices(Axis)};
}

SpecialRegisterValue read_lane_index(Execution& /*execution*/) {
  static constexpr Row<u32> kIndices = generate_row([](u32 lane) { return lane; });
  return {&kIndices};
}

template <u32 Dim3::* Axis>
SpecialRegisterValue read_block_size(Execution& execution) {
  return make_uniform(execution.get_launch().block.*Axis);
}

template <u32 Dim3::* Axis>
SpecialRegisterValue read_block_index(Execution& execution) {
  return make_uniform(execution.block.coordinates.*Axis);
}

template <u32 Dim3::* Axis>
SpecialRegisterValue read_grid_size(Execution& execution) {
  return make_uniform(execution.get_launch().grid.*Axis);
}

template <Dim3 ClusterPosition::* Field, u32 Dim3::* Axis>
SpecialRegisterValue read_cluster_field(Execution& execution) {
  return make_uniform(ClusterPosition(execution.get_launch(), execution.block).*Field.*Axis);
}

/// Cooperative groups read the grid barrier's address from `%envreg1` and `%envreg2`, and abort if
/// it is zero.
template <u32 Shift>
SpecialRegisterValue read_workspace_address(Execution& execution) {
  return make_uniform(execution.get_launch().is_cooperative
                          ? static_cast<u32>(execution.get_or_allocate_workspace().value >> Shift)
                          : 0);
}

template <bool IncludeLower, bool IncludeSelf, bool IncludeHigher>
SpecialRegisterValue read_lane_mask(Execution& /*execution*/) {
  static constexpr Row<u32> kMasks = generate_row([](u32 lane) {
    const u32 lane_bit = kLaneBits[lane];
    return (IncludeLower ? lane_bit - 1 : 0) | (IncludeSelf ? lane_bit : 0) |
           (IncludeHigher ? ~(lane_bit | (lane_bit - 1)) : 0);
  });
  return {&kMasks};
}

/// Simulated time advances by one tick per warp instruction.
template <u32 Shift>
SpecialRegisterValue read_clock(Execution& execution) {
  prevent_parking(execution.get_group());  // The loop may be waiting for time to pass.
  return make_uniform(execution.get_counters().warp_instructions >> Shift);
}

struct SpecialRegister {
  std::string_view name;
  SpecialRegisterValue (*read)(Execution& execution);
};

constexpr auto kSpecialRegisters = std::to_array<SpecialRegister>({
    {"tid.x", read_thread_index<0>},
    {"tid.y", read_thread_index<1>},
    {"tid.z", read_thread_index<2>},
    {"ntid.x", read_block_size<&Dim3::x>},
    {"ntid.y", read_block_size<&Dim3::y>},
    {"ntid.z", read_block_size<&Dim3::z>},
    {"ctaid.x", read_block_index<&Dim3::x>},
    {"ctaid.y", read_block_index<&Dim3::y>},
    {"ctaid.z", read_block_index<&Dim3::z>},
    {"nctaid.x", read_grid_size<&Dim3::x>},
    {"nctaid.y", read_grid_size<&Dim3::y>},
    {"nctaid.z", read_grid_size<&Dim3::z>},
    {"laneid", read_lane_index},
    {"warpid", [](Execution& execution) { return make_uniform(execution.warp_id.value); }},
    {"nwarpid",
     [](Execution&) {
       return make_uniform(kDeviceSpec.max_threads_per_multiprocessor / kWarpSize);
     }},
    {"smid",
     [](Execution& execution) {
       return make_uniform(execution.block.id.value % kDeviceSpec.multiprocessor_count);
     }},
    {"nsmid", [](Execution&) { return make_uniform(kDeviceSpec.multiprocessor_count); }},
    {"clusterid.x", read_cluster_field<&ClusterPosition::cluster_index, &Dim3::x>},
    {"clusterid.y", read_cluster_field<&ClusterPosition::cluster_index, &Dim3::y>},
    {"clusterid.z", read_cluster_field<&ClusterPosition::cluster_index, &Dim3::z>},
    {"nclusterid.x", read_cluster_field<&ClusterPosition::cluster_count, &Dim3::x>},
    {"nclusterid.y", read_cluster_field<&ClusterPosition::cluster_count, &Dim3::y>},
    {"nclusterid.z", read_cluster_field<&ClusterPosition::cluster_count, &Dim3::z>},
    {"cluster_ctaid.x", read_cluster_field<&ClusterPosition::index_in_cluster, &Dim3::x>},
    {"cluster_ctaid.y", read_cluster_field<&ClusterPosition::index_in_cluster, &Dim3::y>},
    {"cluster_ctaid.z", read_cluster_field<&ClusterPosition::index_in_cluster, &Dim3::z>},
    {"cluster_nctaid.x", read_cluster_field<&ClusterPosition::cluster_size, &Dim3::x>},
    {"cluster_nctaid.y", read_cluster_field<&ClusterPosition::cluster_size, &Dim3::y>},
    {"cluster_nctaid.z", read_cluster_field<&ClusterPosition::cluster_size, &Dim3::z>},
    {"cluster_ctarank",
     [](Execution& execution) {
       return make_uniform(ClusterPosition(execution.get_launch(), execution.block).get_rank());
     }},
    {"cluster_nctarank",
     [](Execution& execution) {
       return make_uniform(execution.get_launch().get_cluster_size().count());
     }},
    {"envreg1", read_workspace_address<32>},
    {"envreg2", read_workspace_address<0>},
    {"reserved_smem_offset_1", [](Execution&) { return make_uniform(kSharedStart / 2); }},
    {"lanemask_eq", read_lane_mask<false, true, false>},
    {"lanemask_lt", read_lane_mask<true, false, false>},
    {"lanemask_le", read_lane_mask<true, true, false>},
    {"lanemask_gt", read_lane_mask<false, false, true>},
    {"lanemask_ge", read_lane_mask<false, true, true>},
    {"clock", read_clock<0>},
    {"clock64", read_clock<0>},
    {"clock_hi", read_clock<32>},
    {"globaltimer", read_clock<0>},
    {"globaltimer_lo", read_clock<0>},
    {"globaltimer_hi", read_clock<32>},
    {"dynamic_smem_size",
     [](Execution&
            execution) { return make_uniform(execution.get_launch().dynamic_shared_bytes); }},
});

}  // namespace

std::optional<SpecialRegisterId> find_special_register(std::string_view name) {
  const auto* found = std::ranges::find(kSpecialRegisters, name, &SpecialRegister::name);
  if (found == kSpecialRegisters.end()) return std::nullopt;
  return SpecialRegisterId{static_cast<u32>(found - kSpecialRegisters.begin())};
}

bool is_clock_register(SpecialRegisterId special_register) {
  const auto read = kSpecialRegisters[special_register.value].read;
  return read == read_clock<0> || read == read_clock<32>;
}

SpecialRegisterValue read_special_register(Execution& execution,
                                           SpecialRegisterId special_register) {
  SpecialRegisterValue value;
  dispatch_at_site<kDispatchSiteCount / 4>(special_register.value, [&] {
    value = kSpecialRegisters[special_register.value].read(execution);
  });
  return value;
}

}  // namespace lanewise::sim
