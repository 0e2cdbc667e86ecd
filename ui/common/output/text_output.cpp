#include "ui/common/output/text_output.hpp"

#include <cerrno>
#include <system_error>

#include "support/input_error.hpp"

namespace lanewise::ui {

void write_text(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
  if (stream == stdout && std::ferror(stream) != 0) {
    throw InputError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

}  // namespace lanewise::ui
