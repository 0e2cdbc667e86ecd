#include "ptx/cuda/nvrtc.hpp"

#include <array>
#include <memory>
#include <vector>

#include <dlfcn.h>
#include <nvrtc.h>

#include "ptx/legacy_intrinsics.hpp"

namespace lanewise::ptx {
namespace {

struct StubHeader {
  const char* name;
  const char* text;
};

// NVRTC has printf, assert and the math functions built in, but none of their headers. Code that
// needs more than these stubs provide fails here and is then compiled by nvcc.
constexpr auto kStubHeaders = std::to_array<StubHeader>({
    {"stdio.h", ""},
    {"stdlib.h", ""},
    {"stddef.h", ""},
    {"string.h", ""},
    {"cstdio", "namespace std { using ::printf; using ::size_t; }"},
    {"cstdlib", "namespace std { using ::size_t; }"},
    {"cstddef", "namespace std { using ::size_t; using ::ptrdiff_t; }"},
    {"cstring", "namespace std { using ::size_t; }"},
    {"cassert", "#include <assert.h>"},
    {"assert.h", R"(
#ifdef NDEBUG
#undef assert
#define assert(condition) ((void)0)
#endif
)"},
    {"stdint.h", R"(#pragma once
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef long intptr_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;
typedef unsigned long uintptr_t;
)"},
    {"cstdint", R"(#include <stdint.h>
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
)"},
});

/// The library is never unloaded, because loading it takes longer than most compilations.
class NvrtcLibrary {
 public:
  explicit NvrtcLibrary(const std::filesystem::path& library)
      : handle_(dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL)) {}

  bool is_loaded() const { return handle_ != nullptr; }

  template <class Function>
  Function* get_function(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

 private:
  void* handle_;
};

#define LANEWISE_NVRTC_FUNCTION(library, name) (library).get_function<decltype(name)>(#name)

std::vector<std::string> make_nvrtc_flags(const CudaSource& source, bool debug) {
  std::vector<std::string> flags = {"--gpu-architecture=compute_90", "--device-int128",
                                    debug ? "--device-debug" : "--generate-line-info"};
  for (const std::string& define : source.options.defines) flags.push_back("-D" + define);
  for (const auto& directory : source.options.include_dirs)
    flags.push_back("-I" + directory.string());
  flags.push_back("-I" + source.toolkit.include_dir.string());
  flags.push_back("-I" + (source.toolkit.include_dir / "cccl").string());
  return flags;
}

template <class GetSize, class GetText>
std::string read_output(nvrtcProgram program, GetSize get_size, GetText get_text) {
  std::size_t size = 0;
  if (get_size(program, &size) != NVRTC_SUCCESS || size == 0) return {};
  std::string text(size, '\0');
  get_text(program, text.data());
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

}  // namespace

CompileResult compile_with_nvrtc(const CudaSource& source, bool debug) {
  if (!make_legacy_intrinsic_macros(source.text).empty())
    return {.log = "intrinsics without _sync need nvcc"};
  const NvrtcLibrary nvrtc(source.toolkit.nvrtc);
  if (!nvrtc.is_loaded()) return {.log = dlerror()};

  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const StubHeader& header : kStubHeaders) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  const nvrtcResult create_status = LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcCreateProgram)(
      &program, source.text.c_str(), source.path.c_str(), static_cast<int>(names.size()),
      texts.data(), names.data());
  if (create_status != NVRTC_SUCCESS) {
    return {.log = LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcGetErrorString)(create_status)};
  }
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcDestroyProgram));

  const std::vector<std::string> flags = make_nvrtc_flags(source, debug);
  std::vector<const char*> arguments;
  arguments.reserve(flags.size());
  for (const std::string& flag : flags) arguments.push_back(flag.c_str());

  const nvrtcResult compile_status = LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcCompileProgram)(
      program, static_cast<int>(arguments.size()), arguments.data());
  return {.succeeded = compile_status == NVRTC_SUCCESS,
          .ptx = read_output(program, LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcGetPTXSize),
                             LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcGetPTX)),
          .log = read_output(program, LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcGetProgramLogSize),
                             LANEWISE_NVRTC_FUNCTION(nvrtc, nvrtcGetProgramLog))};
}

}  // namespace lanewise::ptx
