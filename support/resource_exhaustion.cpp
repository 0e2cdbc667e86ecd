#include "support/resource_exhaustion.hpp"

#include <new>
#include <string_view>
#include <system_error>

namespace lanewise {

std::optional<std::string_view> describe_resource_exhaustion(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";

  const auto* system_error = dynamic_cast<const std::system_error*>(&error);
  // oneTBB reports a failure to create a thread only in the message text.
  if ((system_error != nullptr &&
       system_error->code() == std::errc::resource_unavailable_try_again) ||
      std::string_view(error.what()).starts_with("pthread_create has failed")) {
    return "cannot start a thread: out of memory, or the process limit was reached";
  }
  return std::nullopt;
}

std::string get_error_message(const std::exception& error) {
  return std::string(describe_resource_exhaustion(error).value_or(error.what()));
}

}  // namespace lanewise
