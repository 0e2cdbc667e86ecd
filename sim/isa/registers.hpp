#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "sim/isa/lane_mask.hpp"

namespace lanewise::sim {

/// The register file that stores an operand. Values of up to 32 bits occupy a Row<u32> (Narrow),
/// 64-bit values a Row<u64> (Wide), and predicates a LaneMask. An instruction reads only the low
/// bits of its type and writes an entire element, sign-extended for signed types and zero-extended
/// otherwise.
enum class RegisterFile : u8 {
  Narrow,
  Wide,
  Predicate,
  Constant,  // immediates, already in the representation that the instruction reads
  Scratch,   // sinks, and operands staged from a special or wider register
};

/// The location of an operand in the register files.
struct Slot {
  /// In bytes from the start of the register file.
  u32 offset = 0;
  RegisterFile file = RegisterFile::Scratch;
  /// For a predicate read as `!p`.
  bool is_negated = false;

  friend bool operator==(const Slot&, const Slot&) = default;
};

/// Copies the `active` lanes of `source` to `destination`.
template <class T>
[[gnu::always_inline]] inline void blend_row(Row<T>& destination, const Row<T>& source,
                                             LaneMask active) {
  if (active.is_full()) [[likely]] {
    for (u32 lane = 0; lane < kWarpSize; ++lane) destination[lane] = source[lane];
    return;
  }
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    const T select_mask = (active.get_bits() & kLaneBits[lane]) != 0 ? ~T{0} : T{0};
    destination[lane] = (source[lane] & select_mask) | (destination[lane] & ~select_mask);
  }
}

/// A view of the registers of one call frame of one warp. Rows are 64-byte aligned.
struct Registers {
  std::array<std::byte*, 5> files{};

  /// T is u32 or u64.
  template <class T>
  Row<T>& get_row(Slot slot) const {
    return *reinterpret_cast<Row<T>*>(get_address(slot));
  }

  LaneMask get_predicate(Slot slot) const {
    return *reinterpret_cast<const LaneMask*>(get_address(slot)) ^
           LaneMask(slot.is_negated ? ~0U : 0U);
  }

  void set_predicate(Slot slot, LaneMask value, LaneMask active) const {
    LaneMask& stored = *reinterpret_cast<LaneMask*>(get_address(slot));
    stored = (stored - active) | (value & active);
  }

 private:
  std::byte* get_address(Slot slot) const {
    return files[static_cast<std::size_t>(slot.file)] + slot.offset;
  }
};

}  // namespace lanewise::sim
