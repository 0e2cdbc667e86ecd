#include "ptx/control_flow_graph.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "ptx/mnemonic.hpp"

namespace lanewise::ptx {
namespace {

constexpr u32 kNone = ~0U;
using BasicBlock = ControlFlowGraph::BasicBlock;

bool exits_function(const Instruction& instruction) {
  const std::string_view opcode = extract_opcode(instruction.mnemonic);
  return opcode == "ret" || opcode == "exit" || opcode == "trap";
}

std::vector<u32> get_jump_targets(const Function& function, const Instruction& instruction) {
  if (exits_function(instruction)) return {static_cast<u32>(function.instructions.size())};
  std::vector<u32> targets;
  for (const Operand& operand : function.get_operands(instruction)) {
    const bool is_list = operand.kind == Operand::Kind::List;
    for (const Operand& sub_operand :
         is_list ? function.get_sub_operands(operand) : std::span(&operand, 1)) {
      if (sub_operand.kind == Operand::Kind::Label) targets.push_back(sub_operand.index);
    }
  }
  return targets;
}

std::vector<u32> compute_reverse_post_order(const std::vector<BasicBlock>& blocks, u32 root,
                                            std::vector<u32> BasicBlock::* edges) {
  std::vector<u32> order;
  std::vector<bool> is_visited(blocks.size());
  std::vector<std::pair<u32, std::size_t>> stack = {{root, 0}};
  is_visited[root] = true;
  while (!stack.empty()) {
    const auto [block, edge] = stack.back();
    ++stack.back().second;
    if (edge == (blocks[block].*edges).size()) {
      order.push_back(block);
      stack.pop_back();
    } else if (const u32 next = (blocks[block].*edges)[edge]; !is_visited[next]) {
      is_visited[next] = true;
      stack.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

std::vector<u32> compute_rpo_numbers(const std::vector<u32>& order, std::size_t block_count) {
  std::vector<u32> rpo_number(block_count, kNone);
  for (u32 index = 0; index < order.size(); ++index) rpo_number[order[index]] = index;
  return rpo_number;
}

}  // namespace

ControlFlowGraph::ControlFlowGraph(const Function& function) {
  const auto instruction_count = static_cast<u32>(function.instructions.size());
  std::vector<bool> is_leader(instruction_count + 1);
  is_leader.front() = is_leader.back() = true;
  for (u32 index = 0; index < instruction_count; ++index) {
    for (const u32 target : get_jump_targets(function, function.instructions[index])) {
      is_leader[target] = is_leader[index + 1] = true;
    }
  }
  for (u32 index = 0; index <= instruction_count; ++index) {
    if (is_leader[index]) blocks_.push_back({.begin = index});
    blocks_.back().end = std::min(index + 1, instruction_count);
    instruction_to_block_.push_back(get_exit_block());
  }

  is_exit_only_.assign(blocks_.size(), true);
  for (u32 block = 0; block < get_exit_block(); ++block) {
    const Instruction& last = function.instructions[blocks_[block].end - 1];
    is_exit_only_[block] = blocks_[block].end - blocks_[block].begin == 1 && exits_function(last);
    std::vector<u32> targets = get_jump_targets(function, last);
    if (targets.empty() || last.guard.kind == Operand::Kind::Register) {
      targets.push_back(blocks_[block].end);
    }
    for (const u32 target : targets) {
      blocks_[block].successors.push_back(instruction_to_block_[target]);
      blocks_[instruction_to_block_[target]].predecessors.push_back(block);
    }
  }
  rpo_number_ = compute_rpo_numbers(compute_reverse_post_order(blocks_, 0, &BasicBlock::successors),
                                    blocks_.size());
  compute_post_dominators();
}

// The iterative dominator algorithm of Cooper, Harvey and Kennedy, on the reversed graph.
void ControlFlowGraph::compute_post_dominators() {
  const std::vector<u32> order =
      compute_reverse_post_order(blocks_, get_exit_block(), &BasicBlock::predecessors);
  const std::vector<u32> rpo_number = compute_rpo_numbers(order, blocks_.size());
  post_dominators_.assign(blocks_.size(), kNone);
  post_dominators_[get_exit_block()] = get_exit_block();
  for (bool changed = true; changed;) {
    changed = false;
    for (const u32 block : order | std::views::drop(1)) {
      u32 common = kNone;
      for (u32 other : blocks_[block].successors) {
        if (post_dominators_[other] == kNone) continue;
        if (common == kNone) common = other;
        while (common != other) {
          u32& deeper = rpo_number[common] > rpo_number[other] ? common : other;
          deeper = post_dominators_[deeper];
        }
      }
      changed |= post_dominators_[block] != common;
      post_dominators_[block] = common;
    }
  }
}

// Traverses both sides of the branch together in reverse post-order, ignoring back edges, until a
// block is reached from both.
std::optional<u32> ControlFlowGraph::find_first_common_block(u32 block) const {
  struct FrontierEntry {
    u32 block;
    u32 side;
  };
  constexpr u32 kBothSides = kNone;
  std::map<u32, FrontierEntry> frontier;
  const auto visit_successors = [&](u32 predecessor, std::optional<u32> side) {
    for (const u32 next : blocks_[predecessor].successors) {
      if (rpo_number_[next] <= rpo_number_[predecessor] || is_exit_only_[next]) continue;
      const FrontierEntry entry{next, side.value_or(next)};
      FrontierEntry& existing = frontier.try_emplace(rpo_number_[next], entry).first->second;
      if (existing.side != entry.side) existing.side = kBothSides;
    }
  };
  visit_successors(block, std::nullopt);
  while (!frontier.empty()) {
    const FrontierEntry first = frontier.extract(frontier.begin()).mapped();
    if (first.side == kBothSides) return first.block;
    if (frontier.empty()) break;
    visit_successors(first.block, first.side);
  }
  return std::nullopt;
}

std::optional<u32> ControlFlowGraph::find_reconvergence_point(u32 branch) const {
  const u32 block = instruction_to_block_[branch];
  const u32 dominator = post_dominators_[block];
  if (dominator != kNone && !is_exit_only_[dominator]) return blocks_[dominator].begin;
  if (const auto common = find_first_common_block(block)) return blocks_[*common].begin;

  // A loop with an early return: reconverge at the loop exit.
  const std::vector<u32>& successors = blocks_[block].successors;
  const auto is_back_edge = [&](u32 side) { return rpo_number_[side] <= rpo_number_[block]; };
  const auto loop_exit = std::ranges::find_if_not(successors, is_back_edge);
  if (std::ranges::any_of(successors, is_back_edge) && loop_exit != successors.end()) {
    return blocks_[*loop_exit].begin;
  }
  if (dominator != kNone && dominator != get_exit_block()) return blocks_[dominator].begin;
  return std::nullopt;
}

}  // namespace lanewise::ptx
