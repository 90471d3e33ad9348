#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "backends/backend.hpp"
#include "model/far_values.hpp"
#include "model/host_decider.hpp"

namespace descend {

/// Writes what `rule` makes of some rows' decisions. For decisions, `out` may be the same.
void apply_rule(const PredictionRule& rule, const double* decisions, Index rows, double* out);

/// A model on a device, to use on many pieces of data. Unless it is named or holds the rows, a GPU
/// is not used: one pass costs less than the upload.
class Predictor {
 public:
  /// The model's numbers must outlive it.
  Predictor(const ModelView& model, DeviceName device, std::optional<int> threads);
  Predictor(const ModelView& model, const Dataset& data, const std::string& device,
            std::optional<int> threads = {});

  /// Lets the CPU multiply in float32 where HostDecider finds that safe. Call it first.
  void allow_float32() { least_precision_ = Precision::f32; }

  /// Throws InputError if probabilities are wanted, and the loss has none.
  PredictionRule rule(Predicted wanted) const;

  /// Writes targets × PredictionRule::width() values for each of `count` rows from `first`.
  void write(const Dataset& data, Predicted wanted, Index first, Index count, double* out);
  std::vector<double> all(const Dataset& data, Predicted wanted);

  /// Calls `visit(row, its decisions)` for each row in order, holding a bounded number at a time.
  void for_each_row(const Dataset& data, const std::function<void(Index, double*)>& visit);

  /// As all(), for rows on a GPU, where the values stay. A class is given as its `class_values`
  /// entry, in 64 bits.
  std::shared_ptr<const void> keep_on_gpu(const Dataset& data, Predicted wanted,
                                          std::span<const std::int64_t> class_values);

  /// Of a value that it has met far beyond those of training, if any.
  Messages notes(const Schema& schema) const { return far_values_.notes(schema); }

 private:
  void require_width(const Dataset& data) const;
  ExtremeRow write_on_host(const RowSource& rows, const PredictionRule& rule, Index first,
                           Index count, double* out);
  ExtremeRow write_by_backend(const std::shared_ptr<RowSource>& rows, const PredictionRule& rule,
                              Index first, Index count, double* out);
  std::vector<double> decide_by_backend(const std::shared_ptr<RowSource>& rows);
  std::span<const double> joined_weights();

  ModelView model_;
  int threads_;
  Precision least_precision_ = Precision::f64;
  std::unique_ptr<Backend> backend_;  ///< Null for the CPU.
  FarValueWatch far_values_;
  // These are made on first use.
  std::optional<HostDecider> host_;
  std::vector<double> weights_;
};

}  // namespace descend
