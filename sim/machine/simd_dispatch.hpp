#pragma once

#include "sim/isa/cpu_dispatch.hpp"

namespace lanewise::sim {

/// Like CpuDispatch, but returns `fallback` for CpuLevel::Baseline. It is for fast paths that are
/// slow to compile, and that a general handler can replace.
template <auto Body>
decltype(Body) select_simd_function([[maybe_unused]] CpuLevel level, decltype(Body) fallback) {
  if constexpr (is_compiled(CpuLevel::Avx512)) {
    if (level == CpuLevel::Avx512)
      return CpuDispatch<Body>::template get_version<CpuLevel::Avx512>();
  }
  if constexpr (is_compiled(CpuLevel::Avx2)) {
    if (level == CpuLevel::Avx2) return CpuDispatch<Body>::template get_version<CpuLevel::Avx2>();
  }
  return fallback;
}

}  // namespace lanewise::sim
