#include "ptx/legacy_intrinsics.hpp"

#include <fmt/format.h>

namespace lanewise::ptx {
namespace {

bool calls_function(std::string_view source, std::string_view name) {
  for (auto position = source.find(name); position != std::string_view::npos;
       position = source.find(name, position + 1)) {
    const auto next = source.find_first_not_of(" \t", position + name.size());
    if (next != std::string_view::npos && source[next] == '(') return true;
  }
  return false;
}

}  // namespace

std::string make_legacy_intrinsic_macros(std::string_view source) {
  std::string macros;
  for (const char* name :
       {"__shfl", "__shfl_up", "__shfl_down", "__shfl_xor", "__ballot", "__any", "__all"}) {
    if (!calls_function(source, name)) continue;
    macros += fmt::format(
        "#ifdef __CUDA_ARCH__\n"
        "#define {0}(...) {0}_sync(({{ unsigned {1}; asm volatile(\"{{ .reg .b32 {1}; "
        "activemask.b32 {1}; mov.b32 %0, {1}; }}\" : \"=r\"({1})); {1}; }}), __VA_ARGS__)\n"
        "#endif\n",
        name, kLegacyMaskRegister);
  }
  return macros;
}

}  // namespace lanewise::ptx
