#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include "ptx/kernel_lookup.hpp"
#include "ptx/parser.hpp"
#include "support/input_error.hpp"

namespace lanewise::ptx::test {

/// Prepends a one-line PTX header, so `text` starts on line 2.
inline Module parse_with_header(const std::string& text) {
  return parse_module(".version 9.0 .target sm_90a .address_size 64\n" + text, "test.ptx");
}

/// `body` starts on line 3.
inline Module parse_kernel_body(const std::string& body) {
  return parse_with_header(".entry k() {\n" + body + "\n}");
}

/// Returns the message of the InputError that `action` throws, or "no error".
template <class Action>
std::string capture_input_error(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

inline bool contains(std::string_view text, std::string_view substring) {
  return text.contains(substring);
}

inline const Operand& get_operand(const Function& function, std::size_t instruction,
                                  std::size_t index) {
  return function.get_operands(function.instructions.at(instruction))[index];
}

/// Returns the declaration of the first variable, in any scope, whose source name is `name`.
inline const Declaration& find_declaration(const Module& module, std::string_view name) {
  const auto matches_name = [&](const Variable& variable) {
    return variable.declaration.name == name;
  };
  for (const Function& function : module.functions) {
    const auto found = std::ranges::find_if(function.variables, matches_name);
    if (found != function.variables.end()) return found->declaration;
  }
  const auto found = std::ranges::find_if(module.variables, matches_name);
  REQUIRE_MESSAGE(found != module.variables.end(), std::string(name));
  return found->declaration;
}

}  // namespace lanewise::ptx::test
