// Instructions for which PTX specifies only an error bound. These implementations return the
// mathematical result, nearly always correctly rounded, whereas the GPU interpolates in a table.
// Special values behave as on the GPU.

#include <numbers>

#include "sim/isa/handler_lifting.hpp"
#include "sim/isa/small_floats.hpp"

namespace lanewise::sim {
namespace {

float compute_rcp(float a) { return 1 / a; }
float compute_sqrt(float a) { return std::sqrt(a); }
float compute_rsqrt(float a) { return static_cast<float>(1 / std::sqrt(double{a})); }

// The transcendental functions are evaluated as series, because a library call would not vectorize
// and they dominate softmax kernels.

/// Requires `x` in [-200, 200].
double compute_exp2_series(double x) {
  // Adding this constant leaves the nearest integer in the low bits.
  constexpr double kRoundingBias = 0x1.8p52;
  const double shifted = x + kRoundingBias;
  const double reduced = (x - (shifted - kRoundingBias)) * std::numbers::ln2;
  double sum = 1;
#pragma GCC unroll 9
  for (int term = 9; term > 0; --term) sum = 1 + sum * (reduced * (1.0 / term));
  return sum * std::bit_cast<double>((std::bit_cast<u64>(shifted) + 1023) << 52);
}

float compute_ex2(float a) {
  return static_cast<float>(compute_exp2_series(a < -200 ? -200 : a > 200 ? 200 : a));
}

float compute_tanh(float a) {
  const double x = std::abs(a) > 20 ? 20 : std::abs(a);
  const double decay = compute_exp2_series(-2 * std::numbers::log2e * x);
  // Near zero, `1 - decay` suffers catastrophic cancellation, so use the Taylor series.
  const double result = x < 0x1p-10 ? x - x * x * x * (1.0 / 3) : (1 - decay) / (1 + decay);
  return std::copysign(static_cast<float>(result), a);
}

float compute_lg2(float a) {
  // Range reduction: split off a power of two, leaving a significand in [sqrt(1/2), sqrt(2)).
  constexpr auto kSqrtHalfBits = std::bit_cast<u64>(std::numbers::sqrt2 / 2);
  const u64 biased_bits = std::bit_cast<u64>(double{a}) + (std::bit_cast<u64>(1.0) - kSqrtHalfBits);
  const double exponent =
      std::bit_cast<double>(std::bit_cast<u64>(0x1p52) | biased_bits >> 52) - (0x1p52 + 1023);
  const auto significand =
      std::bit_cast<double>((biased_bits & ((u64{1} << 52) - 1)) + kSqrtHalfBits);

  const double ratio = (significand - 1) / (significand + 1);
  double sum = 0;
#pragma GCC unroll 8
  for (int term = 15; term > 0; term -= 2) sum = 1.0 / term + sum * (ratio * ratio);
  const auto result = static_cast<float>(exponent + 2 * std::numbers::log2e * ratio * sum);
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  // Add instead of selecting: GCC would move the series into a branch, which it cannot vectorize
  // for AVX2.
  return result + (a > 0 ? (a == kInfinity ? a : 0) : a == 0 ? -kInfinity : kNan);
}

/// The GPU first converts the angle to revolutions in single precision, rounding toward zero, which
/// loses accuracy for large angles; this does the same. Returns |a| in revolutions, reduced to
/// [-0.5, 0.5].
double reduce_to_revolutions(float a) {
  constexpr auto kRevolutionsPerRadian = static_cast<float>(std::numbers::inv_pi / 2);
  constexpr u64 kExcessPrecisionMask = (u64{1} << 29) - 1;
  const auto revolutions = std::bit_cast<double>(
      std::bit_cast<u64>(double{std::abs(a)} * kRevolutionsPerRadian) & ~kExcessPrecisionMask);
  return revolutions - std::nearbyint(revolutions);
}

/// Requires `revolutions` in [-0.25, 0.25].
float compute_sin_series(double revolutions) {
  const double x = revolutions * (2 * std::numbers::pi);
  double sum = 1;
#pragma GCC unroll 8
  for (int term = 16; term > 0; term -= 2) sum = 1 - sum * (x * x * (1.0 / (term * (term + 1))));
  return static_cast<float>(x * sum);
}

float compute_sin(float a) {
  const double revolutions = reduce_to_revolutions(a);
  const double folded =
      std::abs(revolutions) > 0.25 ? std::copysign(0.5, revolutions) - revolutions : revolutions;
  return compute_sin_series(folded) * std::copysign(1.0F, a);
}

float compute_cos(float a) { return compute_sin_series(0.25 - std::abs(reduce_to_revolutions(a))); }

template <float (*Function)(float)>
float apply_to_f32(float a, Modifiers modifiers) {
  return finalize_result(Function(flush_subnormal(a, modifiers)), modifiers);
}

template <class Format, float (*Function)(float)>
u16 apply_to_half(u16 a, Modifiers modifiers) {
  return Format::finalize_result(Function(Format::read_operand(a, modifiers)), modifiers);
}

float divide_full(float a, float b, Modifiers modifiers) {
  return finalize_result(flush_subnormal(a, modifiers) / flush_subnormal(b, modifiers), modifiers);
}

/// `div.approx` multiplies by the reciprocal, which is zero if |b| exceeds 2^126.
float divide_approx(float a, float b, Modifiers modifiers) {
  const float signed_infinity = std::copysign(std::numeric_limits<float>::infinity(), b);
  return divide_full(a, std::abs(b) > 0x1p126F ? signed_infinity : b, modifiers);
}

double compute_rcp_f64(double a) { return 1 / a; }
double compute_rsqrt_f64(double a) { return finalize_result(1 / std::sqrt(a), {}, a); }

/// Reads and writes only the upper 32 bits, and flushes subnormals.
template <double (*Function)(double)>
double apply_to_upper_word(double a) {
  const auto truncate_to_upper_word = [](double value) {
    const u64 mask =
        std::abs(value) < std::numeric_limits<double>::min() ? u64{1} << 63 : ~u64{0} << 32;
    return std::bit_cast<double>(std::bit_cast<u64>(value) & mask);
  };
  const double result = Function(truncate_to_upper_word(a));
  return std::isnan(result) ? std::bit_cast<double>(0x7FFF'FFFF'0000'0000U)
                            : truncate_to_upper_word(result);
}

template <class Format, float (*Function)(float)>
void add_half_and_packed_rules(OpcodeTableBuilder& table, std::string_view syntax,
                               ErrorBound bound) {
  table.add({syntax, Format::kName}, "T = T", lift_scalar<apply_to_half<Format, Function>>, bound);
  table.add({syntax, Format::kPackedName}, "T = T",
            lift_scalar<apply_packed1<apply_to_half<Format, Function>>>, bound);
}

}  // namespace

void add_approximate_rules(OpcodeTableBuilder& table) {
  table.add({"div approx ftz? f32"}, "T = T T", lift_vectorized<divide_approx>, {.ulps = 2});
  table.add({"div full ftz? f32"}, "T = T T", lift_vectorized<divide_full>, {.ulps = 2});
  table.add({"rcp approx ftz? f32"}, "T = T", lift_vectorized<apply_to_f32<compute_rcp>>,
            {.ulps = 1});
  table.add({"sqrt approx ftz? f32"}, "T = T", lift_vectorized<apply_to_f32<compute_sqrt>>,
            {.ulps = 1});
  table.add({"rsqrt approx ftz? f32"}, "T = T", lift_vectorized<apply_to_f32<compute_rsqrt>>,
            {.ulps = 2});
  table.add({"ex2 approx ftz? f32"}, "T = T", lift_vectorized<apply_to_f32<compute_ex2>>,
            {.ulps = 2});
  table.add({"lg2 approx ftz? f32"}, "T = T", lift_vectorized<apply_to_f32<compute_lg2>>,
            {.ulps = 4, .absolute = 0x1p-22});
  table.add({"sin approx ftz? f32"}, "T = T", lift_vectorized<apply_to_f32<compute_sin>>,
            {.absolute = 0x1p-20});
  table.add({"cos approx ftz? f32"}, "T = T", lift_vectorized<apply_to_f32<compute_cos>>,
            {.absolute = 0x1p-20});
  table.add({"tanh approx f32"}, "T = T", lift_vectorized<apply_to_f32<compute_tanh>>,
            {.ulps = 256});

  table.add({"rsqrt approx f64"}, "T = T", lift_scalar<compute_rsqrt_f64>, {.ulps = 2});
  table.add({"rcp approx ftz f64"}, "T = T", lift_vectorized<apply_to_upper_word<compute_rcp_f64>>,
            {.ulps = u64{1} << 33});
  table.add({"rsqrt approx ftz f64"}, "T = T", lift_scalar<apply_to_upper_word<compute_rsqrt_f64>>,
            {.ulps = u64{1} << 33});

  add_half_and_packed_rules<F16, compute_ex2>(table, "ex2 approx", {.ulps = 1});
  add_half_and_packed_rules<Bf16, compute_ex2>(table, "ex2 approx ftz", {.ulps = 1});
  add_half_and_packed_rules<F16, compute_tanh>(table, "tanh approx", {.ulps = 1});
  add_half_and_packed_rules<Bf16, compute_tanh>(table, "tanh approx", {.ulps = 1});
}

}  // namespace lanewise::sim
