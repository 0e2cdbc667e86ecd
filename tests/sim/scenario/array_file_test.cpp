#include "sim/scenario/array_file.hpp"

#include <doctest/doctest.h>

#include "support/file_io.hpp"
#include "support/temporary_files.hpp"

namespace lanewise::sim {
namespace {

using namespace std::string_literals;

/// Returns the elements of a file with `content`, or the error message without its directory.
std::string read_elements(const std::string& name, const std::string& content,
                          ptx::Type type = ptx::Type::F32) {
  const TemporaryDirectory directory;
  write_atomically(directory.get_path() / name, content);
  try {
    const TypedArray values = read_array(directory.get_path() / name, type, kMaxFileBytes).value();
    std::string text;
    for (u64 index = 0; index < values.get_element_count(); ++index)
      text += (index != 0 ? " " : "") + values.format_element(index);
    return text;
  } catch (const InputError& error) {
    return std::string(error.what()).substr(directory.get_path().string().size() + 1);
  }
}

TEST_CASE("text tables are read as spreadsheets, NumPy, pandas and R write them") {
  for (const std::string& content :
       {"1.5,2\n3,-4"s, "\xEF\xBB\xBFx,y\r\n 1.5 , 2 \r\n\r\n,\r\n3,-4,\r\n"s, "1.5\r2\r3\r-4\r"s,
        "# saved\n1.500000e+00   2.0\n3\t-4 # last\n"s, "sep=;\nx;y\n1,5;2\n3;-4\n"s,
        ",0,1\n0,1.5,2\n1,3,-4\n"s, "\"\",\"x, mm\",\"y\"\n\"1\",1.5,2\n\"2\",3,\"-4\"\n"s,
        "[[1.5, 2],\n [3, -4]]"s, "1.5 2 3\n-4\n"s,
        "\xFF\xFE"
        "1\0.\0"
        "5\0 \0"
        "2\0\r\0\n\0"
        "3\0 \0-\0"
        "4\0"s}) {
    INFO(content);
    for (const char* name : {"a.CSV", "a.txt", "a.dat", "a"})
      CHECK(read_elements(name, content) == "1.5 2 3 -4");
  }
  CHECK(read_elements("a.txt", "1.000e+00 255", ptx::Type::U8) == "1 255");
  CHECK(read_elements("a.csv", "18446744073709551615", ptx::Type::U64) == "18446744073709551615");
}

TEST_CASE("an error in a text table names the file, the line and the cause") {
  CHECK(read_elements("a.csv", "x,y\r\n\r\n1,n/a\r\n") ==
        "a.csv:3: column 2: expected a number, got \"n/a\"");
  CHECK(read_elements("a.csv", "1,,3\n") == "a.csv:1: column 2: expected a number, got \"\"");
  CHECK(read_elements("a.csv", ",2,3\n4,5,6") == "a.csv:1: column 1: expected a number, got \"\"");
  CHECK(read_elements("a.txt", "1.O\n2\n") == "a.txt:1: column 1: expected a number, got \"1.O\"");
  CHECK(read_elements("a.tsv", "1\t2\n3\t\n5\t6\n") ==
        "a.tsv:2: expected 2 values as on line 1, got 1");
  CHECK(read_elements("a.csv", "1\n2.5\n", ptx::Type::S32) ==
        "a.csv:2: column 1: 2.5 is not representable in type s32");
  CHECK(read_elements("a.csv", "x,y\n") == "a.csv: the file has no row of numbers");
  CHECK(read_elements("notes", "some\nwords\n").starts_with("notes:2: "));
}

TEST_CASE("a container format is rejected by name, and raw bytes and strings are not converted") {
  CHECK(read_elements("a.npz", "PK\3\4").starts_with("a.npz: cannot read a NumPy .npz archive"));
  CHECK(read_elements("a", "PK\3\4").starts_with("a: cannot read a ZIP or .npz archive"));
  CHECK(read_elements("a.csv.gz", "").starts_with("a.csv.gz: cannot read a gzip file"));
  CHECK(read_elements("a.bin", "PK\3\4", ptx::Type::U8) == "80 75 3 4");
  CHECK(read_elements("a.raw", "12", ptx::Type::U8) == "49 50");
  CHECK(read_elements("a.txt", "ab\n", ptx::Type::U8) == "97 98 10");
  CHECK(read_elements("a.dat", "\0\0\x80\x3f"s) == "1");
}

TEST_CASE("an array that is saved as text is read back unchanged") {
  const TemporaryDirectory directory;
  const std::string bytes = "\xcd\xcc\xcc\x3d\0\0\0\x80\0\0\x80\xff\1\0\0\0"s;
  const auto data = std::as_bytes(std::span(bytes));
  const TypedArray values{ptx::Type::F32, {data.begin(), data.end()}};
  save_array(directory.get_path() / "a.csv", values);
  CHECK((read_array(directory.get_path() / "a.csv", values.type, kMaxFileBytes) == values));
}

}  // namespace
}  // namespace lanewise::sim
