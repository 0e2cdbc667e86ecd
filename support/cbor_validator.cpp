#include "support/cbor_validator.hpp"

namespace lanewise {
namespace {

// See RFC 8949, section 3.
enum class MajorType : u8 { Unsigned, Negative, Bytes, Text, Array, Map, Tag, Simple };
constexpr u32 kOneByteFollows = 24;
constexpr u32 kEightBytesFollow = 27;

bool skip_value(std::string_view& input, u32 depth) {
  if (input.empty() || depth > kMaxJsonDepth) return false;
  const auto initial_byte = static_cast<u8>(input.front());
  const auto major_type = static_cast<MajorType>(initial_byte >> 5U);
  input.remove_prefix(1);

  u64 count = initial_byte & 31U;
  if (count > kEightBytesFollow || major_type == MajorType::Tag) return false;
  if (count >= kOneByteFollows) {
    const std::size_t argument_bytes = std::size_t{1} << (count - kOneByteFollows);
    if (argument_bytes > input.size()) return false;
    count = 0;
    for (const char byte : input.substr(0, argument_bytes))
      count = count << 8U | static_cast<u8>(byte);
    input.remove_prefix(argument_bytes);
  }

  if (major_type < MajorType::Bytes || major_type == MajorType::Simple) return true;
  if (count > input.size()) return false;
  if (major_type <= MajorType::Text) {
    input.remove_prefix(count);
    return true;
  }
  for (u64 remaining_items = major_type == MajorType::Map ? 2 * count : count; remaining_items > 0;
       --remaining_items) {
    if (!skip_value(input, depth + 1)) return false;
  }
  return true;
}

}  // namespace

bool is_shallow_cbor(std::string_view bytes) { return skip_value(bytes, 0); }

}  // namespace lanewise
