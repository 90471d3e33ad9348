#pragma once

#include <string>
#include <vector>

#include "prepare/units.hpp"

namespace descend {

/// All that an online learner knows.
struct Learned {
  Index steps = 0;
  Index rows = 0;
  double l1_total = 0;
  /// The weights and their average are in the user's units, so new statistics cannot move them.
  /// Empty until there are weights.
  State state;
  TargetCoding coding;
  Moments targets;
  ColumnStats columns;
  std::vector<std::int32_t> centred;  ///< These have a scaled value even in rows that lack them.
  Schema schema;                      ///< It has no features before the first rows.
  std::vector<std::string> text_labels;
  std::vector<Moments> each_target;  ///< If there are several. `targets` is then of them all.

  bool has_begun() const { return schema.features > 0; }
  /// Whether it has taken more steps than one pass over the rows that it knows of would.
  bool began_trained() const { return steps > rows; }
  /// What the state is laid out for.
  Job layout(const TrainOptions& options) const;
  Model model(const TrainOptions& options) const;
  void list_centred();

  /// The features that steps on these sparse rows must work on.
  IndexSet features_in_play(const RowSource& sparse_rows, const TrainOptions& options) const;
  /// What it knows of some features.
  Learned part(const ColumnMap& map) const;
  /// Takes that part back after steps that multiplied the other weights by `decay`.
  void take_back(const Learned& part, const ColumnMap& map, double decay,
                 const TrainOptions& options);

  std::string to_text(const TrainOptions& options) const;
  static Learned from_text(const std::string& text, const TrainOptions& options);
};

}  // namespace descend
