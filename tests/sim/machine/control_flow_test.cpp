#include <doctest/doctest.h>

#include "sim/machine/cuda_error_name.hpp"
#include "support/input_error.hpp"
#include "tests/helpers/test_kernel.hpp"

namespace lanewise::sim {
namespace {

using test::generate_vector;
using test::TestKernel;

int compute_fibonacci(int n) {
  return n < 2 ? n : compute_fibonacci(n - 1) + compute_fibonacci(n - 2);
}

TEST_CASE("threads of a 3D grid with partial warps each run once") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* out) {
      int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      int i = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      out[i] += i;
    })");
  kernel.set_dimensions({2, 3, 2}, {5, 3, 3}).add_zeroed_buffer(12 * 45);
  CHECK(kernel.read_buffer(kernel.run()) == generate_vector(12 * 45, [](int i) { return i; }));
}

TEST_CASE("divergent recursion and indirect calls return each lane's own result") {
  for (const bool is_debug_build : {false, true}) {
    auto kernel = TestKernel::from_cuda(R"(
      struct Both { int n; double half; };
      __device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
      __device__ __noinline__ int twice(int n) { return 2 * n; }
      __device__ __noinline__ Both both(int n) { return {n, n / 2.0}; }
      __device__ int (*functions[2])(int) = {fib, twice};
      __global__ void k(int* out) {
        Both b = both(threadIdx.x % 11);
        out[threadIdx.x] = functions[threadIdx.x % 2](b.n) + int(b.half * 200);
        out[32 + threadIdx.x] = __activemask();
      })",
                                        is_debug_build);
    kernel.add_zeroed_buffer(64);
    CHECK(kernel.read_buffer(kernel.run()) == generate_vector(64, [](int t) {
            const int n = t % 11;
            return t >= 32 ? -1 : (t % 2 == 0 ? compute_fibonacci(n) : 2 * n) + 100 * n;
          }));
  }
}

TEST_CASE("a kernel calls a function whose address only another kernel takes") {
  const auto module = ptx::load_module_from_text(R"(
    __device__ int seven() { return 7; }
    __device__ int (*chosen)();
    __global__ void choose() { chosen = seven; }
    __global__ void use(int* out) { *out = chosen(); })",
                                                 "test.cu", {});
  TestKernel use_kernel(module, detect_cpu_level(), "use");
  use_kernel.launch.memory =
      TestKernel(module, detect_cpu_level(), "choose").run().get_machine().get_memory();
  CHECK(use_kernel.read_buffer(use_kernel.add_zeroed_buffer(1).run()) == std::vector{7});
}

TEST_CASE("the branch side with fewer lanes runs first, and the fall-through side on a tie") {
  const auto get_first_side = [](int split_lane) {
    auto kernel = TestKernel::from_ptx(R"(
      .entry k(.param .u64 out, .param .u32 split) {
        .reg .b32 %r<4>; .reg .b64 %rd; .reg .pred %p;
        ld.param.u64 %rd, [out]; ld.param.u32 %r0, [split]; mov.u32 %r1, %laneid;
        setp.ge.u32 %p, %r1, %r0;
        @%p bra OTHER;
        atom.global.cas.b32 %r2, [%rd], 0, 1;
        bra END;
      OTHER: atom.global.cas.b32 %r2, [%rd], 0, 2;
      END: ret;
      })");
    return kernel.read_buffer(kernel.add_zeroed_buffer(1).add_scalar(split_lane).run())[0];
  };
  CHECK(get_first_side(3) == 1);
  CHECK(get_first_side(16) == 1);
  CHECK(get_first_side(20) == 2);
}

TEST_CASE("lanes reconverge after a branch in which some of them return early") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k(int* out, const int* in) {
      int t = threadIdx.x;
      for (int i = 0; i < t % 4; ++i) {
        if (in[i] == t) return;
        out[32 + t] += i;
      }
      out[t] = __activemask();
    })");
  kernel.add_zeroed_buffer(64).add_buffer(std::vector{1, 2, 0});
  CHECK(kernel.read_buffer(kernel.run())[0] == ~0b110);
}

TEST_CASE("an indexed branch sends each lane to its own target") {
  auto kernel = TestKernel::from_ptx(R"(
    .entry k(.param .u64 out) {
      .reg .b32 %r<4>; .reg .b64 %rd<3>;
      ld.param.u64 %rd0, [out]; mov.u32 %r0, %tid.x; rem.u32 %r1, %r0, 3;
      targets: .branchtargets A, B, C;
      brx.idx %r1, targets;
    A: mov.u32 %r2, 10; bra END;
    B: mov.u32 %r2, 20; bra END;
    C: mov.u32 %r2, 30;
    END: mad.wide.u32 %rd1, %r0, 4, %rd0; st.global.u32 [%rd1], %r2;
    })");
  CHECK(kernel.read_buffer(kernel.add_zeroed_buffer(32).run()) ==
        generate_vector(32, [](int t) { return t % 3 * 10 + 10; }));
}

TEST_CASE("register allocation maps thousands of virtual registers to a few slots") {
  std::string body = ".entry k(.param .u64 out) { .reg .b32 %r<5001>; .reg .b64 %rd;\n";
  body += "mov.u32 %r0, 0;\n";
  for (int r = 0; r < 5000; ++r) {
    body += "add.u32 %r" + std::to_string(r + 1) + ", %r" + std::to_string(r) + ", 3;\n";
  }
  auto kernel = TestKernel::from_ptx(body + "ld.param.u64 %rd, [out]; st.u32 [%rd], %r5000; }");
  CHECK(kernel.read_buffer(kernel.add_zeroed_buffer(1).run())[0] == 15000);
  CHECK(kernel.launch.program->functions[0].frame_size.narrow == 2 * sizeof(Row<u32>));
}

TEST_CASE("an unsupported instruction faults only if it executes") {
  const auto run_kernel = [](int is_reached) {
    return TestKernel::from_ptx(R"(
      .entry k(.param .u32 reached) {
        .reg .b32 %r; .reg .pred %p;
        ld.param.u32 %r, [reached]; setp.ne.u32 %p, %r, 0;
        @%p add.sideways.u32 %r, %r, 1;
      })")
        .add_scalar(is_reached)
        .run();
  };
  CHECK(run_kernel(0).get_machine().get_status() == LaunchStatus::Finished);
  CHECK(
      run_kernel(1).get_machine().get_fault().value().detail ==
      "add.sideways.u32 (no supported form of add has these modifiers and an operand count of 3)");
}

TEST_CASE("printf formats each lane's arguments in lane order") {
  auto kernel = TestKernel::from_cuda(R"(
    __global__ void k() {
      int t = threadIdx.x;
      printf("%d|%5.2f|%-3s|%llx|%c|%u|%03hd|%lld|%%|{}\n", t - 1, t + 0.5f, "ab", 1ull << 40, 'a' + t,
             -1, 65537, -5ll);
    })");
  CHECK(kernel.set_dimensions({}, {2}).run().get_machine().get_printf_output() ==
        "-1| 0.50|ab |10000000000|a|4294967295|001|-5|%|{}\n"
        "0| 1.50|ab |10000000000|b|4294967295|001|-5|%|{}\n");
}

TEST_CASE("a failed assert ends the launch and reports its condition") {
  auto kernel = TestKernel::from_cuda(
      "#include <cassert>\n__global__ void k() { assert(threadIdx.x != 7); }");
  const Simulation simulation = kernel.run();
  CHECK(get_cuda_error_name(simulation.get_machine()) == "cudaErrorAssert");
  CHECK(simulation.get_machine().get_fault().value().detail == "threadIdx.x != 7");
  CHECK(simulation.get_machine().get_fault().value().actor.lanes == LaneMask::from_lane(7));
}

TEST_CASE("infinite recursion overflows the stack, and an infinite loop reaches the step limit") {
  auto recursive_kernel =
      TestKernel::from_ptx(".func f() { call.uni f; ret; } .entry k() { call.uni f; }");
  CHECK(recursive_kernel.run().get_machine().get_fault().value().kind ==
        Fault::Kind::StackOverflow);

  auto counting_kernel =
      TestKernel::from_ptx(".entry k() { .reg .b32 %r; L: add.u32 %r, %r, 1; bra L; }");
  counting_kernel.launch.step_limit = 500'000;
  CHECK(counting_kernel.run().get_machine().get_fault().value().kind == Fault::Kind::StepLimit);
  CHECK(counting_kernel.run().get_step_count() == 500'000);
}

TEST_CASE("a launch configuration that a GPU would reject throws InputError") {
  auto kernel = TestKernel::from_ptx(".entry k() { ret; }");
  CHECK_THROWS_WITH_AS(kernel.set_dimensions({}, {1025}).run(),
                       "block size must be 1 to 1024 threads, within 1024x1024x64, got 1025x1x1",
                       InputError);
  CHECK_THROWS_AS(kernel.set_dimensions({0}, {32}).run(), InputError);
  CHECK_THROWS_AS(kernel.set_dimensions({1, 65536}, {32}).run(), InputError);
  CHECK_THROWS_AS(kernel.set_dimensions({}, {32}, 228 * 1024).run(), InputError);
  CHECK(kernel.set_dimensions({}, {32}, 227 * 1024).run().get_step_count() == 1);
}

}  // namespace
}  // namespace lanewise::sim
