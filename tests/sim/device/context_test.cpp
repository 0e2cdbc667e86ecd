#include <doctest/doctest.h>

#include "support/input_error.hpp"
#include "tests/sim/device/test_device.hpp"

namespace lanewise::device {
namespace {

TEST_CASE("a stored operation can be submitted several times, to any stream") {
  TestDevice device;
  int* data = device.allocate_ints(1);
  int result = 0;
  std::vector<int> results;
  const std::vector<StreamOperation> operations = {
      device.make_launch("increment", data), MemoryCopy{&result, data, sizeof result},
      HostFunction{[&] { results.push_back(result); }}};
  device.submit(MemoryFill{data, std::byte{0}, sizeof(int)});
  for (const StreamHandle stream : {device.context.create_stream(false), kPerThreadStream}) {
    for (const StreamOperation& operation : operations) device.submit(operation, stream);
  }
  CHECK(results == std::vector{1, 2});
  CHECK(device.races.empty());
  CHECK(device.kernel_findings.empty());
}

TEST_CASE("contexts that exist at the same time share no state") {
  TestDevice first;
  TestDevice second;
  for (const char* name : {"counter", "visits"})
    first.submit(first.make_launch("increment", first.get_variable(name)));
  first.context.synchronize_device();
  CHECK(first.read_ints(first.get_variable("counter"), 1) == std::vector{6});
  CHECK(*first.get_variable("visits") == 41);

  first.submit(first.make_store(nullptr, 1));
  CHECK(second.read_ints(second.get_variable("counter"), 1) == std::vector{5});
  CHECK(*second.get_variable("visits") == 40);
}

TEST_CASE("a destroyed context releases its host addresses") {
  const int* first_address = TestDevice().get_variable("visits");
  CHECK(TestDevice().get_variable("visits") == first_address);
}

TEST_CASE("printf output is delivered when the host synchronizes") {
  TestDevice device;
  device.submit(device.make_launch("greet"));
  CHECK(device.printf_output.empty());
  device.context.synchronize_stream(kLegacyStream);
  CHECK(device.printf_output == "hi");
}

TEST_CASE("a kernel fault drops later work, and is sticky from synchronization until a reset") {
  TestDevice device;
  int* managed = device.allocate_ints(sim::kWarpSize, MemoryKind::Managed);
  device.submit(device.make_store(nullptr, 1));
  device.submit(device.make_store(managed, 1));
  device.submit(MemoryFill{managed, std::byte{1}, sizeof(int)});
  CHECK(*managed == 0);
  CHECK_NOTHROW(device.context.check_sticky_error());

  const ApiError fault = capture_api_error([&] { device.context.synchronize_device(); });
  CHECK(fault.code == ErrorCode::IllegalAddress);
  CHECK_FALSE(fault.is_mistake());
  CHECK(capture_api_error([&] { device.context.check_sticky_error(); }).code == fault.code);
  device.context.reset();
  CHECK_NOTHROW(device.context.check_sticky_error());
}

TEST_CASE("an unsupported instruction is a kernel fault") {
  TestDevice device;
  device.submit(device.make_launch("unsupported"));
  REQUIRE(device.kernel_findings.size() == 1);
  CHECK(device.kernel_findings[0].kind == sim::FindingKind::Unsupported);
  CHECK(capture_api_error([&] { device.context.synchronize_device(); }).code ==
        ErrorCode::NotSupported);
}

TEST_CASE("a launch that the simulator cannot start disables the context until a reset") {
  TestDevice device({.bank_layout = {.bank_count = 3}});
  CHECK_THROWS_AS(device.submit(device.make_launch("greet")), InputError);
  CHECK(capture_api_error([&] { device.context.check_sticky_error(); }).code ==
        ErrorCode::NotSupported);
  device.context.reset();
  CHECK(device.read_ints(device.get_variable("counter"), 1) == std::vector{5});
}

TEST_CASE("a reset restores module variables and kernel attributes, and destroys streams") {
  TestDevice device;
  const StreamHandle stream = device.context.create_stream(false);
  device.submit(device.make_launch("increment", device.get_variable("visits")), stream);
  device.get_kernel("store").set_max_dynamic_shared_bytes(100'000);
  device.context.reset();
  CHECK(*device.get_variable("visits") == 40);
  CHECK(device.get_kernel("store").get_max_dynamic_shared_bytes() == 48 * 1024);
  CHECK(capture_api_error([&] { device.context.synchronize_stream(stream); }).message ==
        "stream 0x1000 does not exist");
}

TEST_CASE("events measure the estimated time between their records") {
  TestDevice device;
  const EventHandle start = device.context.create_event(true);
  const EventHandle end = device.context.create_event(true);
  const auto get_elapsed_time = [&] { return device.context.get_elapsed_time_ms(start, end); };
  device.submit(EventRecord{start});
  CHECK(capture_api_error(get_elapsed_time).message == "end event 0x1001 was never recorded");
  device.submit(MemoryFill{device.allocate_ints(25'000), std::byte{0}, 100'000});
  device.submit(EventRecord{end});
  CHECK(capture_api_error(get_elapsed_time).code == ErrorCode::NotReady);
  device.context.synchronize_event(end);
  CHECK(get_elapsed_time() == doctest::Approx(0.004));
}

}  // namespace
}  // namespace lanewise::device
