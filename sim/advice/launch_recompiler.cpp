#include "sim/advice/launch_recompiler.hpp"

#include <algorithm>
#include <utility>

#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

namespace fs = std::filesystem;

/// Gives the variables of `module` the addresses that they have in `loaded`. Returns nullopt if the
/// two modules' variables or functions do not correspond.
std::optional<LoadedModule> relink_module(LoadedModule loaded,
                                          std::shared_ptr<const ptx::Module> module) {
  const auto is_in_device_memory = [](const ptx::Variable& variable) {
    return variable.space == ptx::Space::Global || variable.space == ptx::Space::Const;
  };
  const ptx::Module& old_module = *loaded.module;
  if (!std::ranges::equal(old_module.variables, module->variables, {}, &ptx::Variable::size,
                          &ptx::Variable::size) ||
      !std::ranges::equal(old_module.functions, module->functions, {}, &ptx::Function::display_name,
                          &ptx::Function::display_name)) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < old_module.functions.size(); ++index) {
    std::vector<Address>& addresses = loaded.function_variable_addresses[index];
    std::vector<Address> assigned_addresses = addresses;
    std::erase(assigned_addresses, Address{});
    const std::vector<ptx::Variable>& variables = module->functions[index].variables;
    if (std::cmp_not_equal(std::ranges::count_if(variables, is_in_device_memory),
                           assigned_addresses.size()))
      return std::nullopt;
    addresses.clear();
    auto next = assigned_addresses.begin();
    for (const ptx::Variable& variable : variables)
      addresses.push_back(is_in_device_memory(variable) ? *next++ : Address{});
  }
  loaded.module = std::move(module);
  return loaded;
}

}  // namespace

std::optional<u32> find_file_index(const ptx::Module& module, const fs::path& file) {
  for (u32 index = 0; index < module.files.size(); ++index) {
    std::error_code ignored_error;
    const fs::path path = module.files[index].path;
    if (path == file || fs::equivalent(path, file, ignored_error)) return index;
  }
  return std::nullopt;
}

std::optional<LaunchRecompiler> LaunchRecompiler::create(const PreparedLaunch& prepared,
                                                         const fs::path& file,
                                                         ptx::CompileOptions options) {
  if (get_lowercase_extension(file) == ".ptx") return std::nullopt;
  options.with_declarations = false;
  const ptx::Module& module = *prepared.loaded_module.module;
  if (const std::optional<u32> index = find_file_index(module, file))
    return LaunchRecompiler(prepared, module.files[*index], std::move(options));
  // All device code is in headers, or `file` is an executable or a recording.
  try {
    std::string text =
        options.unsaved_text ? *options.unsaved_text : read_text(file, kMaxSourceBytes);
    return LaunchRecompiler(prepared, {file, std::move(text)}, std::move(options));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<Launch> LaunchRecompiler::recompile(const ptx::SourceFile& edited_file) const {
  const bool is_header = edited_file.path != main_file_.path;
  ptx::CompileOptions options = options_;
  if (is_header) options.edited_header = edited_file;
  Launch launch = prepared_.launch;
  try {
    const auto loaded =
        relink_module(prepared_.loaded_module,
                      ptx::load_module_from_text(is_header ? main_file_.text : edited_file.text,
                                                 main_file_.path, options));
    if (!loaded) return std::nullopt;
    const auto kernel_index =
        &launch.program->get_kernel() - prepared_.loaded_module.module->functions.data();
    launch.program = decode_kernel(*loaded, loaded->module->functions[kernel_index]);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return find_launch_error(launch) ? std::nullopt : std::optional(std::move(launch));
}

}  // namespace lanewise::sim
