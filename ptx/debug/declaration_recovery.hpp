#pragma once

#include <string>

#include "ptx/module.hpp"

namespace lanewise::ptx {

/// Fills Variable::declaration from every source in the PTX: mangled signatures, DWARF, and a
/// comment written by format_declarations_comment.
void recover_declarations(Module& module);

/// Whether some shared variable is known only as a byte array, with no source type.
bool has_untyped_shared_variable(const Module& module);

/// Copies the declarations of shared variables to `module` from `other`, which is another
/// compilation of the same source.
void copy_shared_declarations(Module& module, const Module& other);

/// Returns a PTX comment that serializes the declarations of `module`. Appending it to other PTX of
/// the same source embeds the names and types, so that they persist in a cache, a recording or a
/// file.
std::string format_declarations_comment(const Module& module);

}  // namespace lanewise::ptx
