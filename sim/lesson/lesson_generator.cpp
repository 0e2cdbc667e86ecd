#include "sim/lesson/lesson_generator.hpp"

#include <set>

#include <fmt/ranges.h>

#include "sim/lesson/beat_resolver.hpp"
#include "sim/lesson/step_matcher.hpp"
#include "sim/machine/cuda_error_name.hpp"
#include "sim/scenario/expectations.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxGeneratedBeats = 10;

constexpr std::string_view kExampleKernel = R"(// Each lane reads the value of lane + k.
__global__ void rotate(const int* in, int* out, int k) {
  int lane = threadIdx.x;
  int v = in[lane];
  out[lane] = __shfl_sync(~0u, v, lane + k);
}
)";

constexpr std::string_view kExampleLesson = R"(
[args]
in = { count = 32, data = "i + 50" }
out = { count = 32 }

[[variant]]
name = "by-1"
args.k = 1
expect.out = "50 + (i + 1) % 32"

[[variant]]
name = "by-16"
args.k = 16
expect.out = "50 + (i + 16) % 32"

[[beat]]
on = "launch"
say = "One warp of {threads} threads rotates its values."

[[beat]]
on = "shuffle"
highlight = 31
ask = "Whose value does lane 31 get?"
say = "That of lane {lane31.source}: the lane index wraps around."

[[beat]]
variant = "by-16"
on = "finish"
array = "out"
say = "With k = 16 the halves are swapped, and out[0] is {out[0]}."
)";

/// Matched against each step in this order.
constexpr auto kDefaultCaptions = std::to_array<std::pair<SelectorEvent, std::string_view>>({
    {SelectorEvent::Split, "Warp {warp} splits into {fewer} and {more} lanes."},
    {SelectorEvent::Release, "The barrier is released. Warps that arrived: {arrived}."},
    {SelectorEvent::Shuffle, "{active} lanes exchange values."},
    {SelectorEvent::Vote, "{active} lanes vote."},
    {SelectorEvent::Atomic, "Warp {warp} updates memory atomically with {lanes}."},
    {SelectorEvent::SharedRead, "Warp {warp} reads shared memory. Wavefronts: {wavefronts}."},
    {SelectorEvent::SharedWrite, "Warp {warp} writes shared memory. Wavefronts: {wavefronts}."},
    {SelectorEvent::GlobalRead, "Warp {warp} reads {bytes} bytes, and {fetched} are fetched."},
    {SelectorEvent::GlobalWrite, "Warp {warp} writes {bytes} bytes. Sectors: {sectors}."},
});

void require_nonexistent(const fs::path& file) {
  if (std::error_code ignored; fs::exists(fs::symlink_status(file, ignored))) {
    throw InputError(fmt::format("{}: the file exists, and is not overwritten", file.string()));
  }
}

std::string format_scenario_header(const fs::path& source, std::string_view title) {
  return fmt::format(
      "format = 1\ntitle = {:?}\nquestion = \"What should students wonder about?\"\n"
      "answer = \"What should they take away?\"\n\nsource = {:?}\n",
      title, source.filename().string());
}

/// Adds an argument for each kernel parameter to `setup`, and returns the same arguments as TOML.
std::string generate_arguments(LaunchSetup& setup) {
  const std::shared_ptr<const Program> program =
      load_kernel(setup.source, setup.compile_options, setup.kernel_name).launch.program;
  const u64 thread_count = setup.grid.count() * setup.block.count();
  std::string text = "\n# Generated from the kernel's parameters.\n[args]\n";
  for (std::size_t index = 0; index < program->parameters.size(); ++index) {
    const VariableLayout& parameter = program->parameters[index];
    const ptx::Declaration& declaration = parameter.variable->declaration;
    const bool has_type = declaration.scalar_type && to_element_type(*declaration.scalar_type);
    KernelArgument argument{.name = get_parameter_name(*program, index),
                            .input_location = setup.source.string()};
    std::string value;
    if (declaration.is_pointer) {
      if (!has_type) argument.type = ptx::Type::U8;
      argument.element_count =
          thread_count * (has_type ? 1 : std::max(declaration.element_size, 1U));
      const bool is_input = has_type && declaration.points_to_const;
      if (is_input) argument.data = Expression("i % 32");
      value = fmt::format("{{ {}count = {}{} }}", has_type ? "" : R"(type = "u8", )",
                          *argument.element_count, is_input ? R"(, data = "i % 32")" : "");
    } else if (has_type && ptx::get_type_size(*declaration.scalar_type) == parameter.size) {
      const u64 number =
          ptx::is_float(*declaration.scalar_type) || parameter.size < 4 ? 1 : thread_count;
      argument.data = static_cast<Number>(number);
      value = fmt::to_string(number);
    } else {
      const std::vector<Number> zeros(parameter.size);
      argument.type = ptx::Type::U8;
      argument.data = zeros;
      value = fmt::format(R"({{ type = "u8", value = [{}] }})", fmt::join(zeros, ", "));
    }
    text += fmt::format("{} = {}\n", argument.name, value);
    setup.arguments.push_back(std::move(argument));
  }
  return text;
}

/// Runs `simulation`, and returns a [[beat]] table for the first occurrence of each kind of event
/// on each source line.
std::string generate_beats(Simulation& simulation, const fs::path& source) {
  std::string text;
  std::set<std::pair<SelectorEvent, std::string_view>> emitted;
  const Program& program = simulation.get_machine().get_program();
  while (simulation.is_running()) {
    if (simulation.get_step_count() == BeatResolver::kMaxSteps) {
      throw InputError(fmt::format(
          "{}: the run exceeds the limit of {} steps for a lesson; try a smaller launch",
          source.string(), BeatResolver::kMaxSteps));
    }
    const std::vector<Event> events = simulation.step();
    for (const auto& [event, caption] : kDefaultCaptions) {
      if (emitted.size() == kMaxGeneratedBeats || !find_matching_event({event}, program, events))
        continue;
      const Pc site = std::get<InstructionEvent>(events.front()).actor.site;
      const std::string_view line = get_line_text(program, program.get_location(site));
      if (!emitted.emplace(event, line).second) continue;
      text += fmt::format("\n[[beat]]\non = {:?}\nat = {:?}\nsay = {:?}\n",
                          kSelectorEventNames[static_cast<std::size_t>(event)], line, caption);
    }
  }
  return text;
}

}  // namespace

fs::path generate_lesson(LaunchSetup setup) {
  const fs::path file = fs::path(setup.source).replace_extension(".toml");
  require_nonexistent(file);
  const std::string arguments = generate_arguments(setup);
  const PreparedLaunch prepared = prepare_launch(setup);
  Simulation simulation(prepared.launch);
  std::string beats = "\n[[beat]]\non = \"launch\"\nsay = \"Each block has {threads} threads.\"\n" +
                      generate_beats(simulation, setup.source);
  std::set<std::string_view> fault_kinds;
  for (const Finding& finding : simulation.get_findings()) {
    if (!is_fault(finding) || !fault_kinds.insert(get_name(finding.kind)).second) continue;
    beats += fmt::format("\n[[beat]]\non = {:?}\nsay = \"{{finding}}\"\n", get_name(finding.kind));
  }
  beats += "\n[[beat]]\non = \"finish\"\nsay = \"That took {total.instructions} instructions.\"\n";

  std::string text =
      format_scenario_header(setup.source, prepared.launch.program->get_kernel().display_name);
  if (!setup.kernel_name.empty()) text += fmt::format("kernel = {:?}\n", setup.kernel_name);
  text += fmt::format("grid = [{}, {}, {}]\nblock = [{}, {}, {}]\n", setup.grid.x, setup.grid.y,
                      setup.grid.z, setup.block.x, setup.block.y, setup.block.z);
  if (setup.dynamic_shared_bytes != 0)
    text += fmt::format("shared = {}\n", setup.dynamic_shared_bytes);
  if (!fault_kinds.empty()) {
    text += fmt::format(
        "# Found with the arguments below, which may be the cause.\nfindings = [{:?}]\n",
        fmt::join(fault_kinds, ", "));
  }
  if (const auto error = get_cuda_error_name(simulation.get_machine()); error != kCudaSuccess) {
    text += fmt::format("error = {:?}\n", error);
  }
  write_atomically(file, text + arguments + beats);
  return file;
}

fs::path create_example_lesson(const fs::path& name) {
  const fs::path stem =
      get_lowercase_extension(name) == ".toml" ? fs::path(name).replace_extension() : name;
  if (!stem.has_filename())
    throw InputError(
        fmt::format("NAME must end in a file name, got \"{}\"; for example: lanewise new rotation",
                    name.string()));
  const fs::path source = fs::path(stem) += ".cu";
  const fs::path file = fs::path(stem) += ".toml";
  require_nonexistent(source);
  require_nonexistent(file);
  write_atomically(source, kExampleKernel);
  try {
    write_atomically(file,
                     format_scenario_header(source, "Rotating a warp").append(kExampleLesson));
  } catch (const InputError&) {
    // Remove the source, which would make a retry with the same name fail.
    std::error_code ignored;
    fs::remove(source, ignored);
    throw;
  }
  return file;
}

}  // namespace lanewise::sim
