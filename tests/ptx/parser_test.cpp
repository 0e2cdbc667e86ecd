#include <bit>
#include <vector>

#include "tests/ptx/parser_helpers.hpp"

namespace lanewise::ptx::test {
namespace {

using Kind = Operand::Kind;

Operand evaluate_constant(const std::string& text) {
  return get_operand(parse_kernel_body("op " + text + ";").functions[0], 0, 0);
}

std::vector<int> get_initial_bytes(const Variable& variable) {
  std::vector<int> bytes;
  bytes.reserve(variable.initial_bytes.size());
  for (const std::byte byte : variable.initial_bytes) bytes.push_back(static_cast<int>(byte));
  return bytes;
}

TEST_CASE("a parsed instruction has its guard, mnemonic, text and line") {
  const Module module = parse_kernel_body(R"(.reg .pred %p<2>; .reg .b64 %rd<9000>; .reg.f32 a, b;
    @!%p1 ld.shared::cta.v2.f32 {a, _}, [%rd8999+-8]; // comment
    /* two
       lines */ shfl .sync.idx .b32 b|%p1, a, %tid.x, WARP_SZ, -1;)");
  const Function& kernel = module.functions[0];
  CHECK(module.sm_version == 90);
  REQUIRE(kernel.instructions.size() == 2);
  CHECK(kernel.registers.size() == 4);

  const Instruction& load = kernel.instructions[0];
  CHECK(load.mnemonic == "ld.shared::cta.v2.f32");
  CHECK(load.text == "@!%p1 ld.shared::cta.v2.f32 {a, _}, [%rd8999+-8];");
  CHECK(load.guard.is_negated);
  CHECK(kernel.get_sub_operands(get_operand(kernel, 0, 0))[1].kind == Kind::Sink);
  CHECK(get_operand(kernel, 0, 1).is_address);
  CHECK(get_operand(kernel, 0, 1).value == -8);
  CHECK(kernel.registers[get_operand(kernel, 0, 1).index].name == "%rd8999");

  CHECK(kernel.instructions[1].mnemonic == "shfl.sync.idx.b32");
  CHECK(kernel.instructions[1].ptx_line == 6);
  CHECK(get_operand(kernel, 1, 0).kind == Kind::Pair);
  CHECK(kernel.get_sub_operands(get_operand(kernel, 1, 0))[1].index == load.guard.index);
  CHECK(module.special_registers[get_operand(kernel, 1, 2).index] == "tid.x");
  CHECK(get_operand(kernel, 1, 3).value == 32);
  CHECK(get_operand(kernel, 1, 4).value == -1);
}

TEST_CASE("constant expressions are evaluated by the rules of PTX") {
  CHECK(evaluate_constant("0x1e+1").value == 31);
  CHECK(evaluate_constant("017").value == 15);
  CHECK(evaluate_constant("0b101U").value == 5);
  CHECK(evaluate_constant("18446744073709551615").value == -1);
  CHECK(evaluate_constant("1 + 2 * 3 << 1").value == 14);
  CHECK(evaluate_constant("(1 | 4) ^ 1").value == 4);
  CHECK(evaluate_constant("-8 >> 1").value == -4);
  CHECK(evaluate_constant("(.u64) -8 >> 61").value == 7);
  CHECK(evaluate_constant("-1 < 0 ? 10 : 20").value == 10);
  CHECK(evaluate_constant("-1 < 0U ? 10 : 20").value == 20);
  CHECK(evaluate_constant("-7 / 2").value == -3);
  CHECK(evaluate_constant("0f3F800000").kind == Kind::Float32);
  CHECK(evaluate_constant("-0f3F800000").value == 0xBF800000);
  CHECK(evaluate_constant("0d3FF8000000000000").value == std::bit_cast<i64>(1.5));
  CHECK(evaluate_constant("1.5e-1").kind == Kind::Float64);
  CHECK(evaluate_constant("-.5 * 3.0").value == std::bit_cast<i64>(-1.5));
}

TEST_CASE("inner scopes shadow registers and labels") {
  const Module module = parse_kernel_body(R"(.reg .b32 %r<4>, t;
    L: mov.b32 t, %r1;
    { .reg .b16 t, %r1; bra L; mov.b16 t, %r1; L: bra k; }
    { .reg .b64 %r<2>; mov.b64 %r1, %r3; bra L; }
    mov.b32 t, %r1;
    k:)");
  const Function& kernel = module.functions[0];
  const auto get_register_type = [&](int instruction, int index) {
    return kernel.registers[get_operand(kernel, instruction, index).index].type;
  };
  CHECK(get_operand(kernel, 1, 0).index == 3);
  CHECK(get_register_type(2, 0) == Type::B16);
  CHECK(get_register_type(2, 1) == Type::B16);
  CHECK(get_operand(kernel, 3, 0).kind == Kind::Label);
  CHECK(get_operand(kernel, 3, 0).index == kernel.instructions.size());
  CHECK(get_register_type(4, 0) == Type::B64);
  CHECK(get_register_type(4, 1) == Type::B32);
  CHECK(get_operand(kernel, 5, 0).index == 0);
  CHECK(get_operand(kernel, 6, 0).index == get_operand(kernel, 0, 0).index);
  CHECK(get_operand(kernel, 6, 1).index == get_operand(kernel, 0, 1).index);
}

TEST_CASE("vector registers are split into scalars") {
  const Module module = parse_kernel_body(".reg .v4 .f32 v; op v, v.z, {v.r, v.w};");
  const Function& kernel = module.functions[0];
  const auto components = kernel.get_sub_operands(get_operand(kernel, 0, 0));
  REQUIRE(components.size() == 4);
  CHECK(get_operand(kernel, 0, 1).index == components[2].index);
  CHECK(kernel.get_sub_operands(get_operand(kernel, 0, 2))[0].index == components[0].index);
  CHECK(kernel.get_sub_operands(get_operand(kernel, 0, 2))[1].index == components[3].index);
}

TEST_CASE("calls, prototypes and branch tables are parsed and resolved") {
  const Module module = parse_with_header(R"(
    .extern .func (.param .b32 r) vprintf (.param .b64 a, .param .b64 b);
    .func (.reg .b32 out) twice (.reg .b32 in);
    .func other (.reg .b32 in);
    .entry k(.param .u64 .ptr .global .align 64 p) .maxntid 64, 2 .minnctapersm 1 {
      .reg .b64 f; .reg .b32 x;
      table: .branchtargets A, B;
      A: brx.idx x, table;
      B: call.uni (x), twice, (7);
      { .param .b32 in; proto: .callprototype _ (.param .b32 _); call f, (in), proto; }
    }
    .func (.reg .b32 out) twice (.reg .b32 in) { add.u32 out, in, in; }
    .alias other, twice;)");
  REQUIRE(module.functions.size() == 4);
  CHECK_FALSE(module.functions[0].has_body);
  const Function& twice = module.functions[1];
  CHECK(get_operand(twice, 0, 0).index == twice.results[0].index);
  CHECK(module.functions[2].instructions.size() == 1);
  CHECK(module.functions[2].display_name == "other");

  const Function& kernel = module.functions[3];
  CHECK(kernel.max_block_dim == std::array<u32, 3>{64, 2, 1});
  CHECK(kernel.variables[0].space == Space::Param);
  CHECK(kernel.variables[0].alignment == 8);
  CHECK(kernel.get_sub_operands(get_operand(kernel, 0, 1))[1].kind == Kind::Label);
  CHECK(kernel.get_sub_operands(get_operand(kernel, 0, 1))[1].index == 1);
  CHECK(get_operand(kernel, 1, 0).kind == Kind::List);
  CHECK(get_operand(kernel, 1, 1).kind == Kind::Function);
  CHECK(get_operand(kernel, 1, 1).index == 1);
  CHECK(kernel.get_sub_operands(get_operand(kernel, 1, 2))[0].value == 7);
  CHECK(get_operand(kernel, 2, 2).kind == Kind::Opaque);
}

TEST_CASE("operands that Lanewise does not model are parsed as opaque") {
  const Module module = parse_kernel_body(R"(.reg .b32 a; .reg .b64 t; .reg .pred p;
    tex.2d.v4.f32.f32 {a, a, a, a}|p, [t, {a, a}]; vadd.u32.u32.u32 a, a.b0, a.h1;)");
  CHECK(get_operand(module.functions[0], 0, 1).kind == Kind::Opaque);
  CHECK(get_operand(module.functions[0], 1, 1).kind == Kind::Opaque);
}

TEST_CASE("variable declarations accept initializers, and specifiers in any order") {
  const Module module = parse_with_header(R"(
    .extern .global .s16 grid[][3];
    .visible .global .s16 grid[][3] = {{1, -2}, {3}};
    .align 16 .f32 .const half = 0.5;
    .global .attribute(.managed) .u64 pointer = generic(grid)+2;
    .global .u8 packed[3] = {9, 0xFF00(grid), 0xFF00(0x1234)};
    .extern .shared .align 8 .b8 dynamic[];
    .entry k() { .shared .v2 .f64 own[3]; op [grid+4], grid[2], own+8; })");
  REQUIRE(module.variables.size() == 5);
  CHECK(module.variables[0].size == 12);
  CHECK(get_initial_bytes(module.variables[0]) == std::vector{1, 0, 254, 255, 0, 0, 3, 0});
  CHECK(module.variables[1].alignment == 16);
  CHECK(get_initial_bytes(module.variables[1]) == std::vector{0, 0, 0, 63});
  CHECK(module.variables[2].is_managed);
  CHECK(module.variables[2].relocations.at(0).is_generic);
  CHECK(module.variables[2].relocations.at(0).target.value == 2);
  CHECK(get_initial_bytes(module.variables[3]) == std::vector{9, 0, 0x12});
  CHECK(module.variables[3].relocations.at(0).offset == 1);
  CHECK(module.variables[3].relocations.at(0).first_byte == 1);
  CHECK(module.variables[4].size == 0);

  const Function& kernel = module.functions[0];
  CHECK(kernel.variables[0].size == 48);
  CHECK(kernel.variables[0].alignment == 16);
  CHECK(get_operand(kernel, 0, 0).value == 4);
  CHECK(get_operand(kernel, 0, 1).value == 4);
  CHECK(get_operand(kernel, 0, 2).kind == Kind::LocalVariable);
}

TEST_CASE("locations follow inlined_at to the user's line") {
  const Module module = parse_with_header(R"(.entry k() {
      op;
      .loc 7 20 3
      .loc 7 5 1, function_name $L__info_string0, inlined_at 7 20 3
      .loc 2 900 9, function_name $L__info_string0+4, inlined_at 7 5 1
      op;
      .loc 7 0 3
      op;
    }
    .file 2 "/usr/local/cuda/include/sm_30_intrinsics.hpp"
    .file 7 "no such directory/caf\303\251.cu", 0, 0
    .section .debug_str { $L__info_string0: .b8 102,0 // }
    })");
  CHECK(module.files.at(0).is_library);
  CHECK(module.files.at(1).path == "no such directory/café.cu");
  for (const Instruction& instruction : module.functions[0].instructions) {
    CHECK(instruction.location == Location{1, 5, 1});
    CHECK(instruction.outermost_location == Location{1, 20, 3});
  }
}

TEST_CASE("PTX without line information is its own source file, with normalized line endings") {
  const Module module = parse_module(
      "\xEF\xBB\xBF.version 9.0\r\n.target sm_75\r\n.entry k() {\r\nret;\r\n}", "a.ptx");
  CHECK(module.files.at(0).path == "a.ptx");
  CHECK(module.files.at(0).text == ".version 9.0\n.target sm_75\n.entry k() {\nret;\n}");
  CHECK(module.functions[0].instructions[0].location.line == 4);
}

TEST_CASE("a mangled signature gives the types of parameters") {
  const Module module = parse_with_header(R"(.entry _Z1kPK6float4j(
    .param .u64 _Z1kPK6float4j_param_0, .param .u32 _Z1kPK6float4j_param_1) {})");
  CHECK(find_declaration(module, "param_0").type_name == "const float4*");
  CHECK(find_declaration(module, "param_0").scalar_type == Type::F32);
  CHECK(find_declaration(module, "param_0").element_size == 16);
  CHECK(find_declaration(module, "param_1").type_name == "unsigned int");
}

TEST_CASE("kernels are found by mangled, qualified or unqualified name") {
  const Module module = parse_with_header(R"(.entry _ZN2ns3sumIfLj256EEEvPT_() {}
    .entry _ZN2ns3sumIiLj256EEEvPT_() {} .entry _ZN12_GLOBAL__N_14scanILi4EEEvv() {}
    .entry _Z1fi() {} .entry _Z1ff() {})");
  CHECK(find_kernel(module, "sum<float,256>").display_name == "ns::sum<float, 256u>");
  CHECK(find_kernel(module, "ns::sum<int, 256u>").name == "_ZN2ns3sumIiLj256EEEvPT_");
  CHECK(find_kernel(module, "scan").display_name == "scan<4>");
  CHECK(find_kernel(module, "_Z1ff").display_name == "f");
  CHECK(capture_input_error([&] { find_kernel(module, "f"); }) ==
        "test.ptx: there are several kernels named 'f'; select one of:\n  f (_Z1fi)\n  f (_Z1ff)");
  CHECK(contains(capture_input_error([&] { find_kernel(module, "g"); }),
                 "the kernels are:\n  ns::sum<"));
  CHECK(find_kernel(parse_kernel_body(""), "").display_name == "k");
}

}  // namespace
}  // namespace lanewise::ptx::test
