#pragma once

#include <string>
#include <vector>

#include "ui/visualization/model/display_values.hpp"

namespace lanewise::ui {

/// A matrix that is distributed over the registers of a warp.
struct MatrixFragment {
  struct Element {
    /// The lane that holds the element; nullopt for `wmma`, whose layout PTX leaves unspecified.
    std::optional<u32> lane;
    /// Nullopt for formats that are not decoded for display, such as 4-bit integers.
    std::optional<DisplayValue> value;
  };

  std::string name;
  u32 row_count = 0;
  u32 column_count = 0;
  std::vector<Element> elements;

  Element& at(u32 row, u32 column) { return elements[row * column_count + column]; }
  const Element& at(u32 row, u32 column) const { return elements[row * column_count + column]; }
};

/// Returns A, B, C and D of an `mma`, or the 8x8 matrices of an `ldmatrix` or `stmatrix`.
std::vector<MatrixFragment> get_matrix_fragments(const StepSnapshot& snapshot);

}  // namespace lanewise::ui
