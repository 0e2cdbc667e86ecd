#pragma once

#include <stdexcept>

namespace lanewise {

/// Invalid or unsupported input. The message is self-contained (file, line and cause where known);
/// the command line prints it and exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lanewise
