#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ptx/types.hpp"

namespace lanewise::sim {

/// Replaces or inserts complete source lines.
struct SourceEdit {
  /// The first line removed or, if none is, the line above which `added_lines` are inserted.
  u32 line = 1;
  std::vector<std::string> removed_lines;
  std::vector<std::string> added_lines;
  /// "put __syncthreads() after line 12".
  std::string summary;

  bool overlaps(const SourceEdit& other) const;
};

struct EditedSource {
  std::string text;
  /// Indexed by 1-based line of `text`: the original line that it equals, replaces or was inserted
  /// above.
  std::vector<u32> original_line_numbers;
};

/// The edits must not overlap.
EditedSource apply_edits(std::string_view source, std::vector<SourceEdit> edits);

}  // namespace lanewise::sim
