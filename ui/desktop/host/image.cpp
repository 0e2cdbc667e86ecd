#include "ui/desktop/host/image.hpp"

#include <fmt/format.h>
#include <png.h>

#include "support/input_error.hpp"

namespace lanewise::ui {

std::string Image::encode_png() const {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = size.width;
  image.height = size.height;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(length, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &length, 0, rgb.data(), 0, nullptr) == 0) {
    throw InputError(fmt::format("cannot encode a {}x{} image as PNG: {}", size.width, size.height,
                                 image.message));
  }
  bytes.resize(length);
  return bytes;
}

}  // namespace lanewise::ui
