#include "ui/common/options/command_line_parser.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "support/parse_unsigned.hpp"
#include "support/spelling_suggestion.hpp"
#include "support/string_utils.hpp"

namespace lanewise::ui {
namespace {

/// Returns the error message for an `argument` that `command` does not accept.
std::string describe_unexpected_argument(const CLI::App& command, const std::string& argument) {
  if (!argument.starts_with('-')) {
    const bool runs_programs = command.get_option_no_throw("FILE") != nullptr;
    return fmt::format("unexpected argument \"{}\"{}", argument,
                       runs_programs ? " (arguments for a program go after --)" : "");
  }
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  const std::string name = argument.substr(0, argument.find('='));
  const std::vector<std::string_view> choices(names.begin(), names.end());
  return fmt::format("unknown option {}{}", name, suggest_spelling(name, choices));
}

}  // namespace

CommandLineParser::CommandLineParser(std::string_view command, std::string_view description)
    : app_(std::make_unique<CLI::App>(std::string(description), std::string(command))) {}

CommandLineParser::~CommandLineParser() = default;

void CommandLineParser::set_version(std::string_view text) {
  app_->set_version_flag("--version", std::string(text));
}

void CommandLineParser::set_help_footer(std::string_view text) {
  app_->footer(std::string(text));
  app_->get_formatter()->enable_footer_formatting(false);
}

void CommandLineParser::list_subcommand(std::string_view name, std::string_view summary) {
  app_->require_subcommand(1);
  app_->add_subcommand(std::string(name), std::string(summary));
}

void CommandLineParser::set_group(std::string_view heading) {
  app_->option_defaults()->group(std::string(heading.empty() ? "OPTIONS" : heading));
}

void CommandLineParser::add_flag(std::string_view names, bool& target, std::string_view help) {
  app_->add_flag_callback(std::string(names), [&target] { target = true; }, std::string(help));
}

void CommandLineParser::add_option(const OptionSpec& spec, ValueHandler handler) {
  const std::string name(split_and_trim(spec.names, ',').back());
  const auto handle_value = [name, handler = std::move(handler)](const CLI::results_t& values) {
    with_error_context(name, [&] { handler(values.front()); });
    return true;
  };
  CLI::Option& option = *app_->add_option(std::string(spec.names), CLI::callback_t(handle_value),
                                          std::string(spec.help));
  option.option_text(std::string(spec.value_name.empty() ? " " : spec.value_name));
  option.required(spec.is_required);
  // Each occurrence is handled alone. If an option took a list, CLI11 would parse "[64]" as its own
  // list syntax and drop the brackets.
  option.trigger_on_parse(spec.is_repeatable);
  option.allow_extra_args(spec.is_repeatable && option.get_positional());
}

void CommandLineParser::add_option(const OptionSpec& spec, std::string& target) {
  add_option(spec, [&target](const std::string& value) { target = value; });
}

void CommandLineParser::add_option(const OptionSpec& spec, std::optional<std::string>& target) {
  add_option(spec, [&target](const std::string& value) {
    if (!value.empty()) target = value;
  });
}

void CommandLineParser::add_option(OptionSpec spec, std::vector<std::string>& target) {
  spec.is_repeatable = true;
  add_option(spec, [&target](const std::string& value) { target.push_back(value); });
}

u64 CommandLineParser::parse_integer(std::string_view text, u64 min_value, u64 max_value) {
  const std::optional<u64> value = parse_unsigned(text);
  if (value && *value >= min_value && *value <= max_value) return *value;
  throw InputError(
      fmt::format("expected an integer from {} to {}, got \"{}\"", min_value, max_value, text));
}

std::optional<std::vector<std::string>> CommandLineParser::parse(std::span<char*> arguments) {
  const auto make_usage_error = [&](std::string_view cause) {
    return InputError(fmt::format("{}; see {} --help", cause, app_->get_name()));
  };
  const auto separator = std::ranges::find(arguments, std::string_view("--"));
  try {
    // CLI11 expects the arguments in reverse order.
    app_->parse(std::vector<std::string>(std::reverse_iterator(separator), arguments.rend()));
  } catch (const CLI::Success& request) {
    app_->exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> unparsed = app_->remaining();
    throw make_usage_error(
        unparsed.empty() ? error.what() : describe_unexpected_argument(*app_, unparsed.front()));
  } catch (const InputError& error) {
    throw make_usage_error(error.what());
  }
  return std::vector<std::string>(separator == arguments.end() ? separator : separator + 1,
                                  arguments.end());
}

}  // namespace lanewise::ui
