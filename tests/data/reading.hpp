#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "data/row_source.hpp"
#include "descend/dataset.hpp"
#include "descend/errors.hpp"
#include "support/files.hpp"
#include "support/value_counts.hpp"

namespace descend::test {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Matrix = std::vector<std::vector<double>>;

/// The features, with zeros written out.
inline Matrix rows_of(const Dataset& data) {
  RowBlock block;
  data.source()->read(0, data.rows(), block);
  EXPECT_TRUE(counts_its_values(data, block));
  Matrix rows(data.rows(), std::vector<double>(data.features()));
  for (Index row = 0; row < data.rows(); ++row)
    for_each_value(block.view(), row, [&](Index j, double value) { rows[row].at(j) = value; });
  return rows;
}

inline LabelBlock labels_of(const Dataset& data) {
  LabelBlock labels;
  data.source()->read_labels(0, data.rows(), labels);
  return labels;
}

inline std::vector<double> targets_of(const Dataset& data) { return labels_of(data).targets; }

inline Dataset read_bytes(std::string_view bytes, const ReadOptions& options = {}) {
  return read_dataset(ScratchFolder().write("data", bytes), options);
}

/// For a table whose header names the target y.
inline Dataset read_with_y(std::string_view bytes, ReadOptions options = {}) {
  options.target = "y";
  return read_bytes(bytes, options);
}

inline std::string refusal_of(std::string_view bytes, const ReadOptions& options = {}) {
  return message_of<InputError>([&] { read_bytes(bytes, options); });
}

inline std::string refusal_with_y(std::string_view bytes, const ReadOptions& options = {}) {
  return message_of<InputError>([&] { read_with_y(bytes, options); });
}

/// All the pieces of a file, put together.
struct Pieces {
  int count = 0;
  Matrix rows;
  std::vector<double> targets;
  std::vector<double> weights;
  std::vector<std::string> text_targets;
  ReadSummary summary;
};

inline Pieces pieces_of(std::string_view bytes, const Schema& schema,
                        Targets targets = Targets::ignored, const ReadOptions& options = {}) {
  Pieces all;
  const auto gather = [&](const Dataset& piece) {
    ++all.count;
    for (auto& row : rows_of(piece)) all.rows.push_back(std::move(row));
    const LabelBlock labels = labels_of(piece);
    all.weights.insert(all.weights.end(), labels.sample_weights.begin(),
                       labels.sample_weights.end());
    for (const double target : labels.targets) {
      all.targets.push_back(target);
      if (!piece.text_labels().empty())
        all.text_targets.push_back(piece.text_labels().at(static_cast<Index>(target)));
    }
    for (const std::string& note : piece.summary().notes) all.summary.notes.push_back(note);
    all.summary.missing_values += piece.summary().missing_values;
    all.summary.rows_without_target += piece.summary().rows_without_target;
    all.summary.unseen_categories += piece.summary().unseen_categories;
  };
  read_in_pieces(ScratchFolder().write("data", bytes), schema, targets, options, gather);
  return all;
}

inline std::string refusal_of_pieces(std::string_view bytes, const Schema& schema,
                                     Targets targets = Targets::ignored) {
  return message_of<InputError>([&] { pieces_of(bytes, schema, targets); });
}

/// `start`, then `line(row)` and a line end for each row.
template <class Line>
std::string text_of(std::string start, int rows, Line line) {
  for (int row = 0; row < rows; ++row) start.append(line(row)).push_back('\n');
  return start;
}

}  // namespace descend::test
