#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/integer_types.hpp"

namespace CLI {
class App;
}

namespace lanewise::ui {

/// An option that takes a value, or a positional argument.
struct OptionSpec {
  /// "-D,--define" for an option, "FILE" for a positional argument.
  std::string_view names;
  /// The syntax of the value in the help, such as "NAME[=VALUE]". Empty for a positional argument.
  std::string_view value_name;
  std::string_view help;
  bool is_required = false;
  bool is_repeatable = false;
};

/// The options of one command. Only its source file includes CLI11, whose templates are slow to
/// compile. Every `target` and `handler` must remain valid until `parse` returns.
class CommandLineParser {
 public:
  using ValueHandler = std::function<void(const std::string&)>;

  /// `command` is as the user types it: "lanewise run".
  CommandLineParser(std::string_view command, std::string_view description);
  ~CommandLineParser();

  void set_version(std::string_view text);
  void set_help_footer(std::string_view text);
  /// Lists a subcommand in the help. The caller dispatches it.
  void list_subcommand(std::string_view name, std::string_view summary);
  /// Sets the heading under which the help lists the options added next. Empty is the default one.
  void set_group(std::string_view heading);

  void add_flag(std::string_view names, bool& target, std::string_view help);
  /// `handler` is called for each value, and rejects it by throwing InputError.
  void add_option(const OptionSpec& spec, ValueHandler handler);
  void add_option(const OptionSpec& spec, std::string& target);
  /// An empty value is equivalent to omitting the option.
  void add_option(const OptionSpec& spec, std::optional<std::string>& target);
  /// The option is repeatable.
  void add_option(OptionSpec spec, std::vector<std::string>& target);

  template <class Integer>
  void add_integer_option(const OptionSpec& spec, Integer& target, u64 min_value, u64 max_value) {
    add_option(spec, [&target, min_value, max_value](const std::string& text) {
      target = parse_integer(text, min_value, max_value);
    });
  }

  template <class Integer>
  void add_integer_option(const OptionSpec& spec, std::optional<Integer>& target, u64 min_value) {
    add_integer_option(spec, target, min_value, std::numeric_limits<Integer>::max());
  }

  /// Parses `arguments` up to `--`, and returns those after it. Returns `std::nullopt` after
  /// printing the help or the version. Throws InputError.
  std::optional<std::vector<std::string>> parse(std::span<char*> arguments);

 private:
  static u64 parse_integer(std::string_view text, u64 min_value, u64 max_value);

  std::unique_ptr<CLI::App> app_;
};

}  // namespace lanewise::ui
