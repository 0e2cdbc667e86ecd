#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/integer_types.hpp"
#include "support/string_utils.hpp"

// Only toml_field.cpp includes toml++, which is slow to compile.
namespace toml {
inline namespace v3 {
class node;  // NOLINT(readability-identifier-naming)
}
}  // namespace toml

namespace lanewise::sim {

/// A value in a TOML file, with its key. An accessor of the wrong type throws an InputError that
/// names the file, line, key and value.
class TomlField {
 public:
  enum class Type : u8 { String, Integer, Float, Boolean, Array, Table, DateTime };

  /// Returns the root table, which error messages call `description`.
  static TomlField parse_file(const std::filesystem::path& file, std::string description);

  Type get_type() const;
  const std::string& get_key() const { return key_; }
  /// Returns the file and line, such as "sum.toml:12".
  std::string format_location() const;

  [[noreturn]] void throw_error(std::string_view message) const;
  /// Throws "KEY must be `expected`, got VALUE".
  [[noreturn]] void throw_expected(std::string_view expected) const;

  bool get_bool() const;
  /// Accepts an integer or a floating-point number, both of which the result represents exactly.
  long double get_number() const;
  const std::string& get_string() const;

  template <class Unsigned>
  Unsigned get_integer(Unsigned min_value = 0,
                       Unsigned max_value = std::numeric_limits<Unsigned>::max()) const {
    return static_cast<Unsigned>(get_unsigned(min_value, max_value));
  }

  /// Applies `parser` to the string value, and prefixes any InputError with the file and line.
  template <class Parser>
  auto parse_with(const Parser& parser) const {
    const std::string& text = get_string();
    return with_error_context(format_location(), [&] { return parser(text); });
  }

  template <class Enum>
  Enum get_enum(std::span<const std::string_view> names) const {
    return static_cast<Enum>(get_choice_index(names));
  }

  /// Returns the items of an array. Any other value is treated as an array of one item.
  std::vector<TomlField> get_items() const;
  /// Like `get_items`, but limits the count. For items that are searched by name, which takes
  /// quadratic time.
  std::vector<TomlField> get_bounded_items() const;

  /// Returns the entries of a table in source order.
  std::vector<TomlField> get_entries() const;
  void reject_unknown_keys(const std::vector<std::string_view>& allowed_keys) const;
  /// Matches keys case-insensitively. `name` must be in lower case.
  std::optional<TomlField> find(std::string_view name) const;
  TomlField get_required(std::string_view name) const;

  TomlField(const TomlField& other);
  TomlField& operator=(const TomlField& other);
  ~TomlField();

 private:
  TomlField(std::shared_ptr<const toml::node> node, std::string key);

  TomlField make_child(const toml::node& child, std::string_view key) const;
  u64 get_unsigned(u64 min_value, u64 max_value) const;
  std::size_t get_choice_index(std::span<const std::string_view> names) const;
  void check_entry_count(std::size_t entry_count) const;

  /// Shares ownership of the whole document.
  std::shared_ptr<const toml::node> node_;
  std::string key_;
};

}  // namespace lanewise::sim
