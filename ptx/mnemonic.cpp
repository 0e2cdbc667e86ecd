#include "ptx/mnemonic.hpp"

#include <algorithm>

namespace lanewise::ptx {

Mnemonic::Mnemonic(std::string_view text) : opcode_(extract_opcode(text)) {
  for (std::size_t dot = opcode_.size(); dot < text.size();) {
    const std::size_t next_dot = std::min(text.find('.', dot + 1), text.size());
    modifiers_.push_back(text.substr(dot + 1, next_dot - dot - 1));
    dot = next_dot;
  }
}

bool Mnemonic::consume_modifier(std::string_view modifier) {
  return consume_one_of({modifier}).has_value();
}

std::optional<u32> Mnemonic::consume_one_of(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return std::nullopt;
  const auto index = static_cast<u32>(std::ranges::find(choices, *found) - choices.begin());
  modifiers_.erase(found);
  return index;
}

std::optional<Type> Mnemonic::consume_type() {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    if (const auto type = parse_type(*modifier)) {
      modifiers_.erase(modifier);
      return type;
    }
  }
  return std::nullopt;
}

}  // namespace lanewise::ptx
