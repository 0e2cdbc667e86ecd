#include "tests/fuzz/fuzz_helpers.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "support/file_io.hpp"
#include "support/temporary_files.hpp"

namespace lanewise::fuzz {
namespace {

constexpr u64 kMaxSteps = 2000;
constexpr u32 kSingleStepCount = 20;

bool is_digit(char character) { return std::isdigit(static_cast<unsigned char>(character)) != 0; }
bool is_identifier_char(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

/// Returns the first token that ends after `position`, including a leading dot, percent sign or
/// dollar sign.
std::string_view find_token_near(std::string_view text, std::size_t position) {
  while (position < text.size() && !is_identifier_char(text[position])) ++position;
  std::size_t end = position;
  while (end < text.size() && is_identifier_char(text[end])) ++end;
  while (position > 0 && is_identifier_char(text[position - 1])) --position;
  if (position > 0 && std::string_view(".%$").contains(text[position - 1])) --position;
  return text.substr(position, end - position);
}

std::string_view get_line_at(std::string_view text, std::size_t position) {
  const std::size_t start = text.substr(0, position).rfind('\n') + 1;
  return text.substr(start, std::min(text.find('\n', position), text.size() - 1) + 1 - start);
}

/// Picks a token of the same class from `donor`: a modifier for a modifier, a register for a
/// register. A number is replaced by a boundary value.
std::string pick_similar_token(std::string_view token, std::string_view donor,
                               RandomGenerator& random) {
  if (token.empty() || is_digit(token[0]))
    return std::to_string(static_cast<i64>(random.generate_boundary_value()));
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::string_view candidate = find_token_near(donor, random.generate_below(donor.size()));
    if (candidate.empty() || is_digit(candidate[0])) continue;
    if (candidate[0] == token[0] ||
        (is_identifier_char(candidate[0]) && is_identifier_char(token[0]))) {
      return std::string(candidate);
    }
  }
  return "";
}

}  // namespace

const std::filesystem::path& get_scratch_directory() {
  static const TemporaryDirectory directory;
  return directory.get_path();
}

std::filesystem::path write_scratch_file(std::string_view name, std::string_view content) {
  // Renaming over a file makes some file systems flush it.
  std::filesystem::remove(get_scratch_directory() / name);
  write_atomically(get_scratch_directory() / name, content);
  return get_scratch_directory() / name;
}

sim::Simulation run_with_step_limit(sim::Launch launch, const sim::Schedule& schedule) {
  launch.step_limit = std::min(launch.step_limit, kMaxSteps);
  sim::Simulation simulation(std::move(launch), schedule);
  for (u32 step = 0; step < kSingleStepCount && simulation.is_running(); ++step) simulation.step();
  simulation.run();
  simulation.get_findings();
  return simulation;
}

std::string mutate_text(std::string text, RandomGenerator& random) {
  // Supplies tokens that the current input lacks.
  static std::string earlier_input;
  if (text.empty() || random.generate_below(10) == 0) return mutate_bytes(std::move(text));
  if (earlier_input.empty() || random.generate_below(20) == 0) earlier_input = text;
  const std::string_view donor = random.generate_below(3) == 0 ? earlier_input : text;

  const std::size_t position = random.generate_below(text.size());
  const bool is_line_mutation = random.generate_below(4) == 0;
  const std::string_view original =
      is_line_mutation ? get_line_at(text, position) : find_token_near(text, position);
  const std::string replacement =
      is_line_mutation ? std::string(get_line_at(donor, random.generate_below(donor.size())))
                       : pick_similar_token(original, donor, random);
  // Kind 0 inserts, kind 1 deletes, and the others replace.
  const std::size_t mutation_kind = random.generate_below(is_line_mutation ? 3 : 12);
  return text.replace(original.begin() - std::string_view(text).begin(),
                      mutation_kind == 0 ? 0 : original.size(),
                      mutation_kind == 1 ? "" : replacement);
}

std::string mutate_bytes(std::string bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  return bytes;
}

std::size_t copy_mutation(std::string_view mutated, char* data, std::size_t max_size) {
  return mutated.copy(data, max_size);
}

}  // namespace lanewise::fuzz
