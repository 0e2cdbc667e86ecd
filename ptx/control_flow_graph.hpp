#pragma once

#include <optional>
#include <vector>

#include "ptx/module.hpp"

namespace lanewise::ptx {

/// The control-flow graph of a function. The last basic block is an empty virtual exit block.
class ControlFlowGraph {
 public:
  struct BasicBlock {
    /// Instructions [begin, end).
    u32 begin = 0;
    u32 end = 0;
    std::vector<u32> successors;
    std::vector<u32> predecessors;
  };

  explicit ControlFlowGraph(const Function& function);

  const std::vector<BasicBlock>& get_blocks() const { return blocks_; }
  u32 get_block_index(u32 instruction) const { return instruction_to_block_[instruction]; }

  /// Returns the instruction at which lanes that diverge at `branch` reconverge: its immediate
  /// post-dominator or, if some path returns early, the first instruction reachable from both
  /// sides.
  std::optional<u32> find_reconvergence_point(u32 branch) const;

 private:
  u32 get_exit_block() const { return static_cast<u32>(blocks_.size() - 1); }
  void compute_post_dominators();
  std::optional<u32> find_first_common_block(u32 block) const;

  std::vector<BasicBlock> blocks_;
  std::vector<u32> instruction_to_block_;
  /// Per block: whether it is the exit block, or consists of one `ret`, `exit` or `trap`.
  std::vector<bool> is_exit_only_;
  /// Each block's index in reverse post-order from the entry block.
  std::vector<u32> rpo_number_;
  /// Each block's immediate post-dominator.
  std::vector<u32> post_dominators_;
};

}  // namespace lanewise::ptx
