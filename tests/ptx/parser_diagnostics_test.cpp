#include "tests/ptx/parser_helpers.hpp"

namespace lanewise::ptx::test {
namespace {

std::string get_kernel_error(const std::string& body) {
  return capture_input_error([&] { parse_kernel_body(body); });
}

std::string get_module_error(const std::string& text) {
  return capture_input_error([&] { parse_with_header(text); });
}

std::string get_first_line(const std::string& message) {
  return message.substr(0, message.find('\n'));
}

TEST_CASE("a parse error quotes the line with a caret under the offending token") {
  CHECK(get_kernel_error(".reg .b32 %r<2>;\n\tmov.b32 %r1, %r2;") ==
        "test.ptx:4:15: '%r2' is not declared\n"
        "   mov.b32 %r1, %r2;\n"
        "                ^");
  CHECK(get_kernel_error("bar.sync 0\nret;") ==
        "test.ptx:3:11: expected ';', found 'ret'\n"
        "  bar.sync 0\n"
        "            ^");
  CHECK(get_kernel_error(".reg .b33 x;") ==
        "test.ptx:3:6: '.b33' is not a type, a state space or an attribute\n"
        "  .reg .b33 x;\n"
        "       ^");
}

TEST_CASE("each kind of parse error has a specific message") {
  const auto get_error_line = [](const char* body) {
    return get_first_line(get_kernel_error(body));
  };
  CHECK(get_error_line("{ L: } bra L;") == "test.ptx:3:12: 'L' is not declared");
  CHECK(get_error_line("L: L:") == "test.ptx:3:4: the label 'L' is already defined in this scope");
  CHECK(get_error_line(".reg .b32 a, a;") ==
        "test.ptx:3:14: 'a' is already declared in this scope");
  CHECK(get_error_line(".reg .b32 a; @a ret;") ==
        "test.ptx:3:15: a guard must be a declared .pred register");
  CHECK(get_error_line("op 1 / 0;") == "test.ptx:3:6: division by zero");
  CHECK(get_error_line("op 99999999999999999999;") == "test.ptx:3:4: this number is out of range");
  CHECK(get_error_line("op 09;") == "test.ptx:3:4: malformed number");
  CHECK(get_error_line("/* open") == "test.ptx:3:1: this comment is never closed");
  CHECK(get_error_line("{") == "test.ptx:2:12: this '{' is never closed");
  CHECK(get_error_line("op \x01;") == "test.ptx:3:4: unexpected byte 0x01");
  CHECK(get_first_line(get_module_error(".global .u8 a[1] = {1, 2};")) ==
        "test.ptx:2:24: too many initializers for an array of size 1");
  CHECK(get_first_line(get_module_error(".entry k() {} .entry k() {}")) ==
        "test.ptx:2:22: 'k' is already defined");
  CHECK(get_first_line(get_module_error(".address_size 32")) ==
        "test.ptx:2:15: only .address_size 64 is supported, got 32");
  CHECK(get_first_line(capture_input_error([] { parse_module("", "empty.ptx"); })) ==
        "empty.ptx:1:1: expected '.version', which starts a PTX file, found the end of the file");
}

TEST_CASE("input that exceeds a limit is rejected with a short message") {
  for (const std::string& body : {std::string(100'000, '{'), "op " + std::string(100'000, '('),
                                  "op " + std::string(100'000, '-')}) {
    const std::string message = get_kernel_error(body);
    CHECK(contains(message, "nesting depth exceeds the limit of 200"));
    CHECK(message.size() < 400);
  }
  CHECK(contains(get_kernel_error(".reg .b32 %r<4000000000>;"),
                 "expected at most 4194304, got 4000000000"));
  CHECK(contains(get_module_error(".global .b64 a[4294967296][4294967296];"),
                 "the size of 'a' exceeds the limit"));
}

TEST_CASE("every truncation of a file either parses or is rejected with a source location") {
  const std::string text = R"(.version 9.0 .target sm_90 .global .u64 a[2] = {1, generic(a)+8};
    .entry k(.param .u32 n) { .reg .pred p; .loc 1 2 3
    L: @!p ld.v2.u32 {_, _}, [a+4]; bra L; } .file 1 "a.cu" .section .debug_info { .b8 1, 2 })";
  for (std::size_t size = 0; size < text.size(); ++size) {
    const std::string message =
        capture_input_error([&] { parse_module(text.substr(0, size), "cut.ptx"); });
    CHECK((message == "no error" || (message.starts_with("cut.ptx:") && message.ends_with('^'))));
  }
}

}  // namespace
}  // namespace lanewise::ptx::test
