#include "ptx/cuda/cuda_source.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iomanip>
#include <ranges>
#include <set>
#include <sstream>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "support/content_hash.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::ptx {
namespace {

namespace fs = std::filesystem;

/// Increment this whenever the same source would compile to different output.
constexpr int kCacheFormatVersion = 3;

void validate_define(std::string_view define) {
  const std::string_view name = define.substr(0, define.find_first_of("=("));
  const auto is_name_character = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, is_name_character) || define.contains('\n')) {
    throw InputError(
        fmt::format("-D: expected NAME or NAME=VALUE on one line, got \"{}\"", define));
  }
}

/// Returns the header name after every `#include` and `__has_include`, even in inactive `#if`
/// branches, or std::nullopt if an `#include` takes a macro.
std::optional<std::vector<std::string_view>> find_included_headers(std::string_view text) {
  constexpr std::string_view kKeyword = "include";
  std::vector<std::string_view> names;
  for (std::size_t position = text.find(kKeyword, 1); position != std::string::npos;
       position = text.find(kKeyword, position + 1)) {
    const std::size_t previous_position = text.find_last_not_of(" \t", position - 1);
    const bool is_directive =
        previous_position != std::string::npos && text[previous_position] == '#';
    if (!is_directive && !text.substr(0, position).ends_with("__has_")) continue;

    std::string_view remaining = text.substr(position + kKeyword.size());
    if (remaining.starts_with("_next")) remaining.remove_prefix(5);
    remaining.remove_prefix(std::min(remaining.find_first_not_of(" \t("), remaining.size()));
    if (remaining.starts_with('"') || remaining.starts_with('<')) {
      names.push_back(remaining.substr(1, remaining.find_first_of("\">\n", 1) - 1));
    } else if (is_directive) {
      return std::nullopt;
    }
  }
  return names;
}

/// Hashes the transitive includes of a source without preprocessing it, so the set of headers is an
/// over-approximation.
class HeaderHasher {
 public:
  explicit HeaderHasher(const CudaSource& source)
      : source_(source), search_directories_(source.options.include_dirs) {
    search_directories_.push_back(source.path.parent_path());
    for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
      const char* path_list = std::getenv(variable);
      for (const auto directory :
           std::string_view(path_list != nullptr ? path_list : "") | std::views::split(':')) {
        search_directories_.emplace_back(directory.begin(), directory.end());
      }
    }
  }

  /// Hashes `file` and its includes. Returns false if the includes cannot be determined.
  bool add_file(const fs::path& file, std::string_view text) {
    digest_ += fmt::format("{} {}\n", hash_content(text), file.string());
    const auto names = find_included_headers(text);
    return names && std::ranges::all_of(*names, [&](std::string_view name) {
             return add_if_new(file.parent_path() / name) &&
                    std::ranges::all_of(search_directories_, [&](const fs::path& directory) {
                      return add_if_new(directory / name);
                    });
           });
  }

  const std::string& get_digest() const { return digest_; }
  const std::vector<fs::path>& get_headers() const { return headers_; }

 private:
  bool add_if_new(const fs::path& header) {
    std::error_code error;
    if (!fs::is_regular_file(header, error)) return true;
    if (!visited_headers_.insert(fs::canonical(header, error)).second) return true;
    headers_.push_back(header);
    return add_file(header, source_.read_header(header));
  }

  const CudaSource& source_;
  std::vector<fs::path> search_directories_;
  std::set<fs::path> visited_headers_;
  std::vector<fs::path> headers_;
  std::string digest_;
};

}  // namespace

CudaSource::CudaSource(std::string source_text, const fs::path& name,
                       CompileOptions compile_options)
    : text(normalize_text(std::move(source_text))),
      path(fs::absolute(name.empty() ? "source.cu" : name)),
      options(std::move(compile_options)),
      toolkit(find_toolkit()) {
  if (text.size() > kMaxSourceBytes) {
    throw InputError(fmt::format("{}: the source size of {} bytes exceeds the limit of {}",
                                 name.string(), text.size(), kMaxSourceBytes));
  }
  std::error_code error;
  if (const fs::path canonical_parent = fs::weakly_canonical(path.parent_path(), error); !error) {
    path = canonical_parent / path.filename();
  }
  for (const std::string& define : options.defines) validate_define(define);
  for (fs::path& directory : options.include_dirs)
    directory = fs::absolute(directory.empty() ? "." : directory);
}

std::optional<std::string> CudaSource::compute_cache_key() const {
  HeaderHasher headers(*this);
  if (!headers.add_file(path, text)) return std::nullopt;

  std::string key_text =
      fmt::format("{} {}\n{}", kCacheFormatVersion, options.debug, toolkit.compute_fingerprint());
  if (!options.with_declarations) key_text += "no names\n";
  for (const std::string& define : options.defines) key_text += fmt::format("-D{}\n", define);
  for (const fs::path& directory : options.include_dirs)
    key_text += fmt::format("-I{}\n", directory.string());
  return hash_content(key_text + headers.get_digest());
}

bool CudaSource::may_include_user_headers() const {
  const auto names = find_included_headers(text);
  return !names || std::ranges::any_of(*names, [&](std::string_view name) {
    const auto has_header = [&](const fs::path& directory) {
      std::error_code ignored;
      return fs::is_regular_file(directory / name, ignored);
    };
    return has_header(path.parent_path()) || std::ranges::any_of(options.include_dirs, has_header);
  });
}

std::vector<fs::path> CudaSource::find_user_headers() const {
  HeaderHasher headers(*this);
  headers.add_file(path, text);
  return headers.get_headers();
}

bool CudaSource::is_edited_header(const fs::path& header) const {
  std::error_code ignored;
  return options.edited_header && fs::equivalent(header, options.edited_header->path, ignored);
}

std::string CudaSource::read_header(const fs::path& header) const {
  if (options.edited_header && is_edited_header(header)) return options.edited_header->text;
  return normalize_text(read_bytes(header));
}

CompileError make_compile_error(const fs::path& name, const CompileResult& result) {
  constexpr int kMaxLines = 60;
  std::string message = fmt::format("{}: does not compile:", name.string());
  int line_count = 0;
  for (const auto range : std::string_view(result.log) | std::views::split('\n')) {
    const std::string_view line(range.begin(), range.end());
    // Skip the compiler's final error count, which names a temporary file.
    if (line.empty() || line.contains(" detected in the compilation of ")) continue;
    if (++line_count <= kMaxLines) message += fmt::format("\n{}", line);
  }
  if (line_count > kMaxLines) message += fmt::format("\n({} more lines)", line_count - kMaxLines);
  return CompileError(message);
}

std::string quote_string(std::string_view text) {
  return (std::ostringstream() << std::quoted(text)).str();
}

}  // namespace lanewise::ptx
