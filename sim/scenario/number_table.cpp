#include "sim/scenario/number_table.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/scenario/data_spec.hpp"
#include "support/file_io.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

/// Brackets are ignored like spaces, so that a printed list or a JSON array is a table too.
constexpr std::string_view kPaddingCharacters = " \t[]";

/// Iterates over the rows of a table that have a nonempty cell.
class RowReader {
 public:
  explicit RowReader(std::string_view text) : remaining_text_(text) {}

  /// Returns false at the end of the text.
  bool read_row() {
    cells_.clear();
    while (cells_.empty() && !remaining_text_.empty()) {
      const std::string_view line = remaining_text_.substr(0, remaining_text_.find('\n'));
      remaining_text_.remove_prefix(std::min(line.size() + 1, remaining_text_.size()));
      ++line_number_;
      // Excel names the delimiter in a "sep=" line.
      if (!line.starts_with("sep=")) split_cells(line.substr(0, line.find('#')));
    }
    return !cells_.empty();
  }

  u64 get_line_number() const { return line_number_; }
  /// Without quotes, padding and trailing empty cells.
  const std::vector<std::string_view>& get_cells() const { return cells_; }

  std::optional<Number> parse_cell(std::string_view cell) const {
    if (delimiter_ != ';') return parse_number(cell);
    // Spreadsheets delimit with semicolons in locales that have a decimal comma.
    std::string number(cell);
    std::ranges::replace(number, ',', '.');
    return parse_number(number);
  }

  bool has_only_numbers() const {
    return std::ranges::all_of(cells_,
                               [&](std::string_view cell) { return parse_cell(cell).has_value(); });
  }

  /// A cell that starts with a digit is a mistyped number rather than a column name.
  bool has_only_names() const {
    return std::ranges::none_of(cells_, [&](std::string_view cell) {
      const std::size_t start = cell.find_first_not_of("+-.");
      return parse_cell(cell) || (start != std::string_view::npos &&
                                  std::isdigit(static_cast<unsigned char>(cell[start])) != 0);
    });
  }

  /// pandas and R write an index column, which has an empty name. The other columns have names, or
  /// are numbered from 0.
  bool is_header_with_index_column() const {
    bool are_columns_numbered = true;
    for (std::size_t index = 1; index < cells_.size(); ++index)
      are_columns_numbered &= cells_[index] == std::to_string(index - 1);
    return cells_.front().empty() && (are_columns_numbered || has_only_names());
  }

 private:
  void split_cells(std::string_view line) {
    delimiter_ = line.contains(';') ? ';' : line.contains(',') ? ',' : ' ';
    const auto is_delimiter = [&](char character) {
      return character == delimiter_ || (delimiter_ == ' ' && character == '\t');
    };
    bool is_quoted = false;
    std::size_t cell_start = 0;
    for (std::size_t index = 0; index <= line.size(); ++index) {
      if (index < line.size()) {
        is_quoted ^= line[index] == '"';
        if (is_quoted || !is_delimiter(line[index])) continue;
      }
      const std::string_view cell = trim_padding(line.substr(cell_start, index - cell_start));
      // Spaces and tabs may repeat, to align columns.
      if (!cell.empty() || delimiter_ != ' ') cells_.push_back(remove_quotes(cell));
      cell_start = index + 1;
    }
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }

  static std::string_view trim_padding(std::string_view cell) {
    cell.remove_prefix(std::min(cell.find_first_not_of(kPaddingCharacters), cell.size()));
    return cell.substr(0, cell.find_last_not_of(kPaddingCharacters) + 1);
  }

  static std::string_view remove_quotes(std::string_view cell) {
    const bool is_quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
    return is_quoted ? cell.substr(1, cell.size() - 2) : cell;
  }

  std::string_view remaining_text_;
  u64 line_number_ = 0;
  char delimiter_ = ' ';
  std::vector<std::string_view> cells_;
};

void append_row(const RowReader& reader, std::size_t first_column, TypedArray& values) {
  const u32 element_bytes = ptx::get_type_size(values.type);
  for (std::size_t column = first_column; column < reader.get_cells().size(); ++column) {
    const std::string_view cell = reader.get_cells()[column];
    try {
      const std::optional<Number> number = reader.parse_cell(cell);
      if (!number) throw InputError(fmt::format("expected a number, got {:?}", cell.substr(0, 40)));
      values.bytes.resize(values.bytes.size() + element_bytes);
      generate_values(*number, values.type, 0, std::span(values.bytes).last(element_bytes));
    } catch (const InputError& error) {
      throw InputError(fmt::format("column {}: {}", column + 1, error.what()));
    }
  }
}

}  // namespace

std::string decode_text_file(std::string bytes) {
  if (const bool is_big_endian = bytes.starts_with("\xFE\xFF");
      is_big_endian || bytes.starts_with("\xFF\xFE")) {
    std::string text;
    for (std::size_t index = 2; index + 1 < bytes.size(); index += 2) {
      const char low_byte = bytes[is_big_endian ? index + 1 : index];
      const char high_byte = bytes[is_big_endian ? index : index + 1];
      text += high_byte == 0 && static_cast<unsigned char>(low_byte) < 0x80 ? low_byte : '?';
    }
    bytes = std::move(text);
  }
  std::string text = normalize_text(std::move(bytes));
  std::ranges::replace(text, '\r', '\n');
  return text;
}

bool is_number_table(std::string_view text) {
  RowReader reader(text);
  return reader.read_row() &&
         (reader.has_only_numbers() || (reader.read_row() && reader.has_only_numbers()));
}

TypedArray parse_number_table(std::string_view text, ptx::Type type, std::string_view file_name) {
  TypedArray values{type};
  RowReader reader(text);
  bool has_row = reader.read_row();
  const bool has_index_column = has_row && reader.is_header_with_index_column();
  if (has_row && (has_index_column || reader.has_only_names())) has_row = reader.read_row();
  if (!has_row) throw InputError(fmt::format("{}: the file has no row of numbers", file_name));

  const u64 first_line = reader.get_line_number();
  const std::size_t column_count = reader.get_cells().size();
  while (has_row) {
    const u64 line = reader.get_line_number();
    const std::size_t cell_count = reader.get_cells().size();
    with_error_context(fmt::format("{}:{}", file_name, line), [&] {
      append_row(reader, has_index_column ? 1 : 0, values);
      has_row = reader.read_row();
      // A missing value would shift all later ones. Only a wrapped list's last row may be short.
      if (cell_count > column_count || (cell_count < column_count && has_row)) {
        throw InputError(fmt::format("expected {} as on line {}, got {}",
                                     format_count(column_count, "value"), first_line, cell_count));
      }
    });
  }
  return values;
}

}  // namespace lanewise::sim
