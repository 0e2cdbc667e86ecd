#include <algorithm>
#include <set>

#include <doctest/doctest.h>

#include "tests/sim/check/kernel_body.hpp"
#include "tests/sim/check/race/race_oracle.hpp"

namespace lanewise::test {
namespace {

/// A reference model that tracks each destination byte of every in-flight copy.
struct CopyOracle {
  std::set<std::pair<sim::BlockId, u32>> in_flight_bytes;
  bool has_hazard = false;

  void on_access(const sim::AccessEvent& event) {
    if (event.space != ptx::Space::Shared) return;
    for (const u32 lane : event.actor.lanes) {
      for (u32 byte = 0; byte < event.size_bytes; ++byte) {
        const std::pair byte_key(event.owner_block, event.offsets[lane] + byte);
        if (event.copy_stage == sim::CopyStage::Completed) in_flight_bytes.erase(byte_key);
        has_hazard |= in_flight_bytes.contains(byte_key);
        if (event.copy_stage == sim::CopyStage::Issued) in_flight_bytes.insert(byte_key);
      }
    }
  }
};

/// Returns whether the oracles find a fault, and checks that the checkers agree.
bool has_fault(const KernelBody& body) {
  INFO(body.source);
  const sim::Launch launch = body.make_launch();
  sim::Simulation simulation(launch, {});
  RaceOracle race_oracle(*launch.program, body.block_count, body.threads_per_block);
  CopyOracle copy_oracle;
  while (simulation.is_running()) {
    for (const sim::Event& event : simulation.step()) {
      race_oracle.on_event(event);
      if (const auto* access = std::get_if<sim::AccessEvent>(&event))
        copy_oracle.on_access(*access);
    }
  }
  REQUIRE(simulation.get_machine().get_status() == sim::LaunchStatus::Finished);
  const bool is_faulty = !race_oracle.get_races().empty() || copy_oracle.has_hazard;
  CHECK(std::ranges::any_of(simulation.get_findings(), [](const sim::Finding& finding) {
          return finding.severity != sim::Severity::Note;
        }) == is_faulty);
  return is_faulty;
}

/// For each @ marker, runs a mutant without the rest of that line. Returns one character per
/// mutant: 'x' if it has a fault, '.' if not.
std::string run_deletion_mutants(KernelBody body) {
  struct StatementSpan {
    std::size_t start;
    std::size_t size;
  };
  std::vector<StatementSpan> statements;
  for (std::size_t start = 0; (start = body.source.find('@')) != std::string::npos;) {
    body.source.erase(start, 1);
    statements.push_back({start, body.source.find('\n', start) - start});
  }
  REQUIRE_FALSE(has_fault(body));
  std::string results;
  for (const StatementSpan statement : statements) {
    KernelBody mutant = body;
    mutant.source.erase(statement.start, statement.size);
    results += has_fault(mutant) ? 'x' : '.';
  }
  return results;
}

TEST_CASE("deleting a required barrier from a reduction is detected") {
  CHECK(run_deletion_mutants({R"(
    __shared__ int s[64]; s[t] = t; @__syncthreads();
    if (t < 32) s[t] += s[t + 32]; @__syncwarp();
    if (t < 16) s[t] += s[t + 16]; @__syncthreads();
    out[t] = s[t % 16]; @__syncthreads();
    flag[t] = s[3];)"}) == "xxx.");
}

TEST_CASE("deleting a required fence from a last-block reduction is detected") {
  CHECK(run_deletion_mutants({.source = R"(
    if (t != 0) return;
    out[1 + blockIdx.x] = blockIdx.x + 1; @__threadfence();
    if (atomicAdd(flag, 1) != gridDim.x - 1) return; @__threadfence();
    out[0] = out[1] + out[2] + out[3]; @__threadfence();
    )",
                              .threads_per_block = 32,
                              .block_count = 3}) == "xx.");
}

TEST_CASE("deleting a commit, a wait or a barrier from a copy pipeline is detected") {
  CHECK(run_deletion_mutants({R"(
    __shared__ int s[2][64]; int sum = 0;
    for (int k = 0; k < 4; ++k) {
      const unsigned to = __cvta_generic_to_shared(&s[k & 1][t]);
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(to), "l"(flag + t) : "memory");
      @asm volatile("cp.async.commit_group;" ::: "memory");
      @asm volatile("cp.async.wait_group 1;" ::: "memory");
      @__syncthreads();
      if (k > 0) sum += s[~k & 1][63 - t];
      @__syncthreads();
    }
    @asm volatile("cp.async.wait_all;" ::: "memory");
    out[t] = sum;)"}) == "xxxx.");
}

}  // namespace
}  // namespace lanewise::test
