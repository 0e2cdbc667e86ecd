#include "ui/report/finding_explanations.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sim/check/enabled_checks.hpp"

namespace lanewise::ui {
namespace {

using sim::FindingKind;

// The text that follows the kind's summary from finding_kinds.def.
struct FindingExplanation {
  FindingKind kind;
  std::string_view details;
};

constexpr auto kExplanations = std::to_array<FindingExplanation>({
    {FindingKind::SharedRace, R"(
If one thread writes a location that another reads or writes, the two accesses must be ordered by
a barrier, a __syncwarp(mask) that includes both, an mbarrier, or a release and an acquire.
Shuffles, votes and converged execution do not order memory accesses. The result may be correct on
one GPU and wrong on another.

    tile[t] = in[t];
    __syncthreads();    // without it, the read may execute before the write
    out[t] = tile[255 - t];
    __syncthreads();    // in a loop, without it, the next write may execute before the read
)"},
    {FindingKind::GlobalRace, R"(
Blocks run in any order, and __syncthreads() synchronizes only the threads of one block. Combine
values with atomics, or use a second launch. To pass data between the blocks of one launch, put a
fence on both sides of a flag:

    partial[blockIdx.x] = sum;
    __threadfence();    // release
    if (atomicAdd(ticket, 1) != gridDim.x - 1) return;
    __threadfence();    // acquire
    for (int b = 0; b < gridDim.x; ++b) total += partial[b];

Launches and asynchronous copies return before they complete. Synchronize with their stream before
host code, or work in another stream, uses the same memory.
)"},
    {FindingKind::LockstepReliance, R"(
Since Volta each lane has its own program counter, and a warp may diverge at any instruction.
volatile prevents the compiler from caching a value, but does not synchronize lanes. Put
__syncwarp() between each write and the reads of it, and between those reads and the next write.
Better, pass values in registers:

    for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
)"},
    {FindingKind::BarrierDivergence, R"(
Every thread of the block that has not exited must reach the same call. Under a condition that is
not uniform, the block may hang, or one barrier may release another and threads continue too early.

    if (t < n) tile[t] = in[t];
    __syncthreads();    // outside the condition
    if (t < n) out[t] = tile[n - 1 - t];
)"},
    {FindingKind::WarpMask, R"(
Each lane must be in the mask that it passes, and all lanes of a mask must pass the same mask. A
shuffle from an inactive lane returns an undefined value, which is reported when it reaches a
branch, an address or global memory. The usual cause is a last warp with fewer than 32 lanes.

    unsigned members = __ballot_sync(0xffffffff, i < n);
    if (i < n) {
      int other = __shfl_down_sync(members, v, d);
      if (lane + d < __popc(members)) v += other;
    }
)"},
    {FindingKind::Deadlock, R"(
Each thread waits at a barrier or a warp collective for a thread that never arrives, or spins on
memory that no thread can change. Look for a mask that includes lanes on another path, a lock that
is held across a barrier, or a wait for a block that cannot start until this one exits. A grid-wide
wait needs a cooperative launch. In a livelock the threads keep running, but their state repeats.
)"},
    {FindingKind::OutOfBounds, R"(
A GPU maps memory in large pages, so a small overrun silently reads or corrupts adjacent data. Add
a bounds check for the excess threads of a rounded-up grid. The size of an extern __shared__ array
is the third launch parameter, which is in bytes, not elements.

    if (i < n) out[i] = in[i];
    kernel<<<blocks, threads, threads * sizeof(float)>>>(in, out, n);
)"},
    {FindingKind::Misaligned, R"(
A float4 needs an address that is a multiple of 16, and a double a multiple of 8. A cast does not
align a pointer. Pad rows to a multiple of the vector size, or use scalar accesses for the first and
last elements. If several arrays share one buffer, put the widest type first.
)"},
    {FindingKind::UninitRead, R"(
Shared memory, local arrays, and memory from cudaMalloc or malloc are uninitialized. They are often
zero, which hides the bug. Loading an uninitialized value is harmless; it is reported when it
reaches a branch, an address or global memory. Multiplying by 0.0f does not discard it, since it may
be NaN.

    tile[t] = t < n ? in[t] : 0.0f;    // not: if (t < n) tile[t] = in[t];
)"},
    {FindingKind::AsyncHazard, R"(
A copy may complete at any time until the issuing thread waits for it. wait_group N waits for all
committed groups except the newest N, and never for an uncommitted copy. __syncthreads() does not
wait for copies, but other threads need it after the wait. A bulk copy, or cuda::memcpy_async with a
barrier or a pipeline, completes with a wait on that object. Until then the source must not change.

    __pipeline_memcpy_async(&stage[next][t], &in[i], 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);    // all but the copy just committed
    __syncthreads();
    use(stage[current]);
)"},
    {FindingKind::NonCoherentLoad, R"(
__ldg, and loads through a const __restrict__ pointer, use the read-only cache (ld.global.nc). Writes
do not update that cache, so the load may return the old value, even after __syncthreads(). Use an
ordinary load for an array that the same kernel writes:

    float left = values[i - 1];  // not __ldg(&values[i - 1])
)"},
    {FindingKind::SharedAlias, R"(
Every extern __shared__ array starts at the first byte of dynamic shared memory. Declare one array,
partition it with pointers, and launch with the sum of the sizes:

    extern __shared__ float values[];
    int* keys = (int*)&values[n];
)"},
    {FindingKind::BankConflict, R"(
Consecutive 4-byte words map to 32 consecutive banks. Accesses to different words of one bank are
serialized into separate passes, called wavefronts; reads of one word are broadcast. This costs time
and changes no result. A column of a 32-wide tile is in a single bank, so pad the rows:

    __shared__ float tile[32][33];
)"},
    {FindingKind::Uncoalesced, R"(
Global memory is transferred in sectors of 32 bytes. A warp that reads 32 consecutive floats needs 4
sectors, and one that reads a column needs 32. This costs time and changes no result.

    out[y * width + x]    // with x from threadIdx.x, not y
)"},
    {FindingKind::Divergence, R"(
When the lanes of a warp take different sides of a branch, or exit a loop in different iterations,
the warp executes each path separately with the other lanes inactive. This costs time and changes no
result. Make the condition uniform across a warp, or assign the work to consecutive threads:

    if (t < active) sum[2 * stride * t] += ...    // not: if (t % (2 * stride) == 0)
)"},
    {FindingKind::ScheduleDependent, R"(
lanewise explore ran the launch under other schedules that a GPU may choose, and the results differ.
That is an error if a data race explains it, and a warning if threads communicate through volatile
memory:

    volatile int* total = ...;
    *total += value;            // two threads may read the same old value
    atomicAdd(total, value);    // the fix

It is only a note if the order of atomics, the clock or malloc explains it. Replay the witness with
lanewise run, or step through it in the window.
)"},
    {FindingKind::InvalidCall, R"(
The call returned an error and had no effect, so a program that ignores the error continues with
stale data. Check the return value of each call, and cudaGetLastError() after each launch.
)"},
    {FindingKind::Assertion, R"(
The launch is aborted, as on a GPU, and the rest of it is not checked. Other findings of the run may
show where the wrong value came from.
)"},
    {FindingKind::Trap, R"(
The kernel called __trap(), as libraries do on an error, or did something else that aborts a launch,
such as a double free or a call through an invalid pointer. The rest of the launch is not checked.
)"},
    {FindingKind::StackOverflow, R"(
The thread's calls are nested too deeply, or it needs more than 512 KiB of local memory. Look for
unbounded recursion, or a very large local array.
)"},
    {FindingKind::StepLimit, R"(
The launch executed the maximum number of warp instructions while threads were still making
progress. It may be long or infinite, and the rest of it is not checked. Try a smaller input, or
check the exit condition of the loop that the finding shows.
)"},
    {FindingKind::Unsupported, R"(
Lanewise stops at the instruction, so the rest of the launch is not checked. This does not indicate
a bug in the kernel. docs/instructions.md lists the supported instructions.
)"},
});

std::string_view get_details(FindingKind kind) {
  const auto* explanation = std::ranges::find(kExplanations, kind, &FindingExplanation::kind);
  return explanation != kExplanations.end() ? explanation->details : "";
}

}  // namespace

std::string explain_finding_kind(std::string_view kind_name) {
  std::string text;
  if (kind_name.empty()) {
    for (const FindingKind kind : sim::get_all_finding_kinds())
      text += fmt::format("{:<20}{}\n", get_name(kind), get_summary(kind));
    return text;
  }
  const sim::EnabledChecks requested = sim::EnabledChecks::parse(kind_name);
  for (const FindingKind kind : requested.kinds) {
    text += fmt::format("{}{}: {}\n{}", text.empty() ? "" : "\n", get_name(kind), get_summary(kind),
                        get_details(kind));
  }
  return text;
}

}  // namespace lanewise::ui
