#include <doctest/doctest.h>

#include "tests/sim/device/test_device.hpp"

namespace lanewise::device {
namespace {

TEST_CASE("operations in different streams race unless an event orders them") {
  for (const bool waits_for_event : {false, true}) {
    TestDevice device;
    const StreamHandle producer = device.context.create_stream(false);
    const StreamHandle consumer = device.context.create_stream(false);
    const EventHandle event = device.context.create_event(false);
    int* data = device.allocate_ints(sim::kWarpSize);
    device.submit(device.make_store(data, 1), producer);
    device.submit(EventRecord{event}, producer);
    if (waits_for_event) device.submit(EventWait{event}, consumer);
    device.submit(MemoryCopy{device.allocate_ints(1), data + 3, sizeof(int)}, consumer);

    REQUIRE(device.races.size() == (waits_for_event ? 0 : 1));
    if (waits_for_event) continue;
    const HostFinding& race = device.races[0];
    CHECK(race.kernel_name == "store");
    CHECK(race.finding.message ==
          "Data race on global memory " + race.finding.memory_location->name +
              " between streams: read by async_call in stream 2 and write by kernel store in "
              "stream 1, with no synchronization between them.");
  }
}

TEST_CASE("a race between two transfers names no kernel, and explains a synchronous one") {
  TestDevice device;
  const MemoryFill fill{device.allocate_ints(1), std::byte{0}, sizeof(int)};
  device.submit_synchronous(fill);
  device.submit(fill, device.context.create_stream(/*is_non_blocking=*/true));
  REQUIRE(device.races.size() == 1);
  CHECK(device.races[0].kernel_name.empty());
  CHECK(device.races[0].finding.reason.contains("synchronous_call returns before it completes"));
}

TEST_CASE("a launch from before a concurrent stream existed races on exactly the bytes it used") {
  // Enough blocks that most run block-batched, and repeat the previous one's pattern.
  constexpr u32 kBlockCount = 40;
  constexpr u32 kThreadCount = kBlockCount * sim::kWarpSize;
  const auto has_race = [](u32 stride, u32 index) {
    TestDevice device;
    int* data = device.allocate_ints(kThreadCount * stride + 1);
    device.submit(device.make_store(data, 1, kBlockCount, stride));
    device.submit(MemoryFill{data + index, std::byte{0}, sizeof(int)},
                  device.context.create_stream(/*is_non_blocking=*/true));
    return !device.races.empty();
  };
  for (const u32 stride : {1U, 2U}) {
    for (const u32 thread : {0U, 31U, 32U, 700U, kThreadCount - 1}) {
      CAPTURE(stride);
      CAPTURE(thread);
      CHECK(has_race(stride, thread * stride));
      if (stride == 2) CHECK_FALSE(has_race(stride, thread * stride + 1));
    }
    CHECK_FALSE(has_race(stride, kThreadCount * stride));
  }
}

TEST_CASE("a race is found at any block of a long launch, with any number of host threads") {
  constexpr u32 kBlockCount = 40'000;
  constexpr u32 kThreadCount = kBlockCount * sim::kWarpSize;
  for (const u32 host_thread_count : {1U, 4U}) {
    TestDevice device({.max_threads = host_thread_count});
    int* data = device.allocate_ints(2 * kThreadCount);
    device.submit(device.make_store(data, 1, kBlockCount, 2));
    for (u32 thread = kThreadCount - 1; thread > 50'000; thread -= 50'000) {
      CAPTURE(thread);
      CHECK(device.context.check_host_access({sim::AccessKind::Read, data + 2 * thread, 4}));
      CHECK_FALSE(
          device.context.check_host_access({sim::AccessKind::Read, data + 2 * thread + 1, 4}));
    }
  }
}

TEST_CASE("parallel workers tell same-value writes from other races between streams") {
  constexpr u32 kBlockCount = 20'000;
  for (const int later_value : {1, 2}) {
    TestDevice device({.max_threads = 4});
    int* data = device.allocate_ints(kBlockCount * sim::kWarpSize);
    for (const int value : {1, later_value})
      device.submit(device.make_store(data, value, kBlockCount),
                    device.context.create_stream(false));
    REQUIRE(device.races.size() == 1);
    CHECK(is_fault(device.races[0].finding) == (later_value != 1));
  }
}

TEST_CASE("only a query that succeeds orders the work that it covers") {
  TestDevice device;
  const StreamHandle stream = device.context.create_stream(false);
  int* data = device.allocate_ints(sim::kWarpSize, MemoryKind::Managed);
  const auto query = [&] {
    return capture_api_error([&] { device.context.query_stream(stream); }).code;
  };
  CHECK(query() == ErrorCode::Success);
  for (int launch = 0; launch < 2; ++launch) {
    device.submit(device.make_store(data, 1), stream);
    CHECK(query() == ErrorCode::NotReady);
  }
  CHECK(device.context.check_host_access({sim::AccessKind::Read, data, 4}));
  CHECK(query() == ErrorCode::Success);
  CHECK_FALSE(device.context.check_host_access({sim::AccessKind::Read, data, 4}));
}

TEST_CASE("a timestamp does not grow with the number of earlier streams") {
  StreamTable streams;
  for (u64 index = 0; index < 100; ++index) {
    const StreamHandle handle{0x1000 + index};
    const bool is_non_blocking = index % 2 == 0;
    streams.create_stream(handle, is_non_blocking);
    const StreamTimestamp timestamp = streams.enqueue(handle);
    if (is_non_blocking) streams.record_host_wait(timestamp.clock);
    const StreamClock legacy_clock = streams.enqueue(kLegacyStream).clock;
    CHECK(legacy_clock.covers(timestamp.position) == !is_non_blocking);
    CHECK(timestamp.clock.get_positions().size() <= 2);
    CHECK(legacy_clock.get_positions().size() == 1);
  }
}

TEST_CASE("atomics do not race, whether or not a concurrent stream existed at the first") {
  for (const bool creates_stream_first : {false, true}) {
    TestDevice device;
    const KernelLaunch increment = device.make_launch("increment", device.get_variable("counter"));
    if (creates_stream_first) device.context.create_stream(/*is_non_blocking=*/true);
    device.submit(increment);
    device.submit(increment, device.context.create_stream(/*is_non_blocking=*/true));
    CHECK(device.races.empty());
  }
}

}  // namespace
}  // namespace lanewise::device
