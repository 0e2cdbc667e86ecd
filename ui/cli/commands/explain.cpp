#include "ui/cli/commands/command.hpp"
#include "ui/common/output/text_output.hpp"
#include "ui/report/finding_explanations.hpp"

namespace lanewise::ui {
namespace {

ExitStatus execute_explain_command(CommandLineParser& parser, std::span<char*> arguments) {
  std::string kind;
  parser.add_option({"KIND", "", "Such as shared-race; if omitted, list the kinds"}, kind);
  if (parser.parse(arguments)) write_text(stdout, explain_finding_kind(kind));
  return ExitStatus::Clean;
}

}  // namespace

const Command kExplainCommand{"explain", "Explain a kind of finding", execute_explain_command};

}  // namespace lanewise::ui
