#include "sim/scenario/kernel_argument.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

bool is_identifier(std::string_view text) {
  const auto is_identifier_char = [](unsigned char character) {
    return std::isalnum(character) || character == '_';
  };
  return !text.empty() && std::ranges::all_of(text, is_identifier_char) &&
         std::isdigit(static_cast<unsigned char>(text.front())) == 0;
}

u64 parse_element_count(std::string_view text) {
  if (trim_whitespace(text).empty()) return 0;
  i64 count = 0;
  Expression(text).evaluate(0, {&count, 1});
  if (count < 1) throw InputError(fmt::format("the element count must be positive, got {}", count));
  return static_cast<u64>(count);
}

/// Parses the text after "NAME=".
void parse_argument_value(std::string_view text, KernelArgument& argument) {
  if (const std::size_t at_sign = text.find('@'); at_sign != std::string_view::npos) {
    const std::string_view prefix = trim_whitespace(text.substr(0, at_sign));
    if (!prefix.empty() && !prefix.ends_with(':'))
      throw InputError("expected @FILE or TYPE[]:@FILE");
    if (!prefix.empty()) parse_argument_value(std::string(prefix) + "0", argument);
    argument.element_count = argument.element_count.value_or(0);
    argument.file = trim_whitespace(text.substr(at_sign + 1));
    if (argument.file.empty()) throw InputError("expected a file name after @");
    return;
  }
  const std::size_t colon = text.find(':');
  std::string_view prefix = trim_whitespace(text.substr(0, colon));
  if (const std::size_t open_bracket = prefix.find('['); open_bracket != std::string_view::npos) {
    if (!prefix.ends_with(']')) throw InputError("expected TYPE[COUNT] or TYPE[COUNT]:DATA");
    argument.element_count =
        parse_element_count(prefix.substr(open_bracket + 1, prefix.size() - open_bracket - 2));
    prefix = trim_whitespace(prefix.substr(0, open_bracket));
  } else if (colon == std::string_view::npos || !is_identifier(prefix)) {
    argument.data = parse_data_spec(text);
    return;
  }
  if (!prefix.empty()) argument.type = parse_element_type(prefix);
  if (colon != std::string_view::npos) argument.data = parse_data_spec(text.substr(colon + 1));
}

}  // namespace

KernelArgument parse_argument(std::string_view text) {
  KernelArgument argument{.input_location = fmt::format("--arg '{}'", text)};
  const std::size_t equals_sign = text.find('=');
  if (const std::string_view name = trim_whitespace(text.substr(0, equals_sign));
      equals_sign != std::string_view::npos && is_identifier(name)) {
    argument.name = name;
    text.remove_prefix(equals_sign + 1);
  }
  argument.value_text = text;
  with_error_context(argument.input_location, [&] { parse_argument_value(text, argument); });
  return argument;
}

void set_argument(std::vector<KernelArgument>& arguments, KernelArgument argument) {
  const auto existing = std::ranges::find(arguments, argument.name, &KernelArgument::name);
  if (argument.name.empty() || existing == arguments.end()) {
    arguments.push_back(std::move(argument));
  } else {
    *existing = std::move(argument);
  }
}

}  // namespace lanewise::sim
