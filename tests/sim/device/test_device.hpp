#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "ptx/parser.hpp"
#include "sim/device/context.hpp"
#include "sim/engine/simulation.hpp"

namespace lanewise::device {

/// `store` sets `data[i * stride]` to `value` in each thread i of the grid. `increment` adds 1 to
/// `data[0]` atomically. `greet` prints "hi". `unsupported` executes an unknown instruction.
inline constexpr const char* kTestPtx = R"(.version 9.0
.target sm_90
.address_size 64
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 arguments);
.global .align 1 .b8 greeting[3] = {104, 105, 0};
.global .align 4 .u32 counter = 5;
.global .attribute(.managed) .align 4 .u32 visits = 40;

.entry store(.param .u64 data, .param .u32 stride, .param .u32 value) {
  .reg .u32 %r<5>;
  .reg .u64 %rd<2>;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2;
  ld.param.u32 %r3, [stride];
  mul.lo.u32 %r0, %r0, %r3;
  mul.wide.u32 %rd1, %r0, 4;
  ld.param.u64 %rd0, [data];
  add.u64 %rd0, %rd0, %rd1;
  ld.param.u32 %r4, [value];
  st.global.u32 [%rd0], %r4;
  ret;
}

.entry increment(.param .u64 data) {
  .reg .u64 %rd;
  ld.param.u64 %rd, [data];
  red.global.add.u32 [%rd], 1;
  ret;
}

.entry greet() {
  .reg .u64 %rd;
  .param .b64 format;
  .param .b64 arguments;
  .param .b32 result;
  cvta.global.u64 %rd, greeting;
  st.param.b64 [format], %rd;
  st.param.b64 [arguments], 0;
  call.uni (result), vprintf, (format, arguments);
  ret;
}

.entry unsupported() {
  nonexistent.sync;
  ret;
}
)";

/// A Context with `kTestPtx` loaded, and all that it has output.
class TestDevice : private ContextObserver, private HostEnvironment {
 public:
  explicit TestDevice(ContextOptions options = {})
      : context(std::move(options), *this, *this),
        module(context.get_modules().load_module(
            std::make_shared<ptx::Module>(ptx::parse_module(kTestPtx, "test.ptx")))) {}

  int* allocate_ints(u64 count, MemoryKind kind = MemoryKind::Device) {
    return static_cast<int*>(context.get_memory().allocate(count * sizeof(int), kind));
  }
  int* get_variable(std::string_view name) {
    return static_cast<int*>(context.get_modules().find_variable(module, name).value().pointer);
  }
  Kernel& get_kernel(std::string_view name) {
    return context.get_modules().get_kernel(context.get_modules().find_kernel(module, name));
  }

  /// A launch of one thread.
  template <class... Arguments>
  KernelLaunch make_launch(std::string_view kernel_name, Arguments... arguments) {
    const std::array<const void*, sizeof...(Arguments)> pointers{
        static_cast<const void*>(&arguments)...};
    return {.kernel = context.get_modules().find_kernel(module, kernel_name),
            .parameters = get_kernel(kernel_name).pack_arguments(pointers.data())};
  }
  /// A launch of `store` with blocks of 32 threads.
  KernelLaunch make_store(int* data, int value, u32 block_count = 1, u32 stride = 1) {
    KernelLaunch launch = make_launch("store", data, stride, value);
    launch.grid = {block_count};
    launch.block = {sim::kWarpSize};
    return launch;
  }

  void submit(const StreamOperation& operation, StreamHandle stream = kLegacyStream) {
    context.submit(operation, {"async_call", stream});
  }
  void submit_synchronous(const StreamOperation& operation) {
    context.submit(operation, {"synchronous_call", kLegacyStream, /*is_synchronous=*/true});
  }
  std::vector<int> read_ints(const int* data, std::size_t count) {
    std::vector<int> values(count);
    submit_synchronous(MemoryCopy{values.data(), data, count * sizeof(int)});
    return values;
  }

  std::vector<sim::Finding> kernel_findings;
  std::vector<HostFinding> races;
  std::string printf_output;
  Context context;
  ModuleHandle module;

 private:
  void on_launch_end(const sim::Simulation& simulation, const sim::LoadedModule&,
                     const HostStack&) override {
    kernel_findings.append_range(simulation.get_findings());
  }
  void on_host_finding(HostFinding race) override {
    if (race.finding.kind == sim::FindingKind::GlobalRace) races.push_back(std::move(race));
  }
  void on_printf_output(std::string_view text) override { printf_output += text; }
};

/// Returns the ApiError that `callback` throws, or one with the code Success.
template <class Callback>
ApiError capture_api_error(const Callback& callback) {
  try {
    callback();
  } catch (const ApiError& error) {
    return error;
  }
  return ApiError(ErrorCode::Success);
}

}  // namespace lanewise::device
