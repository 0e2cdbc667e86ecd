#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "ptx/kernel_lookup.hpp"
#include "ptx/module_loader.hpp"
#include "ptx/parser.hpp"
#include "sim/engine/simulation.hpp"

namespace lanewise::test {

/// Builds a launch of a kernel, one argument at a time in parameter order.
class TestKernel {
 public:
  static TestKernel from_cuda(const std::string& source, bool debug = false) {
    return TestKernel(ptx::load_module_from_text(source, "test.cu", {.debug = debug}));
  }
  static TestKernel from_ptx(const std::string& body,
                             sim::CpuLevel cpu_level = sim::detect_cpu_level()) {
    const std::string header = ".version 9.0\n.target sm_90\n.address_size 64\n";
    return TestKernel(
        std::make_shared<const ptx::Module>(ptx::parse_module(header + body, "test.ptx")),
        cpu_level);
  }

  explicit TestKernel(const std::shared_ptr<const ptx::Module>& module,
                      sim::CpuLevel cpu_level = sim::detect_cpu_level(),
                      std::string_view kernel_name = "") {
    launch.program = sim::decode_kernel(sim::load_module(module, launch.memory),
                                        ptx::find_kernel(*module, kernel_name), cpu_level);
    launch.parameters.resize(launch.program->parameter_bytes);
    launch.block = {sim::kWarpSize};
  }

  TestKernel& set_dimensions(sim::Dim3 grid, sim::Dim3 block, u32 dynamic_shared_bytes = 0) {
    launch.grid = grid;
    launch.block = block;
    launch.dynamic_shared_bytes = dynamic_shared_bytes;
    return *this;
  }

  template <class T>
  TestKernel& add_scalar(T value) {
    std::memcpy(&launch.parameters.at(get_next_parameter().offset), &value, sizeof value);
    ++argument_count_;
    return *this;
  }

  template <class T>
  TestKernel& add_buffer(const std::vector<T>& data) {
    buffer_addresses_.push_back(launch.memory.allocate(data.size() * sizeof(T),
                                                       get_next_parameter().variable->declaration));
    launch.memory.write(buffer_addresses_.back(), std::as_bytes(std::span(data)));
    return add_scalar(buffer_addresses_.back().value);
  }

  TestKernel& add_zeroed_buffer(std::size_t int_count) {
    return add_buffer(std::vector<int>(int_count));
  }

  sim::Simulation run(const sim::Schedule& schedule = {}) const {
    sim::Simulation simulation(launch, schedule);
    simulation.run();
    return simulation;
  }

  /// `buffer_index` counts only the buffer arguments.
  template <class T = int>
  std::vector<T> read_buffer(const sim::Simulation& simulation,
                             std::size_t buffer_index = 0) const {
    const sim::GlobalMemory& memory = simulation.get_machine().get_memory();
    std::vector<T> data(memory.find_nearest_allocation(buffer_addresses_.at(buffer_index))->size() /
                        sizeof(T));
    memory.read(buffer_addresses_[buffer_index], std::as_writable_bytes(std::span(data)));
    return data;
  }

  sim::Launch launch;

 private:
  const sim::VariableLayout& get_next_parameter() const {
    return launch.program->parameters.at(argument_count_);
  }

  std::size_t argument_count_ = 0;
  std::vector<sim::Address> buffer_addresses_;
};

/// Returns {generator(0), ..., generator(count - 1)}.
template <class Generator>
auto generate_vector(int count, Generator generator) {
  std::vector<decltype(generator(0))> values;
  values.reserve(count);
  for (int index = 0; index < count; ++index) values.push_back(generator(index));
  return values;
}

}  // namespace lanewise::test
