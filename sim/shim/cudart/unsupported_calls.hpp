#pragma once

// No CUDA header may be included here: its signatures would conflict with those of the stubs.

namespace lanewise::cudart {

/// Reports the call, and returns cudaErrorNotSupported.
int handle_unsupported_call(const char* call_name);

}  // namespace lanewise::cudart
