#pragma once

// Lifts a scalar function to a handler for the 32 lanes of a warp. The function's parameters are
// the instruction's sources in order (bool for a predicate), optionally followed by Modifiers. It
// returns the destination, a std::array of destinations, or WithCarry. It runs in the instruction's
// rounding mode.

#include <array>
#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>

#include "sim/isa/modifiers.hpp"
#include "sim/isa/opcode_table_builder.hpp"
#include "sim/isa/scoped_rounding_mode.hpp"

namespace lanewise::sim {

template <class T>
struct WithCarry {
  T value;
  bool carry;
};

/// The element type of the register row that stores a T.
template <class T>
using RowElement = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
constexpr T from_element(RowElement<T> element) {
  if constexpr (sizeof(T) >= 4) {
    return std::bit_cast<T>(element);
  } else {
    return static_cast<T>(element);
  }
}

template <class T>
constexpr RowElement<T> to_element(T value) {
  if constexpr (sizeof(T) >= 4) {
    return std::bit_cast<RowElement<T>>(value);
  } else {
    return static_cast<u32>(+value);
  }
}

namespace lifting {

/// Returns all ones if `lane` is active, and zero otherwise.
template <class T, bool AllActive>
RowElement<T> make_select_mask(LaneMask active, u32 lane) {
  return AllActive || (active.get_bits() & kLaneBits[lane]) != 0 ? ~RowElement<T>{0} : 0;
}

template <class T>
struct SourceReader {
  SourceReader(const Registers& registers, const Slot* slot, Modifiers)
      : row(registers.get_row<RowElement<T>>(*slot).data()) {}
  /// A floating-point source reads as zero in an inactive lane. A stale integer there would be a
  /// subnormal, which is many times slower on some processors.
  template <bool AllActive>
  T read_lane(u32 lane, LaneMask active) const {
    return from_element<T>(row[lane] & make_select_mask < T,
                           AllActive || !std::is_floating_point_v < T >> (active, lane));
  }
  const RowElement<T>* row;
};

template <>
struct SourceReader<bool> {
  SourceReader(const Registers& registers, const Slot* slot, Modifiers)
      : bits(registers.get_predicate(*slot).get_bits()) {}
  template <bool AllActive>
  bool read_lane(u32 lane, LaneMask) const {
    return (bits & kLaneBits[lane]) != 0;
  }
  u32 bits;
};

template <>
struct SourceReader<Modifiers> {
  SourceReader(const Registers&, const Slot*, Modifiers value) : modifiers(value) {}
  template <bool AllActive>
  Modifiers read_lane(u32, LaneMask) const {
    return modifiers;
  }
  Modifiers modifiers;
};

/// Writes one lane of a result. `carry_slot` is the slot that follows the sources.
template <class T>
void write_result(const Registers& registers, const Slot* slot, const Slot*, u32 lane, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    registers.set_predicate(*slot, LaneMask(value ? ~0U : 0U), LaneMask::from_lane(lane));
  } else {
    registers.get_row<RowElement<T>>(*slot)[lane] = to_element(value);
  }
}

template <class T, std::size_t N>
void write_result(const Registers& registers, const Slot* slots, const Slot* carry_slot, u32 lane,
                  std::array<T, N> values) {
  for (std::size_t i = 0; i < N; ++i)
    write_result(registers, slots + i, carry_slot, lane, values[i]);
}

template <class T>
void write_result(const Registers& registers, const Slot* slot, const Slot* carry_slot, u32 lane,
                  WithCarry<T> result) {
  write_result(registers, slot, carry_slot, lane, result.value);
  write_result(registers, carry_slot, carry_slot, lane, result.carry);
}

template <class T, class U>
void write_result(const Registers& registers, const Slot* slots, const Slot* carry_slot, u32 lane,
                  std::pair<T, U> values) {
  write_result(registers, slots, carry_slot, lane, values.first);
  write_result(registers, slots + 1, carry_slot, lane, values.second);
}

template <class Result>
inline constexpr std::size_t kDestinationCount = 1;
template <class T, std::size_t N>
inline constexpr std::size_t kDestinationCount<std::array<T, N>> = N;
template <class T, class U>
inline constexpr std::size_t kDestinationCount<std::pair<T, U>> = 2;

/// Receives a result for each of the 32 lanes and stores those of the active lanes.
template <class T>
struct DestinationWriter {
  DestinationWriter(const Registers& registers, const Slot* slot)
      : row(registers.get_row<RowElement<T>>(*slot).data()) {}
  template <bool AllActive>
  void write_lane(u32 lane, T value, LaneMask active) {
    const RowElement<T> select_mask = make_select_mask<T, AllActive>(active, lane);
    row[lane] = (to_element(value) & select_mask) | (row[lane] & ~select_mask);
  }
  void commit(const Registers&, const Slot*, LaneMask) const {}
  RowElement<T>* row;
};

template <>
struct DestinationWriter<bool> {
  DestinationWriter(const Registers&, const Slot*) {}
  template <bool AllActive>
  void write_lane(u32 lane, bool value, LaneMask) {
    row[lane] = value ? ~0U : 0U;
  }
  void commit(const Registers& registers, const Slot* slot, LaneMask active) const {
    u32 bits = 0;
    for (u32 lane = 0; lane < kWarpSize; ++lane) bits |= row[lane] & kLaneBits[lane];
    registers.set_predicate(*slot, LaneMask(bits), active);
  }
  Row<u32> row;
};

template <class T>
struct DestinationWriter<std::array<T, 2>> {
  DestinationWriter(const Registers& registers, const Slot* slots)
      : first(registers, slots), second(registers, slots + 1) {}
  template <bool AllActive>
  void write_lane(u32 lane, std::array<T, 2> values, LaneMask active) {
    first.template write_lane<AllActive>(lane, values[0], active);
    second.template write_lane<AllActive>(lane, values[1], active);
  }
  void commit(const Registers&, const Slot*, LaneMask) const {}
  DestinationWriter<T> first, second;
};

template <class Result, class... Args>
auto deduce_argument_indices(Result (*)(Args...)) -> std::index_sequence_for<Args...>;

template <auto Function, class Indices = decltype(deduce_argument_indices(Function))>
struct LiftedFunction;

template <class Result, class... Args, Result (*Function)(Args...), std::size_t... I>
struct LiftedFunction<Function, std::index_sequence<I...>> {
  static constexpr bool kTakesModifiers = (std::is_same_v<Args, Modifiers> || ...);
  static constexpr std::size_t kOperandCount =
      kDestinationCount<Result> + sizeof...(Args) - kTakesModifiers;

  /// Computes the active lanes one at a time.
  static void run_scalar(const Registers& registers, const Slot* operands, u32 modifier_bits,
                         LaneMask active) {
    const Modifiers modifiers{kTakesModifiers ? modifier_bits : 0};
    const ScopedRoundingMode rounding(modifiers);
    const Slot* sources = operands + kDestinationCount<Result>;
    const Slot* carry_slot = sources + sizeof...(Args) - kTakesModifiers;
    [&](SourceReader<Args>... source) {
      for (const u32 lane : active) {
        write_result(registers, operands, carry_slot, lane,
                     Function(source.template read_lane<true>(lane, active)...));
      }
    }(SourceReader<Args>(registers, sources + I, modifiers)...);
  }

  /// Computes all 32 lanes in a vectorizable loop.
  template <bool AllActive>
  static void compute_all_lanes(const Registers& registers, const Slot* operands, LaneMask active,
                                SourceReader<Args>... source) {
    DestinationWriter<Result> destination(registers, operands);
    // Two rows are either identical or disjoint, so there is no dependency between lanes.
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      destination.template write_lane<AllActive>(
          lane, Function(source.template read_lane<AllActive>(lane, active)...), active);
    }
    destination.commit(registers, operands, active);
  }

  /// Fast path for doubles that omits NaN payload propagation, which costs more than the
  /// arithmetic. Returns false without writing `destination` if any result is a NaN.
  static bool try_compute_without_nans(Row<u64>& destination, SourceReader<Args>... source) {
    Row<u64> results;
    u64 nan_mask = 0;
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      const double result = Function(source.template read_lane<true>(lane, LaneMask::all())...);
      results[lane] = to_element(result);
      nan_mask |= std::isnan(result) ? ~u64{0} : 0;
    }
    if (nan_mask != 0) return false;
    blend_row(destination, results, LaneMask::all());
    return true;
  }

  static void run_vectorized(const Registers& registers, const Slot* operands, u32 modifier_bits,
                             LaneMask active) {
    const Modifiers modifiers{kTakesModifiers ? modifier_bits : 0};
    const ScopedRoundingMode rounding(modifiers);
    const Slot* sources = operands + kDestinationCount<Result>;
    if (active.is_full()) [[likely]] {
      if constexpr (std::is_same_v<Result, double> && kTakesModifiers) {
        if (try_compute_without_nans(
                registers.get_row<u64>(*operands),
                SourceReader<Args>(registers, sources + I, {modifier_bits | kIgnoreNanPayload})...))
          return;
      }
      compute_all_lanes<true>(registers, operands, LaneMask::all(),
                              SourceReader<Args>(registers, sources + I, modifiers)...);
    } else {
      compute_all_lanes<false>(registers, operands, active,
                               SourceReader<Args>(registers, sources + I, modifiers)...);
    }
  }

  template <u32 ModifierBits>
  static void run_specialized(const Registers& registers, const Slot* operands, u32,
                              LaneMask active) {
    run_vectorized(registers, operands, ModifierBits, active);
  }
};

template <auto Function, class Indices = decltype(deduce_argument_indices(Function))>
struct LiftedPredicateFunction;

template <auto Function, std::size_t... I>
struct LiftedPredicateFunction<Function, std::index_sequence<I...>> {
  static void run(const Registers& registers, const Slot* operands, u32, LaneMask active) {
    const LaneMask result(Function(registers.get_predicate(operands[1 + I]).get_bits()...));
    registers.set_predicate(operands[0], result, active);
  }
};

template <ComputeHandler Handler, std::size_t OperandCount>
void run_on_each_warp(const Registers* registers, const Slot* operand_slots, u32 modifiers,
                      const BlockMask& active) {
  // Copy the slots, so that the compiler knows that no result store aliases them.
  const auto operands = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<Slot, OperandCount>{
        Slot{operand_slots[I].offset, operand_slots[I].file, operand_slots[I].is_negated}...};
  }(std::make_index_sequence<OperandCount>{});
  for (const u32 warp : active.warps)
    Handler(registers[warp], operands.data(), modifiers, active.lanes[warp]);
}

template <auto Function, ComputeHandler Handler>
ComputeHandlers get_handlers_for_level(CpuLevel level) {
  return {
      CpuDispatch<Handler>::get_function(level),
      CpuDispatch<run_on_each_warp<Handler, LiftedFunction<Function>::kOperandCount>>::get_function(
          level)};
}

}  // namespace lifting

/// For rare instructions: one small scalar handler for every CPU level and all modifiers.
template <auto Function>
ComputeHandlers lift_scalar(u32, CpuLevel) {
  return {&lifting::LiftedFunction<Function>::run_scalar};
}

/// Vectorized handlers for each CPU level. `Function` must be fully inlinable and safe on any
/// operand values.
template <auto Function>
ComputeHandlers lift_vectorized(u32, CpuLevel level) {
  return lifting::get_handlers_for_level<Function,
                                         &lifting::LiftedFunction<Function>::run_vectorized>(level);
}

/// Vectorized handlers specialized for each of the `CommonModifiers`, and the scalar handler for
/// other modifiers.
template <auto Function, u32... CommonModifiers>
ComputeHandlers lift_specialized([[maybe_unused]] u32 modifiers, [[maybe_unused]] CpuLevel level) {
  using Lifted = lifting::LiftedFunction<Function>;
  ComputeHandlers handlers{&Lifted::run_scalar};
  ((handlers = modifiers == CommonModifiers
                   ? lifting::get_handlers_for_level<
                         Function, &Lifted::template run_specialized<CommonModifiers>>(level)
                   : handlers),
   ...);
  return handlers;
}

/// lift_vectorized if `ShouldVectorize`, and lift_scalar otherwise.
template <bool ShouldVectorize, auto Function>
ComputeHandlers lift_vectorized_if(u32 modifiers, CpuLevel level) {
  if constexpr (ShouldVectorize) {
    return lift_vectorized<Function>(modifiers, level);
  } else {
    return lift_scalar<Function>(modifiers, level);
  }
}

/// For logic on predicates: `Function` is a bitwise function of u32 masks, which computes the
/// entire warp at once.
template <auto Function>
ComputeHandlers lift_bitwise(u32, CpuLevel) {
  constexpr ComputeHandler kHandler = &lifting::LiftedPredicateFunction<Function>::run;
  return {kHandler,
          lifting::run_on_each_warp<kHandler, lifting::LiftedFunction<Function>::kOperandCount>};
}

}  // namespace lanewise::sim
