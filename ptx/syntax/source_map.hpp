#pragma once

#include <map>
#include <string>
#include <vector>

#include "ptx/module.hpp"
#include "ptx/syntax/lexer.hpp"

namespace lanewise::ptx {

/// Collects .file and .loc directives. A .file may follow the .loc that uses it, so instruction
/// locations are resolved only after parsing.
class SourceMap {
 public:
  /// Each parses the arguments of its directive.
  void parse_file(Lexer& lexer);
  void parse_loc(Lexer& lexer);

  void begin_function(u32 index);
  void add_instruction() { instruction_frames_[function_index_].push_back(current_frame_); }

  /// Fills Module::files, except for their text, and the locations of every instruction.
  void apply(Module& module) const;

 private:
  static constexpr u32 kNone = ~u32{0};

  /// One .loc directive. `location.file` is the PTX file number, not yet an index into
  /// Module::files.
  struct LocFrame {
    Location location;
    u32 inlined_at = kNone;
  };
  struct ResolvedFrame {
    Location location;
    Location outermost_location;
  };

  u32 add_frame(Location location, u32 inlined_at);
  std::vector<ResolvedFrame> resolve_frames(Module& module) const;

  std::map<u32, std::string> paths_;
  std::vector<LocFrame> frames_;
  /// The most recent frame of each location, which is the one that an `inlined_at` refers to.
  std::map<Location, u32> latest_frames_;
  /// Indices into frames_, by function and then by instruction.
  std::vector<std::vector<u32>> instruction_frames_;
  u32 function_index_ = 0;
  u32 current_frame_ = kNone;
};

}  // namespace lanewise::ptx
