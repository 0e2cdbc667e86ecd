#pragma once

#include <functional>

#include "support/integer_types.hpp"

namespace lanewise {

/// The smaller of the available core count and any limit set in oneTBB.
u32 get_max_thread_count();

/// Calls `callback(index)` for each index below `count`, on up to `thread_count` threads. The calls
/// start in ascending order of index.
void parallel_for(std::size_t count, u32 thread_count,
                  const std::function<void(std::size_t)>& callback);

}  // namespace lanewise
