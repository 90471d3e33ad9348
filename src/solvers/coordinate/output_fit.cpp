#include "solvers/coordinate/output_fit.hpp"

#include "simd/logistic.hpp"
#include "simd/row_products.hpp"
#include "simd/single_rows.hpp"
#include "solvers/sweep.hpp"

namespace descend {
namespace {

/// A working set has the columns in use, and as many again of the most promising, or at least so
/// many. Sparse ones are cheap.
constexpr Index least_new_dense = 100;
constexpr Index least_new_sparse = 500;

/// A model is solved once a sweep adds the first share to its gain. It is near enough at the
/// second, if the sweeps have cost as much as a look at all the columns.
constexpr double solved_share = 1e-4;
constexpr double near_share = 2e-2;
constexpr double most_looks_in_model = 8;

constexpr Index values_for_visit = 16;
constexpr int most_halvings = 30;
constexpr double least_gain_share = 1e-4;

}  // namespace

/// A column of the working set, centred so that the intercept need not follow its steps.
struct OutputFit::Coordinate {
  std::int32_t column;
  double gradient;  ///< At the start of the step, and without L1.
  double mean;
  double curvature;
  double weight;
};

struct OutputFit::Model {
  std::vector<Coordinate> coordinates;
  double intercept_step = 0;
  double gain = 0;
};

OutputFit::OutputFit(const RowsInMemory& rows, const ObjectiveTerms& terms, int output)
    : weights(terms.features + 1),
      predictions(rows.rows.rows),
      rows_(rows.rows),
      terms_(terms),
      ratios_(rows.ratios_of(output)),
      targets_(rows_.rows),
      shares_(rows_.rows),
      derivatives_(rows_.rows),
      curvatures_(rows_.rows) {
  terms_.loss.outputs = 1;
  const OutputLabels labels(rows, terms.loss, output);
  for (Index row = 0; row < rows_.rows; ++row) {
    targets_[row] = labels.target(row);
    shares_[row] = labels.weight(row) / static_cast<double>(rows_.rows);
  }
}

std::vector<std::int32_t> OutputFit::used() const {
  std::vector<std::int32_t> used;
  for (std::int32_t j = 0; j < terms_.features; ++j)
    if (weights[j] != 0) used.push_back(j);
  return used;
}

void OutputFit::predict(const ColumnStore& columns) {
  const SingleRows code = SingleRows::of(columns.view());
  std::ranges::fill(predictions, weights.back());
  for (const std::int32_t j : used())
    code.add(columns.view(), columns.place_of(j), weights[j] * ratio(j), nullptr,
             predictions.data());
}

void OutputFit::find_terms() {
  const auto add_up = [&](auto term_at) {
    double loss = 0;
    double slope = 0;
    double curvature = 0;
#pragma omp simd reduction(+ : loss, slope, curvature)
    for (Index row = 0; row < rows_.rows; ++row) {
      const auto [value, slack, derivative, bend] = term_at(row);
      loss += shares_[row] * value;
      slope += derivatives_[row] = shares_[row] * derivative;
      curvature += curvatures_[row] = shares_[row] * bend;
    }
    std::tie(loss_, slope_, curvature_) = std::tie(loss, slope, curvature);
  };
  if (terms_.traits().probabilities != Probabilities::softmax)
    return add_up([&](Index row) {
      return term_of(terms_.loss, {.floor = floor}, predictions[row], targets_[row], 0);
    });
  std::vector<double> shifted;
  if (!offsets.empty()) add_multiple(-1, offsets, shifted = predictions);
  const double* p = offsets.empty() ? predictions.data() : shifted.data();
  logistic_parts(p, rows_.rows, derivatives_.data(), curvatures_.data());
  add_up([&](Index row) {
    return logistic_term(p[row], targets_[row], derivatives_[row], curvatures_[row]);
  });
}

LassoGap OutputFit::look_at_all() {
  std::vector<double> gradient(weights.size());
  constexpr Index block = 256;
  for (Index first = 0; first < rows_.rows; first += block) {
    check_interruption();
    add_rows(rows_, first, std::min(block, rows_.rows - first), &derivatives_[first],
             gradient.data());
  }
  if (!terms_.intercept) gradient.back() = 0;
  working_set.clear();
  std::vector<std::pair<double, std::int32_t>> promising;
  for (std::int32_t j = 0; j < terms_.features; ++j) {
    gradient[j] = gradient[j] * ratio(j) + terms_.l2 * weights[j];
    if (weights[j] != 0) {
      working_set.push_back(j);
    } else if (std::abs(gradient[j]) > terms_.l1) {
      promising.emplace_back(-std::abs(gradient[j]), j);
    }
  }
  const Index count = std::min(
      std::ssize(promising),
      std::max(std::ssize(working_set), rows_.sparse() ? least_new_sparse : least_new_dense));
  std::ranges::nth_element(promising, promising.begin() + count);
  for (Index at = 0; at < count; ++at) working_set.push_back(promising[at].second);
  LassoGap gap(terms_);
  gap.add(weights, gradient, curvature_);
  return gap;
}

OutputFit::Model OutputFit::model_of(const ColumnStore& columns) const {
  constexpr double least_centred_share = 1e-12;
  const MatrixView& view = columns.view();
  const SingleRows code = SingleRows::of(view);
  Model model;
  for (const std::int32_t j : working_set) {
    const Index at = columns.place_of(j);
    const double total = ratio(j) * code.dot(view, at, curvatures_.data());
    const double mean = terms_.intercept && curvature_ > 0 ? total / curvature_ : 0;
    const double squares = ratio(j) * ratio(j) * code.squares(view, at, curvatures_.data());
    const double gradient = ratio(j) * code.dot(view, at, derivatives_.data()) - mean * slope_;
    const double curvature = std::max(squares - mean * total, least_centred_share * squares);
    model.coordinates.push_back({j, gradient + terms_.l2 * weights[j], mean,
                                 curvature + terms_.l2 + 1e-12 * terms_.l1, weights[j]});
  }
  return model;
}

/// A random order keeps columns with a common factor from slowing it down.
double OutputFit::solve(Model& model, const ColumnStore& columns, double values_in_look,
                        std::uint64_t key) const {
  const MatrixView& view = columns.view();
  const SingleRows code = SingleRows::of(view);
  std::vector<double> pulls(rows_.rows);  // Each row's curvature times its prediction's change.
  double pull = 0;
  double margin = HUGE_VAL;
  double most_moved = 0;
  const auto step = [&](Index at, bool /*is_repeat*/) -> Visit {
    Coordinate& each = model.coordinates[at];
    const std::int32_t j = each.column;
    const Index place = columns.place_of(j);
    const auto cost = static_cast<double>(columns.values_in(j) + values_for_visit);
    const double gradient = each.gradient + terms_.l2 * (each.weight - weights[j]) +
                            ratio(j) * code.dot(view, place, pulls.data()) - each.mean * pull;
    const double free = each.weight * each.curvature - gradient;
    const double best = (free - clamped(free, -terms_.l1, terms_.l1)) / each.curvature;
    const double change = best - each.weight;
    // One that is far from leaving 0 takes no more part.
    if (change == 0) return {0, cost, best != 0 || terms_.l1 - std::abs(gradient) <= margin};
    const double gain = -change * (gradient + each.curvature * change / 2) -
                        terms_.l1 * (std::abs(best) - std::abs(each.weight));
    most_moved = std::max(most_moved, std::abs(change) * each.curvature);
    each.weight = best;
    code.add(view, place, change * ratio(j), curvatures_.data(), pulls.data());
    pull += change * each.mean * curvature_;
    return {gain, 2 * cost};
  };
  std::vector<std::int32_t> active(model.coordinates.size());
  std::iota(active.begin(), active.end(), 0);
  double values = 0;
  for (Index sweep = 0;; ++sweep) {
    check_interruption();
    const Swept swept = sweep_over(active, derive_key(key, sweep), step, [](Index, Index) {});
    model.gain += swept.gain;
    values += swept.cost;
    margin = std::exchange(most_moved, 0);
    const double looks = values / values_in_look;
    if (!(swept.gain > (looks < 1 ? solved_share : near_share) * model.gain) ||
        looks > most_looks_in_model)
      break;
  }
  if (terms_.intercept && curvature_ > 0) {
    model.intercept_step = -(slope_ + pull) / curvature_;
    model.gain += slope_ * slope_ / curvature_ / 2;
  }
  return values;
}

void OutputFit::search_along(const Model& model, const ColumnStore& columns) {
  const SingleRows code = SingleRows::of(columns.view());
  std::vector<double> changes(rows_.rows, model.intercept_step);
  std::vector<double> from;
  for (const Coordinate& each : model.coordinates) {
    from.push_back(weights[each.column]);
    if (each.weight != from.back())
      code.add(columns.view(), columns.place_of(each.column),
               (each.weight - from.back()) * ratio(each.column), nullptr, changes.data());
  }
  const double intercept = weights.back();
  const double loss = loss_;
  const std::vector<double> before = predictions;
  for (int halvings = 0; halvings <= most_halvings; ++halvings) {
    const double length = halvings < most_halvings ? std::ldexp(1.0, -halvings) : 0;
    double rise = 0;
    for (std::size_t at = 0; at < from.size(); ++at) {
      const Coordinate& each = model.coordinates[at];
      const double to = weights[each.column] = (1 - length) * from[at] + length * each.weight;
      rise += terms_.l1 * (std::abs(to) - std::abs(from[at])) +
              terms_.l2 / 2 * (to - from[at]) * (to + from[at]);
    }
    weights.back() = intercept + length * model.intercept_step;
    predictions = before;
    if (length > 0) add_multiple(length, changes, predictions);
    floor = clamped(halvings == 0 ? floor / 4 : 8 * floor, 1e-8, 1.0);
    find_terms();
    const double rounding = 1e-13 * loss;
    if (loss_ - loss + rise <= rounding - least_gain_share * length * model.gain) return;
  }
}

double OutputFit::take_step(const ColumnStore& columns, double values_in_look, std::uint64_t key) {
  Model model = model_of(columns);
  double values = solve(model, columns, values_in_look, key);
  search_along(model, columns);
  for (const std::int32_t j : working_set) values += static_cast<double>(4 * columns.values_in(j));
  return values;
}

}  // namespace descend
