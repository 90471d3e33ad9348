#pragma once

#include <nlohmann/json.hpp>

#include "support/files.hpp"

namespace descend::test {

/// Made by scripts/make_expected_values.py, with scikit-learn and PyTorch.
inline const nlohmann::json& expected_values() {
  static const auto values =
      nlohmann::json::parse(read_file(source_file("tests/fixtures/expected_values.json")));
  return values;
}

}  // namespace descend::test
