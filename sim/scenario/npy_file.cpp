#include "sim/scenario/npy_file.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>

#include "support/parse_unsigned.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

/// The magic string, a 2-byte version and a 2-byte header length. From version 2 the length has 4
/// bytes.
constexpr std::size_t kPreambleBytes = 10;

struct NpyDtype {
  std::string_view descriptor;
  Type type;
};
constexpr auto kDtypes = std::to_array<NpyDtype>({{"|i1", Type::S8},
                                                  {"|u1", Type::U8},
                                                  {"|b1", Type::U8},
                                                  {"<i2", Type::S16},
                                                  {"<u2", Type::U16},
                                                  {"<i4", Type::S32},
                                                  {"<u4", Type::U32},
                                                  {"<i8", Type::S64},
                                                  {"<u8", Type::U64},
                                                  {"<f2", Type::F16},
                                                  {"<f4", Type::F32},
                                                  {"<f8", Type::F64}});

/// Returns the text that follows `key` and its colon in `header`, which is a Python dictionary
/// literal.
std::string_view find_header_value(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos)
    throw InputError(fmt::format("the header has no key '{}'", key));
  return trim_whitespace(header.substr(colon + 1));
}

}  // namespace

TypedArray decode_npy(std::string_view bytes) {
  if (!bytes.starts_with(kNpyMagic) || bytes.size() < kPreambleBytes + 2)
    throw InputError("this is not a NumPy file");
  const std::size_t length_field_bytes = bytes[kNpyMagic.size()] == 1 ? 2 : 4;
  u32 header_bytes = 0;
  std::memcpy(&header_bytes, &bytes[kPreambleBytes - 2], length_field_bytes);
  bytes.remove_prefix(kPreambleBytes - 2 + length_field_bytes);
  if (header_bytes > bytes.size())
    throw InputError(fmt::format("the header is truncated: expected {} bytes, got {}", header_bytes,
                                 bytes.size()));
  const std::string_view header = bytes.substr(0, header_bytes);
  bytes.remove_prefix(header_bytes);

  const std::string_view descriptor = find_header_value(header, "descr");
  const auto* dtype = std::ranges::find_if(kDtypes, [&](const NpyDtype& candidate) {
    return descriptor.starts_with(fmt::format("'{}'", candidate.descriptor));
  });
  if (dtype == kDtypes.end()) {
    throw InputError(
        fmt::format("descr must be a little-endian integer or floating-point type, got {:.24}",
                    descriptor.substr(0, descriptor.find(','))));
  }

  std::string_view shape = find_header_value(header, "shape");
  shape = shape.substr(0, shape.find(')'));
  const auto make_shape_error = [&] {
    return InputError(
        fmt::format("shape must be a tuple of non-negative integers, got {:.60})", shape));
  };
  if (!shape.starts_with('(')) throw make_shape_error();
  Number element_count = 1;
  u32 nontrivial_dimension_count = 0;
  for (const std::string_view text : split_and_trim(shape.substr(1), ',')) {
    if (text.empty()) continue;
    const std::optional<u64> number = parse_unsigned(text);
    if (!number) throw make_shape_error();
    const u64 extent = *number;
    element_count *= extent;
    nontrivial_dimension_count += extent > 1 ? 1 : 0;
  }
  if (nontrivial_dimension_count > 1 &&
      !find_header_value(header, "fortran_order").starts_with("False")) {
    throw InputError(
        "the array is in Fortran order; save numpy.ascontiguousarray(a), or a.T for the transpose");
  }
  if (element_count * ptx::get_type_size(dtype->type) != bytes.size()) {
    throw InputError(fmt::format("the {} elements of the shape do not match the {} bytes of data",
                                 element_count, bytes.size()));
  }
  const auto data = std::as_bytes(std::span(bytes));
  return {dtype->type, {data.begin(), data.end()}};
}

std::string format_npy_header(const TypedArray& values) {
  const auto* dtype = std::ranges::find(kDtypes, values.type, &NpyDtype::type);
  if (dtype == kDtypes.end()) {
    throw InputError(fmt::format("NumPy has no type {}; use another extension to save raw bytes",
                                 ptx::get_name(values.type)));
  }
  constexpr std::size_t kHeaderBytes = 128 - kPreambleBytes;
  const std::string fields =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}", dtype->descriptor,
                  values.get_element_count());
  return fmt::format("{}\1{}{}{}{:<{}}\n", kNpyMagic, '\0', static_cast<char>(kHeaderBytes), '\0',
                     fields, kHeaderBytes - 1);
}

}  // namespace lanewise::sim
