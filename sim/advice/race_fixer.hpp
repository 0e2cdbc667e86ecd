#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/advice/source_edit.hpp"
#include "sim/scenario/launch_setup.hpp"
#include "support/progress_token.hpp"

namespace lanewise::sim {

/// Source edits that were verified by compiling the edited file and running the launch again.
struct VerifiedFix {
  /// Index into Module::files.
  u32 file_index = 0;
  /// Sorted by line.
  std::vector<SourceEdit> edits;
  /// The complete file with the edits applied.
  std::string edited_source;
  /// Describes the edits, and the result of the run with them.
  std::string message;
  /// Whether the run with the edits has no error and no warning.
  bool is_complete = false;
};

/// Searches for barriers, `__syncwarp`s, fences, atomics or wait counts that remove the races and
/// copy hazards of a launch which was compiled from `file` with `compile_options`. It edits the
/// module's copy of that file or of one header. Each candidate needs a compilation, so this can
/// take seconds.
std::optional<VerifiedFix> find_race_fix(const PreparedLaunch& prepared,
                                         const std::filesystem::path& file,
                                         const ptx::CompileOptions& compile_options,
                                         ProgressToken* progress_token = nullptr);

}  // namespace lanewise::sim
