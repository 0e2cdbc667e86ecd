#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

#include <fmt/format.h>

#include "support/input_error.hpp"

namespace lanewise {

/// Throws an InputError such as "sum.cu: cannot read: Permission denied". The default `cause`
/// describes errno.
[[noreturn]] inline void throw_file_error(
    const std::filesystem::path& file, std::string_view operation,
    std::string_view cause = std::generic_category().message(errno)) {
  throw InputError(fmt::format("{}: cannot {}: {}", file.string(), operation, cause));
}

}  // namespace lanewise
