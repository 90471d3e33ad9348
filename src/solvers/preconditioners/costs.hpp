#pragma once

// What a pass and each form of the Hessian should cost. The finish goes by these, and never by the
// clock, so that a run can be repeated. The unit is a nanosecond, of one core or of a GPU.

#include <optional>

#include "backends/cost/cpu_costs.hpp"
#include "backends/cost/finish_costs.hpp"
#include "solvers/terms.hpp"

namespace descend {

/// A Hessian matrix with no more rows than this is small. Larger ones must have room in memory.
inline constexpr Index small_hessian = 2048;

/// A way to build the Hessian.
struct HessianCost {
  HessianForm form = HessianForm::diagonal;
  double picks = 0;  ///< The rows to sample. 0 for all of them.
  bool in_double = false;
  double build = 0;  ///< Besides the pass.
  double solve = 0;  ///< In each step.
};

class PassCosts {
 public:
  /// `memory` is the host's budget, in bytes.
  PassCosts(const RowShape& rows, const ObjectiveTerms& terms, Index memory = 0,
            const Arithmetic& device = {})
      : rows_(rows),
        terms_(terms),
        device_(device),
        memory_(static_cast<double>(device.on_gpu ? device.memory_bytes / shares_of_gpu_memory
                                                  : memory)) {}

  /// The room that a GPU must keep for the matrices of a fit of this size.
  static Index matrix_bytes(Index features, Index outputs, const Arithmetic& device) {
    const auto size = static_cast<double>(outputs * (features + 1));
    return static_cast<Index>(
        std::min(bytes_per_entry * size * size,
                 static_cast<double>(device.memory_bytes) / shares_of_gpu_memory));
  }

  /// Of a pass and the work on the weights that goes with it.
  double pass() const {
    if (device_.on_gpu)
      return nanoseconds * cost::finish_step_seconds(rows_, terms_.loss.outputs, device_);
    const double outputs = terms_.loss.outputs;
    const double value_cost = rows_.sparse ? 1 + 0.3 * outputs : 0.2 + 0.06 * outputs;
    return call_cost + static_cast<double>(rows_.stored_values) * value_cost +
           static_cast<double>(rows_.rows) * (1 + outputs) * term_cost +
           static_cast<double>(terms_.weight_count()) * weight_cost;
  }

  /// On the host: of a Cholesky factor with so many rows, and of solving with it.
  static double factoring(Index size) {
    return static_cast<double>(size * size) *
           (static_cast<double>(size) / 6 * factoring_product_cost + matrix_entry_cost);
  }

  /// On the host, in double: of the outer products of so many vectors of this size.
  static double products(Index count, Index size) {
    return static_cast<double>(count) * static_cast<double>(size) *
           (static_cast<double>(size) * float_product_cost + 1);
  }

  static double solving(Index size) {
    return 2 * static_cast<double>(size * size) * solving_entry_cost;
  }

  /// The most Cholesky factors that a shared matrix gets. Large ones are fewer.
  int pooled_factors() const {
    if (terms_.l2 == 0 || terms_.loss.same_target) return 1;
    return std::min(terms_.loss.outputs, terms_.features < small_hessian ? 5 : 3);
  }

  /// For matrices with so many entries in all, and their factors.
  bool has_room_for(double entries) const {
    return bytes_per_entry * entries <= memory_ ||
           (!device_.on_gpu && entries <= small_hessian * small_hessian);
  }

  /// Of a matrix that costs so little that it is used from the start.
  double cheap_build() const { return passes_for_first_matrix * pass() + negligible_cost; }

  /// The form that holds all of the Hessian.
  HessianForm whole_form() const {
    return uses_softmax(terms_.loss) ? HessianForm::whole : HessianForm::by_output;
  }

  /// Over so many columns. If `exact`, it takes all the rows, in double. None if it is too large.
  std::optional<HessianCost> of(HessianForm form, Index columns, bool exact) const {
    if (!is_matrix(form)) return HessianCost{form, 0, exact, pass()};
    const RowPass layout{.loss = terms_.loss, .form = form};
    const double blocks = layout.blocks();
    const Index order = layout.repeats() * (columns + 1);
    const auto size = static_cast<double>(order);
    const bool is_shared = form == HessianForm::shared;
    const double factors = is_shared ? std::min(pooled_factors(), usual_pooled_factors) : blocks;
    const double sides = is_shared ? terms_.loss.outputs : blocks;
    // Under L1 the host has the matrix.
    const bool factors_on_gpu = device_.on_gpu && terms_.l1 == 0;
    const double solve =
        factors_on_gpu
            ? nanoseconds * factors * cost::solving_seconds(order, sides / factors, device_)
            : (is_shared ? factors + sides / 4 : blocks) * solving(order);
    const double factor =
        factors_on_gpu ? nanoseconds * cost::factoring_seconds(order, device_) : factoring(order);
    if (!has_room_for(blocks * size * size) ||
        (is_shared && order > small_hessian && solve > passes_for_solving * pass()))
      return std::nullopt;

    const auto rows = static_cast<double>(rows_.rows);
    const auto values =
        static_cast<double>(layout.repeats() * (std::min(rows_.values_per_row(), columns) + 1));
    const bool scatters = !device_.on_gpu && rows_.sparse && cost::scatters(values, size);
    const double products = scatters
                                ? values * values / 2 * scattered_product_cost
                                : size * size / 2 * float_product_cost * (exact ? 2 : 1) + size;
    const double row =
        blocks * (device_.on_gpu ? nanoseconds * cost::outer_product_seconds(order, device_)
                                 : products + 2 * term_cost);
    const double affordable =
        pass() *
        (terms_.traits().least_squares ? passes_for_constant_curvature : passes_for_all_rows);
    const bool takes_all = exact || rows * row <= affordable;
    const bool may_be_singular = terms_.l2 == 0;
    const double picks =
        std::max((is_shared ? pooled_picks_per_weight : picks_per_weight) * blocks * size,
                 pass() * passes_for_sample / row);
    return HessianCost{
        form, takes_all ? 0 : picks,
        exact || rows_.precision == Precision::f64 || (takes_all && (scatters || may_be_singular)),
        (takes_all ? rows : std::min(picks, rows)) * row + factors * factor +
            (has_diagonal(form) ? pass() : 0),
        solve};
  }

 private:
  static constexpr double nanoseconds = 1e9;

  // Round figures from an AMD EPYC (Zen 3) with AVX2.
  static constexpr double call_cost = 5000;
  static constexpr double term_cost = 4;
  static constexpr double weight_cost = 6;
  static constexpr double float_product_cost = 0.025;
  static constexpr double scattered_product_cost = 1.5;
  static constexpr double factoring_product_cost = 0.07;
  static constexpr double matrix_entry_cost = 2;
  static constexpr double solving_entry_cost = 0.3;

  /// A sample with this many rows for each weight errs by about a fifth in any direction.
  static constexpr double picks_per_weight = 20;
  static constexpr double pooled_picks_per_weight = 10;  ///< That form errs by more anyway.
  /// It grows until it costs this share of a pass.
  static constexpr double passes_for_sample = 0.5;
  /// All the rows are taken if they cost no more than so many passes. A Hessian that never changes
  /// is worth more.
  static constexpr double passes_for_all_rows = 1;
  static constexpr double passes_for_constant_curvature = 6;

  static constexpr double passes_for_first_matrix = 6;
  static constexpr double negligible_cost = 3e5;

  static constexpr int usual_pooled_factors = 3;
  /// The factors, and the copies that building them takes.
  static constexpr double bytes_per_entry = 56;
  static constexpr Index shares_of_gpu_memory = 8;  ///< They may take one.
  /// A large shared matrix may add so many passes' work to each step.
  static constexpr double passes_for_solving = 3;

  RowShape rows_;
  ObjectiveTerms terms_;
  Arithmetic device_;
  double memory_;
};

}  // namespace descend
