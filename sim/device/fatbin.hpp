#pragma once

#include <string>

namespace lanewise::device {

/// Returns the PTX of the image that the device would run from the container at `fatbin`, whose
/// header holds its size. Throws ApiError if the device can run no image, and InputError if the
/// container is corrupt or lacks that PTX.
std::string extract_ptx(const void* fatbin);

}  // namespace lanewise::device
