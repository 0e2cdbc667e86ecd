// Warp-level matrix instructions: mma and movmatrix.

#include <span>

#include <fmt/format.h>

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/tensor_core.hpp"

namespace lanewise::sim {
namespace {

/// A is `row_count` by `depth`, and B is `depth` by 8.
struct MmaShape {
  u32 row_count;
  u32 depth;
};

/// The number of values of `Format` that are packed in one register.
template <class Format>
constexpr u32 kValuesPerRegister = Format::kWidth >= 32 ? 1 : 32 / Format::kWidth;

/// Reads element `index` of each lane's fragment, which occupies the registers starting at `slots`.
template <class Format>
auto read_fragment(const Registers& registers, const Slot* slots, u32 index) {
  using Word = std::conditional_t<Format::kWidth == 64, u64, u32>;
  const Row<Word>& words = registers.get_row<Word>(slots[index / kValuesPerRegister<Format>]);
  Row<decltype(Format::decode(0))> values;
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    values[lane] =
        Format::decode(words[lane] >> (index % kValuesPerRegister<Format> * Format::kWidth));
  return values;
}

/// A quad of four consecutive lanes shares a row of A, C and D and a column of B. Calls
/// `visitor(lane, quad, quad_lane)`, where `quad` is that row or column and `quad_lane` is the
/// lane's index in its quad.
template <class Visitor>
void for_each_quad_lane(Visitor visitor) {
#pragma GCC unroll 1
  for (u32 quad = 0; quad < kWarpSize / 4; ++quad) {
    for (u32 quad_lane = 0; quad_lane < 4; ++quad_lane)
      visitor(4 * quad + quad_lane, quad, quad_lane);
  }
}

template <class Factor>
using TileFor = MmaTile<decltype(Factor::decode(0)), 16 * kValuesPerRegister<Factor>>;

/// The depth of value `index` of a quad's first lane, in A or B. Successive lanes of the quad hold
/// successive runs of one register's values.
template <class Format>
constexpr std::size_t get_depth_index(u32 index) {
  constexpr u32 kRunLength = kValuesPerRegister<Format>;
  return index / kRunLength * 4 * kRunLength + index % kRunLength;
}

template <class A>
void load_a(TileFor<A>& tile, const Registers& registers, const Slot* slots) {
  constexpr u32 kRunLength = kValuesPerRegister<A>;
  const u32 row_group_count = tile.row_count / 8;
  for (u32 i = 0; i < tile.depth / 4; ++i) {
    for (std::size_t row_group = 0; row_group < row_group_count; ++row_group) {
      const auto values = read_fragment<A>(
          registers, slots,
          (i / kRunLength * row_group_count + row_group) * kRunLength + i % kRunLength);
      const std::size_t k = get_depth_index<A>(i);
      for_each_quad_lane([&](u32 lane, u32 row, u32 quad_lane) {
        tile.a[row_group * 8 + row][k + quad_lane * kRunLength] = values[lane];
      });
    }
  }
}

template <class B>
void load_b(TileFor<B>& tile, const Registers& registers, const Slot* slots) {
  for (u32 i = 0; i < tile.depth / 4; ++i) {
    const auto values = read_fragment<B>(registers, slots, i);
    const std::size_t k = get_depth_index<B>(i);
    for_each_quad_lane([&](u32 lane, u32 column, u32 quad_lane) {
      tile.b[k + quad_lane * kValuesPerRegister<B>][column] = values[lane];
    });
  }
}

template <class C>
using AccumulatorRow = TileRow<decltype(C::decode(0))>;

/// In C and D, each lane of a quad holds two columns of every eighth row.
template <class C>
void load_c(std::span<AccumulatorRow<C>> rows, const Registers& registers, const Slot* slots) {
  for (std::size_t i = 0; i < rows.size() / 4; ++i) {
    const auto values = read_fragment<C>(registers, slots, i);
    for_each_quad_lane([&](u32 lane, u32 row, u32 quad_lane) {
      rows[i / 2 * 8 + row][quad_lane * 2 + i % 2] = values[lane];
    });
  }
}

template <class D>
void store_d(std::span<AccumulatorRow<D>> rows, const Registers& registers, const Slot* slots) {
  using Value = decltype(D::decode(0));
  using Word = decltype(D::encode(Value{}));
  for (std::size_t i = 0; i < rows.size() / 4; ++i) {
    Row<Value> values;
    for_each_quad_lane([&](u32 lane, u32 row, u32 quad_lane) {
      values[lane] = rows[i / 2 * 8 + row][quad_lane * 2 + i % 2];
    });
    Row<Word>& words = registers.get_row<Word>(slots[i / kValuesPerRegister<D>]);
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const Word bits = D::encode(values[lane]);
      words[lane] = i % kValuesPerRegister<D> == 0 ? bits : words[lane] | bits << 16;
    }
  }
}

template <class Accumulator, class Tile>
void accumulate_tile(Tile& tile, Modifiers modifiers) {
  Accumulator::accumulate(tile, modifiers);
}

/// Computes D = A * B + C. Each stage is dispatched separately, so that it is compiled once for all
/// the type combinations that share it.
template <class A, class B, class C, class Accumulator>
[[gnu::noinline]] void execute_mma(const Registers& registers, const Slot* operands,
                                   Modifiers modifiers, MmaShape shape, CpuLevel level) {
  const u32 row_group_count = shape.row_count / 8;
  const u32 k_step_count = shape.depth / (4 * kValuesPerRegister<A>);
  const Slot* a_slots = operands + 2 * row_group_count / kValuesPerRegister<C>;
  const Slot* b_slots = a_slots + row_group_count * k_step_count;
  const Slot* c_slots = b_slots + k_step_count;

  TileFor<A> tile;
  tile.row_count = shape.row_count;
  tile.depth = shape.depth;
  const std::span accumulators = std::span(tile.accumulators).first(shape.row_count);
  const ScopedRoundingMode rounding(modifiers);
  CpuDispatch<load_a<A>>::get_function(level)(tile, registers, a_slots);
  CpuDispatch<load_b<B>>::get_function(level)(tile, registers, b_slots);
  CpuDispatch<load_c<C>>::get_function(level)(accumulators, registers, c_slots);
  CpuDispatch<accumulate_tile<Accumulator, TileFor<A>>>::get_function(level)(tile, modifiers);
  CpuDispatch<store_d<C>>::get_function(level)(accumulators, registers, operands);
}

template <class A, class B, class C, class Accumulator>
struct MmaRuleBuilder {
  OpcodeTableBuilder& table;
  std::string_view options;

  template <u32 Rows, u32 Depth, CpuLevel Level>
  static void run(const Registers& registers, const Slot* operands, u32 modifiers, LaneMask) {
    execute_mma<A, B, C, Accumulator>(registers, operands, {modifiers}, {Rows, Depth}, Level);
  }

  template <u32 Rows, u32 Depth>
  void add_shape() const {
    const u32 k_step_count = Depth / (4 * kValuesPerRegister<A>);
    const std::string accumulator_operand =
        fmt::format("{}*{}", C::kRegisterType, Rows / 4 / kValuesPerRegister<C>);
    table.add({"mma sync aligned", fmt::format("m{}n8k{}", Rows, Depth), "row col", options,
               C::kName, A::kName, B::kName, C::kName},
              fmt::format("warp {0} = {1}*{2} {1}*{3} {0}", accumulator_operand, A::kRegisterType,
                          Rows / 8 * k_step_count, k_step_count),
              [](u32, CpuLevel level) -> ComputeHandlers {
                if (level == CpuLevel::Avx512) return {run<Rows, Depth, CpuLevel::Avx512>};
                if (level == CpuLevel::Avx2) return {run<Rows, Depth, CpuLevel::Avx2>};
                return {run<Rows, Depth, CpuLevel::Baseline>};
              });
  }
};

template <class Input, class Sum>
void add_float_mma_rules(OpcodeTableBuilder& table) {
  const MmaRuleBuilder<Input, Input, Sum, AlignedAccumulator<Input, Sum>> builder{table};
  builder.template add_shape<16, 4 * kValuesPerRegister<Input>>();
  builder.template add_shape<16, 8 * kValuesPerRegister<Input>>();
}

template <class A, class B>
void add_integer_mma_rules(OpcodeTableBuilder& table, std::string_view options = "satfinite?") {
  const MmaRuleBuilder<A, B, IntegerFormat<32, true>, IntegerAccumulator> builder{table, options};
  builder.template add_shape<8, 4 * kValuesPerRegister<A>>();
  builder.template add_shape<16, 4 * kValuesPerRegister<A>>();
  builder.template add_shape<16, 8 * kValuesPerRegister<A>>();
}

template <u32 Width>
void add_mixed_sign_mma_rules(OpcodeTableBuilder& table) {
  add_integer_mma_rules<IntegerFormat<Width, false>, IntegerFormat<Width, false>>(table);
  add_integer_mma_rules<IntegerFormat<Width, false>, IntegerFormat<Width, true>>(table);
  add_integer_mma_rules<IntegerFormat<Width, true>, IntegerFormat<Width, false>>(table);
  add_integer_mma_rules<IntegerFormat<Width, true>, IntegerFormat<Width, true>>(table);
}

template <class A, class B>
void add_fp8_mma_rules(OpcodeTableBuilder& table) {
  MmaRuleBuilder<A, B, F32Format, Fp8Accumulator<F32Format>>{table}.template add_shape<16, 32>();
  MmaRuleBuilder<A, B, F16Format, Fp8Accumulator<F16Format>>{table}.template add_shape<16, 32>();
}

void execute_movmatrix(const Registers& registers, const Slot* operands, u32, LaneMask) {
  const auto matrix =
      std::bit_cast<std::array<TileRow<u16>, 8>>(registers.get_row<u32>(operands[1]));
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const u32 row = lane % 4 * 2;
    registers.get_row<u32>(operands[0])[lane] =
        matrix[row][lane / 4] | u32{matrix[row + 1][lane / 4]} << 16;
  }
}

}  // namespace

void add_matrix_rules(OpcodeTableBuilder& table) {
  add_float_mma_rules<F16Format, F16Format>(table);
  add_float_mma_rules<F16Format, F32Format>(table);
  add_float_mma_rules<Bf16Format, F32Format>(table);
  add_float_mma_rules<Tf32Format, F32Format>(table);
  add_fp8_mma_rules<E4m3Format, E4m3Format>(table);
  add_fp8_mma_rules<E4m3Format, E5m2Format>(table);
  add_fp8_mma_rules<E5m2Format, E4m3Format>(table);
  add_fp8_mma_rules<E5m2Format, E5m2Format>(table);

  const MmaRuleBuilder<F64Format, F64Format, F64Format, F64Accumulator> f64_builder{table,
                                                                                    "rn|rz|rm|rp?"};
  f64_builder.add_shape<8, 4>();
  f64_builder.add_shape<16, 4>();
  f64_builder.add_shape<16, 8>();
  f64_builder.add_shape<16, 16>();

  add_mixed_sign_mma_rules<8>(table);
  add_mixed_sign_mma_rules<4>(table);
  add_integer_mma_rules<IntegerFormat<1, false>, IntegerFormat<1, false>>(table, "and|xor popc");

  table.add({"movmatrix sync aligned m8n8 trans b16"}, "warp b32 = b32",
            [](u32, CpuLevel) { return ComputeHandlers{execute_movmatrix}; });
}

}  // namespace lanewise::sim
