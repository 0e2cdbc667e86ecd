#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ptx/types.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {

/// Represents every 64-bit integer and every double exactly.
using Number = long double;

/// Returns the element type that represents data of PTX type `type` (u32 for b32, f16 for f16x2),
/// if there is one.
std::optional<ptx::Type> to_element_type(ptx::Type type);

/// Calls `visitor` with a zero of the C++ type that corresponds to the element type `type`.
template <class Visitor>
auto visit_host_type(ptx::Type type, const Visitor& visitor) {
  using enum ptx::Type;
  switch (type) {
    case U8: return visitor(u8{});
    case U16: return visitor(u16{});
    case U32: return visitor(u32{});
    case U64: return visitor(u64{});
    case S8: return visitor(i8{});
    case S16: return visitor(i16{});
    case S32: return visitor(i32{});
    case S64: return visitor(i64{});
    case F16: return visitor(_Float16{});
    case Bf16: return visitor(__bf16{});
    case F32: return visitor(float{});
    case F64: return visitor(double{});
    default: throw InputError("unsupported element type " + std::string(ptx::get_name(type)));
  }
}

/// A host array of integers or floating-point numbers whose element type is chosen at run time.
struct TypedArray {
  ptx::Type type = ptx::Type::S32;
  std::vector<std::byte> bytes;

  u64 get_element_count() const { return bytes.size() / ptx::get_type_size(type); }
  Number get_number(u64 index) const;
  u64 get_bits(u64 index) const;
  /// Returns the shortest text that parses back to the same value.
  std::string format_element(u64 index) const;

  friend bool operator==(const TypedArray&, const TypedArray&) = default;
};

}  // namespace lanewise::sim
