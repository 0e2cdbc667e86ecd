#include "sim/isa/cpu_dispatch.hpp"

namespace lanewise::sim {

CpuLevel detect_cpu_level() {
#ifdef LANEWISE_ONLY_CPU_LEVEL
  return CpuLevel{LANEWISE_ONLY_CPU_LEVEL};
#else
  if (__builtin_cpu_supports("x86-64-v4")) return CpuLevel::Avx512;
  return __builtin_cpu_supports("x86-64-v3") ? CpuLevel::Avx2 : CpuLevel::Baseline;
#endif
}

}  // namespace lanewise::sim
