#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "sim/advice/advice.hpp"
#include "tests/helpers/scenario_directory.hpp"

namespace lanewise::sim {

/// A kernel whose body starts on line 2, and can use `t`, `in` (1, 2, 3, ...), `out` and `flag`.
class AdviceFixture {
 public:
  AdviceFixture(std::string_view body, Dim3 block, u32 blocks = 1) {
    setup_ = {.grid = {blocks},
              .block = block,
              .arguments = {parse_argument("int[1024]:i+1"), parse_argument("int[1024]"),
                            parse_argument("int[1]")}};
    load_source(fmt::format(
        "__global__ void k(const int* in, int* out, int* flag) {{ int t = threadIdx.x;{}\n}}\n",
        body));
  }

  void load_source(std::string_view source) {
    setup_.source = directory_.write_file("k.cu", source);
    prepared = prepare_launch(setup_);
  }
  /// Moves the kernel to a header, which the source file includes through another.
  void move_source_to_header() {
    directory_.write_file("app-linux/include/k.cuh", "#pragma once\n" + read_text(setup_.source));
    directory_.write_file("app-linux/all.cuh", "#include \"include/k.cuh\"");
    setup_.compile_options.include_dirs = {directory_.get_path() / "app-linux/include"};
    load_source("#include \"app-linux/all.cuh\"\n#include <k.cuh>");
  }
  Simulation run() const {
    Simulation simulation(prepared.launch, prepared.schedule);
    simulation.run();
    return simulation;
  }
  Advice get_advice() const {
    return compute_advice(prepared, setup_, make_advice_request(run(), AdviceMode::Auto));
  }

  /// Applies the suggested fix, checks that the run then has only notes and that `out[index]` is
  /// `expected`, and returns the fix's description.
  std::string apply_fix(u64 index, int expected) {
    const std::optional<VerifiedFix> fix = get_advice().fix;
    REQUIRE(fix);
    CHECK(fix->is_complete);
    write_atomically(prepared.loaded_module.module->files[fix->file_index].path,
                     fix->edited_source);
    prepared = prepare_launch(setup_);
    const Simulation fixed_run = run();
    for (const Finding& finding : fixed_run.get_findings())
      CHECK(finding.severity == Severity::Note);
    CHECK(prepared.buffers[1].read(fixed_run.get_machine().get_memory()).get_number(index) ==
          expected);
    return fix->message.substr(0, fix->message.find(". With this change"));
  }

  PreparedLaunch prepared;

 private:
  test::ScenarioDirectory directory_;
  LaunchSetup setup_;
};

}  // namespace lanewise::sim
