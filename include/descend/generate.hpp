#pragma once

#include <cstdint>
#include <filesystem>

#include "descend/dataset.hpp"

namespace descend {

/// Seeded synthetic data: standard normal features, and a linear signal of variance 1 plus noise.
struct GenerateOptions {
  std::int64_t rows = 0;
  std::int64_t features = 0;
  int classes = 0;            ///< 0 for a numeric target, else labels 0 to classes - 1.
  std::int64_t nonzeros = 0;  ///< In each row; 0 for dense rows.
  double noise = 0.1;         ///< Deviation of the noise added to the signal.
  std::uint64_t seed = 0;
  Precision precision = Precision::f32;
  /// The features' covariance has the eigenvalues i^-spectrum, in a basis that no seed changes.
  double spectrum = 0;
};

/// The data in memory, sparse if `nonzeros` is set.
Dataset generate(const GenerateOptions& options);

/// Writes the same data as .csv (header x1, x2, ..., y), .npy (target last) or .svm.
void generate_file(const std::filesystem::path& path, const GenerateOptions& options);

}  // namespace descend
