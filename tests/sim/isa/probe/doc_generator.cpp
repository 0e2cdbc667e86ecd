#include "tests/sim/isa/probe/doc_generator.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/isa/opcode_table.hpp"
#include "sim/machine/instructions/instructions.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim::probe {
namespace {

constexpr std::string_view kMarker = "<!-- The rest is generated: isa_probe page FILE -->\n";

using TypeChoices = std::vector<std::set<ptx::Type>>;

struct SyntaxLine {
  std::string syntax;
  TypeChoices types;
  std::string bound;
};

std::string format_choices(const std::vector<std::string_view>& names, bool is_optional) {
  const std::string joined = fmt::format(".{}", fmt::join(names, ",."));
  if (is_optional) return fmt::format("[{}]", joined);
  return names.size() > 1 ? fmt::format("{{{}}}", joined) : joined;
}

std::string format_error_bound(ErrorBound bound) {
  std::vector<std::string> limits;
  if (bound.ulps > 1024) {
    limits.push_back(fmt::format("2^{} ulp", std::log2(bound.ulps)));
  } else if (bound.ulps > 0) {
    limits.push_back(fmt::format("{} ulp", bound.ulps));
  }
  if (bound.absolute > 0) limits.push_back(fmt::format("2^{}", std::log2(bound.absolute)));
  return fmt::format("{}", fmt::join(limits, " or "));
}

SyntaxLine make_syntax_line(const OpcodeRule& rule) {
  SyntaxLine line{.syntax = std::string(rule.opcode),
                  .bound = format_error_bound(rule.error_bound)};
  for (const ModifierGroup& group : rule.modifiers) {
    line.syntax += format_choices(group.choices, group.is_optional);
  }
  for (const auto& choices : rule.types) line.types.emplace_back(choices.begin(), choices.end());
  return line;
}

/// Merges the lines that differ only in the type at `position`.
std::vector<SyntaxLine> merge_lines(const std::vector<SyntaxLine>& lines, std::size_t position) {
  const auto make_merge_key = [&](SyntaxLine line) {
    if (position < line.types.size()) line.types[position].clear();
    return std::tuple(line.syntax, line.types, line.bound);
  };
  std::vector<SyntaxLine> merged;
  for (const SyntaxLine& line : lines) {
    const auto match = std::ranges::find(merged, make_merge_key(line), make_merge_key);
    if (match == merged.end()) {
      merged.push_back(line);
    } else if (position < line.types.size()) {
      match->types[position].insert(line.types[position].begin(), line.types[position].end());
    }
  }
  return merged;
}

std::string format_syntax_line(const SyntaxLine& line) {
  std::string text = line.syntax;
  for (const auto& types : line.types) {
    std::vector<std::string_view> names(types.size());
    std::ranges::transform(types, names.begin(), [](ptx::Type type) { return get_name(type); });
    text += format_choices(names, false);
  }
  return text;
}

std::string generate_tables() {
  std::set<std::string_view> machine_opcode_names;
  for (const MachineOpcode& opcode : get_machine_opcodes())
    machine_opcode_names.insert(opcode.name);

  std::string exact;
  std::string approximate;
  const auto& table = get_opcode_table().by_opcode;
  for (const auto& [opcode, rules] : std::map(table.begin(), table.end())) {
    std::vector<SyntaxLine> lines(rules.size());
    std::ranges::transform(rules, lines.begin(), make_syntax_line);
    for (const std::size_t position : {2, 1, 0}) lines = merge_lines(lines, position);
    for (const SyntaxLine& line : lines) {
      if (line.bound.empty()) {
        exact += format_syntax_line(line) + '\n';
      } else {
        approximate += fmt::format("| `{}` | {} |\n", format_syntax_line(line), line.bound);
      }
    }
  }
  return fmt::format(R"(
### Run by the machine

`{}`

### Approximate

| Form | Furthest from the H100 |
|---|---|
{}
### Exact

```
{}```
)",
                     fmt::join(machine_opcode_names, "`, `"), approximate, exact);
}

}  // namespace

std::string regenerate_page(const std::string& page) {
  const std::size_t marker = page.find(kMarker);
  if (marker == std::string::npos) throw InputError(fmt::format("the page lacks {}", kMarker));
  return page.substr(0, marker + kMarker.size()) + generate_tables();
}

}  // namespace lanewise::sim::probe
