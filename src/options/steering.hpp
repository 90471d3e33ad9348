#pragma once

// Which kinds of step some options ask for.

#include <array>

#include "descend/options.hpp"

namespace descend {

/// The kind of step that a fit begins with, and so that its rows are made ready for.
enum class Steps { sgd, full_batch };

/// Any of these asks for minibatch SGD.
inline constexpr std::array steering_options{
    "batch-size", "sampling", "order", "epochs", "steps",     "lr",     "schedule",  "momentum",
    "nesterov",   "average",  "tol",   "kernel", "optimizer", "warmup", "grow-batch"};

/// Whether any of them differs from its default.
bool steers(const TrainOptions& options);

/// Whether full-batch steps end the fit.
bool finishes(const TrainOptions& options);

/// Whether they are all that it takes.
inline bool only_finishes(const TrainOptions& options) {
  return finishes(options) && !steers(options);
}

inline Steps first_steps(const TrainOptions& options) {
  return only_finishes(options) ? Steps::full_batch : Steps::sgd;
}

/// Whether the rate falls by a plan that is known from the start, so that a batch can grow instead.
constexpr bool falls_by_plan(Schedule schedule) {
  return schedule != Schedule::constant && schedule != Schedule::adaptive;
}

/// Whether they ask for the thorough search for a strength.
inline bool cross_validates(const TrainOptions& options) {
  return options.alpha_cv || !options.alphas.empty();
}

/// Whether they leave the strength to the data.
inline bool leaves_alpha_open(const TrainOptions& options) {
  return cross_validates(options) ||
         (!options.alpha && options.penalty != Penalty::none && finishes(options));
}

/// Whether several ranks add up their gradients in every step of SGD.
inline bool sums_each_step(const TrainOptions& options) {
  return options.communicator.size() > 1 && options.sync_every == 1;
}

}  // namespace descend
