#include "ptx/syntax/source_map.hpp"

#include <algorithm>
#include <filesystem>

#include "ptx/library_paths.hpp"
#include "ptx/syntax/constant_expression.hpp"
#include "support/file_io.hpp"

namespace lanewise::ptx {
namespace {

Location parse_location(Lexer& lexer) {
  const auto parse_number = [&] { return static_cast<u32>(parse_count(lexer)); };
  return {parse_number(), parse_number(), parse_number()};
}

/// Compilers escape backslashes and quotes, and write other bytes in octal.
std::string unquote(std::string_view quoted) {
  const std::string_view inside = quoted.substr(1, quoted.size() - 2);
  std::string text;
  for (std::size_t i = 0; i < inside.size(); ++i) {
    const std::string_view octal = inside.substr(i + 1, 3);
    if (inside[i] != '\\') {
      text += inside[i];
    } else if (octal.size() == 3 && octal.find_first_not_of("01234567") == std::string::npos) {
      text += static_cast<char>(std::stoi(std::string(octal), nullptr, 8));
      i += 3;
    } else {
      text += inside[++i];
    }
  }
  return text;
}

/// Makes the PTX itself the source file of functions that have no line information.
SourceFile make_ptx_source_file(const Module& module, bool has_other_sources) {
  const bool was_compiled = has_other_sources && get_lowercase_extension(module.name) != ".ptx";
  if (was_compiled) return {.path = module.name + ".ptx", .is_library = true};
  return {.path = module.name, .text = *module.text};
}

}  // namespace

void SourceMap::parse_file(Lexer& lexer) {
  const auto number = static_cast<u32>(parse_count(lexer));
  std::filesystem::path path = unquote(lexer.expect(Token::Kind::String, "a file name").text);
  // Clang writes the directory and the file name as separate strings.
  if (lexer.is_at(Token::Kind::String)) path /= unquote(lexer.consume().text);
  paths_[number] = path.string();
  while (lexer.accept(",")) parse_integer(lexer);  // timestamp and size
}

void SourceMap::parse_loc(Lexer& lexer) {
  const Location location = parse_location(lexer);
  u32 inlined_at = kNone;
  if (lexer.accept(",")) {
    lexer.expect("function_name");
    lexer.consume();
    if (lexer.accept("+")) parse_count(lexer);
    lexer.expect(",");
    lexer.expect("inlined_at");
    const Location caller = parse_location(lexer);
    const auto caller_frame = latest_frames_.find(caller);
    inlined_at =
        caller_frame != latest_frames_.end() ? caller_frame->second : add_frame(caller, kNone);
  }
  current_frame_ = add_frame(location, inlined_at);
}

void SourceMap::begin_function(u32 index) {
  if (index >= instruction_frames_.size()) instruction_frames_.resize(index + 1);
  function_index_ = index;
  current_frame_ = kNone;
  latest_frames_.clear();
}

u32 SourceMap::add_frame(Location location, u32 inlined_at) {
  frames_.push_back({location, inlined_at});
  return latest_frames_[location] = static_cast<u32>(frames_.size() - 1);
}

std::vector<SourceMap::ResolvedFrame> SourceMap::resolve_frames(Module& module) const {
  std::map<u32, u32> file_indices;
  for (const auto& [number, path] : paths_) {
    file_indices[number] = static_cast<u32>(module.files.size());
    module.files.push_back({.path = path, .is_library = is_library_path(path)});
  }
  const auto is_user_code = [&](Location location) {
    return location.line != 0 && !module.files[location.file].is_library;
  };

  std::vector<ResolvedFrame> resolved;
  resolved.reserve(frames_.size());
  for (const LocFrame& frame : frames_) {
    Location frame_location;
    if (const auto file = file_indices.find(frame.location.file); file != file_indices.end()) {
      frame_location = {file->second, frame.location.line, frame.location.column};
    }
    ResolvedFrame result{frame_location, frame_location};
    if (frame.inlined_at != kNone) {
      const ResolvedFrame& caller = resolved[frame.inlined_at];
      if (caller.outermost_location.line != 0)
        result.outermost_location = caller.outermost_location;
      if (frame_location.line == 0 ||
          (!is_user_code(frame_location) && is_user_code(caller.location))) {
        result.location = caller.location;
      }
    }
    resolved.push_back(result);
  }
  return resolved;
}

void SourceMap::apply(Module& module) const {
  const std::vector<ResolvedFrame> resolved = resolve_frames(module);
  const auto ptx_file = static_cast<u32>(module.files.size());
  bool needs_ptx_file = ptx_file == 0;
  const auto has_line = [&](u32 frame) {
    return frame != kNone && resolved[frame].location.line != 0;
  };

  for (std::size_t function = 0; function < instruction_frames_.size(); ++function) {
    const std::vector<u32>& frames = instruction_frames_[function];
    const auto first = std::ranges::find_if(frames, has_line);
    // The optimizer assigns line 0 to merged code; attribute that code to the preceding line.
    u32 frame = first == frames.end() ? kNone : *first;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      Instruction& instruction = module.functions[function].instructions[i];
      if (has_line(frames[i])) frame = frames[i];
      const Location ptx_location{ptx_file, instruction.ptx_line, 0};
      instruction.location = frame == kNone ? ptx_location : resolved[frame].location;
      instruction.outermost_location =
          frame == kNone ? ptx_location : resolved[frame].outermost_location;
      needs_ptx_file |= frame == kNone;
    }
  }
  if (needs_ptx_file) module.files.push_back(make_ptx_source_file(module, ptx_file != 0));
}

}  // namespace lanewise::ptx
