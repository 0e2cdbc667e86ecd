#pragma once

// The decoded modifiers that only one class of instruction has.

#include <array>
#include <variant>

#include "sim/isa/collective_ops.hpp"
#include "sim/machine/async_completion.hpp"
#include "sim/machine/ids.hpp"

namespace lanewise::sim {

/// A direct call.
struct CallDetails {
  FunctionId callee;
};

/// A call to a function that the driver provides.
enum class Syscall : u8 { Printf, AssertFail, Malloc, Free };

struct AllocaDetails {
  u32 alignment = 0;
};

/// `bar` and `barrier`, within a block.
struct BarrierDetails {
  enum class Mode : u8 { Sync, Arrive, Reduce };
  enum class Reduction : u8 { Count, All, Any };

  Mode mode = Mode::Sync;
  /// For Mode::Reduce.
  Reduction reduction = Reduction::Count;
  /// The whole warp must use the same instruction.
  bool is_aligned = false;
  bool has_thread_count = false;
};

enum class MatchMode : u8 { Any, All };

/// A warp collective. Only the mode that Op::kind selects is meaningful.
struct CollectiveDetails {
  ShuffleMode shuffle_mode{};
  VoteMode vote_mode{};
  MatchMode match_mode{};
  ReduxMode redux_mode{};
  /// `elect`, whose kind is OpKind::Vote.
  bool is_elect = false;

  friend bool operator==(const CollectiveDetails&, const CollectiveDetails&) = default;
};

/// `cp.async` and `cp.async.bulk`. Op::space is the state space of the destination or mbarrier.
struct AsyncCopyDetails {
  enum class Operation : u8 {
    Copy,
    Prefetch,
    Commit,
    Wait,
    WaitRead,  // waits only until the sources have been read
    WaitAll,
    Arrive,  // increments the mbarrier's pending count first, so the net arrival count is 0
    ArriveNoIncrement,
  };

  Operation operation = Operation::Copy;
  AsyncCompletion completion = AsyncCompletion::CopyGroup;
  ptx::Space source_space = ptx::Space::Global;
  /// Bytes per lane of a non-bulk copy.
  u8 size_bytes = 0;
  /// The number of most recent groups that Wait and WaitRead leave in flight.
  u32 max_pending_groups = 0;

  bool is_bulk() const { return completion != AsyncCompletion::CopyGroup; }
};

struct MbarrierDetails {
  enum class Operation : u8 { Initialize, Invalidate, Arrive, ExpectTx, CompleteTx, TestWait };

  Operation operation = Operation::Initialize;
  /// For Arrive: `arrive_drop`, and `.expect_tx`.
  bool is_drop = false;
  bool has_expect_tx = false;
  /// For TestWait: the operand is a phase parity rather than a token.
  bool has_parity = false;
};

/// `ldmatrix` and `stmatrix`. Op::vector_width is the number of matrices.
struct MatrixAccessDetails {
  bool is_transposed = false;
};

/// The left and right multiplicands, and the accumulator, of an `mma`.
enum class FragmentRole : u8 { Left, Right, Accumulator };

/// `wmma.load` and `wmma.store`, in terms of the `mma` tiles of OpInfo::tiling.
struct WmmaAccessDetails {
  FragmentRole role = FragmentRole::Accumulator;
  bool is_column_major = false;
};

/// PTX's m, n and k.
struct MatrixShape {
  u8 row_count = 0;
  u8 column_count = 0;
  u16 depth = 0;
};

struct MmaDetails {
  MatrixShape shape;
  /// The element types of D, A, B and C, in the order of their operands.
  std::array<ptx::Type, 4> element_types{};
};

struct WmmaMultiplyDetails {
  MatrixShape shape;
};

/// Every Op holds one, so an alternative has at most eight bytes; larger data goes in OpInfo.
/// SpecialRegisterId is for a `mov` from a special register.
using OpDetails =
    std::variant<std::monostate, SpecialRegisterId, CallDetails, Syscall, AllocaDetails,
                 BarrierDetails, CollectiveDetails, AsyncCopyDetails, MbarrierDetails,
                 MatrixAccessDetails, WmmaAccessDetails, MmaDetails, WmmaMultiplyDetails>;

}  // namespace lanewise::sim
