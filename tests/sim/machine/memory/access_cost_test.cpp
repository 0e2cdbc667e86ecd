#include "sim/machine/memory/access_cost.hpp"

#include <fstream>
#include <sstream>

#include <doctest/doctest.h>

#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

Row<u32> make_strided_offsets(u32 stride) {
  Row<u32> offsets{};
  for (u32 lane = 0; lane < kWarpSize; ++lane) offsets[lane] = lane * stride;
  return offsets;
}

BankAccessCost compute_load_cost(u32 stride, u32 size, BankLayout layout = {}) {
  return count_bank_wavefronts(make_strided_offsets(stride), LaneMask::all(), size,
                               BankAccessKind::Load, layout);
}

TEST_CASE("the bank conflict model matches every access that Nsight Compute measured on an H100") {
  std::ifstream file(LANEWISE_SOURCE_DIR "/tests/sim/machine/memory/bank_wavefronts_h100.tsv");
  std::string line;
  std::getline(file, line);
  int row_count = 0;
  for (; std::getline(file, line); ++row_count) {
    std::istringstream fields(line);
    std::string operation;
    u32 size = 0;
    u32 expected_wavefronts = 0;
    fields >> operation >> size >> expected_wavefronts >> std::ws;
    Row<u32> offsets{};
    LaneMask lanes;
    std::string offset;
    for (u32 lane = 0; std::getline(fields, offset, ','); ++lane) {
      if (offset == "-") continue;
      offsets[lane] = std::stoul(offset);
      lanes |= LaneMask::from_lane(lane);
    }
    const BankAccessKind access_kind = operation == "ld"   ? BankAccessKind::Load
                                       : operation == "st" ? BankAccessKind::Store
                                                           : BankAccessKind::Matrix;
    if (access_kind == BankAccessKind::Matrix)
      lanes &= LaneMask::from_lane_count(8 * (operation.back() - '0'));
    INFO(line);
    CHECK(count_bank_wavefronts(offsets, lanes, size, access_kind, {}).wavefront_count ==
          expected_wavefronts);
  }
  CHECK(row_count == 917);
}

TEST_CASE("each lane is assigned a wavefront index") {
  const BankAccessCost cost = compute_load_cost(8, 4);
  CHECK(cost.wavefront_count == 2);
  CHECK(cost.ideal_wavefront_count == 1);
  CHECK(cost.wavefront_by_lane[15] == 0);
  CHECK(cost.wavefront_by_lane[16] == 1);
}

TEST_CASE("the bank count and bank width are configurable") {
  CHECK(compute_load_cost(4, 4, {16, 4}).wavefront_count == 2);
  CHECK(compute_load_cost(8, 4, {64, 4}).wavefront_count == 1);
  CHECK(compute_load_cost(8, 4, {32, 8}).wavefront_count == 1);
  CHECK(compute_load_cost(8, 8, {32, 8}).wavefront_count == 1);
  CHECK(compute_load_cost(256, 8, {32, 8}).wavefront_count == 32);
  CHECK(compute_load_cost(16, 16, {1, 4}).wavefront_count == 128);
}

TEST_CASE(
    "wavefront and sector counters stay correct when an instruction's access pattern changes") {
  auto kernel = test::TestKernel::from_cuda(R"(
    __global__ void k(int* out, int strides) {
      __shared__ volatile int s[1024];
      #pragma unroll 1
      for (int stride = 1; stride <= strides; ++stride) {
        s[threadIdx.x * stride] = 0;
        out[threadIdx.x + stride - 1] = 0;
      }
    })");
  const Simulation simulation = kernel.add_zeroed_buffer(64).add_scalar(4).run();
  CHECK(simulation.get_machine().get_counters().shared_wavefronts == 1 + 2 + 1 + 4);
  CHECK(simulation.get_machine().get_counters().ideal_shared_wavefronts == 4);
  CHECK(simulation.get_machine().get_counters().global_sectors == 4 + 5 + 5 + 5);
}

}  // namespace
}  // namespace lanewise::sim
