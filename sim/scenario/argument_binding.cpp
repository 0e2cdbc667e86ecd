#include "sim/scenario/argument_binding.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "sim/check/name_formatting.hpp"
#include "sim/scenario/array_file.hpp"
#include "support/spelling_suggestion.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

/// PTX without debug declarations only numbers its parameters: param_0, param_1.
bool has_source_names(const Program& program) {
  return program.parameters.empty() || !get_parameter_name(program, 0).ends_with("param_0");
}

/// Returns the argument for each parameter, matched by name and then by position.
std::vector<const KernelArgument*> match_arguments(const LaunchSetup& setup,
                                                   const Program& program) {
  std::vector<std::string> names(program.parameters.size());
  for (std::size_t k = 0; k < names.size(); ++k) names[k] = get_parameter_name(program, k);
  const bool has_names = has_source_names(program);

  std::vector<const KernelArgument*> matched(names.size());
  std::vector<const KernelArgument*> positional;
  for (const KernelArgument& argument : setup.arguments) {
    if (const auto name = std::ranges::find(names, argument.name); name != names.end()) {
      matched[name - names.begin()] = &argument;
    } else if (has_names && !argument.name.empty()) {
      const std::vector<std::string_view> choices(names.begin(), names.end());
      throw InputError(fmt::format("{}: no parameter is named {}{}", argument.input_location,
                                   argument.name, suggest_spelling(argument.name, choices)));
    } else {
      positional.push_back(&argument);
    }
  }
  for (const KernelArgument* argument : positional) {
    const auto unmatched = std::ranges::find(matched, nullptr);
    if (unmatched == matched.end()) {
      throw InputError(fmt::format("{}: too many arguments: expected {}, got {}",
                                   argument->input_location, names.size(), setup.arguments.size()));
    }
    *unmatched = argument;
  }

  std::vector<std::string> missing;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (matched[k] == nullptr) missing.push_back(names[k]);
  }
  if (!missing.empty()) {
    throw InputError(fmt::format(
        "{}: missing arguments for {}; pass a scalar as --arg 5, and a buffer as --arg 'float[64]'",
        setup.source.string(), fmt::join(missing, ", ")));
  }
  return matched;
}

std::optional<ptx::Type> get_declared_element_type(const ptx::Declaration& declaration) {
  return declaration.scalar_type ? to_element_type(*declaration.scalar_type) : std::nullopt;
}

void pass_by_value(const KernelArgument& argument, const VariableLayout& parameter,
                   std::span<std::byte> destination) {
  const ptx::Variable& variable = *parameter.variable;
  const auto* number = std::get_if<Number>(&argument.data);
  if (variable.declaration.is_pointer) {
    if (number != nullptr && *number == 0) return;
    throw InputError("the parameter is a pointer; pass a buffer, or 0 for null");
  }

  std::optional<ptx::Type> type =
      argument.type ? argument.type : get_declared_element_type(variable.declaration);
  if (!type && ptx::get_type_size(variable.type) == destination.size())
    type = to_element_type(variable.type);
  if (!type)
    throw InputError(
        "the parameter is a struct; specify its field type and values, as in int:1,2,3");
  const u32 value_bytes = ptx::get_type_size(*type);
  if (destination.size() % value_bytes != 0 ||
      (number != nullptr && destination.size() != value_bytes)) {
    throw InputError(fmt::format("the parameter has {}, but one {} has {}",
                                 format_count(destination.size(), "byte"), ptx::get_name(*type),
                                 value_bytes));
  }
  require_list_length(argument.data, destination.size() / value_bytes);
  generate_values(argument.data, *type, 0, destination);
}

void fill_allocation(Allocation& allocation, const DataSpec& data, ptx::Type type) {
  const auto* number = std::get_if<Number>(&data);
  // A new allocation is already zeroed.
  if (number != nullptr && *number == 0 && !std::signbit(*number)) return;
  for (u64 offset = 0; offset < allocation.size(); offset += Allocation::kPageBytes) {
    const u64 chunk_bytes = std::min<u64>(Allocation::kPageBytes, allocation.size() - offset);
    generate_values(data, type, offset / ptx::get_type_size(type),
                    {allocation.get_write_pointer(offset), chunk_bytes});
  }
}

/// Checks that `bytes` has the size of `buffer`, first inferring the element count if it is 0.
void match_count_to_file(const std::filesystem::path& file, std::span<const std::byte> bytes,
                         KernelBuffer& buffer) {
  const u32 scalar_bytes = ptx::get_type_size(buffer.type);
  if (buffer.element_count == 0)
    buffer.element_count = std::max<u64>(1, bytes.size() / scalar_bytes);
  if (bytes.size() == buffer.element_count * scalar_bytes) return;
  const bool has_whole_values = bytes.size() % scalar_bytes == 0;
  const u32 unit_bytes = has_whole_values ? scalar_bytes : 1;
  throw InputError(
      fmt::format("{} has {}, but {}[{}] requires {}", file.string(),
                  format_count(bytes.size() / unit_bytes, has_whole_values ? "value" : "byte"),
                  ptx::get_name(buffer.type), buffer.element_count,
                  buffer.element_count * scalar_bytes / unit_bytes));
}

KernelBuffer make_buffer(const KernelArgument& argument, u32 parameter_index, Launch& launch) {
  const VariableLayout& parameter = launch.program->parameters[parameter_index];
  const ptx::Declaration& declaration = parameter.variable->declaration;
  if (parameter.size != sizeof(Address) || (declaration.scalar_type && !declaration.is_pointer &&
                                            ptx::is_float(*declaration.scalar_type))) {
    throw InputError("the parameter is not a pointer; pass a scalar");
  }
  std::optional<ptx::Type> type = argument.type;
  if (!type && declaration.is_pointer) type = get_declared_element_type(declaration);
  const std::optional<TypedArray> file_values =
      argument.file.empty() ? std::nullopt
                            : read_array(argument.file, type, KernelBuffer::kMaxBytes);
  if (file_values) type = file_values->type;
  if (!type) {
    throw InputError("the kernel does not declare the element type; specify one, as in float[64]");
  }

  KernelBuffer buffer{
      argument.name.empty() ? get_parameter_name(*launch.program, parameter_index) : argument.name,
      *type,
      *argument.element_count,
      {},
      parameter_index};
  const u32 scalar_bytes = ptx::get_type_size(buffer.type);
  // Without an explicit type, the count is in the kernel's declared elements: each float4 holds
  // four scalars.
  const u32 element_bytes =
      argument.type ? scalar_bytes : std::max(scalar_bytes, declaration.element_size);
  if (buffer.element_count > KernelBuffer::kMaxBytes / element_bytes) {
    throw InputError(fmt::format("a buffer may have at most {} bytes, got {} elements of {}",
                                 KernelBuffer::kMaxBytes, buffer.element_count,
                                 format_count(element_bytes, "byte")));
  }
  buffer.element_count *= element_bytes / scalar_bytes;
  if (file_values) match_count_to_file(argument.file, file_values->bytes, buffer);
  if (buffer.element_count == 0) {
    const auto* list = std::get_if<std::vector<Number>>(&argument.data);
    if (list == nullptr) throw InputError("a buffer requires an element count or a list of values");
    buffer.element_count = list->size();
  }
  require_list_length(argument.data, buffer.element_count);

  buffer.address = launch.memory.allocate(buffer.element_count * scalar_bytes,
                                          {.name = buffer.name,
                                           .type_name = declaration.type_name,
                                           .scalar_type = buffer.type,
                                           .element_size = element_bytes});
  fill_allocation(*launch.memory.find_nearest_allocation(buffer.address), argument.data,
                  buffer.type);
  if (file_values) launch.memory.write(buffer.address, file_values->bytes);
  return buffer;
}

}  // namespace

std::vector<KernelBuffer> bind_arguments(const LaunchSetup& setup, Launch& launch) {
  const Program& program = *launch.program;
  const std::vector<const KernelArgument*> arguments = match_arguments(setup, program);
  launch.parameters.resize(program.parameter_bytes);

  std::vector<KernelBuffer> buffers;
  for (u32 index = 0; index < arguments.size(); ++index) {
    const KernelArgument& argument = *arguments[index];
    const VariableLayout& parameter = program.parameters[index];
    const auto destination = std::span(launch.parameters).subspan(parameter.offset, parameter.size);
    with_error_context(
        fmt::format("{}: for {}", argument.input_location, get_parameter_name(program, index)),
        [&] {
          if (!argument.element_count) return pass_by_value(argument, parameter, destination);
          buffers.push_back(make_buffer(argument, index, launch));
          std::ranges::copy(std::as_bytes(std::span(&buffers.back().address, 1)),
                            destination.begin());
        });
  }
  return buffers;
}

}  // namespace lanewise::sim
