#pragma once

#include <map>
#include <string>
#include <vector>

#include "ptx/module.hpp"

namespace lanewise::ptx {

/// A parameter or local variable of the CUDA source.
struct SourceVariable {
  /// The variable's storage while a thread is at one of the instructions [begin, end).
  struct StorageRange {
    u32 begin = 0;
    u32 end = 0;
    std::string register_name;
    /// If set, the variable is in local memory, at this offset from the address in the register.
    std::optional<u32> local_offset;
  };

  Declaration declaration;
  u32 line = 0;
  /// Its scope is the instructions [begin, end).
  u32 begin = 0;
  u32 end = 0;
  /// Empty if the compiler emitted no location for it.
  std::vector<StorageRange> storage_ranges;
};

/// Returns each function's variables, outer scopes first, keyed by the function's PTX name. Only
/// code compiled with -G has any.
std::map<std::string, std::vector<SourceVariable>, std::less<>> collect_source_variables(
    const Module& module);

}  // namespace lanewise::ptx
