#include "tests/sim/check/race/random_kernel.hpp"

#include <algorithm>
#include <bit>
#include <random>
#include <vector>

#include <fmt/format.h>

namespace lanewise::test {
namespace {

constexpr u32 kRegionCount = 12;
constexpr u32 kRegionBytes = 1024;
constexpr u32 kFlagOffset = kRegionCount * kRegionBytes;

class RandomKernelGenerator {
 public:
  RandomKernelGenerator(u32 seed, RandomKernel& kernel) : random_(seed), kernel_(kernel) {}

  void generate() {
    emit(fmt::format(R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry mixed(.param .u64 data) {{
.reg .pred %p<3>; .reg .b32 %tid_, %lane, %warp, %block, %bit, %a, %v; .reg .b64 %g, %ga, %w;
.shared .align 16 .b8 tile[{}];
ld.param.u64 %g, [data]; cvta.to.global.u64 %g, %g;
mov.u32 %tid_, %tid.x; mov.u32 %block, %ctaid.x;
and.b32 %lane, %tid_, 31; shr.u32 %warp, %tid_, 5; shl.b32 %bit, 1, %lane;)",
                     RandomKernel::kBufferBytes));
    // Each region gets two or three accesses, at random positions among the synchronization
    // statements.
    std::vector<u32> statements(40, kRegionCount);
    for (u32 region = 0; region < kRegionCount; ++region) {
      statements.insert(statements.end(), 2 + random_below(2), region);
    }
    for (u32 index = statements.size(); index > 1; --index) {
      std::swap(statements[index - 1], statements[random_below(index)]);
    }
    for (const u32 region : statements) {
      if (region == kRegionCount) {
        emit_synchronization();
      } else {
        emit_access(region);
      }
    }
    emit("ret; }");
  }

 private:
  u32 random_below(std::size_t count) { return static_cast<u32>(random_() % count); }
  template <class T>
  T pick_one(std::initializer_list<T> choices) {
    return choices.begin()[random_below(choices.size())];
  }
  void emit(const std::string& lines) { kernel_.ptx_text += lines + '\n'; }
  std::string pick_scope() { return pick_one({"cta", "gpu", "gpu"}); }

  /// Sets %p0 in the threads selected by `lane_mask`, `warp_mask` and `block_mask`.
  void emit_guard(u32 lane_mask, u32 warp_mask, u32 block_mask) {
    emit(fmt::format("and.b32 %a, %bit, {}; setp.ne.u32 %p0, %a, 0;", lane_mask));
    for (const auto& [mask, index_register] :
         {std::pair(warp_mask, "%warp"), std::pair(block_mask, "%block")}) {
      emit(fmt::format("shr.u32 %a, {}, {}; and.b32 %a, %a, 1; setp.ne.and.u32 %p0, %a, 0, %p0;",
                       mask, index_register));
    }
  }
  u32 pick_warp_mask() { return pick_one({1U, 1U, 1U, 2U, 2U, 4U}); }

  void emit_access(u32 region) {
    const bool is_shared = region % 2 == 0;
    const u32 lane_mask = pick_one({1U, 1U, 2U, 2U, 4U, 6U, 0xFFU, 0x5555'5555U, ~0U});
    const u32 warp_mask = pick_warp_mask();
    emit_guard(lane_mask, warp_mask, is_shared ? 1 : pick_one({1U, 1U, 2U}));
    const u32 size = pick_one({1U, 2U, 4U, 4U, 4U, 4U, 8U});
    const int stride = std::has_single_bit(lane_mask) ? 0 : pick_one({1, 1, 1, 2, -1, 0});
    const u32 lane_xor = pick_one({0U, 0U, 0U, 1U, 5U});
    const u32 start = region * kRegionBytes + 376 + size * pick_one({0U, 0U, 0U, 1U});
    emit(fmt::format("xor.b32 %a, %lane, {}; mad.lo.s32 %a, %a, {}, {};", lane_xor,
                     stride * static_cast<int>(size), start));
    emit(is_shared ? "mov.u32 %v, tile; add.u32 %a, %a, %v;"
                   : "cvt.u64.u32 %ga, %a; add.u64 %ga, %ga, %g;");
    emit("mad.lo.u32 %v, %block, 96, %tid_; cvt.u64.u32 %w, %v;");

    const std::string space = is_shared ? "shared" : "global";
    const std::string address = is_shared ? "[%a]" : "[%ga]";
    const std::string value = size == 8 ? "%w" : "%v";
    const std::string relaxed = ".relaxed." + pick_scope();
    const auto ordering = pick_one<std::string>({"", "", "", "", ".volatile", relaxed});
    const u32 choice = random_below(7);
    kernel_.region_by_line[std::ranges::count(kernel_.ptx_text, '\n') + 1] = region;
    if (choice == 0 && size >= 4) {
      emit(fmt::format("@%p0 atom{}.{}.add.u{} {}, {}, 1;", relaxed, space, size * 8, value,
                       address));
    } else if (choice < 4) {
      emit(fmt::format("@%p0 st{}.{}.u{} {}, {};", ordering, space, size * 8, address, value));
    } else {
      emit(fmt::format("@%p0 ld{}.{}.u{} {}, {};", ordering, space, size * 8, value, address));
    }
  }

  void emit_synchronization() {
    const u32 choice = random_below(40);
    if (choice == 0) {
      emit("bar.sync 0;");
    } else if (choice < 4 && next_barrier_ < 16) {
      const u32 first_warp = random_below(3);
      const u32 second_warp = (first_warp + 1 + random_below(2)) % 3;
      emit_guard(~0U, 1U << first_warp, 3);
      emit(fmt::format("@%p0 bar.{} {}, 64;", pick_one({"arrive", "sync"}), next_barrier_));
      emit_guard(~0U, 1U << second_warp, 3);
      emit(fmt::format("@%p0 bar.sync {}, 64;", next_barrier_++));
    } else if (choice < 11) {
      const u32 members = pick_one({3U, 5U, 6U, 0xFEU, 0xFFFFU, ~0U});
      emit_guard(members, pick_warp_mask(), 3);
      emit(fmt::format("@%p0 bar.warp.sync {};", members));
    } else {
      const u32 lane_mask = pick_one({1U, 1U, 2U, 4U, 7U});
      const u32 warp_mask = pick_warp_mask();
      emit_guard(lane_mask, warp_mask, pick_one({1U, 2U, 3U, 3U}));
      emit(choice < 20 ? fmt::format("@%p0 fence.sc.{};", pick_scope()) : make_flag_access());
    }
  }

  std::string make_flag_access() {
    const bool is_shared = random_below(4) == 0;
    const std::string scope_and_space = pick_scope() + (is_shared ? ".shared" : ".global");
    const std::string flag = fmt::format("[{}+{}]", is_shared ? "tile" : "%g", kFlagOffset);
    switch (random_below(6)) {
      case 0:
        return fmt::format("@%p0 st.{}.{}.u32 {}, 1;", pick_one({"relaxed", "release"}),
                           scope_and_space, flag);
      case 1:
        return fmt::format("@%p0 red.{}.{}.add.u32 {}, 1;", pick_one({"relaxed", "release"}),
                           scope_and_space, flag);
      case 2:
      case 3:
        return fmt::format("@%p0 ld.{}.{}.u32 %v, {};", pick_one({"relaxed", "acquire"}),
                           scope_and_space, flag);
      default:
        return fmt::format("@%p0 atom.{}.{}.add.u32 %v, {}, 1;",
                           pick_one({"relaxed", "acquire", "release", "acq_rel"}), scope_and_space,
                           flag);
    }
  }

  std::mt19937 random_;
  RandomKernel& kernel_;
  u32 next_barrier_ = 1;
};

}  // namespace

RandomKernel::RandomKernel(u32 seed) { RandomKernelGenerator(seed, *this).generate(); }

}  // namespace lanewise::test
