#pragma once

#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "sim/machine/program.hpp"

namespace lanewise::ui {

/// Compares the file and the line, but not the column.
inline bool is_same_line(ptx::Location first, ptx::Location second) {
  return first.file == second.file && first.line == second.line;
}

/// The numbers of the lines of file `file_index` that have instructions in `program`.
std::set<u32> collect_compiled_lines(const sim::Program& program, u32 file_index);

/// One branch of a preprocessor conditional.
struct ConditionalBranch {
  enum class Kind : u8 { If, Elif, Else };

  Kind kind = Kind::If;
  /// The text after the `#if` that opens the conditional.
  std::string_view condition;
  /// The indices of the directives that start and end the branch. `end_index` is the line count if
  /// no directive ends it.
  std::size_t start_index = 0;
  std::size_t end_index = 0;
};

/// Returns the branches in `lines`, nested ones included, ordered by `start_index`.
std::vector<ConditionalBranch> find_conditional_branches(std::span<const std::string_view> lines);

}  // namespace lanewise::ui
