#pragma once

/// GpuRunner::run and lanewise-gpu exchange CBOR files in a private directory, which is the child's
/// only argument.
namespace lanewise::sim::protocol {

/// {ptx, kernel, grid, block, shared, cluster (optional), cooperative, heap, parameters,
/// offsets: [of each parameter], buffers: [{bytes, symbol (for a variable)}],
/// pointers: [{offset, buffer, displacement}], runs (0 for a single launch)}
inline constexpr const char* kRequestFileName = "request";
/// {gpu, driver, error, buffers: [bytes]}. It is first written just before the launch, with a
/// timeout as its error, so that it is correct if the child is killed. After all `runs` succeed, it
/// also has outcomes: [{runs, error, buffers}], one for each distinct result.
inline constexpr const char* kReplyFileName = "reply";

/// The exit status when there is no driver or no device. The reason is written to standard error.
inline constexpr int kNoGpuExitStatus = 3;

}  // namespace lanewise::sim::protocol
