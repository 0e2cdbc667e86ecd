#pragma once

#include "support/integer_types.hpp"

namespace lanewise::sim {

/// The mechanism by which threads wait for an asynchronous operation. The operation itself is
/// described by the AccessEvents of its issuing thread, which give its footprint.
enum class AsyncCompletion : u8 {
  CopyGroup,  // `cp.async.commit_group` and `cp.async.wait_group`, in the issuing thread
  BulkGroup,  // `cp.async.bulk.commit_group` and `cp.async.bulk.wait_group`, likewise
  Mbarrier,   // a phase of an mbarrier, for which any thread can wait
};

}  // namespace lanewise::sim
