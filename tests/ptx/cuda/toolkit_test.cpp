#include "ptx/cuda/toolkit.hpp"

#include <doctest/doctest.h>

#include "support/file_io.hpp"
#include "support/temporary_files.hpp"

namespace lanewise::ptx {
namespace {

namespace fs = std::filesystem;

TEST_CASE("the host compiler is NVCC_CCBIN, or else the newest g++-N on PATH that nvcc accepts") {
  const TemporaryDirectory directory;
  const fs::path first = directory.get_path() / "first";
  const fs::path second = directory.get_path() / "second";
  Environment environment = {{"PATH", first.string() + ":" + second.string()}};
  for (const char* name : {"g++", "g++-8", "g++-16"}) write_atomically(first / name, "");
  CHECK(find_host_compiler(environment).empty());

  write_atomically(first / "g++-12", "");
  CHECK(find_host_compiler(environment) == first / "g++-12");
  write_atomically(second / "g++-15", "");
  CHECK(find_host_compiler(environment) == second / "g++-15");
  write_atomically(first / "g++-15", "");
  CHECK(find_host_compiler(environment) == first / "g++-15");

  environment["NVCC_CCBIN"] = "clang++";
  CHECK(find_host_compiler(environment) == "clang++");
}

TEST_CASE("a toolkit is found through CUDA_HOME or the nvcc on PATH, in either layout") {
  const TemporaryDirectory directory;
  const fs::path flat = fs::canonical(directory.get_path()) / "flat";
  const fs::path nested = fs::canonical(directory.get_path()) / "nested";
  for (const char* file :
       {"bin/nvcc", "bin/g++-14", "include/cuda_runtime.h", "lib64/libnvrtc.so.13"})
    write_atomically(flat / file, "");
  write_atomically(nested / "targets/x86_64-linux/include/cuda_runtime.h", "");

  Environment environment = {{"PATH", flat / "bin"}, {"CUDA_PATH", flat / "absent"}};
  const Toolkit on_path = search_for_toolkit(environment);
  CHECK(on_path.has_nvcc());
  CHECK(on_path.nvrtc == flat / "lib64/libnvrtc.so.13");
  CHECK(on_path.host_compiler == flat / "bin/g++-14");

  environment["CUDA_HOME"] = nested;
  const Toolkit at_home = search_for_toolkit(environment);
  CHECK(at_home.include_dir == nested / "targets/x86_64-linux/include");
  CHECK_THROWS_WITH(at_home.require_nvcc("k.cu"), doctest::Contains("k.cu: no CUDA Toolkit"));
}

}  // namespace
}  // namespace lanewise::ptx
