#pragma once

#include <string>
#include <string_view>

#include "sim/engine/typed_array.hpp"

/// Tables of numbers in text files, as spreadsheets, NumPy, pandas and R write them.
namespace lanewise::sim {

/// Converts the content of a text file, in UTF-8 or in UTF-16 with a byte order mark, to text with
/// LF line endings. Of UTF-16, only the ASCII characters are preserved.
std::string decode_text_file(std::string bytes);

/// Whether the first or the second row of `text` consists of numbers.
bool is_number_table(std::string_view text);

/// Returns the numbers of `text` in row-major order, without a header row or an index column.
/// Throws an InputError that starts with `file_name` and the line.
TypedArray parse_number_table(std::string_view text, ptx::Type type, std::string_view file_name);

}  // namespace lanewise::sim
