#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/data_spec.hpp"

namespace lanewise::sim {

/// A value or a buffer for one kernel parameter.
struct KernelArgument {
  /// Binds to the parameter of this name. Unnamed arguments fill the remaining parameters in order.
  std::string name;
  /// Defaults to the type that the kernel declares.
  std::optional<ptx::Type> type;
  /// The element count of a buffer, or 0 to infer it from `data` or `file`. Empty for an argument
  /// passed by value.
  std::optional<u64> element_count;
  DataSpec data;
  /// A .npy, text or raw binary file with the buffer's contents, used instead of `data`.
  std::filesystem::path file;
  /// Where the argument was specified, for error messages: "sum.toml:12" or "--arg n=5".
  std::string input_location;
  /// The text after "name=" that `parse_argument` parsed; empty for an argument of a scenario file.
  std::string value_text;
};

/// Parses an `--arg` value such as "n=5", "in=int[128]:i*2" or "[64]". Throws InputError.
KernelArgument parse_argument(std::string_view text);
/// Replaces the argument of the same name, or appends `argument` if there is none.
void set_argument(std::vector<KernelArgument>& arguments, KernelArgument argument);

}  // namespace lanewise::sim
