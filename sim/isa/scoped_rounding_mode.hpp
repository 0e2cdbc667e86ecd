#pragma once

#include <cfenv>

#include "sim/isa/modifiers.hpp"

namespace lanewise::sim {

/// Sets this thread's floating-point rounding mode from `modifiers` for the lifetime of the object.
/// The compiler is unaware of the change, so operands must be loaded, and results stored, within
/// that lifetime.
class ScopedRoundingMode {
 public:
  explicit ScopedRoundingMode(Modifiers modifiers) : rounding_(modifiers.get_rounding()) {
    if (rounding_ == 0) return;
    set_mode(rounding_ == kRz ? FE_TOWARDZERO : rounding_ == kRm ? FE_DOWNWARD : FE_UPWARD);
  }
  ~ScopedRoundingMode() {
    if (rounding_ != 0) set_mode(FE_TONEAREST);
  }
  ScopedRoundingMode(const ScopedRoundingMode&) = delete;
  ScopedRoundingMode& operator=(const ScopedRoundingMode&) = delete;

 private:
  static void set_mode(u32 mode) {
    asm volatile("" ::: "memory");
#ifdef __x86_64__
    // std::fesetround also sets the x87 unit, which is slow. MXCSR has the same field, 3 bits
    // higher.
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~(u32{FE_TOWARDZERO} << 3U)) | mode << 3U);
#else
    std::fesetround(static_cast<int>(mode));
#endif
    asm volatile("" ::: "memory");
  }

  u32 rounding_;
};

}  // namespace lanewise::sim
