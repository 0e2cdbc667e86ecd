#include <doctest/doctest.h>

#include "sim/device/memory_transfer.hpp"
#include "tests/sim/device/test_device.hpp"

namespace lanewise::device {
namespace {

TEST_CASE("copies and fills step through rows by their pitches") {
  TestDevice device;
  const auto [rows, pitch] = device.context.get_memory().allocate_pitched(3, 2);
  CHECK(pitch == 512);
  std::string text = "abcdef";
  device.submit(MemoryCopy{rows, text.data(), 3, 2, pitch, 3});
  device.submit(MemoryFill{rows, std::byte{'-'}, 1, 2, pitch});
  device.submit(MemoryCopy{text.data(), rows, 3, 2, 3, pitch});
  CHECK(text == "-bc-ef");
  CHECK(capture_api_error([&] {
          device.submit(MemoryCopy{text.data(), rows, 3, 2, 2, pitch});
        }).message == "the pitch of dst must be at least the width of 3 bytes, got 2");
}

TEST_CASE("a fill whose last row is out of bounds writes nothing") {
  TestDevice device;
  int* data = device.allocate_ints(2, MemoryKind::Managed);
  const ApiError error =
      capture_api_error([&] { device.submit(MemoryFill{data, std::byte{1}, 4, 2, 6}); });
  CHECK(error.finding_kind == sim::FindingKind::OutOfBounds);
  CHECK(
      error.message.ends_with("write of 4 bytes at offset 6 of an allocation, which has 8 bytes"));
  CHECK(data[0] == 0);
}

TEST_CASE("a copy's direction must agree with where its pointers are") {
  TestDevice device;
  int pageable = 0;
  const auto get_error_code = [&](void* dst, CopyDirection direction) {
    const MemoryCopy copy{dst, device.get_variable("counter"), sizeof(int), 1, 0, 0, direction};
    return capture_api_error([&] { device.submit(copy); }).code;
  };
  CHECK(get_error_code(&pageable, CopyDirection::DeviceToDevice) == ErrorCode::InvalidValue);
  CHECK(get_error_code(&pageable, CopyDirection::DeviceToHost) == ErrorCode::Success);
  CHECK(get_error_code(device.allocate_ints(1, MemoryKind::Pinned),
                       CopyDirection::DeviceToDevice) == ErrorCode::Success);
}

TEST_CASE("mistakes that differ only in an address have one deduplication key") {
  TestDevice device;
  const auto free_twice = [&] {
    int* data = device.allocate_ints(1);
    device.context.free_memory(data, MemoryKind::Device);
    return capture_api_error([&] { device.context.free_memory(data, MemoryKind::Device); });
  };
  const ApiError first = free_twice();
  const ApiError second = free_twice();
  CHECK(first.message != second.message);
  CHECK(first.deduplication_key == second.deduplication_key);
  const std::string message = make_finding(first, "cudaFree", "cudaErrorInvalidValue").message;
  CHECK(message.starts_with("Invalid CUDA call: cudaFree: pointer 0x2000"));
  CHECK(message.ends_with(" was already freed."));
}

TEST_CASE("a launch sees exactly the allocations that are live, however many were freed") {
  for (const int freed_count : {1, 50}) {
    TestDevice device;
    int* live = nullptr;
    int* freed = nullptr;
    for (int index = 0; index < freed_count; ++index) {
      live = device.allocate_ints(sim::kWarpSize, MemoryKind::Managed);
      freed = device.allocate_ints(sim::kWarpSize);
      device.context.free_memory(freed, MemoryKind::Device);
    }
    CHECK(device.context.get_memory().get_kind(freed) == MemoryKind::Pageable);
    device.submit(device.make_store(live, 7));
    CHECK(live[31] == 7);
    CHECK(device.kernel_findings.empty());
    device.submit(device.make_store(freed, 7));
    REQUIRE(device.kernel_findings.size() == 1);
    CHECK(device.kernel_findings[0].kind == sim::FindingKind::OutOfBounds);
  }
}

TEST_CASE("what the host waits for depends on the kinds of memory in a transfer") {
  TestDevice device;
  const DeviceMemory& memory = device.context.get_memory();
  const int* on_device = device.allocate_ints(2);
  const int* pinned = device.allocate_ints(2, MemoryKind::Pinned);
  const int pageable = 0;
  constexpr bool kSynchronous = true;
  CHECK(get_host_wait(memory, on_device, on_device + 1, kSynchronous) == HostWait::None);
  CHECK(get_host_wait(memory, on_device, &pageable, kSynchronous) == HostWait::EarlierOperations);
  CHECK(get_host_wait(memory, on_device, pinned, kSynchronous) == HostWait::Completion);
  CHECK(get_host_wait(memory, pinned, on_device, !kSynchronous) == HostWait::None);
  CHECK(get_host_wait(memory, &pageable, on_device, !kSynchronous) == HostWait::Completion);
  CHECK(get_host_wait(memory, pinned, pinned + 1, !kSynchronous) == HostWait::Completion);
}

}  // namespace
}  // namespace lanewise::device
