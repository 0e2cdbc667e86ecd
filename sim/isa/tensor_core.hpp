#pragma once

// The arithmetic of `mma`, independent of the layout of fragments across lanes. PTX does not
// specify the order and precision of accumulation; this matches the H100.

#include <array>

#include "sim/isa/small_floats.hpp"

namespace lanewise::sim {

/// A row of B, C or D.
template <class T>
using TileRow = std::array<T, 8>;

/// Not unrolled, so that the columns become the elements of a vector.
template <class Body>
void for_each_column(Body body) {
#pragma GCC unroll 1
  for (std::size_t column = 0; column < 8; ++column) body(column);
}

// An element format has a name, a width in bits, the type of the registers that hold it, and a
// `decode` for the low bits of a word. Accumulator formats also have `encode`. Floating-point
// formats define their smallest normal value.

template <u32 Width, bool Signed>
struct IntegerFormat {
  static constexpr u32 kWidth = Width;
  static constexpr std::string_view kRegisterType = "b32";
  static constexpr std::string_view kName = Width == 32  ? "s32"
                                            : Width == 8 ? (Signed ? "s8" : "u8")
                                            : Width == 4 ? (Signed ? "s4" : "u4")
                                                         : "b1";
  static i32 decode(u32 word) {
    const u32 left_aligned = word << (32 - Width);
    return Signed ? static_cast<i32>(left_aligned) >> (32 - Width)
                  : static_cast<i32>(left_aligned >> (32 - Width));
  }
  static u32 encode(i32 value) { return static_cast<u32>(value); }
};

struct F64Format {
  static constexpr u32 kWidth = 64;
  static constexpr std::string_view kName = "f64", kRegisterType = "f64";
  static double decode(u64 word) { return std::bit_cast<double>(word); }
  static u64 encode(double value) { return std::bit_cast<u64>(value); }
};

struct F32Format {
  static constexpr u32 kWidth = 32;
  static constexpr std::string_view kName = "f32", kRegisterType = "f32";
  static constexpr float kMinNormal = 0x1p-126F;
  static float decode(u32 word) { return std::bit_cast<float>(word); }
  static u32 encode(float sum) { return std::bit_cast<u32>(finalize_result(sum, {})); }
  /// Rounds toward zero, but overflows to infinity.
  static u32 round(double sum) {
    const double overflowed = std::abs(sum) < 0x1p128 ? sum : sum * 0x1p1000;
    return SmallFloat<8, 23>::narrow(overflowed, {kRz});
  }
};

struct Tf32Format {
  static constexpr u32 kWidth = 32;
  static constexpr std::string_view kName = "tf32", kRegisterType = "tf32";
  static constexpr float kMinNormal = F32Format::kMinNormal;
  static float decode(u32 word) { return F32Format::decode(word & ~0x1FFFU); }
};

struct F16Format {
  static constexpr u32 kWidth = 16;
  static constexpr std::string_view kName = "f16", kRegisterType = "f16x2";
  static constexpr float kMinNormal = 0x1p-14F;
  static float decode(u32 word) { return F16::widen(word); }
  static u32 encode(float sum) { return F16::narrow(sum, {}); }
  static u32 round(double sum) { return F16::narrow(sum, {}); }
};

struct Bf16Format {
  static constexpr u32 kWidth = 16;
  static constexpr std::string_view kName = "bf16", kRegisterType = "bf16x2";
  static constexpr float kMinNormal = F32Format::kMinNormal;
  static float decode(u32 word) { return F32Format::decode(word << 16); }
};

/// Eight-bit floats are multiplied as f16.
template <class Format>
struct Fp8Format {
  static constexpr u32 kWidth = 8;
  static constexpr std::string_view kName = Format::kPackedName.substr(0, 4), kRegisterType = "b32";
  static float decode(u32 word) { return Format::widen(word); }
};
using E4m3Format = Fp8Format<E4m3>;
using E5m2Format = Fp8Format<E5m2>;

/// The operands and accumulators of one `mma`. Only the first `row_count` rows and `depth` values
/// along the depth are used.
template <class T, std::size_t MaxDepth>
struct MmaTile {
  u32 row_count = 0;
  u32 depth = 0;
  std::array<std::array<T, MaxDepth>, 16> a;
  std::array<TileRow<T>, MaxDepth> b;
  std::array<TileRow<T>, 16> accumulators;
};

/// Returns the power of two that the exponent field of `value` encodes, or zero if `value` is zero
/// or not finite.
template <class Format>
float get_exponent_scale(float value) {
  const auto power = std::bit_cast<float>(std::bit_cast<u32>(value) & 0x7F80'0000U);
  return value == 0 || !std::isfinite(value) ? 0 : std::max(power, Format::kMinNormal);
}

/// Returns `1 / power` without a division. `power` must be a power of two.
inline double invert_power_of_two(double power) {
  return std::bit_cast<double>(2 * std::bit_cast<u64>(1.0) - std::bit_cast<u64>(power));
}

/// The exact products and the accumulator are truncated to 25 bits below the largest exponent among
/// them, added exactly, and rounded once. `FixedPoint` holds the sum of the truncated products.
template <class Input, class Sum, class FixedPoint, std::size_t MaxDepth>
void add_aligned_products(MmaTile<float, MaxDepth>& tile) {
  using Product = std::conditional_t<std::is_same_v<Input, F16Format>, float, double>;
  std::array<TileRow<float>, MaxDepth> b_scales;
  for (u32 k = 0; k < tile.depth; ++k)
    for_each_column(
        [&](std::size_t n) { b_scales[k][n] = get_exponent_scale<Input>(tile.b[k][n]); });
  // Each pass covers all rows, so that consecutive operations do not depend on each other.
  const auto for_each_row = [&](auto step) {
    for (std::size_t row = 0; row < tile.row_count; ++row) step(row);
  };

  std::array<TileRow<Product>, 16> max_scales;
  std::array<TileRow<float>, 16> sum_scales;
  for_each_row([&](std::size_t row) {
    std::array<float, MaxDepth> a_scales;
    for (u32 k = 0; k < tile.depth; ++k) a_scales[k] = get_exponent_scale<Input>(tile.a[row][k]);
    TileRow<Product> row_max{};
    for (u32 k = 0; k < tile.depth; ++k) {
      for_each_column([&](std::size_t n) {
        const Product scale = Product{a_scales[k]} * b_scales[k][n];
        row_max[n] = scale > row_max[n] ? scale : row_max[n];
      });
    }
    max_scales[row] = row_max;
    for_each_column([&](std::size_t n) {
      sum_scales[row][n] = get_exponent_scale<Sum>(tile.accumulators[row][n]);
    });
  });

  std::array<TileRow<double>, 16> fixed_scale;
  std::array<TileRow<Product>, 16> product_fixed_scale;
  for_each_row([&](std::size_t row) {
    for_each_column([&](std::size_t n) {
      const double scale = std::max<double>(sum_scales[row][n], max_scales[row][n]);
      fixed_scale[row][n] = 0x1p25 * invert_power_of_two(scale > 0x1p-133 ? scale : 0x1p-133);
      // The scale overflows a float only if no product is finite and nonzero.
      constexpr double kMaxProduct = std::numeric_limits<Product>::max();
      product_fixed_scale[row][n] = static_cast<Product>(
          fixed_scale[row][n] < kMaxProduct ? fixed_scale[row][n] : kMaxProduct);
    });
  });

  std::array<TileRow<FixedPoint>, 16> fixed_sums;
  for_each_row([&](std::size_t row) {
    TileRow<FixedPoint> sum{};
    for (u32 k = 0; k < tile.depth; ++k) {
      for_each_column([&](std::size_t n) {
        const Product scaled = Product{tile.a[row][k]} * tile.b[k][n] * product_fixed_scale[row][n];
        sum[n] +=
            static_cast<FixedPoint>(std::is_integral_v<FixedPoint> ? scaled : std::trunc(scaled));
      });
    }
    fixed_sums[row] = sum;
  });
  for_each_row([&](std::size_t row) {
    for_each_column([&](std::size_t n) {
      const double total =
          std::trunc(tile.accumulators[row][n] * fixed_scale[row][n]) + fixed_sums[row][n];
      // A zero result is always +0.
      tile.accumulators[row][n] =
          Sum::decode(Sum::round(total * invert_power_of_two(fixed_scale[row][n]))) + 0.0F;
    });
  });
}

// Each of the following types adds A * B to the accumulators of a tile.

template <class Input, class Sum>
struct AlignedAccumulator {
  template <std::size_t MaxDepth>
  static void accumulate(MmaTile<float, MaxDepth>& tile, Modifiers) {
    u32 has_non_finite = 0;
    for (u32 row = 0; row < tile.row_count; ++row) {
      for (u32 k = 0; k < tile.depth; ++k) has_non_finite |= std::isfinite(tile.a[row][k]) ? 0 : 1;
    }
    for (u32 k = 0; k < tile.depth; ++k)
      for_each_column(
          [&](std::size_t n) { has_non_finite |= std::isfinite(tile.b[k][n]) ? 0 : 1; });
    // There are at most 16 products, each below 2^27 in fixed point, so the sum fits in an i32.
    if (has_non_finite == 0) return add_aligned_products<Input, Sum, i32>(tile);
    add_aligned_products<Input, Sum, double>(tile);
  }
};

/// Performs two f16 matrix products, over the low and the high half of each register. The
/// accumulator is added last.
template <class Sum>
struct Fp8Accumulator {
  template <std::size_t MaxDepth>
  static void accumulate(MmaTile<float, MaxDepth>& tile, Modifiers modifiers) {
    MmaTile<float, 16> f16_tile{tile.row_count, 16};
    for (const u32 first : {0, 2}) {
      for (u32 k = 0; k < f16_tile.depth; ++k) {
        const u32 source_k = k / 2 * 4 + first + k % 2;
        for (u32 row = 0; row < tile.row_count; ++row) f16_tile.a[row][k] = tile.a[row][source_k];
        f16_tile.b[k] = tile.b[source_k];
      }
      AlignedAccumulator<F16Format, Sum>::accumulate(f16_tile, modifiers);
    }
    for (u32 row = 0; row < tile.row_count; ++row)
      for_each_column(
          [&](std::size_t n) { tile.accumulators[row][n] += f16_tile.accumulators[row][n]; });
  }
};

struct F64Accumulator {
  template <std::size_t MaxDepth>
  static void accumulate(MmaTile<double, MaxDepth>& tile, Modifiers modifiers) {
    for (u32 row = 0; row < tile.row_count; ++row) {
      TileRow<double>& sums = tile.accumulators[row];
      for (u32 k = 0; k < tile.depth; ++k) {
        for_each_column([&](std::size_t n) {
          sums[n] = multiply_add_floats(tile.a[row][k], tile.b[k][n], sums[n], modifiers);
        });
      }
    }
  }
};

/// Single-bit operands are combined with `and`, which equals their product, or with `xor`.
struct IntegerAccumulator {
  template <std::size_t MaxDepth>
  static void accumulate(MmaTile<i32, MaxDepth>& tile, Modifiers modifiers) {
    for (u32 row = 0; row < tile.row_count; ++row) {
      TileRow<i32> products{};
      for (u32 k = 0; k < tile.depth; ++k) {
        const i32 a = tile.a[row][k];
        for_each_column([&](std::size_t n) {
          products[n] += modifiers.has(kXor) ? a ^ tile.b[k][n] : a * tile.b[k][n];
        });
      }
      for_each_column([&](std::size_t n) {
        const i64 sum = i64{tile.accumulators[row][n]} + products[n];
        tile.accumulators[row][n] =
            modifiers.has(kSatFinite) ? saturate<i32>(sum) : static_cast<i32>(sum);
      });
    }
  }
};

}  // namespace lanewise::sim
