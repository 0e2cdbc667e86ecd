#include "sim/scenario/data_spec.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>

#include "support/input_error.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

using ptx::Type;

/// An integer type accepts both its signed and its unsigned range, because masks are often written
/// with the other signedness.
template <class T>
T to_element(Number number, Type type) {
  if constexpr (std::is_integral_v<T>) {
    if (number != std::trunc(number) ||
        number < std::numeric_limits<std::make_signed_t<T>>::min() ||
        number > std::numeric_limits<std::make_unsigned_t<T>>::max()) {
      throw InputError(
          fmt::format("{:.15g} is not representable in type {}", number, ptx::get_name(type)));
    }
    return number < 0 ? static_cast<T>(static_cast<i64>(number))
                      : static_cast<T>(static_cast<u64>(number));
  } else {
    return static_cast<T>(static_cast<double>(number));
  }
}

/// Returns output number `index` of SplitMix64. Random access lets any range of an array be
/// generated independently.
u64 generate_random_bits(u64 seed, u64 index) {
  u64 bits = seed + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

template <class T>
void generate_elements(const DataSpec& data, Type type, u64 first_index,
                       std::span<std::byte> destination) {
  const auto store_elements = [destination](const auto& get_value) {
    for (std::size_t k = 0; k < destination.size() / sizeof(T); ++k) {
      const T value = get_value(k);
      std::memcpy(&destination[k * sizeof(T)], &value, sizeof(T));
    }
  };

  if (const auto* fill_value = std::get_if<Number>(&data)) {
    store_elements([value = to_element<T>(*fill_value, type)](std::size_t) { return value; });
  } else if (const auto* list = std::get_if<std::vector<Number>>(&data)) {
    store_elements([&](std::size_t k) { return to_element<T>(list->at(first_index + k), type); });
  } else if (const auto* expression = std::get_if<Expression>(&data)) {
    std::vector<i64> values(destination.size() / sizeof(T));
    expression->evaluate(first_index, values);
    using Intermediate = std::conditional_t<std::is_integral_v<T>, i64, double>;
    store_elements(
        [&](std::size_t k) { return static_cast<T>(static_cast<Intermediate>(values[k])); });
  } else if (const auto& random = std::get<RandomDataSpec>(data); std::is_integral_v<T>) {
    const auto low = to_element<T>(random.low, type);
    // Called only for its range check.
    to_element<T>(random.high - 1, type);
    const auto max_offset = static_cast<u64>(random.high - 1 - random.low);
    store_elements([&](std::size_t k) {
      const u64 bits = generate_random_bits(random.seed, first_index + k);
      return static_cast<T>(static_cast<u64>(low) +
                            (max_offset == ~u64{0} ? bits : bits % (max_offset + 1)));
    });
  } else {
    const auto low = static_cast<double>(random.low);
    const auto range = static_cast<double>(random.high - random.low);
    store_elements([&](std::size_t k) {
      const auto fraction =
          static_cast<double>(generate_random_bits(random.seed, first_index + k) >> 11);
      return static_cast<T>(low + range * (fraction * 0x1p-53));
    });
  }
}

std::vector<Number> parse_number_list(std::string_view text) {
  std::vector<Number> numbers;
  for (const std::string_view part : split_and_trim(text, ',')) {
    const std::optional<Number> number = parse_number(part);
    if (!number) throw InputError(fmt::format("expected a number, got \"{}\"", part));
    numbers.push_back(*number);
  }
  return numbers;
}

RandomDataSpec parse_random_spec(std::string_view arguments) {
  if (arguments.starts_with('(') && arguments.ends_with(')')) {
    std::vector<Number> numbers = parse_number_list(arguments.substr(1, arguments.size() - 2));
    if (numbers.size() == 2) numbers.push_back(1);
    if (numbers.size() == 3 && numbers[0] < numbers[1] && std::isfinite(numbers[1] - numbers[0])) {
      return {numbers[0], numbers[1], to_element<u64>(numbers[2], Type::U64)};
    }
  }
  throw InputError(fmt::format(
      "expected random(LOW, HIGH) or random(LOW, HIGH, SEED) with LOW < HIGH, got \"random{}\"",
      arguments));
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  const std::string lower = to_lower_case(trim_whitespace(text));
  if (lower == "true" || lower == "false") return lower == "true" ? 1 : 0;

  std::string_view digits = lower;
  const Number sign = digits.starts_with('-') ? -1 : 1;
  if (digits.starts_with('-') || digits.starts_with('+')) digits.remove_prefix(1);
  // std::from_chars would accept a second minus sign in a floating-point number.
  if (digits.starts_with('-')) return std::nullopt;
  const bool is_hexadecimal = digits.starts_with("0x");
  if (is_hexadecimal) digits.remove_prefix(2);

  u64 integer = 0;
  const auto integer_result =
      std::from_chars(digits.begin(), digits.end(), integer, is_hexadecimal ? 16 : 10);
  if (integer_result.ec == std::errc() && integer_result.ptr == digits.end()) return sign * integer;
  if (is_hexadecimal) return std::nullopt;

  double real = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), real);
  const std::string_view suffix(end, digits.end());
  if (error != std::errc() || !(suffix.empty() || suffix == "f")) return std::nullopt;
  return sign * real;
}

DataSpec parse_data_spec(std::string_view text) {
  constexpr std::string_view kRandomKeyword = "random";
  text = trim_whitespace(text);
  if (const std::optional<Number> number = parse_number(text)) return *number;
  if (text.starts_with(kRandomKeyword))
    return parse_random_spec(trim_whitespace(text.substr(kRandomKeyword.size())));
  if (text.contains(',')) return parse_number_list(text);
  return Expression(text);
}

Type parse_element_type(std::string_view name) {
  constexpr auto kCTypeNames = std::to_array<std::string_view>(
      {"char", "uchar", "short", "ushort", "int", "uint", "unsigned", "long", "ulong", "size_t",
       "bool", "half", "bfloat16", "float", "double"});
  constexpr auto kElementTypes = std::to_array(
      {Type::S8, Type::U8, Type::S16, Type::U16, Type::S32, Type::U32, Type::U32, Type::S64,
       Type::U64, Type::U64, Type::U8, Type::F16, Type::Bf16, Type::F32, Type::F64});
  static_assert(kCTypeNames.size() == kElementTypes.size());

  std::string spelling = to_lower_case(name);
  if (spelling.starts_with('i')) spelling[0] = 's';
  if (const std::optional<Type> type = ptx::parse_type(spelling)) {
    if (const std::optional<Type> element_type = to_element_type(*type)) return *element_type;
  }
  return kElementTypes.at(parse_choice_index("type", name, kCTypeNames));
}

void generate_values(const DataSpec& data, Type type, u64 first_index,
                     std::span<std::byte> destination) {
  visit_host_type(type, [&](auto zero) {
    generate_elements<decltype(zero)>(data, type, first_index, destination);
  });
}

TypedArray generate_values(const DataSpec& data, Type type, u64 count) {
  require_list_length(data, count);
  TypedArray values{type, std::vector<std::byte>(count * ptx::get_type_size(type))};
  generate_values(data, type, 0, values.bytes);
  return values;
}

void require_list_length(const DataSpec& data, u64 count) {
  const auto* list = std::get_if<std::vector<Number>>(&data);
  if (list != nullptr && list->size() != count) {
    throw InputError(fmt::format("expected a list of {} values, got {}", count, list->size()));
  }
}

}  // namespace lanewise::sim
