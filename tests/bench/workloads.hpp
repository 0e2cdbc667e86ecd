#pragma once

// The launches of kernels.cu and their reference results, shared by the benchmark and both host
// programs.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace lanewise::bench {

using ReferenceArray = std::vector<double>;

enum WorkloadTrait : unsigned {
  Floats = 1,
  LoadsAndStoresShared = 2,
  NotInOpenCl = 4,
  /// A library call with several launches, which runs only as a whole program.
  Library = 8,
};

/// A launch of `name(a, b, out, n)`, where `out` starts as zeros.
struct Workload {
  std::string name;
  unsigned traits = 0;
  int n = 0;
  std::array<int, 2> grid{};
  std::array<int, 2> block{};
  /// The element counts of `a`, `b` and `out`.
  std::array<int, 3> element_counts{};
  std::function<void(const ReferenceArray& a, const ReferenceArray& b, ReferenceArray& out)>
      reference;
  /// The quantity to which the run time should be proportional.
  double relative_work = element_counts[0];
  /// Exclusive upper bound of the input values, chosen so that floating-point sums are exact.
  int max_input = 1021;
  int size = 0;

  bool has_trait(WorkloadTrait trait) const { return (traits & trait) != 0; }

  static constexpr std::array<long, 2> kInputMultipliers = {7919, 31};
  std::string get_input_formula(int input_index) const {
    return "i*" + std::to_string(kInputMultipliers[input_index]) + "%1021%" +
           std::to_string(max_input);
  }
  template <class T>
  std::vector<T> generate_input(int input_index) const {
    std::vector<T> values(element_counts[input_index]);
    for (int i = 0; i < element_counts[input_index]; ++i)
      values[i] = i * kInputMultipliers[input_index] % 1021 % max_input;
    return values;
  }

  /// Throws unless every element of `out` matches the reference result.
  template <class T>
  void validate_output(const std::vector<T>& out) const {
    ReferenceArray expected(element_counts[2]);
    reference(generate_input<double>(0), generate_input<double>(1), expected);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::abs(out[i] - expected[i]) < 1e-3) continue;
      throw std::runtime_error(name + ": out[" + std::to_string(i) + "] is " +
                               std::to_string(out[i]) + ", not " + std::to_string(expected[i]));
    }
  }
};

/// `size` is the approximate element count, and must be a multiple of 4096.
inline std::vector<Workload> make_workloads(int size) {
  constexpr int kBlockSize = 256;
  const int block_count = size / kBlockSize;
  const int side = static_cast<int>(std::sqrt(size)) / 64 * 64;
  const int half = side / 2;

  const auto make_elementwise_reference = [](auto compute_element) {
    return [=](const ReferenceArray& a, const ReferenceArray& b, ReferenceArray& out) {
      for (unsigned i = 0; i < out.size(); ++i) out[i] = compute_element(a, b, i);
    };
  };
  const auto make_groupwise_reference = [](int group_size, auto transform_group) {
    return [=](const ReferenceArray& a, const ReferenceArray& /*b*/, ReferenceArray& out) {
      out = a;
      for (auto first = out.begin(); first != out.end(); first += group_size)
        transform_group(first, first + group_size);
    };
  };
  const auto sort_range = [](auto first, auto last) { std::sort(first, last); };
  const auto multiply_matrices = [=](const ReferenceArray& a, const ReferenceArray& b,
                                     ReferenceArray& out) {
    for (int i = 0; i < half * half; ++i) {
      for (int x = 0; x < half; ++x) out[i / half * half + x] += a[i] * b[i % half * half + x];
    }
  };
  const auto make_1d_workload = [&](const char* name, unsigned traits, int b_count, int out_count,
                                    auto reference) {
    return Workload{
        name,     traits, size, {block_count, 1}, {kBlockSize, 1}, {size, b_count, out_count},
        reference};
  };
  const auto make_2d_workload = [&](const char* name, unsigned traits, int rows_per_block,
                                    auto reference) {
    const int count = side * side;
    return Workload{
        name,     traits, side, {side / 32, side / rows_per_block}, {32, 8}, {count, 1, count},
        reference};
  };
  const auto make_matmul_workload = [&](const char* name, unsigned traits,
                                        std::array<int, 2> block) {
    const int count = half * half;
    return Workload{name,
                    traits | Floats | LoadsAndStoresShared,
                    half,
                    {half / 16, half / 16},
                    block,
                    {count, count, count},
                    multiply_matrices,
                    1.0 * count * half,
                    7};
  };
  const auto hash_index = [](unsigned i, unsigned count) { return i * 2654435761U % count; };

  Workload histogram = make_1d_workload("histogram", 0, 1, kBlockSize,
                                        [](auto& a, auto& /*b*/, ReferenceArray& out) {
                                          for (const double value : a)
                                            ++out[static_cast<int>(value) % kBlockSize];
                                        });
  histogram.grid[0] /= 16;

  std::vector<Workload> result = {
      make_1d_workload(
          "vecadd", Floats, size, size,
          make_elementwise_reference([](auto& a, auto& b, int i) { return a[i] + b[i]; })),
      make_matmul_workload("matmul", 0, {16, 16}),
      make_1d_workload("reduce", LoadsAndStoresShared, 1, block_count,
                       make_elementwise_reference([](auto& a, auto& /*b*/, int i) {
                         return std::accumulate(&a[i * kBlockSize], &a[i * kBlockSize] + kBlockSize,
                                                0.0);
                       })),
      make_1d_workload(
          "scan", LoadsAndStoresShared, 1, size,
          make_groupwise_reference(kBlockSize,
                                   [](auto from, auto to) { std::partial_sum(from, to, from); })),
      make_2d_workload("stencil", Floats, 8,
                       make_elementwise_reference([=](auto& a, auto& /*b*/, int i) {
                         const auto is_edge = [=](int coordinate) {
                           return coordinate == 0 || coordinate == side - 1;
                         };
                         if (is_edge(i % side) || is_edge(i / side)) return 0.0;
                         return a[i - side] + a[i - 1] + a[i + 1] + a[i + side] - 4 * a[i];
                       })),
      make_2d_workload("transpose", Floats | LoadsAndStoresShared, 32,
                       make_elementwise_reference([=](auto& a, auto& /*b*/, int i) {
                         return a[i % side * side + i / side];
                       })),
      make_1d_workload("bitonic", LoadsAndStoresShared, 1, size,
                       make_groupwise_reference(kBlockSize, sort_range)),
      histogram,
      make_1d_workload("scatter", 0, 1, size / 16,
                       [=](auto& a, auto& /*b*/, ReferenceArray& out) {
                         for (int i = 0; i < size; ++i) out[hash_index(i, size / 16)] += a[i];
                       }),
      make_1d_workload("gather", 0, 1, size,
                       make_elementwise_reference(
                           [=](auto& a, auto& /*b*/, int i) { return a[hash_index(i, size)]; })),
      make_1d_workload("collatz", 0, 1, size,
                       make_elementwise_reference([](auto& a, auto& /*b*/, int i) {
                         int steps = 0;
                         for (int value = a[i] + 1; value != 1; ++steps) {
                           value = value % 2 == 0 ? value / 2 : 3 * value + 1;
                         }
                         return steps;
                       })),
      make_1d_workload("maths", Floats, size, size,
                       make_elementwise_reference([](auto& a, auto& b, int i) {
                         const double x = a[i] / 128;
                         const double y = b[i] / 128;
                         return std::exp(-x) * std::sqrt(y) + std::log(1 + y) +
                                std::sin(x) * std::cos(y) + std::log(1 + x) + std::exp(-y);
                       })),
      make_1d_workload(
          "shuffle", NotInOpenCl, 1, size,
          make_groupwise_reference(
              32, [](auto from, auto to) { std::fill(from, to, std::accumulate(from, to, 0.0)); })),
      make_1d_workload("ticket", LoadsAndStoresShared | NotInOpenCl, 1, 1 + block_count,
                       [=](auto& a, auto& /*b*/, ReferenceArray& out) {
                         for (int i = 0; i < size; ++i) out[1 + i / kBlockSize] += a[i];
                         out[0] = std::ranges::max(out);
                       }),
      make_matmul_workload("mma", NotInOpenCl, {32, 1}),
      make_1d_workload("sort", LoadsAndStoresShared | NotInOpenCl | Library, 1, size,
                       make_groupwise_reference(size, sort_range)),
  };
  for (Workload& workload : result) workload.size = size;
  return result;
}

struct Seconds {
  double wall = 0;
  /// Less sensitive to other load on the machine than `wall`.
  double cpu = 0;
};

template <class Callback>
Seconds measure_seconds(const Callback& callback) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t start_ticks = std::clock();
  callback();
  return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          static_cast<double>(std::clock() - start_ticks) / CLOCKS_PER_SEC};
}

/// The main() of a host program, whose arguments are NAME SIZE [check]. `launch(workload, a, b,
/// out)` returns the time of the launch alone, which is printed. A small warm-up launch runs first,
/// to exclude the time to compile and instrument the kernel.
template <class Launch>
int host_main(int argc, char** argv, const Launch& launch) {
  const auto run_workload = [&](int size, bool should_validate) {
    for (const Workload& workload : make_workloads(size)) {
      if (workload.name != argv[1]) continue;
      const auto run_with_output = [&]<class T>(std::vector<T> out) {
        const Seconds seconds =
            launch(workload, workload.generate_input<T>(0), workload.generate_input<T>(1), out);
        if (should_validate) workload.validate_output(out);
        return seconds;
      };
      return workload.has_trait(Floats)
                 ? run_with_output(std::vector<float>(workload.element_counts[2]))
                 : run_with_output(std::vector<int>(workload.element_counts[2]));
    }
    throw std::runtime_error("no such workload");
  };
  try {
    if (argc < 3) throw std::runtime_error("give NAME SIZE [check]");
    run_workload(4096, false);
    const Seconds seconds = run_workload(std::stoi(argv[2]), argc > 3);
    std::printf("%.6f %.6f\n", seconds.wall, seconds.cpu);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

}  // namespace lanewise::bench
