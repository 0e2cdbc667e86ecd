#include "support/file_io.hpp"

#include <doctest/doctest.h>

#include "support/input_error.hpp"
#include "support/temporary_files.hpp"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

TEST_CASE("an atomic write leaves no temporary file, and read_text normalizes BOM and CRLF") {
  const TemporaryDirectory directory;
  const fs::path file = directory.get_path() / "new directory" / "a.txt";
  write_atomically(file, "old");
  write_atomically(file, "\xEF\xBB\xBFone\r\ntwo\rthree\r\n");
  CHECK(read_text(file) == "one\ntwo\rthree\n");
  CHECK(std::distance(fs::directory_iterator(file.parent_path()), {}) == 1);
}

TEST_CASE("a read or write failure is reported with its cause") {
  const TemporaryDirectory directory;
  const fs::path file = directory.get_path() / "a";
  using doctest::Contains;
  CHECK_THROWS_WITH_AS(read_text(file),
                       (file.string() + ": cannot read: No such file or directory").c_str(),
                       InputError);
  CHECK_THROWS_WITH_AS(read_text(directory.get_path()), Contains("it is a directory"), InputError);
  write_atomically(file, std::string_view("a\0b", 3));
  CHECK_THROWS_WITH_AS(read_text(file), Contains("it is not UTF-8 text"), InputError);
  CHECK_THROWS_WITH_AS(read_bytes(file, 2), Contains("its size of 3 bytes exceeds the limit of 2"),
                       InputError);
  CHECK_THROWS_WITH_AS(write_atomically(file / "b", ""), Contains("cannot write"), InputError);
}

}  // namespace
}  // namespace lanewise
