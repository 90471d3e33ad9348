#pragma once

#include "math/rows.hpp"

namespace descend {

/// A vector is some parts of equal width. Weights have a part for each output, intercept last.
struct Layout {
  Index parts = 0;
  Index width = 0;

  DESCEND_HOST_DEVICE Index size() const { return parts * width; }
};

namespace ops {

struct Place {
  Index at;  ///< In the whole vector.
  Index part;
  Index column;
  bool is_last;  ///< In its part. For weights, the intercept.
};

}  // namespace ops
}  // namespace descend
