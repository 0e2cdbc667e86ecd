#pragma once

#include "support/input_error.hpp"

namespace lanewise::ptx {

/// The CUDA compiler rejected a source file. The message includes its diagnostics.
class CompileError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace lanewise::ptx
