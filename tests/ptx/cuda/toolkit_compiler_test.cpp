#include "ptx/cuda/toolkit_compiler.hpp"

#include <vector>

#include "ptx/cuda/nvcc.hpp"
#include "ptx/cuda/nvrtc.hpp"
#include "support/disk_cache.hpp"
#include "support/file_io.hpp"
#include "support/temporary_files.hpp"
#include "tests/ptx/parser_helpers.hpp"

namespace lanewise::ptx::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kKernelSource = R"(typedef unsigned long long Count;
struct Mixed { int a; float b; };
__constant__ short weights[2][3] = {{1, 2, 3}, {4, 5, 6}};
namespace {
__device__ float fetch(float x) {
  __shared__ float2 staged[5];
  staged[threadIdx.x].x = __shfl_xor_sync(~0u, x, 1);
  __syncthreads();
  return staged[1].x;
}
}
template <class T, int N>
__global__ void sum(const T* __restrict__ in, Count* out, Mixed mixed, unsigned n) {
  __shared__ T tile[N][17];
  extern __shared__ int first[];
  extern __shared__ char second[];
  tile[threadIdx.y][threadIdx.x] = first[n] = fetch(in[n]);
  __syncthreads();
  *out = tile[1][n] + second[n] + weights[1][mixed.a];
}
template __global__ void sum<float, 4>(const float*, Count*, Mixed, unsigned);
)";

void check_declarations(const Module& module) {
  CHECK(find_kernel(module, "sum<float, 4>").parameters.size() == 4);
  CHECK(find_declaration(module, "in").type_name == "const float*");
  CHECK(find_declaration(module, "in").points_to_const);
  CHECK(find_declaration(module, "out").type_name == "Count*");
  CHECK(find_declaration(module, "out").scalar_type == Type::U64);
  CHECK_FALSE(find_declaration(module, "mixed").scalar_type);
  CHECK_FALSE(find_declaration(module, "n").is_pointer);
  CHECK(find_declaration(module, "weights").extents == std::vector<u32>{2, 3});
  CHECK(find_declaration(module, "tile").extents == std::vector<u32>{4, 17});
  CHECK(find_declaration(module, "staged").scalar_type == Type::F32);
  CHECK(find_declaration(module, "staged").element_size == 8);
  CHECK(find_declaration(module, "first").extents == std::vector<u32>{0});
  CHECK(find_declaration(module, "second").element_size == 1);
}

const Instruction& find_instruction(const Function& function, std::string_view mnemonic_prefix) {
  const auto found =
      std::ranges::find_if(function.instructions, [&](const Instruction& instruction) {
        return instruction.mnemonic.starts_with(mnemonic_prefix);
      });
  REQUIRE(found != function.instructions.end());
  return *found;
}

int get_first_initial_byte(const Module& module) {
  return static_cast<int>(module.variables.at(0).initial_bytes.at(0));
}

TEST_CASE("NVRTC and nvcc, with and without -G, recover source names, types and lines") {
  for (const char* host_code : {"", "int main() { sum<float, 4><<<1, 1>>>(0, 0, {}, 0); }"}) {
    for (const bool debug : {false, true}) {
      INFO(host_code, debug);
      const std::string text = std::string(kKernelSource) + host_code;
      const auto module = load_module_from_text(text, "sum.cu", {.debug = debug});
      check_declarations(*module);
      check_declarations(parse_module(*module->text, "saved.ptx"));
      if (debug) continue;

      const Instruction& shuffle = find_instruction(find_kernel(*module, "sum"), "shfl");
      CHECK(module->files[shuffle.location.file].path == "sum.cu");
      CHECK(module->files[shuffle.location.file].text == text);
      CHECK(shuffle.location.line == 7);
      CHECK(shuffle.outermost_location.line == 17);
    }
  }
}

TEST_CASE("common standard and CUDA headers compile with NVRTC alone") {
  const CudaSource source(R"(#include <assert.h>
    #include <cstdint>
    #include <cstdio>
    #include <cuda_fp16.h>
    #include <cuda_runtime.h>
    __global__ void k(const __half2* in, std::uint8_t n) { assert(n); printf("%d", n); })",
                          "usual.cu", {});
  const CompileResult result = compile_with_nvrtc(source, true);
  REQUIRE_MESSAGE(result.succeeded, result.log);
  const Module module = parse_module(result.ptx, "usual.cu");
  CHECK(contains(result.ptx, "__assertfail"));
  CHECK(find_declaration(module, "in").scalar_type == Type::F16);
  CHECK(find_declaration(module, "n").scalar_type == Type::U8);
}

TEST_CASE("inlined library code is attributed to the user's source line") {
  const auto module = load_module_from_text(R"(#include <cooperative_groups.h>
    #include <stdint.h>
    __global__ void k(int64_t* out) {
      *out = cooperative_groups::coalesced_threads().ballot(*out > 0);
    })",
                                            "groups.cu");
  const Location location = find_instruction(find_kernel(*module, "k"), "vote").location;
  CHECK(module->files[location.file].path == "groups.cu");
  CHECK(location.line == 4);
}

TEST_CASE("the compile cache tracks headers and options, and recompiles a corrupt entry") {
  const TemporaryDirectory directory;
  const fs::path file = directory.get_path() / "k.cu";
  const fs::path header = directory.get_path() / "include" / "inner.h";
  write_atomically(file, "#include \"outer.h\"\n__device__ char value = INNER + EXTRA;");
  write_atomically(directory.get_path() / "outer.h", "# include <inner.h>");
  write_atomically(header, "#define INNER 1");
  const CompileOptions options{{"EXTRA=10"}, {header.parent_path()}};
  CHECK(get_first_initial_byte(*load_module_file(file, options)) == 11);
  CHECK(get_first_initial_byte(*load_module_file(file, {{"EXTRA=20"}, options.include_dirs})) ==
        21);
  write_atomically(header, "#define INNER 2");
  CHECK(get_first_initial_byte(*load_module_file(file, options)) == 12);

  const auto key = CudaSource(read_text(file), file, options).compute_cache_key();
  const fs::path entry = get_cache_directory() / "ptx" / (key.value() + ".ptx");
  const auto old_time = fs::last_write_time(entry) - std::chrono::hours(1);
  const fs::path hard_link = entry.string() + ".link";
  fs::create_hard_link(entry, hard_link);
  fs::last_write_time(entry, old_time);
  CHECK(get_first_initial_byte(*load_module_file(file, options)) == 12);
  CHECK((fs::last_write_time(entry) > old_time));
  CHECK(fs::equivalent(entry, hard_link));
  fs::remove(hard_link);
  write_atomically(entry, read_bytes(entry).substr(0, 100));
  CHECK(get_first_initial_byte(*load_module_file(file, options)) == 12);

  CHECK_FALSE(CudaSource("#include HEADER", file, {}).compute_cache_key());
}

TEST_CASE("paths and macro definitions with shell metacharacters reach nvcc unchanged") {
  const TemporaryDirectory directory;
  const fs::path file = directory.get_path() / "my kernels, $(new) 'é'" / "K.CU";
  write_atomically(file.parent_path() / "beside.h", "#define SUM(a, b) (a + b)");
  write_atomically(file,
                   "\xEF\xBB\xBF#include \"beside.h\"\r\n"
                   "__global__ void k(char* out) { *out = VALUE; }\r\nint main() {}\r\n");
  const auto module = load_module_file(file, {{"VALUE=SUM(70, sizeof \"$a b\")"}});
  const Function& kernel = find_kernel(*module, "");
  CHECK(find_instruction(kernel, "mov").text.ends_with(" 75;"));
  const Location location = find_instruction(kernel, "st").location;
  CHECK(module->files[location.file].path == file.string());
  CHECK(location.line == 2);
}

TEST_CASE("a compile error includes the compiler's diagnostics") {
  const std::string message = capture_input_error(
      [] { load_module_from_text("__global__ void k() {\n  missing = 1;\n}", "bad.cu"); });
  CHECK(message.starts_with("bad.cu: does not compile:\n"));
  CHECK(contains(message, "bad.cu(2): error: identifier \"missing\" is undefined"));
  CHECK(capture_input_error([] { load_module_from_text("", "a.cu", {{"-o x"}}); }) ==
        "-D: expected NAME or NAME=VALUE on one line, got \"-o x\"");
}

TEST_CASE("a source that includes a user header is not precompiled, however it is spelled") {
  const TemporaryDirectory directory;
  const fs::path file = directory.get_path() / "k.cu";
  write_atomically(directory.get_path() / "beside.h", "");
  write_atomically(directory.get_path() / "include/inner.h", "");
  for (const char* directive :
       {"#include \"beside.h\"", "# include\"beside.h\"", "#include <inner.h>",
        "#define HEADER <cstdint>\n#include HEADER"}) {
    INFO(directive);
    write_atomically(file, directive);
    CHECK(contains(capture_input_error([&] {
                     precompile_source(file, {.include_dirs = {directory.get_path() / "include"}},
                                       directory.get_path() / "output");
                   }),
                   "includes user headers"));
  }
  write_atomically(file, "#include <cstdint>\n__global__ void k() {}");
  precompile_source(file, {}, directory.get_path() / "output");
  CHECK(std::distance(fs::directory_iterator(directory.get_path() / "output"), {}) == 2);
}

TEST_CASE("an nvcc run that exceeds its timeout is reported as a timeout") {
  const TemporaryDirectory directory;
  CudaSource source("", "slow.cu", {});
  source.toolkit.nvcc = directory.get_path() / "nvcc";
  write_atomically(source.toolkit.nvcc, "#!/bin/sh\nexec sleep 60\n");
  fs::permissions(source.toolkit.nvcc, fs::perms::owner_all);
  const NvccRunner nvcc(source, std::chrono::milliseconds(50));
  CHECK(contains(capture_input_error([&] { nvcc.compile_to_ptx(false); }),
                 "slow.cu: nvcc exceeded the timeout of 0.05 seconds"));
}

}  // namespace
}  // namespace lanewise::ptx::test
