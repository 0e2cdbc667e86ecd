// lanewise-gpu: runs one launch through the CUDA driver, as gpu_protocol.hpp describes.

#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <stdexcept>

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "sim/hardware/gpu/gpu_protocol.hpp"
#include "support/file_io.hpp"
#include "support/json.hpp"

namespace lanewise::sim {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<std::byte>;

struct DriverUnavailableError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class DynamicLibrary {
 public:
  explicit DynamicLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW)) {}

  explicit operator bool() const { return handle_ != nullptr; }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw DriverUnavailableError(fmt::format("the driver has no {}", name));
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  void* handle_;
};

// cuda.h maps many names to versioned ones, such as cuMemAlloc_v2, so they are expanded first.
#define LANEWISE_QUOTE(name) #name
#define LANEWISE_FIND(library, name) (library).find<decltype(name)>(LANEWISE_QUOTE(name))

/// Returns the runtime API's name for a driver error: cudaErrorIllegalAddress for
/// CUDA_ERROR_ILLEGAL_ADDRESS.
std::string get_runtime_error_name(const DynamicLibrary& cuda, CUresult result) {
  if (result == CUDA_SUCCESS) return "cudaSuccess";
  if (result == CUDA_ERROR_LAUNCH_FAILED) return "cudaErrorLaunchFailure";
  const char* driver_name = nullptr;
  if (LANEWISE_FIND(cuda, cuGetErrorName)(result, &driver_name) != CUDA_SUCCESS) {
    return "cudaErrorUnknown";
  }
  std::string name;
  for (const char* cursor = driver_name; *cursor != '\0'; ++cursor) {
    if (*cursor == '_') continue;
    const bool starts_word = cursor != driver_name && cursor[-1] == '_';
    name += starts_word ? *cursor : static_cast<char>(std::tolower(*cursor));
  }
  return name;
}

/// Returns text such as "580.95.05, CUDA 13.0". The release number comes from NVML, if it is
/// installed.
std::string format_driver_version(int cuda_version) {
  std::string version = fmt::format("CUDA {}.{}", cuda_version / 1000, cuda_version % 1000 / 10);
  const DynamicLibrary nvml("libnvidia-ml.so.1");
  std::array<char, 80> release{};
  if (!nvml || nvml.find<int()>("nvmlInit_v2")() != 0 ||
      nvml.find<int(char*, unsigned)>("nvmlSystemGetDriverVersion")(release.data(),
                                                                    release.size()) != 0) {
    return version;
  }
  return fmt::format("{}, {}", release.data(), version);
}

/// A kernel that zeroes the first `bytes` bytes of shared memory.
constexpr const char* kClearSharedMemoryPtx = R"(
.version 7.0
.target sm_70
.address_size 64
.extern .shared .align 4 .b8 cells[];
.entry scrub(.param .u32 bytes) {
  .reg .u32 %at, %end, %start, %step;
  .reg .pred %more;
  ld.param.u32 %end, [bytes];
  mov.u32 %start, cells;
  add.u32 %end, %end, %start;
  mov.u32 %at, %tid.x;
  mad.lo.u32 %at, %at, 4, %start;
  mov.u32 %step, %ntid.x;
next:
  st.volatile.shared.u32 [%at], 0;
  mad.lo.u32 %at, %step, 4, %at;
  setp.lt.u32 %more, %at, %end;
  @%more bra next;
  ret;
})";

class CudaDevice {
 public:
  CudaDevice() {
    if (!cuda_) throw DriverUnavailableError("no CUDA driver (libcuda.so.1) is installed");
    CUresult result = LANEWISE_FIND(cuda_, cuInit)(0);
    if (result == CUDA_SUCCESS) result = LANEWISE_FIND(cuda_, cuDeviceGet)(&device_, 0);
    if (result != CUDA_SUCCESS) {
      throw DriverUnavailableError(
          fmt::format("the driver finds no device ({})", get_runtime_error_name(cuda_, result)));
    }
    CUcontext context = nullptr;
    check_result(LANEWISE_FIND(cuda_, cuDevicePrimaryCtxRetain)(&context, device_),
                 "open the device");
    check_result(LANEWISE_FIND(cuda_, cuCtxSetCurrent)(context), "open the device");
  }

  Json query_identity() const {
    std::array<char, 256> name{};
    int version = 0;
    check_result(LANEWISE_FIND(cuda_, cuDeviceGetName)(name.data(), name.size(), device_),
                 "query the device name");
    check_result(LANEWISE_FIND(cuda_, cuDriverGetVersion)(&version), "query its version");
    return {{"gpu", name.data()}, {"driver", format_driver_version(version)}};
  }

  CUmodule load_module(const std::string& ptx) const {
    std::array<char, 4096> log{};
    std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes every option as a pointer.
    std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    CUmodule module = nullptr;
    check_result(LANEWISE_FIND(cuda_, cuModuleLoadDataEx)(&module, ptx.c_str(), options.size(),
                                                          options.data(), values.data()),
                 "load the PTX", log.data());
    return module;
  }

  CUfunction get_function(CUmodule module, const std::string& kernel_name, int shared_bytes) const {
    CUfunction function = nullptr;
    check_result(LANEWISE_FIND(cuda_, cuModuleGetFunction)(&function, module, kernel_name.c_str()),
                 "find the kernel " + kernel_name);
    check_result(LANEWISE_FIND(cuda_, cuFuncSetAttribute)(
                     function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes),
                 fmt::format("allow {} bytes of dynamic shared memory", shared_bytes));
    return function;
  }

  CUfunction prepare_kernel(CUmodule module, const Json& request) const {
    CUfunction function = get_function(module, request.at("kernel").get<std::string>(),
                                       get_integer<int>(request.at("shared")));
    // The default of 1 KB per thread is too small for recursion in unoptimized code.
    constexpr std::size_t kStackBytes = 8192;
    check_result(LANEWISE_FIND(cuda_, cuCtxSetLimit)(CU_LIMIT_STACK_SIZE, kStackBytes),
                 fmt::format("set the stack size to {} bytes", kStackBytes));
    const auto heap_bytes = get_integer<std::size_t>(request.at("heap"));
    check_result(LANEWISE_FIND(cuda_, cuCtxSetLimit)(CU_LIMIT_MALLOC_HEAP_SIZE, heap_bytes),
                 fmt::format("set the heap size to {} bytes", heap_bytes));
    return function;
  }

  /// Copies `buffer` into its module variable if it names a symbol, and otherwise into a new
  /// allocation.
  CUdeviceptr upload_buffer(CUmodule module, const Json& buffer) const {
    const std::span<const std::byte> bytes = get_bytes(buffer.at("bytes"));
    CUdeviceptr address = 0;
    if (const std::string symbol = buffer.value("symbol", std::string()); !symbol.empty()) {
      check_result(
          LANEWISE_FIND(cuda_, cuModuleGetGlobal)(&address, nullptr, module, symbol.c_str()),
          "find the variable " + symbol);
    } else {
      check_result(LANEWISE_FIND(cuda_, cuMemAlloc)(&address, bytes.size()),
                   fmt::format("allocate {} bytes", bytes.size()));
    }
    copy_to_device(address, bytes);
    return address;
  }

  void copy_to_device(CUdeviceptr address, std::span<const std::byte> bytes) const {
    check_result(LANEWISE_FIND(cuda_, cuMemcpyHtoD)(address, bytes.data(), bytes.size()),
                 "copy a buffer to the device");
  }

  /// Zeroes shared memory on every multiprocessor. Its contents persist across launches, so a racy
  /// read would otherwise often see the correct value from the previous run.
  void clear_shared_memory() {
    int shared_bytes = get_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (clear_kernel_ == nullptr) {
      clear_kernel_ = get_function(load_module(kClearSharedMemoryPtx), "scrub", shared_bytes);
    }
    const int block_count = 2 * get_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    void* parameter = &shared_bytes;
    check_result(LANEWISE_FIND(cuda_, cuLaunchKernel)(clear_kernel_, block_count, 1, 1, 1024, 1, 1,
                                                      shared_bytes, nullptr, &parameter, nullptr),
                 "clear shared memory");
  }

  void copy_to_host(CUdeviceptr address, Bytes& bytes) const {
    check_result(LANEWISE_FIND(cuda_, cuMemcpyDtoH)(bytes.data(), address, bytes.size()),
                 "copy a buffer to the host");
  }

  /// Waits for the kernel to finish, and returns the name of its CUDA error.
  std::string launch_kernel(CUfunction function, const Json& request, Bytes& parameters) const {
    const auto grid = request.at("grid").get<std::vector<unsigned>>();
    const auto block = request.at("block").get<std::vector<unsigned>>();
    std::vector<CUlaunchAttribute> attributes;
    if (request.at("cooperative").get<bool>()) {
      attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
      attributes.back().value.cooperative = 1;
    }
    if (request.contains("cluster")) {
      const auto cluster = request.at("cluster").get<std::vector<unsigned>>();
      attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
      attributes.back().value.clusterDim = {cluster[0], cluster[1], cluster[2]};
    }
    const CUlaunchConfig config{grid[0],
                                grid[1],
                                grid[2],
                                block[0],
                                block[1],
                                block[2],
                                get_integer<unsigned>(request.at("shared")),
                                nullptr,
                                attributes.data(),
                                static_cast<unsigned>(attributes.size())};
    std::vector<void*> parameter_pointers;
    for (const Json& offset : get_array(request.at("offsets")))
      parameter_pointers.push_back(&parameters.at(get_integer<std::size_t>(offset)));
    CUresult result = LANEWISE_FIND(cuda_, cuLaunchKernelEx)(&config, function,
                                                             parameter_pointers.data(), nullptr);
    if (result == CUDA_SUCCESS) result = LANEWISE_FIND(cuda_, cuCtxSynchronize)();
    return get_runtime_error_name(cuda_, result);
  }

 private:
  int get_attribute(CUdevice_attribute attribute) const {
    int value = 0;
    check_result(LANEWISE_FIND(cuda_, cuDeviceGetAttribute)(&value, attribute, device_),
                 "query a device attribute");
    return value;
  }

  void check_result(CUresult result, std::string_view action, const char* log = "") const {
    if (result == CUDA_SUCCESS) return;
    throw std::runtime_error(fmt::format("the driver cannot {} ({})\n{}", action,
                                         get_runtime_error_name(cuda_, result), log));
  }

  DynamicLibrary cuda_{"libcuda.so.1"};
  CUdevice device_ = 0;
  CUfunction clear_kernel_ = nullptr;
};

void handle_request(const fs::path& directory) {
  const Json request =
      decode_cbor(read_bytes(directory / protocol::kRequestFileName, ~std::size_t{0}));
  CudaDevice device;
  CUmodule module = device.load_module(request.at("ptx").get<std::string>());
  CUfunction function = device.prepare_kernel(module, request);

  std::vector<CUdeviceptr> addresses;
  const Json::array_t& buffers = get_array(request.at("buffers"));
  addresses.reserve(buffers.size());
  for (const Json& buffer : buffers) {
    addresses.push_back(device.upload_buffer(module, buffer));
  }
  Bytes parameters(std::from_range, get_bytes(request.at("parameters")));
  for (const Json& pointer : get_array(request.at("pointers"))) {
    const CUdeviceptr address = addresses.at(get_integer<std::size_t>(pointer.at("buffer"))) +
                                get_integer<i64>(pointer.at("displacement"));
    std::memcpy(&parameters.at(get_integer<std::size_t>(pointer.at("offset"))), &address,
                sizeof address);
  }

  Json reply = device.query_identity();
  const auto write_reply = [&] {
    write_atomically(directory / protocol::kReplyFileName, encode_cbor(reply));
  };
  reply["error"] = "cudaErrorLaunchTimeout";
  reply["buffers"] = Json::array();
  write_reply();

  using Buffers = std::vector<Bytes>;
  const auto launch_and_download = [&](Buffers& results) {
    reply["error"] = device.launch_kernel(function, request, parameters);
    if (reply["error"].get<std::string>() != "cudaSuccess") return false;
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      device.copy_to_host(addresses[index],
                          results.emplace_back(get_bytes(buffers[index].at("bytes")).size()));
    }
    return true;
  };
  const auto encode_buffers = [](const Buffers& results) {
    Json list = Json::array();
    for (const Bytes& bytes : results) list.push_back(make_binary(bytes));
    return list;
  };

  const auto repeat_count = get_integer<unsigned>(request.at("runs"));
  if (Buffers results; repeat_count == 0 && launch_and_download(results))
    reply["buffers"] = encode_buffers(results);

  std::map<Buffers, unsigned> outcome_counts;
  for (unsigned run = 0; run < repeat_count; ++run) {
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      device.copy_to_device(addresses[index], get_bytes(buffers[index].at("bytes")));
    }
    device.clear_shared_memory();
    Buffers results;
    if (!launch_and_download(results)) return write_reply();
    ++outcome_counts[std::move(results)];
  }
  for (const auto& [results, count] : outcome_counts) {
    reply["outcomes"].push_back(
        {{"runs", count}, {"error", "cudaSuccess"}, {"buffers", encode_buffers(results)}});
  }
  write_reply();
}

}  // namespace
}  // namespace lanewise::sim

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("lanewise-gpu is started by lanewise verify");
    lanewise::sim::handle_request(argv[1]);
    return 0;
  } catch (const lanewise::sim::DriverUnavailableError& error) {
    std::fputs(error.what(), stderr);
    return lanewise::sim::protocol::kNoGpuExitStatus;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
