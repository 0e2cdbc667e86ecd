#pragma once

#include <map>
#include <vector>

#include "sim/machine/ids.hpp"

namespace lanewise::sim {

/// A checker's state for each running block. The state of a finished block is reused by the next
/// block that starts, to avoid reallocation.
template <class State>
class BlockStatePool {
 public:
  /// Assigns a state to `block`; the caller must reset it. Calls `make_state` if none is free.
  template <class Factory>
  State& add_block(BlockId block, Factory make_state) {
    if (free_indices_.empty()) {
      free_indices_.push_back(states_.size());
      states_.push_back(make_state());
    }
    last_block_ = block;
    last_index_ = index_by_block_[block] = free_indices_.back();
    free_indices_.pop_back();
    return states_[last_index_];
  }

  void remove_block(BlockId block) {
    free_indices_.push_back(index_by_block_.at(block));
    index_by_block_.erase(block);
  }

  State& operator[](BlockId block) {
    if (block != last_block_) [[unlikely]] {
      last_index_ = index_by_block_.at(block);
      last_block_ = block;
    }
    return states_[last_index_];
  }

 private:
  std::vector<State> states_;
  std::vector<std::size_t> free_indices_;
  std::map<BlockId, std::size_t> index_by_block_;
  BlockId last_block_;
  std::size_t last_index_ = 0;
};

}  // namespace lanewise::sim
