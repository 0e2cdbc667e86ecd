#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ptx/cpp_statement_parser.hpp"
#include "sim/advice/source_edit.hpp"

namespace lanewise::sim {

/// "a[i] += b;" gives "a[i] +=" and "b".
std::optional<std::pair<std::string_view, std::string_view>> parse_assignment(
    std::string_view statement);

/// Proposes source edits that insert a call such as `__syncthreads()` between two accesses. It does
/// not test them.
class InsertionPointFinder {
 public:
  /// `source` must outlive this object.
  explicit InsertionPointFinder(std::string_view source);

  /// Insertions of `call` after `earlier_line` and before `later_line`, the most likely first. With
  /// `prefers_later`, those next to the later access come first. Empty if the lines are in
  /// different functions.
  std::vector<SourceEdit> find_insertions(u32 earlier_line, u32 later_line, std::string_view call,
                                          bool prefers_later) const;

  /// Rewrites the assignment on `line` as a read, `call`, the write and `call` again. With
  /// `is_outside_guard`, the calls go outside an enclosing `if` that contains nothing else.
  std::optional<SourceEdit> split_assignment(u32 line, std::string_view call,
                                             bool is_outside_guard) const;

  /// The results of these two point into the source.
  std::string_view get_line_text(u32 line) const;
  /// The last statement on `line` if it contains no other, or else an empty string.
  std::string_view find_simple_statement(u32 line) const;
  /// Replaces `old_text`, which points into the source, with `statements`, one per line.
  SourceEdit make_replacement(std::string_view old_text,
                              const std::vector<std::string>& statements) const;

 private:
  using StatementPath = std::vector<const ptx::Statement*>;

  u32 get_line_number(const char* position) const;
  /// The statements that contain `line`, outermost first. `prefers_last` selects the last of
  /// several statements on the line, instead of the first.
  StatementPath find_statement_path(u32 line, bool prefers_last) const;
  SourceEdit make_insertion(const ptx::Statement& anchor, bool is_after,
                            std::string_view call) const;

  std::string_view source_;
  ptx::Statement outline_;
  std::vector<const char*> line_starts_;
};

}  // namespace lanewise::sim
