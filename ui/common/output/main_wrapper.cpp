#include "ui/common/output/main_wrapper.hpp"

#include "ptx/cuda/ptxas.hpp"
#include "ptx/cuda/toolkit_compiler.hpp"
#include "support/resource_exhaustion.hpp"
#include "ui/common/output/signal_handling.hpp"
#include "ui/common/output/text_output.hpp"
#include "ui/report/text_formatter.hpp"

namespace lanewise::ui {

int run_as_main(const std::function<ExitStatus()>& body) {
  const auto report_failure = [](std::string_view message) {
    write_text(stderr, TextFormatter::from_stream(stderr).format_error(message));
    return static_cast<int>(ExitStatus::BadInput);
  };
  try {
    install_signal_handlers();
    ptx::set_source_compiler(ptx::compile_with_toolkit);
    ptx::set_assembler(ptx::assemble_with_ptxas);
    const ExitStatus status = body();
    // Flush standard output, to detect a full disk.
    write_text(stdout, "");
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    return report_failure(get_error_message(error));
  }
}

}  // namespace lanewise::ui
