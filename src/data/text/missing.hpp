#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "data/text/numbers.hpp"
#include "data/text/words.hpp"

namespace descend {

/// The spellings of a missing value: the user's, or if there are none the usual ones.
class MissingValues {
 public:
  MissingValues() = default;
  explicit MissingValues(std::vector<std::string> spellings) : spellings_(std::move(spellings)) {
    for (const std::string& spelling : spellings_)
      if (const auto number = parse_number(spelling, DecimalMark::point))
        numbers_.push_back(*number);
  }

  const std::vector<std::string>& given() const { return spellings_; }
  /// Those that are numbers, such as -999, which stand for a missing value however it is written.
  const std::vector<double>& numbers() const { return numbers_; }

  bool is_given(std::string_view cell) const {
    return cell.empty() || std::ranges::find(spellings_, cell) != spellings_.end();
  }
  bool among_words(std::string_view cell) const {
    return spellings_.empty() ? is_missing_text(cell) : is_given(cell);
  }
  bool among_numbers(std::string_view cell) const {
    return spellings_.empty() ? is_missing_number(cell) : is_given(cell);
  }

  void serialize(auto& archive) { archive(spellings_, numbers_); }

 private:
  std::vector<std::string> spellings_;
  std::vector<double> numbers_;
};

}  // namespace descend
