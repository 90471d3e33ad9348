#pragma once

#include "math/rows.hpp"

/// What a file may hold. docs/data.md lists these.
namespace descend::limits {

inline constexpr Index row_bytes = 64 << 20;
inline constexpr Index columns = 1'000'000;
inline constexpr Index feature_index = 100'000'000;
inline constexpr Index categories = 100'000;  ///< In a column. More are hashed.
inline constexpr int hash_bits = 24;          ///< float32 holds every such hash.
/// Of dates or amounts, in a column whose first rows are empty. float32 holds all their codes.
inline constexpr Index late_values = 10'000'000;
inline constexpr Index crosses = 1000;
inline constexpr Index category_bytes = 1000;
inline constexpr Index array_header_bytes = 16 << 20;  ///< Of a .npy or .safetensors file.

}  // namespace descend::limits
