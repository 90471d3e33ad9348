#pragma once

// A frame of finite numbers needs no encoding, so it is read where it lies.

#include <optional>

#include "frame_table.hpp"

namespace descend::python {

struct PlainFrame {
  std::shared_ptr<RowSource> rows;
  std::vector<double> means;  ///< By slot.

  /// None unless the mapping takes only such columns, and reading them would have nothing to say.
  static std::optional<PlainFrame> of(const Frame& frame, const ColumnMapping& mapping,
                                      int threads);
};

}  // namespace descend::python
