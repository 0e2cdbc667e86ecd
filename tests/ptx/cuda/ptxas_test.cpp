#include "ptx/cuda/ptxas.hpp"

#include <fmt/format.h>

#include "tests/ptx/parser_helpers.hpp"

namespace lanewise::ptx::test {
namespace {

Module make_module_with_shared_bytes(std::string_view header, int shared_bytes) {
  return parse_module(fmt::format(R"({}
    .address_size 64
    .entry _Z1kv() {{
      .shared .align 4 .b8 tile[{}]; .local .align 4 .b8 frame[64]; .reg .b32 %index, %value;
      mov.u32 %index, %tid.x;
      ld.volatile.shared.u32 %value, [tile];
      st.local.u32 [frame], %value;
      ld.local.u32 %value, [%index];
      st.volatile.shared.u32 [tile], %value;
    }})",
                                  header, shared_bytes),
                      "k.ptx");
}

TEST_CASE("ptxas gives a kernel's resources, also from the cache") {
  for (int repetition = 0; repetition < 2; ++repetition) {
    const FunctionResources kernel =
        assemble_with_ptxas(make_module_with_shared_bytes(".version 8.0\n.target sm_75", 1000))
            .value()
            .at("_Z1kv");
    CHECK(kernel.register_count > 0);
    CHECK(kernel.stack_frame_bytes == 64);
    CHECK(kernel.static_shared_bytes == 1000);
  }
}

TEST_CASE("ptxas rejects more than 48 KiB of static shared memory, except for sm_90a") {
  CHECK(contains(capture_input_error([] {
                   assemble_with_ptxas(
                       make_module_with_shared_bytes(".version 8.0\n.target sm_90", 65536));
                 }),
                 "'k' uses too much shared data"));
  CHECK(assemble_with_ptxas(make_module_with_shared_bytes(".version 8.0\n.target sm_90a", 65536)));
}

TEST_CASE("PTX that is newer than ptxas, or that must be linked, is not rejected") {
  CHECK_FALSE(
      assemble_with_ptxas(make_module_with_shared_bytes(".version 99.0\n.target sm_90", 4)));
  CHECK(assemble_with_ptxas(parse_with_header(".extern .func f();\n.entry k() { call f; }")));
}

}  // namespace
}  // namespace lanewise::ptx::test
