#include "ui/visualization/model/launch_form.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "support/file_io.hpp"

namespace lanewise::ui {
namespace {

constexpr u32 kDefaultThreadCount = 64;
/// Large enough for a square matrix with one row per thread.
constexpr u32 kDefaultElementCount = kDefaultThreadCount * kDefaultThreadCount;

std::string format_dimensions(sim::Dim3 size) {
  if (size.z > 1) return fmt::format("{},{},{}", size.x, size.y, size.z);
  return size.y > 1 ? fmt::format("{},{}", size.x, size.y) : fmt::to_string(size.x);
}

/// Whether the parameter is a 64-bit integer whose only known type is that of its PTX declaration.
bool has_untyped_64_bits(const ptx::Variable& parameter) {
  return parameter.size == 8 && !ptx::is_float(parameter.type) &&
         parameter.declaration.type_name == ptx::get_name(parameter.type);
}

std::string guess_pointer_argument(const ptx::Declaration& declaration, bool is_first_pointer) {
  const bool is_input = declaration.points_to_const || is_first_pointer;
  const bool has_element_type = declaration.is_pointer && declaration.scalar_type;
  return fmt::format("{}[{}]{}", has_element_type ? "" : "int", kDefaultElementCount,
                     is_input ? ":i%64" : "");
}

std::string guess_value_argument(const ptx::Variable& parameter) {
  const ptx::Type type = parameter.declaration.scalar_type.value_or(parameter.type);
  if (ptx::get_type_size(type) == parameter.size) {
    return ptx::is_float(type) || parameter.size == 1 ? "1" : fmt::to_string(kDefaultThreadCount);
  }
  const bool is_word_multiple = parameter.size % 4 == 0;
  std::string fields = is_word_multiple ? "int:0" : "u8:0";
  for (u64 i = 1; i < parameter.size / (is_word_multiple ? 4 : 1); ++i) fields += ",0";
  return fields;
}

bool uses_special_register(const ptx::Module& module, const ptx::Function& kernel,
                           std::string_view register_name) {
  return std::ranges::any_of(kernel.operands, [&](const ptx::Operand& operand) {
    return operand.kind == ptx::Operand::Kind::Special &&
           module.special_registers[operand.index] == register_name;
  });
}

bool has_dynamic_shared(const ptx::Module& module, const ptx::Function& kernel) {
  return std::ranges::any_of(kernel.operands, [&](const ptx::Operand& operand) {
    if (operand.kind != ptx::Operand::Kind::ModuleVariable) return false;
    const ptx::Variable& variable = module.variables[operand.index];
    return variable.space == ptx::Space::Shared && variable.size == 0;
  });
}

}  // namespace

LaunchForm::LaunchForm(std::shared_ptr<const ptx::Module> source_module,
                       const sim::LaunchSetup& setup)
    : module(std::move(source_module)),
      is_ptx_source(get_lowercase_extension(setup.source) == ".ptx") {
  std::size_t selected_index = 0;
  for (const ptx::Function& function : module->functions) {
    if (!function.is_kernel || !function.has_body) continue;
    if (function.name == setup.kernel_name || function.display_name == setup.kernel_name)
      selected_index = kernels.size();
    kernels.push_back(&function);
  }
  if (kernels.empty()) return;
  select_kernel(selected_index);
  const bool is_launch_specified =
      !setup.arguments.empty() || setup.block != sim::LaunchSetup().block;
  grid = format_dimensions(setup.grid);
  if (is_launch_specified) block = format_dimensions(setup.block);
  if (setup.dynamic_shared_bytes != 0) dynamic_shared = fmt::to_string(setup.dynamic_shared_bytes);
  for (std::size_t i = 0; i < setup.arguments.size(); ++i) {
    auto field = std::ranges::find(arguments, setup.arguments[i].name, &ArgumentField::name);
    if (field == arguments.end() && i < arguments.size()) field = arguments.begin() + i;
    if (field != arguments.end() && !setup.arguments[i].value_text.empty())
      field->text = setup.arguments[i].value_text;
  }
}

void LaunchForm::select_kernel(std::size_t index) {
  kernel_index = index;
  const ptx::Function& function = *kernels[index];
  block = uses_special_register(*module, function, "tid.y") ? "8,8"
                                                            : fmt::to_string(kDefaultThreadCount);
  if (const auto size =
          function.required_block_dim ? function.required_block_dim : function.max_block_dim) {
    block = format_dimensions({(*size)[0], (*size)[1], (*size)[2]});
  }
  dynamic_shared = has_dynamic_shared(*module, function) ? "4096" : "0";
  arguments.clear();
  bool has_pointer = false;
  for (const ptx::Operand& operand : function.parameters) {
    const ptx::Variable& parameter = function.variables[operand.index];
    const ptx::Declaration& declaration = parameter.declaration;
    // PTX does not distinguish pointers from 64-bit integers, and most are pointers.
    const bool is_pointer =
        declaration.is_pointer || (is_ptx_source && has_untyped_64_bits(parameter));
    arguments.push_back({declaration.name, declaration.type_name,
                         is_pointer ? guess_pointer_argument(declaration, !has_pointer)
                                    : guess_value_argument(parameter)});
    has_pointer |= is_pointer;
  }
}

LaunchOptionStrings LaunchForm::to_option_strings() const {
  LaunchOptionStrings options{std::string(kernels[kernel_index]->name), grid, block,
                              dynamic_shared};
  for (const ArgumentField& field : arguments)
    options.arguments.push_back(field.name + "=" + field.text);
  return options;
}

}  // namespace lanewise::ui
