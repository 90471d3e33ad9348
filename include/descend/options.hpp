#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "descend/communicator.hpp"
#include "descend/seen.hpp"

namespace descend {

class Dataset;

// After each enumeration come the names of its values, in order, as the program, Python and saved
// files spell them.

enum class Loss {
  automatic,
  squared_error,
  mse,
  huber,
  epsilon_insensitive,
  squared_epsilon_insensitive,
  cauchy,
  log_loss,
  hinge,
  squared_hinge,
  modified_huber,
  perceptron,
  poisson,
  tweedie,
  quantile,
};
constexpr auto names_of(Loss) {
  return std::array{"auto",
                    "squared_error",
                    "mse",
                    "huber",
                    "epsilon_insensitive",
                    "squared_epsilon_insensitive",
                    "cauchy",
                    "log_loss",
                    "hinge",
                    "squared_hinge",
                    "modified_huber",
                    "perceptron",
                    "poisson",
                    "tweedie",
                    "quantile"};
}

/// The targets that a loss takes.
enum class TargetRange { any, not_negative, positive };

enum class Penalty { automatic, none, l2, l1, elasticnet };
constexpr auto names_of(Penalty) { return std::array{"auto", "none", "l2", "l1", "elasticnet"}; }

enum class Sampling { shuffle, replacement, sequential };
constexpr auto names_of(Sampling) { return std::array{"shuffle", "replacement", "sequential"}; }

enum class Schedule { linear, constant, invscaling, optimal, adaptive, cosine, step };
constexpr auto names_of(Schedule) {
  return std::array{"linear", "constant", "invscaling", "optimal", "adaptive", "cosine", "step"};
}

enum class Optimizer { sgd, adagrad, adam };
constexpr auto names_of(Optimizer) { return std::array{"sgd", "adagrad", "adam"}; }

enum class Scale { automatic, standard, none };
constexpr auto names_of(Scale) { return std::array{"auto", "standard", "none"}; }

enum class Init { zeros, ones };
constexpr auto names_of(Init) { return std::array{"zeros", "ones"}; }

enum class Kernel { automatic, gemv, fused, scan, warp };
constexpr auto names_of(Kernel) { return std::array{"auto", "gemv", "fused", "scan", "warp"}; }

/// What the finish may use. See docs/finish.md.
enum class SolverChoice { automatic, quasi_newton, dual };
constexpr auto names_of(SolverChoice) { return std::array{"auto", "quasi_newton", "dual"}; }

enum class FinishMode { automatic, on, off };
constexpr auto names_of(FinishMode) { return std::array{"auto", "on", "off"}; }

enum class Precision { f32, f64 };
constexpr auto names_of(Precision) { return std::array{"f32", "f64"}; }

/// What held-out rows judge a strength by.
enum class Criterion { loss, accuracy, auc };
constexpr auto names_of(Criterion) { return std::array{"loss", "accuracy", "auc"}; }

/// 0-based rows. With several ranks, each numbers its own.
struct Fold {
  std::vector<std::int64_t> trained;
  std::vector<std::int64_t> held_out;
};

/// As a batch size: every row once a step, whatever the sampling.
inline constexpr std::int64_t full_batch = std::numeric_limits<std::int64_t>::max();

/// How to train. What is left unset is derived from the data. See docs/training.md.
struct TrainOptions {
  Loss loss = Loss::automatic;
  std::optional<double> epsilon;  ///< In the target's units.
  Penalty penalty = Penalty::automatic;
  std::optional<double> alpha;  ///< Strength of the penalty. If unset, see docs/alpha.md.
  double l1_ratio = 0.15;
  bool balance_classes = false;                 ///< Weigh each class inversely to its size.
  std::map<std::string, double> class_weights;  ///< By label; 1 for a class not listed.

  std::optional<std::int64_t> batch_size;
  Sampling sampling = Sampling::shuffle;
  std::vector<std::int64_t> order;  ///< 0-based rows to replay, in place of `sampling`.
  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> steps;

  std::optional<double> lr;
  Schedule schedule = Schedule::linear;
  double power_t = 0.25;
  double momentum = 0;
  bool nesterov = false;
  bool average = false;

  std::optional<double> tol;  ///< Turns early stopping on.
  int patience = 5;
  double validation_fraction = 0;

  Scale scale = Scale::automatic;
  Init init = Init::zeros;
  /// A warm start, in place of `init`: for each output its coefficients and then its intercept, in
  /// the user's units.
  std::vector<double> initial_weights;
  bool intercept = true;

  std::string device = "auto";  ///< auto, cpu, cuda, cuda:N or reference.
  Kernel kernel = Kernel::automatic;
  Precision precision = Precision::f32;
  std::uint64_t seed = 0;
  std::optional<int> threads;
  std::optional<std::int64_t> memory;  ///< Bytes for data; more than that streams from disk.

  std::filesystem::path checkpoint;
  std::filesystem::path resume;

  bool history = false;  ///< Record the loss after each epoch, which costs a pass over the data.
  bool score = true;     ///< Score the training rows at the end, which costs one more.

  /// The `seen` of the model that `initial_weights` come from. A column that has all but lost the
  /// spread that it had there keeps its weight.
  Seen initial_seen;

  /// Whether full-batch steps take the fit to the optimum. `automatic` is on unless an option of
  /// the steps is set.
  FinishMode finish = FinishMode::automatic;
  std::optional<double> gap;  ///< The finish ends within this share of the minimum; 1e-6 if unset.

  Optimizer optimizer = Optimizer::sgd;
  double beta1 = 0.9;       ///< Adam's decay of the gradient's mean.
  double beta2 = 0.999;     ///< And of its square's.
  std::int64_t warmup = 0;  ///< The rate at step t, from 1, is multiplied by min(1, t / warmup).

  double tweedie_power = 1.5;  ///< From 1, which is Poisson, to 2, which is gamma.
  double quantile = 0.5;
  bool alpha_cv = false;  ///< Choose `alpha` by cross-validation, over so many `folds`.
  int folds = 5;

  /// With several ranks, each gives its own share of the rows, and all get the same model.
  Communicator communicator;
  std::int64_t sync_every = 1;  ///< Above 1, ranks take so many steps alone, and then average.

  std::vector<double> alphas;  ///< Choose `alpha` among these, as `alpha_cv` would.
  Criterion choose_by = Criterion::loss;
  bool ordered = false;      ///< Held-out rows come after their training rows.
  std::vector<Fold> splits;  ///< Folds of your own, for choosing `alpha`.
  /// Rows to choose `alpha` or stop early on, with the features of the training rows.
  std::shared_ptr<const Dataset> validation;

  SolverChoice solver = SolverChoice::automatic;

  /// The step schedule multiplies the rate by `decay` after each of these shares of the run.
  std::vector<double> decay_at;  ///< 0.5 and 0.75, if there are none.
  double decay = 0.1;
  /// The rate stays, and each epoch's batch grows by the factor that the schedule would divide the
  /// rate by. From all the rows on, the rate falls.
  bool grow_batch = false;
};

}  // namespace descend
