// Counts what the parts of some large default fits ask of a GPU, prints that, and holds it to
// limits. No kernel runs, so each part is called directly, and not by a solver that would stop.

#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <numeric>

#include "backends/devices.hpp"
#include "base/clock.hpp"
#include "base/modules.hpp"
#include "base/resources.hpp"
#include "counts.hpp"
#include "cv/folds.hpp"
#include "data/forwarding_source.hpp"
#include "data/gpu_targets.hpp"
#include "data/several_targets.hpp"
#include "descend/cuda_array.hpp"
#include "solvers/preconditioners/preconditioner.hpp"
#include "solvers/targets/shared_hessian.hpp"
#include "train/setup.hpp"

namespace descend::counting {
namespace {

struct DefaultFit {
  const char* name;
  Index rows;
  Index features;
  int classes;               ///< 0 for least squares.
  Index values_per_row = 0;  ///< If set, the rows are sparse and on the host.
  int targets = 1;           ///< Several are yes-or-no labels, and are on the GPU.
};

void PrintTo(const DefaultFit& fit, std::ostream* out) { *out << fit.name; }

/// Hashed categories, as in click logs. They are made as they are read, and take no memory.
class HashedRows final : public RowSource {
 public:
  HashedRows(const DefaultFit& fit, std::span<const double> targets)
      : fit_(fit), targets_(targets) {}

  Shape shape() const override {
    return {fit_.rows, fit_.features, fit_.rows * fit_.values_per_row, true, true};
  }

  void read(Index first, Index count, RowBlock& block) const override {
    const Index each = fit_.values_per_row;
    const Index field = fit_.features / each;
    block.rows = count;
    block.features = fit_.features;
    block.values.assign(count * each, 1);
    block.columns.resize(count * each);
    block.starts.resize(count + 1);
    for (Index row = 0; row <= count; ++row) block.starts[row] = row * each;
    for (Index row = 0; row < count; ++row) {
      const auto category = static_cast<Index>(derive_key(0, first + row) % field);
      for (Index at = 0; at < each; ++at)
        block.columns[row * each + at] = static_cast<std::int32_t>(at * field + category);
    }
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    block.targets.assign(&targets_[first], &targets_[first] + count);
  }

 private:
  DefaultFit fit_;
  std::span<const double> targets_;
};

/// Labels in a GPU's memory. No kernel runs to sum them up, so that is done here.
class LabelsOnGpu final : public ForwardingSource {
 public:
  LabelsOnGpu(std::shared_ptr<RowSource> rows, const CudaArray& labels)
      : ForwardingSource(std::move(rows)),
        matrix_{.values = labels, .most = 1, .few_values = {0, 1}} {
    const auto all = static_cast<double>(labels.rows);
    matrix_.summaries.assign(labels.columns,
                             {{all, 0.5, all / 4}, all, all, 0, 1, all / 2, all / 2});
  }

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.targets = static_cast<int>(matrix_.values.columns);
    return shape;
  }

  void read_labels(Index /*first*/, Index count, LabelBlock& block) const override {
    block.targets.assign(count * matrix_.values.columns, 0);
    EXPECT_LT(rows_read_ += count, 256) << "the labels came to the host";
  }

  const GpuTargetMatrix* gpu_target_matrix() const override { return &matrix_; }

 private:
  GpuTargetMatrix matrix_;
  mutable Index rows_read_ = 0;
};

struct PartCounts {
  Counts set_up, wild_cells, pass, preconditioner, scores;

  std::array<Counts, 5> all() const { return {set_up, wild_cells, pass, preconditioner, scores}; }

  Index bytes_to_host() const {
    Index bytes = 0;
    for (const Counts& part : all()) bytes += part.bytes_to_host;
    return bytes;
  }
};

class FitCounter {
 public:
  FitCounter(const DefaultFit& fit, bool prints) : fit_(fit), prints_(prints), targets_(fit.rows) {
    for (Index row = 0; row < fit.rows; ++row)
      targets_[row] = static_cast<double>(row % (fit.classes > 0 ? fit.classes : 1000));
    backend_->set_checking(false);
    options_.loss = fit.classes > 0 ? Loss::log_loss : Loss::squared_error;
    if (fit.values_per_row == 0) cudaMalloc(&tensor_, fit.rows * fit.features * sizeof(float));
  }
  FitCounter(const FitCounter&) = delete;
  FitCounter& operator=(const FitCounter&) = delete;
  ~FitCounter() { cudaFree(tensor_); }

  PartCounts count() {
    if (prints_)
      fmt::print("\n{}: {} x {}\n{:<16}{:>9}{:>8}{:>7}{:>8}{:>13}{:>12}{:>8}\n", fit_.name,
                 fit_.rows, fit_.features, "", "launches", "blocks", "waits", "allocs", "bytes up",
                 "bytes down", "host s");
    PartCounts parts;
    std::optional<Setup> setup;
    parts.set_up = counted("set-up", [&] { set_up(setup); });
    const Problem* problem = &setup.value().problem;
    if (tensor_ != nullptr && fit_.classes > 0)
      parts.wild_cells = counted("a skewed column", [&] { search_a_column(); });

    fit_.targets > 1 ? count_shared_solver(problem->rows(), parts) : count_solver(*problem, parts);
    parts.scores =
        counted("scores", [&] { score(*problem, (fit_.features + 1) * problem->loss().outputs); });
    return parts;
  }

 private:
  static std::unique_ptr<Backend> open_counter() {
    ::setenv("DESCEND_CUDA_MODULE", (library_folder() / "libdescend_cuda_counted.so").c_str(), 1);
    return open_backend({DeviceName::Kind::cuda}, thread_count({}));
  }

  Counts counted(const char* part, const std::function<void()>& work) const {
    take_counts();
    const double began = host_clock();
    work();
    const Counts counts = take_counts();
    const bool read_rows = counts.least_blocks != Counts().least_blocks;
    if (prints_)
      fmt::print("{:<16}{:>9}{:>8}{:>7}{:>8}{:>13}{:>12}{:>8.3f}\n", part, counts.launches,
                 read_rows ? fmt::to_string(counts.least_blocks) : "", counts.waits,
                 counts.allocations, counts.bytes_to_device, counts.bytes_to_host,
                 host_clock() - began);
    return counts;
  }

  void count_solver(const Problem& problem, PartCounts& parts) const {
    Objective objective(passes_over(problem.rows()), {fit_.features, problem.loss(), 0, 1e-4});
    const Vector weights = Vector::zeros(*backend_, objective.terms.layout());
    objective.at(weights);  // The first makes room.
    parts.pass = counted("a plain pass", [&] { objective.at(weights); });
    parts.preconditioner = counted("preconditioner", [&] {
      Trial trial = objective.at(weights, hessian());
      Preconditioner(objective, trial).solve(weights);
    });
  }

  void count_shared_solver(const TrainingRows& rows, PartCounts& parts) const {
    const TargetObjective objective(rows);
    const Vector weights = Vector::zeros(*backend_, {fit_.targets, fit_.features + 1});
    std::vector<Index> all(fit_.targets);
    std::iota(all.begin(), all.end(), 0);
    objective.at(weights, all, Digits::coarse);
    parts.pass = counted("a plain pass", [&] { objective.at(weights, all, Digits::coarse); });
    parts.preconditioner = counted("preconditioner", [&] {
      SharedHessian(rows, moment_sums(rows, {}, 0, 0, false), false, true, 0)
          .solve(weights, std::vector(all.size(), 0.25), std::vector(all.size(), 1e-4));
    });
  }

  Dataset data() const {
    if (tensor_ == nullptr)
      return {std::make_shared<HashedRows>(fit_, targets_), {.features = fit_.features}};
    Dataset rows =
        cuda_dataset({.values = tensor_, .rows = fit_.rows, .columns = fit_.features}, targets_);
    if (fit_.targets == 1) return rows;
    const CudaArray labels{tensor_, ValueType::u8, fit_.rows, fit_.targets};
    return {std::make_shared<LabelsOnGpu>(rows.source(), labels),
            {.features = fit_.features, .targets = targets_apart(fit_.targets)}};
  }

  /// With the folds, if the fit would search for a strength.
  void set_up(std::optional<Setup>& setup) const {
    const Dataset rows = data();
    const ResolvedFit fit(rows, options_);
    setup.emplace(*backend_, rows.source(), fit, [&](const Split& raw, const Units& units) {
      if (fit.penalty.search != Search::none || fit_.targets > 1)
        plan_folds(*backend_, raw, units, fit);
    });
  }

  /// The first column has a spread that no sample shows, as a log-normal one may.
  void search_a_column() const {
    ColumnStats stats(fit_.features);
    const auto rows = static_cast<double>(stats.rows = fit_.rows);
    stats.stored[0] = {rows, 0, rows};
    stats.nonzeros[0] = rows;
    find_wild_columns(*backend_, *data().source(), stats, {}, Ranks::alone());
  }

  HessianRequest hessian() const {
    if (tensor_ == nullptr) return {HessianForm::diagonal};
    HessianRequest request{fit_.classes > 2 ? HessianForm::shared : HessianForm::by_output,
                           std::vector<std::int32_t>(fit_.features)};
    std::iota(request.columns.begin(), request.columns.end(), 0);
    return request;
  }

  static void score(const Problem& problem, Index weights) {
    // Sums of 0 leave no row with a weight, which is refused once all the work is done.
    EXPECT_THROW(problem.score(problem.rows(), std::vector<double>(weights)), InputError);
  }

  DefaultFit fit_;
  bool prints_;
  std::vector<double> targets_;
  TrainOptions options_;
  std::unique_ptr<Backend> backend_ = open_counter();
  void* tensor_ = nullptr;
};

class DefaultFits : public testing::TestWithParam<DefaultFit> {};

TEST_P(DefaultFits, FillTheGpuAndKeepTheirRowsOnIt) {
  const PartCounts parts = FitCounter(GetParam(), true).count();
  const Counts& pass = parts.pass;
  EXPECT_LE(pass.waits, 3);
  EXPECT_LT(pass.bytes_to_device + pass.bytes_to_host, 64'000);
  EXPECT_EQ(pass.allocations, 0);
  EXPECT_GT(pass.launches, 0);
  EXPECT_LT(pass.launches, 200);
  EXPECT_LT(pass.least_blocks, Counts().least_blocks);
  for (const Counts& part : parts.all()) EXPECT_GE(part.least_blocks, multiprocessors);

  // Each slice of the rows may report a count, but no row may send as much as a bit.
  DefaultFit fewer = GetParam();
  fewer.rows /= 8;
  EXPECT_LT(parts.bytes_to_host() - FitCounter(fewer, false).count().bytes_to_host(), 1000);
}

INSTANTIATE_TEST_SUITE_P(OnAnH100, DefaultFits,
                         testing::Values(DefaultFit{"probe_768", 1'281'167, 768, 1000},
                                         DefaultFit{"probe_2048", 1'281'167, 2048, 1000},
                                         DefaultFit{"labels_1000", 1'281'167, 768, 2, 0, 1000},
                                         DefaultFit{"labels_1000_2048", 1'281'167, 2048, 2, 0,
                                                    1000},
                                         DefaultFit{"logistic", 10'000'000, 100, 2},
                                         DefaultFit{"sparse", 45'000'000, 1 << 20, 2, 39},
                                         DefaultFit{"least_squares", 100'000, 1000, 0}),
                         [](const auto& fit) { return fit.param.name; });

}  // namespace
}  // namespace descend::counting
