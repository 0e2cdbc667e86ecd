#pragma once

#include "support/integer_types.hpp"

namespace lanewise::shim {

/// A lower bound on the bytes that the x86-64 instruction at `code` accesses in memory. It is exact
/// for unmasked moves, and for scalar integer and floating-point arithmetic. A page fault gives
/// only the first address.
u32 decode_access_size(const u8* code);

}  // namespace lanewise::shim
