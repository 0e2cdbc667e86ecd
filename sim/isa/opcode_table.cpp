#include "sim/isa/opcode_table.hpp"

namespace lanewise::sim {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(separator));
    words.push_back(word);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return words;
}

void parse_modifier_group(OpcodeRule& rule, std::string_view group) {
  const bool is_optional = group.ends_with('?');
  if (is_optional) group.remove_suffix(1);
  std::vector<std::string_view> choices = split(group, '|');
  if (!ptx::parse_type(choices.front())) {
    rule.modifiers.push_back({std::move(choices), is_optional});
    return;
  }
  std::vector<ptx::Type>& types = rule.types.emplace_back();
  for (const std::string_view name : choices) types.push_back(ptx::parse_type(name).value());
}

OperandPattern parse_operand_pattern(std::string_view word, bool is_destination) {
  if (const std::size_t star = word.find('*'); star != std::string_view::npos) {
    const auto count = static_cast<std::size_t>(word[star + 1] - '0');
    return {std::vector(count, word.substr(0, star)), is_destination};
  }
  return {split(word, '|'), is_destination, word.contains('|')};
}

void parse_operand_patterns(OpcodeRule& rule, std::string_view operands) {
  bool is_destination = true;
  for (const std::string_view word : split(operands, ' ')) {
    if (word == "=") {
      is_destination = false;
    } else if (word == "carry") {
      (is_destination ? rule.writes_carry : rule.reads_carry) = true;
    } else if (word == "warp") {
      rule.is_warp_wide = true;
    } else {
      rule.operands.push_back(parse_operand_pattern(word, is_destination));
    }
  }
}

}  // namespace

void OpcodeTableBuilder::add(std::initializer_list<std::string_view> syntax,
                             std::string_view operands, HandlerSelector selector,
                             ErrorBound bound) {
  OpcodeRule rule{.select_handlers = selector, .error_bound = bound};
  for (const std::string_view piece : syntax) {
    for (const std::string_view word : split(table_.string_storage.emplace_back(piece), ' ')) {
      if (rule.opcode.empty()) {
        rule.opcode = word;
      } else {
        parse_modifier_group(rule, word);
      }
    }
  }
  parse_operand_patterns(rule, table_.string_storage.emplace_back(operands));
  std::vector<OpcodeRule>& opcode_rules = table_.by_opcode[rule.opcode];
  opcode_rules.push_back(std::move(rule));
}

const OpcodeTable& get_opcode_table() {
  static const OpcodeTable instance = [] {
    OpcodeTable result;
    OpcodeTableBuilder table(result);
    add_move_rules(table);
    add_integer_rules(table);
    add_bit_rules(table);
    add_float_rules(table);
    add_half_rules(table);
    add_approximate_rules(table);
    add_comparison_rules(table);
    add_conversion_rules(table);
    add_matrix_rules(table);
    return result;
  }();
  return instance;
}

}  // namespace lanewise::sim
