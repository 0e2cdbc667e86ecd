#include <doctest/doctest.h>

#include "tests/ui/cli/run_command.hpp"

namespace lanewise::ui {
namespace {

/// Under a lock, the first block initializes the total and the others add to it. That is correct
/// only if block 0 takes the lock first, unless `is_fixed` is set.
constexpr std::string_view kLockOrderKernel = R"(#include <cassert>
__global__ void add(int* state, bool is_fixed) {
  while (atomicCAS(state, 0, 1) != 0) {}
  __threadfence();
  if (blockIdx.x == 0 || is_fixed) state[1] = 1;
  assert(state[1] == 1);
  __threadfence();
  atomicExch(state, 0);
}
)";

TEST_CASE("run finds a fault that depends on which block takes a lock first") {
  const ScenarioDirectory directory;
  directory.write_file("lock.cuh", kLockOrderKernel);
  const auto run_kernel = [&](const char* is_fixed, const CommandLine& options = {}) {
    CommandLine arguments = {"run", "lock.cuh", "--grid", "4",     "--block",
                             "1",   "--arg",    "[2]",    "--arg", is_fixed};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return run_lanewise(directory, arguments);
  };
  const CommandResult result = run_kernel("0");
  CHECK(result.exit_status == 1);
  CHECK(result.stderr_contains("lock.cuh:6: error: "));
  CHECK(result.stderr_contains("descending"));
  CHECK(run_kernel("1").exit_status == 0);
  CHECK(run_kernel("0", {"--warp-order", "round-robin"}).exit_status == 0);

  directory.write_file("main.cu", R"(#include "lock.cuh"
    int main(int argc, char**) {
      int* state;
      cudaMalloc(&state, 8);
      cudaMemset(state, 0, 8);
      add<<<4, 1>>>(state, argc > 1);
      return cudaDeviceSynchronize();
    })");
  const CommandResult program = run_lanewise(directory, {"run", "main.cu", "--json", "-"});
  CHECK(program.exit_status == 1);
  CHECK(program.stderr_contains("lock.cuh:6: error: "));
  CHECK(program.stderr_contains("1 launch, 1 error; the program returned 0"));
  CHECK(program.stdout_text.contains("\"assertion\""));
  CHECK(run_lanewise(directory, {"run", "main.cu", "--", "fixed"}).exit_status == 0);
}

TEST_CASE("a kernel or a program that ptxas rejects does not pass") {
  const ScenarioDirectory directory;
  const std::string kernel = R"(__global__ void k(int* out) {
    __shared__ volatile int tile[16384];
    tile[threadIdx.x] = 1;
  })";
  directory.write_file("kernel.cu", kernel);
  directory.write_file("program.cu", kernel + "int main() { k<<<1, 1>>>(nullptr); }");
  for (const CommandResult& result :
       {run_lanewise(directory, {"run", "kernel.cu", "-G", "--arg", "0"}),
        run_lanewise(directory, {"run", "program.cu"})}) {
    CHECK(result.exit_status == 2);
    CHECK(result.stderr_contains("uses too much shared data"));
  }
}

TEST_CASE("a launch that needs more registers than a multiprocessor has is rejected") {
  const ScenarioDirectory directory;
  directory.write_file("k.cu", R"(__global__ void k(volatile int* data) {
    int values[100];
    for (int i = 0; i < 100; ++i) values[i] = data[100 * threadIdx.x + i];
    for (int i = 0; i < 100; ++i) data[100 * threadIdx.x + i] = values[99 - i];
  })");
  const auto run_block = [&](const char* block) {
    return run_lanewise(directory, {"run", "k.cu", "--block", block, "--arg", "[102400]"});
  };
  CHECK(run_block("512").exit_status == 0);
  const CommandResult result = run_block("1024");
  CHECK(result.exit_status == 2);
  CHECK(result.stderr_contains("registers per thread, block size must be at most 512 threads"));
}

}  // namespace
}  // namespace lanewise::ui
