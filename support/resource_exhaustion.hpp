#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace lanewise {

/// Returns a message if `error` was thrown because the host ran out of memory or threads.
std::optional<std::string_view> describe_resource_exhaustion(const std::exception& error);

/// Returns a user-facing message for `error`: "out of memory" instead of "std::bad_alloc".
std::string get_error_message(const std::exception& error);

}  // namespace lanewise
