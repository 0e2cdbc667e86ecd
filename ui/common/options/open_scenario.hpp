#pragma once

#include <filesystem>
#include <string>

#include "sim/scenario/scenario.hpp"
#include "ui/common/options/common_options.hpp"

namespace lanewise::ui {

/// Opens a scenario file, or a kernel or recording as an implicit scenario, and applies `options`
/// to every variant. The caller selects the one that `--variant` names. Throws InputError.
sim::Scenario open_scenario(const std::filesystem::path& file, const CommonOptions& options);

/// Like `open_scenario`, for a `recording` of `program`. Compile options are ignored, since they
/// were applied when `program` was built.
sim::Scenario open_program_recording(const std::filesystem::path& recording,
                                     const std::filesystem::path& program, CommonOptions options);

/// Returns one line per launch of a recording. Throws InputError if `scenario` is not a recording.
std::string format_launch_list(const sim::Scenario& scenario);
/// `launch_number` is 1-based. If it is out of range, throws an InputError that lists the launches.
const sim::Variant& select_launch(const sim::Scenario& scenario, u64 launch_number);

}  // namespace lanewise::ui
