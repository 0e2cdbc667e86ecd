#pragma once

#include "ptx/cuda/cuda_source.hpp"

namespace lanewise::ptx {

/// Takes tens of milliseconds, but rejects host code and most of the C++ standard library.
CompileResult compile_with_nvrtc(const CudaSource& source, bool debug);

}  // namespace lanewise::ptx
