#pragma once

namespace lanewise::bench {

/// Measures the throughput of parsing the PTX of a CUB and Thrust program, with and without
/// decoding all its kernels.
void measure_ptx_loading(unsigned repeat_count);

}  // namespace lanewise::bench
