#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "ptx/types.hpp"

namespace lanewise::ptx {

/// Returns the part of `mnemonic` before the first dot.
constexpr std::string_view extract_opcode(std::string_view mnemonic) {
  return mnemonic.substr(0, mnemonic.find('.'));
}

/// A mnemonic split into its opcode and modifiers. A decoder consumes the modifiers that it
/// supports, in any order. Any remaining modifier makes the instruction unsupported, so none is
/// silently ignored.
class Mnemonic {
 public:
  explicit Mnemonic(std::string_view text);

  std::string_view get_opcode() const { return opcode_; }
  const std::vector<std::string_view>& get_remaining_modifiers() const { return modifiers_; }

  /// Removes `modifier` and returns whether it was present.
  bool consume_modifier(std::string_view modifier);
  /// Removes the leftmost modifier that is one of `choices` and returns its index in `choices`.
  std::optional<u32> consume_one_of(std::initializer_list<std::string_view> choices);
  /// Removes and returns the leftmost type modifier.
  std::optional<Type> consume_type();

 private:
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
};

}  // namespace lanewise::ptx
