#pragma once

#include <string>
#include <vector>

#include "sim/machine/program.hpp"

namespace lanewise::ui {

/// The source lines to show on a slide.
struct SourceListing {
  struct Line {
    u32 number = 0;
    std::string text;
    /// The line belongs to a `__device__` function that the kernel calls.
    bool is_in_device_function = false;
  };

  /// Index into Module::files.
  u32 file_index = 0;
  std::vector<Line> lines;
};

/// Lists the kernel's source file. Omits paragraphs that contain only other kernels and unused
/// functions, and the inactive branch of each `#if NAME` for which `defines` gives NAME a numeric
/// value.
SourceListing make_kernel_listing(const sim::Program& program,
                                  const std::vector<std::string>& defines);

/// The first line of the statement at `line`. Lines that start with a string literal or a colon, as
/// in `asm`, are continuation lines.
u32 find_statement_start(const SourceListing& listing, u32 line);

}  // namespace lanewise::ui
