#include "ptx/symbol_names.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <cxxabi.h>

namespace lanewise::ptx {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

void erase_all(std::string& text, std::string_view substring) {
  for (std::size_t position = 0; (position = text.find(substring, position)) != kNotFound;) {
    text.erase(position, substring.size());
  }
}

/// Returns the position of the last `target` outside all brackets. An opening bracket counts as
/// outside its own pair.
std::size_t find_last_outside_brackets(std::string_view text, char target) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    const char c = text[i];
    if (c == ')' || c == '>' || c == '}') ++depth;
    if (c == '(' || c == '<' || c == '{') --depth;
    if (c == target && depth == 0) return i;
  }
  return kNotFound;
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string name(symbol);
  if (!symbol.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) return name;

  name = demangled.get();
  erase_all(name, "(anonymous namespace)::");
  if (const std::size_t start = name.find("_INTERNAL_"); start != kNotFound) {
    const std::size_t end = name.find("::", start);
    if (end != kNotFound) erase_all(name, name.substr(start, end + 2 - start));
  }
  return name;
}

std::string demangle_function_name(std::string_view symbol) {
  std::string name = demangle(symbol);
  name.resize(std::min(find_last_outside_brackets(name, '('), name.size()));
  // Only templates have their return type in the symbol.
  if (name.ends_with('>')) name.erase(0, find_last_outside_brackets(name, ' ') + 1);
  return name;
}

std::vector<std::string> demangle_parameter_types(std::string_view symbol) {
  const std::string signature = demangle(symbol);
  const std::size_t open_paren = find_last_outside_brackets(signature, '(');
  if (open_paren == kNotFound || !signature.ends_with(')')) return {};

  std::vector<std::string> types;
  std::string_view remaining =
      std::string_view(signature).substr(open_paren + 1, signature.size() - open_paren - 2);
  while (!remaining.empty()) {
    const std::size_t comma = find_last_outside_brackets(remaining, ',');
    types.emplace_back(
        remaining.substr(comma == kNotFound ? 0 : std::min(comma + 2, remaining.size())));
    remaining = remaining.substr(0, comma == kNotFound ? 0 : comma);
  }
  std::ranges::reverse(types);
  return types;
}

std::string demangle_variable_name(std::string_view symbol) {
  return std::string(strip_scopes(demangle(symbol)));
}

std::string_view strip_scopes(std::string_view name) {
  return name.substr(find_last_outside_brackets(name, ':') + 1);
}

std::string_view strip_template_arguments(std::string_view name) {
  return name.ends_with('>') ? name.substr(0, find_last_outside_brackets(name, '<')) : name;
}

}  // namespace lanewise::ptx
