#include "sim/scenario/toml_field.hpp"

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "support/file_io.hpp"

namespace lanewise::sim {
namespace {

constexpr u32 kMaxKeyDepth = 256;
constexpr std::size_t kMaxTomlBytes = std::size_t{16} << 20;

/// Prevents a stack overflow: toml++ limits the nesting of values, but its recursion over a dotted
/// key is unbounded. Decimal points in a list of numbers are not counted.
void reject_deeply_nested_keys(std::string_view text, const std::filesystem::path& file) {
  u32 line = 1;
  u32 dot_count = 0;
  for (char last_punctuation = 0; const char character : text) {
    if (character == '\n') {
      ++line;
      dot_count = 0;
    }
    if (character == '.' && last_punctuation != ',' && ++dot_count > kMaxKeyDepth) {
      throw InputError(
          fmt::format("{}:{}: a line may have at most {} dots outside lists of numbers",
                      file.string(), line, kMaxKeyDepth));
    }
    if (character == '.' || character == ',' || character == '"' || character == '\'')
      last_punctuation = character;
  }
}

/// Formats `node` for an error message, abbreviating long strings and arrays.
std::string describe_value(const toml::node& node) {
  constexpr std::size_t kMaxListedItems = 8;
  if (const auto* text = node.as_string()) return fmt::format("{:?}", text->get().substr(0, 60));
  if (const auto* integer = node.as_integer()) return fmt::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{:#}", real->get());
  if (const auto* flag = node.as_boolean()) return fmt::to_string(flag->get());
  const toml::array* array = node.as_array();
  if (array == nullptr) return node.is_table() ? "a table" : "a date or time";
  if (array->size() > kMaxListedItems) return fmt::format("an array of {} items", array->size());
  std::vector<std::string> items;
  for (const toml::node& item : *array)
    items.push_back(item.is_array() ? "[...]" : describe_value(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

TomlField::TomlField(std::shared_ptr<const toml::node> node, std::string key)
    : node_(std::move(node)), key_(std::move(key)) {}
TomlField::TomlField(const TomlField& other) = default;
TomlField& TomlField::operator=(const TomlField& other) = default;
TomlField::~TomlField() = default;

TomlField TomlField::parse_file(const std::filesystem::path& file, std::string description) {
  const std::string text = read_text(file, kMaxTomlBytes);
  reject_deeply_nested_keys(text, file);
  try {
    return {std::make_shared<toml::table>(toml::parse(text, file.string())),
            std::move(description)};
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("{}:{}: {}", file.string(), error.source().begin.line, error.description()));
  }
}

TomlField TomlField::make_child(const toml::node& child, std::string_view key) const {
  return {std::shared_ptr<const toml::node>(node_, &child), std::string(key)};
}

TomlField::Type TomlField::get_type() const {
  switch (node_->type()) {
    case toml::node_type::string: return Type::String;
    case toml::node_type::integer: return Type::Integer;
    case toml::node_type::floating_point: return Type::Float;
    case toml::node_type::boolean: return Type::Boolean;
    case toml::node_type::array: return Type::Array;
    case toml::node_type::table: return Type::Table;
    default: return Type::DateTime;
  }
}

std::string TomlField::format_location() const {
  return fmt::format("{}:{}", *node_->source().path, node_->source().begin.line);
}

void TomlField::throw_error(std::string_view message) const {
  throw InputError(fmt::format("{}: {}", format_location(), message));
}

void TomlField::throw_expected(std::string_view expected) const {
  throw_error(fmt::format("{} must be {}, got {}", key_, expected, describe_value(*node_)));
}

bool TomlField::get_bool() const {
  if (!node_->is_boolean()) throw_expected("true or false");
  return node_->as_boolean()->get();
}

long double TomlField::get_number() const {
  if (const auto* integer = node_->as_integer()) return integer->get();
  if (const auto* real = node_->as_floating_point()) return real->get();
  throw_expected("a number");
}

const std::string& TomlField::get_string() const {
  if (!node_->is_string()) throw_expected("a string");
  return node_->as_string()->get();
}

u64 TomlField::get_unsigned(u64 min_value, u64 max_value) const {
  const auto* value = node_->as_integer();
  if (value == nullptr || std::cmp_less(value->get(), min_value) ||
      std::cmp_greater(value->get(), max_value)) {
    throw_expected(fmt::format("an integer from {} to {}", min_value, max_value));
  }
  return static_cast<u64>(value->get());
}

std::size_t TomlField::get_choice_index(std::span<const std::string_view> names) const {
  return parse_with([&](std::string_view text) { return parse_choice_index(key_, text, names); });
}

std::vector<TomlField> TomlField::get_items() const {
  if (!node_->is_array()) return {*this};
  std::vector<TomlField> fields;
  fields.reserve(node_->as_array()->size());
  for (const toml::node& item : *node_->as_array()) fields.push_back(make_child(item, key_));
  return fields;
}

std::vector<TomlField> TomlField::get_bounded_items() const {
  if (node_->is_array()) check_entry_count(node_->as_array()->size());
  return get_items();
}

std::vector<TomlField> TomlField::get_entries() const {
  if (!node_->is_table()) throw_expected("a table");
  check_entry_count(node_->as_table()->size());
  std::vector<TomlField> fields;
  for (const auto& [name, value] : *node_->as_table()) fields.push_back(make_child(value, name));
  std::ranges::sort(fields, std::less(),
                    [](const TomlField& field) { return field.node_->source().begin; });
  return fields;
}

void TomlField::reject_unknown_keys(const std::vector<std::string_view>& allowed_keys) const {
  for (const TomlField& entry : get_entries()) {
    with_error_context(entry.format_location(),
                       [&] { parse_choice_index("key", entry.key_, allowed_keys); });
  }
}

std::optional<TomlField> TomlField::find(std::string_view name) const {
  if (!node_->is_table()) throw_expected("a table");
  for (const auto& [entry_key, value] : *node_->as_table()) {
    if (to_lower_case(entry_key.str()) == name) return make_child(value, name);
  }
  return std::nullopt;
}

TomlField TomlField::get_required(std::string_view name) const {
  const std::optional<TomlField> field = find(name);
  if (!field) throw_error(fmt::format("{} requires the key \"{}\"", key_, name));
  return *field;
}

void TomlField::check_entry_count(std::size_t entry_count) const {
  constexpr std::size_t kMaxEntries = 4096;
  if (entry_count > kMaxEntries)
    throw_error(
        fmt::format("{} may have at most {} entries, got {}", key_, kMaxEntries, entry_count));
}

}  // namespace lanewise::sim
