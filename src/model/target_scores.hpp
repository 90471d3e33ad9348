#pragma once

// The scores of a model with several targets. Each is scored as a model of one output.

#include <optional>
#include <string>
#include <vector>

#include "base/byte_store.hpp"
#include "model/predictor.hpp"
#include "ranks/ranks.hpp"

namespace descend {

/// Throws InputError unless the data has targets like the model's.
void require_targets_like(const Model& model, const Dataset& data);

/// Over the rows of all the ranks, which all call it and get the same. A share may be empty.
Scores score_targets(const Model& model, const Dataset& data, const std::string& device,
                     std::optional<Index> memory, const Ranks& ranks,
                     std::optional<int> threads = {});

/// Rows come with all their targets, and a score needs one target of all the rows. So each rank
/// owns some of the targets, and keeps their columns: in a temporary file, if they are large.
class TargetsScorer {
 public:
  TargetsScorer(const Model& model, std::optional<Index> memory, Ranks ranks,
                std::optional<int> threads);

  void add(const Dataset& data, Predictor& predictor);
  Scores scores() const;

 private:
  /// In the store: its rows' weights, and then a column of Cells for each target of this rank.
  struct Block {
    Index offset = 0;
    Index rows = 0;
  };
  /// The target is as the loss takes it, or 0 for a class that the model lacks. NaN is missing.
  struct Cell {
    double decision;
    double target;
  };

  int first_target_of(int rank) const;
  void encode(const Dataset& data, Index first, std::span<double> targets);
  void deal(std::span<const double> decisions, const LabelBlock& labels);
  Scores score_own(Index place) const;

  const Model& model_;
  LossFunction loss_;
  std::optional<Index> memory_;
  Ranks ranks_;
  int threads_;
  ByteStore store_;
  std::vector<Block> blocks_;
  Index rows_ = 0;  ///< Of all the ranks.
  std::string unknown_label_;
};

}  // namespace descend
