#pragma once

#include <functional>
#include <string>

#include "ptx/types.hpp"

namespace lanewise::sim {

using ByteReader = std::function<u8(u64 address)>;

std::string read_device_string(u64 address, const ByteReader& read_byte);

struct PrintfResult {
  std::string text;
  /// The number of arguments consumed, which is the return value of device `printf`.
  u32 argument_count = 0;
};

/// Formats like device `printf`, from a format string and a buffer of naturally aligned arguments.
/// An unknown conversion specification is copied to the output verbatim.
PrintfResult format_device_printf(u64 format_address, u64 arguments_address,
                                  const ByteReader& read_byte);

}  // namespace lanewise::sim
