#pragma once

#include <string>
#include <string_view>

namespace lanewise::ptx {

/// The name of the register that holds the member mask supplied to a legacy warp intrinsic.
inline constexpr std::string_view kLegacyMaskRegister = "legacy_mask";

/// CUDA has removed `__shfl`, `__ballot`, `__any` and `__all`. Returns macros that redefine those
/// that `source` calls as their `_sync` forms on the active mask, which is their original behavior.
/// Empty if `source` calls none.
std::string make_legacy_intrinsic_macros(std::string_view source);

}  // namespace lanewise::ptx
