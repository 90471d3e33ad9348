#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "data/blocks.hpp"
#include "data/limits.hpp"

namespace descend {

/// What the numbers in a file of labels look like.
struct LabelNumbers {
  /// But for any stray, they count from 0 or 1, come again, and leave out hardly any number.
  /// Several labels are 0 and 1.
  bool are_classes = false;
  std::optional<int> stray;  ///< -1 or -100, as other tools mark a row that has no label.

  static LabelNumbers of(const RowSource& labels) {
    const RowSource::Shape shape = labels.shape();
    std::vector<bool> occurs(shape.features > 1 ? 2 : limits::categories);
    LabelNumbers found{true};
    RowBlock block;
    const Index at_once = std::max<Index>((1 << 16) / shape.features, 1);
    for (Index first = 0; first < shape.rows && found.are_classes; first += at_once) {
      labels.read(first, std::min(at_once, shape.rows - first), block);
      for (const double label : block.values) {
        if (label >= 0 && label < static_cast<double>(occurs.size()) &&
            label == std::floor(label)) {
          occurs[static_cast<std::size_t>(label)] = true;
        } else if ((label == -1 || label == -100) && (!found.stray || found.stray == label)) {
          found.stray = static_cast<int>(label);
        } else {
          found.are_classes &= std::isnan(label);
        }
      }
    }
    const Index classes = std::count(occurs.begin(), occurs.end(), true);
    const Index end = occurs.rend() - std::find(occurs.rbegin(), occurs.rend(), true);
    const Index absent = end - classes - (occurs[0] ? 0 : 1);
    found.are_classes &= (occurs[0] || occurs[1]) && classes > 1 && classes < shape.rows &&
                         absent <= divide_up<Index>(classes, 10);
    return found;
  }
};

}  // namespace descend
