#pragma once

#include "support/integer_types.hpp"

namespace lanewise::sim {

enum class CpuLevel : u8 { Baseline, Avx2, Avx512 };

// LANEWISE_ONLY_CPU_LEVEL is the index of the one level to compile, which shortens the build.
#if !defined(__x86_64__) && !defined(LANEWISE_ONLY_CPU_LEVEL)
#define LANEWISE_ONLY_CPU_LEVEL 0
#endif

constexpr bool is_compiled([[maybe_unused]] CpuLevel level) {
#ifdef LANEWISE_ONLY_CPU_LEVEL
  return level == CpuLevel{LANEWISE_ONLY_CPU_LEVEL};
#else
  return true;
#endif
}

/// Returns the highest level that this processor and this build support.
CpuLevel detect_cpu_level();

/// Function multiversioning: compiles `Body` once per CpuLevel, with all its callees inlined. It
/// uses target attributes instead of per-file flags, so that the linker cannot give baseline code
/// an AVX copy of a shared inline function. Without `hot`, GCC optimizes deeply nested branches for
/// size, which makes them slow.
template <auto Body>
struct CpuDispatch;

template <class Result, class... Args, Result (*Body)(Args...)>
struct CpuDispatch<Body> {
  [[gnu::hot, gnu::flatten]] static Result run_baseline(Args... args) { return Body(args...); }

#ifdef __x86_64__
  [[gnu::hot, gnu::flatten,
    gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt")]] static Result run_avx2(Args... args) {
    return Body(args...);
  }

  [[gnu::hot, gnu::flatten,
    gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512cd,fma,f16c,bmi,bmi2,lzcnt,popcnt")]]
  static Result run_avx512(Args... args) {
    return Body(args...);
  }
#endif

  static auto get_function([[maybe_unused]] CpuLevel level) -> Result (*)(Args...) {
#ifdef LANEWISE_ONLY_CPU_LEVEL
    return get_version<CpuLevel{LANEWISE_ONLY_CPU_LEVEL}>();
#else
    if (level == CpuLevel::Avx512) return get_version<CpuLevel::Avx512>();
    return level == CpuLevel::Avx2 ? get_version<CpuLevel::Avx2>()
                                   : get_version<CpuLevel::Baseline>();
#endif
  }

  template <CpuLevel Level>
  static auto get_version() -> Result (*)(Args...) {
    if constexpr (Level == CpuLevel::Avx512) {
      return &CpuDispatch::run_avx512;
    } else if constexpr (Level == CpuLevel::Avx2) {
      return &CpuDispatch::run_avx2;
    } else {
      return &run_baseline;
    }
  }
};

}  // namespace lanewise::sim
