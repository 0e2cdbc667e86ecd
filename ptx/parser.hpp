#pragma once

#include <string>

#include "ptx/module.hpp"

namespace lanewise::ptx {

/// Parses a module. `file_name` is used in error messages. Throws InputError, with the line quoted
/// and a caret under the offending token. Mnemonics are not validated here.
Module parse_module(std::string text, std::string file_name);

}  // namespace lanewise::ptx
