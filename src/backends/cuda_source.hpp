#pragma once

#include "descend/cuda_array.hpp"

namespace descend {

/// As cuda_dataset_with_targets(). With `as_places`, a target is read as its place among the
/// different ones, if those are few enough to count.
Dataset cuda_dataset_with_targets(const CudaArray& features, const CudaArray& targets,
                                  bool as_places);

}  // namespace descend
