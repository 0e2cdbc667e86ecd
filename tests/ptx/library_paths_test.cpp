#include "ptx/library_paths.hpp"

#include <doctest/doctest.h>

#include "ptx/cuda/toolkit.hpp"
#include "support/file_io.hpp"
#include "support/temporary_files.hpp"

namespace lanewise::ptx::test {
namespace {

TEST_CASE("headers of a toolkit or a host compiler on another machine are libraries") {
  for (const char* path :
       {"/remote/env/bin/../targets/x86_64-linux/include/curand_kernel.h",
        "/usr/local/cuda-1.1/include/curand_kernel.h", "/remote/12.4/include/sm_30_intrinsics.hpp",
        "/remote/12.4/include/cub/block/block_scan.cuh", "/remote/13/include/cccl/cuda/atomic",
        "/remote/site-packages/nvidia/cu13/include/curand_kernel.h", "/usr/include/stdio.h",
        "/remote/include/c++/14/bits/move.h", "/remote/lib/gcc/x86_64-linux-gnu/14/include/a.h",
        R"(C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v13.0\include\curand_kernel.h)",
        "__nv_nvrtc_builtin_header.h"}) {
    INFO(std::string(path));
    CHECK(is_library_path(path));
  }
}

TEST_CASE("a user's header is not a library, whatever its directories are named") {
  for (const char* path :
       {"/remote/app-linux/include/k.cuh", "/remote/app/usr/include/k.cuh",
        "/remote/app/include/crt/modular.cuh", "/remote/app/include/c++/k.cuh",
        "/remote/app/lib/gcc/k.cuh", "/remote/app/include/cuda/k.cuh",
        "/remote/app/include/cuda_utils.h", "/usr/local/cuda-1.1/samples/app/include/k.cuh",
        "/usr/include/../../home/k.cuh", "include/k.cuh", ""}) {
    INFO(std::string(path));
    CHECK_FALSE(is_library_path(path));
  }
}

TEST_CASE("a directory of this machine is a toolkit's include root only if it has its headers") {
  CHECK(is_library_path((find_toolkit().include_dir / "any.h").string()));
  const TemporaryDirectory directory;
  const auto header = directory.get_path() / "targets/x86_64-linux/include/k.cuh";
  write_atomically(header, "");
  CHECK_FALSE(is_library_path(header.string()));
}

}  // namespace
}  // namespace lanewise::ptx::test
