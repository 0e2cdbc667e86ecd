#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

/// Decodes a kernel whose first instruction is `instruction`.
std::shared_ptr<const Program> decode_with_first(const std::string& instruction) {
  return test::TestKernel::from_ptx(R"(
    .func by_memory(.param .u32 x) { ret; }
    .func by_register(.reg .u32 %x) { ret; }
    .extern .func free(.param .u64 pointer);
    .entry k() {
      .reg .b32 %r<9>; .reg .b64 %rd; .reg .pred %p; .param .u32 argument;
      targets: .branchtargets END;
      )" + instruction + "; END: ret; }")
      .launch.program;
}

template <class Details>
Details decode_details(const std::string& instruction) {
  return decode_with_first(instruction)->ops.front().get_details<Details>();
}

TEST_CASE("modifiers are decoded into typed fields") {
  const Op load = decode_with_first("ld.acquire.gpu.global.v2.s16 {%r0, %r1}, [%rd]")->ops.front();
  CHECK(load.ordering == Ordering::Acquire);
  CHECK(load.scope == Scope::Device);
  CHECK(load.get_access_size() == 4);
  CHECK(load.is_sign_extended);

  const Op reduction = decode_with_first("red.global.or.b32 [%rd], 1")->ops.front();
  CHECK(reduction.atomic_operation == AtomicOperation::Or);
  CHECK(reduction.is_reduction);

  const auto barrier = decode_details<BarrierDetails>("barrier.red.or.pred %p, 1, 64, %p");
  CHECK(barrier.reduction == BarrierDetails::Reduction::Any);
  CHECK(barrier.has_thread_count);
  CHECK_FALSE(barrier.is_aligned);

  const auto wait = decode_details<AsyncCopyDetails>("cp.async.bulk.wait_group.read 3");
  CHECK(wait.is_bulk());
  CHECK(wait.operation == AsyncCopyDetails::Operation::WaitRead);
  CHECK(wait.max_pending_groups == 3);

  const auto arrival =
      decode_details<MbarrierDetails>("mbarrier.arrive_drop.expect_tx.shared.b64 %rd, [%r0], 16");
  CHECK(arrival.operation == MbarrierDetails::Operation::Arrive);
  CHECK(arrival.is_drop);
  CHECK(arrival.has_expect_tx);

  const auto mma = decode_details<MmaDetails>(
      "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%r0, %r1, %r2, %r3}, "
      "{%r4, %r5, %r6, %r7}, {%r4, %r5}, {%r0, %r1, %r2, %r3}");
  CHECK(mma.shape.row_count == 16);
  CHECK(mma.shape.column_count == 8);
  CHECK(mma.shape.depth == 256);
  CHECK(mma.element_types[1] == ptx::Type::B1);
}

TEST_CASE("an instruction's decoder chooses how it is block-batched") {
  using enum BatchMode;
  for (const auto& [instruction, expected] : std::vector<std::pair<std::string, BatchMode>>{
           {"add.u32 %r0, %r1, 1", AllWarps},
           {"ld.relaxed.gpu.global.u32 %r0, [%rd]", AllWarps},
           {"ld.acquire.gpu.global.u32 %r0, [%rd]", Abort},
           {"fence.acq_rel.cta", Skip},
           {"fence.acq_rel.gpu", Abort},
           {"match.any.sync.b32 %r0, %r1, -1", PerWarp},
           {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1]", PerFullWarp},
           {"bar.sync 0", Barrier},
           {"bar.sync 0, 64", Abort},
           {"@%p bar.sync 0", Abort},
           {"@%p bra END", Branch},
           {"brx.idx %r0, targets", Abort},
           {"call.uni by_memory, (argument)", Call},
           {"call.uni by_register, (argument)", Abort},
           {"exit", Exit},
           {"trap", Abort}}) {
    INFO(instruction);
    const Op op = decode_with_first(instruction)->ops.front();
    CHECK(op.kind != OpKind::Unsupported);
    CHECK(op.batch_mode == expected);
  }
}

TEST_CASE("an unsupported instruction names its reason") {
  for (const auto& [instruction, expected] : std::vector<std::pair<std::string, std::string>>{
           {"wgmma.fence.sync.aligned", "the opcode wgmma is not implemented"},
           {"add.u32 %r0, %r1",
            "no supported form of add has these modifiers and an operand count of 2"},
           {"st.const.u32 [%rd], 1", "cannot store to the read-only .const state space"},
           {"ld.global.v4.u64 {%rd, %rd, %rd, %rd}, [%rd]",
            "the access size must be at most 16 bytes, got 32"},
           {"ld.global.u32 %r0", "the operand count must be 2, got 1"},
           {"ld.global.sideways.u32 %r0, [%rd]", "the modifier .sideways is not supported"},
           {"atom.global.inc.u64 %rd, [%rd], 1",
            "no supported form of this atomic operation has type .u64"},
           {"bar 0", "one of the modifiers .sync, .arrive, .red is required"},
           {"vote.all.pred %p, %p", "the modifier .sync is required"},
           {"match.any.sync.f32 %r0, %r1, -1", "the type must be .b32 or .b64, got .f32"},
           {"cp.async.ca.shared.global [%r0], [%rd], 12", "cp-size must be 4, 8 or 16, got 12"},
           {"mov.u32 %r0, %pm0", "special register %pm0 is not implemented"},
           {"call.uni free", "the argument count of free must be 1, got 0"}}) {
    const std::string mnemonic = instruction.substr(0, instruction.find(' '));
    CHECK(decode_with_first(instruction)->op_infos.front().unsupported_reason ==
          fmt::format("{} ({})", mnemonic, expected));
  }
}

}  // namespace
}  // namespace lanewise::sim
