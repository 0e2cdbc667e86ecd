#include <set>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "support/input_error.hpp"
#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

using test::generate_vector;
using test::TestKernel;

constexpr std::array kFairPolicies = {Policy::Independent, Policy::Random, Policy::Serial,
                                      Policy::Late};

/// Each thread draws two tickets from an atomic counter, so the output records the execution order.
TestKernel make_ticket_kernel(u32 blocks, u32 threads) {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* out, int* next) {
      int t = blockIdx.x * blockDim.x + threadIdx.x;
      out[2 * t] = atomicAdd(next, 1 + next[1 + t]);
      out[2 * t + 1] = atomicAdd(next, 1 + next[1 + t]);
    })");
  return kernel.set_dimensions({blocks}, {threads})
      .add_zeroed_buffer(2 * blocks * threads)
      .add_zeroed_buffer(1 + blocks * threads);
}

std::vector<int> run_ticket_kernel(const Schedule& schedule) {
  const TestKernel kernel = make_ticket_kernel(1, 64);
  return kernel.read_buffer(kernel.run(schedule));
}

TestKernel make_spin_lock_kernel(bool debug) {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* total, int* lock) {
      while (atomicCAS(lock, 0, 1) != 0) {}
      __threadfence();
      *(volatile int*)total += 1;
      __threadfence();
      atomicExch(lock, 0);
    })",
                                      debug);
  return kernel.set_dimensions({2}, {40}).add_zeroed_buffer(1).add_zeroed_buffer(1);
}

TEST_CASE("each policy and warp order runs threads in its documented order") {
  CHECK(run_ticket_kernel({}) ==
        generate_vector(128, [](int i) { return i / 64 * 64 + i % 2 * 32 + i / 2 % 32; }));
  CHECK(run_ticket_kernel({.policy = Policy::Serial}) ==
        generate_vector(128, [](int i) { return i; }));
  CHECK(run_ticket_kernel({.warp_order = WarpOrder::Descending})[0] == 64);
  CHECK(run_ticket_kernel({.warp_order = WarpOrder::RoundRobin}) ==
        generate_vector(128, [](int i) { return i % 2 * 64 + i / 2; }));
}

TEST_CASE("the same seed gives the same run, and different seeds give different runs") {
  std::set<std::vector<int>> outcomes;
  for (u64 seed = 0; seed < 20; ++seed) {
    const Schedule schedule{.policy = Policy::Random, .seed = seed};
    CHECK(run_ticket_kernel(schedule) == run_ticket_kernel(schedule));
    outcomes.insert(run_ticket_kernel(schedule));
  }
  CHECK(outcomes.size() > 10);
}

TEST_CASE("a script entry runs its lanes first, until a source line") {
  const std::vector<int> order =
      run_ticket_kernel({.script = {
                             {.warp = {1}, .lanes = LaneMask::from_lane(2), .until_line = 5},
                             {.lanes = LaneMask::from_lane(7)},
                         }});
  CHECK(order[2 * 34] == 0);
  CHECK(order[2 * 7] == 1);
  CHECK(order[2 * 7 + 1] == 2);
  CHECK_THROWS_AS(run_ticket_kernel({.script = {{.warp = {2}}}}), InputError);
}

TEST_CASE("blocks and lanes run in descending or shuffled order") {
  CHECK(run_ticket_kernel({.policy = Policy::Serial, .lane_order = Order::Descending})[2 * 31] ==
        0);
  const TestKernel kernel = make_ticket_kernel(12, 1);
  CHECK(kernel.read_buffer(kernel.run({.block_order = Order::Descending})) ==
        generate_vector(24, [](int i) { return (11 - i / 2) * 2 + i % 2; }));
  std::set<std::vector<int>> orders;
  for (u64 seed = 1; seed < 9; ++seed) {
    const Simulation run = kernel.run({.seed = seed, .block_order = Order::Shuffled});
    CHECK(kernel.read_buffer(run, 1)[0] == 24);
    orders.insert(kernel.read_buffer(run));
  }
  CHECK(orders.size() > 4);
}

TEST_CASE("under the late policy, diverged lanes do not reconverge after a branch") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* out) {
      if (threadIdx.x < 4) atomicAdd(out + 32, 1);
      out[threadIdx.x] = __popc(__activemask());
    })");
  kernel.add_zeroed_buffer(33);
  CHECK(kernel.read_buffer(kernel.run())[0] == 32);
  CHECK(kernel.read_buffer(kernel.run({.policy = Policy::Late}))[0] == 4);
}

TEST_CASE("suspended lanes run last, and a switch entry changes the policy at its step") {
  const LaneMask low_lanes = LaneMask::from_lane_count(4);
  for (const ScriptAction action : {ScriptAction::Hold, ScriptAction::Stall}) {
    for (const Policy policy : kFairPolicies) {
      const std::vector<int> order = run_ticket_kernel(
          {.policy = policy, .script = {{.lanes = low_lanes, .action = action, .at_step = 1}}});
      CHECK(*std::min_element(order.begin(), order.begin() + 8) == 120);
    }
  }
  const u64 first_warp_steps = make_ticket_kernel(1, 32).run().get_step_count();
  const std::vector<int> order = run_ticket_kernel({.script = {{.action = ScriptAction::Switch,
                                                                .at_step = first_warp_steps,
                                                                .policy = Policy::Serial}}});
  CHECK(order == generate_vector(128, [](int i) { return i < 64 ? i % 2 * 32 + i / 2 : i; }));
  CHECK_THROWS_AS(
      run_ticket_kernel({.script = {{.action = ScriptAction::Switch, .policy = Policy::Lockstep}}}),
      InputError);
}

TEST_CASE("a suspended lane that holds a lock is resumed, at whichever step it was suspended") {
  const TestKernel kernel = make_spin_lock_kernel(false).set_dimensions({2}, {3});
  for (u64 step = 0; step < 40; ++step) {
    for (const ScriptAction action : {ScriptAction::Hold, ScriptAction::Stall}) {
      const ScriptEntry entry{.lanes = LaneMask::from_lane(0), .action = action, .at_step = step};
      const Simulation run = kernel.run({.script = {entry}});
      CHECK(kernel.read_buffer(run) == std::vector{6});
      CHECK(run.get_step_count() < 2000);
    }
  }
}

TEST_CASE("a spin lock within a warp finishes under fair policies and deadlocks under lockstep") {
  for (const bool debug : {false, true}) {
    const TestKernel kernel = make_spin_lock_kernel(debug);
    for (const Policy policy : kFairPolicies) {
      CHECK(kernel.read_buffer(kernel.run({.policy = policy})) == std::vector{80});
    }
    const Simulation deadlocked = kernel.run({.policy = Policy::Lockstep});
    CHECK(deadlocked.get_machine().get_fault().value().kind == Fault::Kind::Deadlock);
    CHECK(deadlocked.get_step_count() < 20'000);
  }
}

TEST_CASE("a block can spin-wait for a later block while it counts its iterations") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* ticket, int* tries) {
      if (threadIdx.x == 0) {
        int count = 0;
        while (atomicAdd(ticket, 0) != gridDim.x - 1 - blockIdx.x) ++count;
        tries[blockIdx.x] = count;
      }
      __syncthreads();
      if (threadIdx.x == 63) atomicAdd(ticket, 1);
    })");
  kernel.set_dimensions({12}, {64}).add_zeroed_buffer(1).add_zeroed_buffer(12);
  for (const Policy policy : kFairPolicies) {
    CHECK(kernel.read_buffer(kernel.run({.policy = policy})) == std::vector{12});
  }
}

TEST_CASE("a loop that polls between barriers is not reported as a deadlock") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(volatile int* done) {
      int count = 0;
      while (!__syncthreads_or(*done)) {
        if (threadIdx.x >= 32 && ++count == 50) *done = 1;
      }
    })");
  CHECK(kernel.set_dimensions({}, {64}).add_zeroed_buffer(1).run().get_machine().get_status() ==
        LaunchStatus::Finished);
}

TEST_CASE("polling loops that diverge, reconverge or synchronize still yield promptly") {
  for (const std::string_view body :
       {"if (t % 2) out[2 + t] += 1;", "__syncwarp(3);", "__syncthreads();"}) {
    const bool is_across_blocks = body == "__syncthreads();";
    auto kernel =
        TestKernel::from_cuda(fmt::format(R"(
      __global__ void k(int* out) {{
        int t = threadIdx.x;
        if (t < 2 && blockIdx.x == 0) while (atomicAdd(out, 0) == 0) {{ {} }}
        if ({}) atomicExch(out, 1);
      }})",
                                          body, is_across_blocks ? "blockIdx.x == 1" : "t == 5"));
    kernel.set_dimensions({is_across_blocks ? 2U : 1U}, {32})
        .add_zeroed_buffer(4)
        .launch.step_limit = 50'000;
    for (const Policy policy : kFairPolicies) {
      INFO(body);
      CHECK(kernel.run({.policy = policy}).get_machine().get_status() == LaunchStatus::Finished);
    }
  }
}

TEST_CASE("single-stepping, running in chunks and resuming a snapshot equal an uninterrupted run") {
  for (const TestKernel& kernel :
       {make_ticket_kernel(3, 70), make_spin_lock_kernel(false).set_dimensions({2}, {5})}) {
    for (const auto policy :
         {Policy::Independent, Policy::Lockstep, Policy::Random, Policy::Serial}) {
      const Schedule schedule{
          .policy = policy, .seed = 5, .script = {{.action = ScriptAction::Stall, .at_step = 7}}};
      const Simulation reference = kernel.run(schedule);
      Simulation stepped(kernel.launch, schedule);
      Simulation chunked = stepped;
      while (stepped.is_running()) stepped.step();
      for (u64 chunk_steps = 1; chunked.is_running(); chunk_steps = chunk_steps * 3 % 17) {
        Simulation snapshot = chunked;
        chunked.run(40);
        snapshot.run(chunk_steps);
        chunked = snapshot;
      }
      for (const Simulation* other : {&stepped, &chunked}) {
        CHECK(other->get_machine().get_counters() == reference.get_machine().get_counters());
        CHECK(other->get_machine().get_status() == reference.get_machine().get_status());
        CHECK(kernel.read_buffer(*other) == kernel.read_buffer(reference));
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::sim
