#pragma once

#include "ui/visualization/model/session.hpp"

namespace lanewise::ui {

/// The launch configuration of a bare kernel, as editable text fields.
struct LaunchForm {
  struct ArgumentField {
    std::string name;
    std::string type_name;
    std::string text;
  };

  /// Values that `setup` omits are guessed from the kernel's signature.
  LaunchForm(std::shared_ptr<const ptx::Module> source_module, const sim::LaunchSetup& setup);

  /// Resets the block size, shared memory size and arguments to the guesses for `kernels[index]`.
  void select_kernel(std::size_t index);
  LaunchOptionStrings to_option_strings() const;

  std::shared_ptr<const ptx::Module> module;
  bool is_ptx_source = false;
  std::vector<const ptx::Function*> kernels;
  std::size_t kernel_index = 0;
  std::string grid = "1";
  std::string block;
  std::string dynamic_shared;
  std::vector<ArgumentField> arguments;
  /// The form was submitted to the session, which has not yet reported whether the launch is valid.
  bool is_submitted = false;
};

}  // namespace lanewise::ui
