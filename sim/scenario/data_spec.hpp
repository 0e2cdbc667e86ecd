#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/engine/typed_array.hpp"
#include "sim/scenario/expression.hpp"

namespace lanewise::sim {

/// Parses a literal such as "42", "-0x10", "1.5f", "inf" or "true".
std::optional<Number> parse_number(std::string_view text);

/// Uniformly distributed values in [`low`, `high`).
struct RandomDataSpec {
  Number low = 0;
  Number high = 1;
  u64 seed = 1;
};

/// Specifies the contents of an array: a fill value, a list, an expression of the index, or random
/// values.
using DataSpec = std::variant<Number, std::vector<Number>, Expression, RandomDataSpec>;

/// Parses text such as "7", "1,2,3", "i * 13 % 29" or "random(0, 100, 7)". Throws InputError.
DataSpec parse_data_spec(std::string_view text);

/// Parses a C or PTX type name such as "unsigned", "float" or "u8". Throws InputError.
ptx::Type parse_element_type(std::string_view name);

/// Fills `destination` with the elements that start at `first_index`. Throws InputError for a value
/// that does not fit `type`.
void generate_values(const DataSpec& data, ptx::Type type, u64 first_index,
                     std::span<std::byte> destination);
/// Generates `count` elements. Also throws if `data` is a list of a different length.
TypedArray generate_values(const DataSpec& data, ptx::Type type, u64 count);
/// Throws InputError if `data` is a list whose length is not `count`.
void require_list_length(const DataSpec& data, u64 count);

}  // namespace lanewise::sim
