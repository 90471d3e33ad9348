#include "solvers/interior/kink_program.hpp"

#include <numeric>

#include "simd/row_products.hpp"

namespace descend {

KinkProgram::KinkProgram(Backend& backend, const RowsInMemory& rows, const ObjectiveTerms& terms,
                         int output)
    : backend_(backend), rows_(rows.rows), objective_(terms), weights_(terms.features + 1) {
  objective_.loss.outputs = 1;
  const OutputLabels labels(rows, terms.loss, output);
  double size = 0;
  for (Index row = 0; row < rows_.rows; ++row) {
    const double share = labels.weight(row) / static_cast<double>(rows_.rows);
    const double y = labels.target(row);
    const auto [low, high, flat] = kink_of(terms.loss, y);
    if (share == 0) continue;
    size += share * std::abs(y);
    terms_.push_back({row, y + flat, flat > 0 ? 0 : share * low, share * high});
    if (flat > 0) terms_.push_back({row, y - flat, share * low, 0});
  }
  const double product = (size > 0 ? size : 1) / static_cast<double>(terms_.size() + 1);
  for (Index j = 0; j < terms.features && terms.l1 > 0; ++j)
    terms_.push_back({rows_.rows + j, 0, -terms.l1, terms.l1});
  for (const Term& term : terms_) {
    const double half = (term.high - term.low) / 2;
    sides_.push_back({std::max(-term.offset, 0.0) + product / half,
                      std::max(term.offset, 0.0) + product / half, half, half});
  }
}

/// The predictions, and then the weights.
std::vector<double> KinkProgram::at_places(std::span<const double> weights) const {
  std::vector<double> values(rows_.rows);
  predict(rows_, 0, rows_.rows, weights.data(), 1, values.data());
  values.insert(values.end(), weights.begin(), weights.end());
  return values;
}

/// The transpose of that, for an amount for each term.
std::vector<double> KinkProgram::by_weight(std::span<const double> amounts) const {
  std::vector<double> by_place(rows_.rows + weights_.size());
  for (std::size_t at = 0; at < terms_.size(); ++at) by_place[terms_[at].place] += amounts[at];
  std::vector<double> sums(by_place.begin() + rows_.rows, by_place.end());
  add_rows(rows_, 0, rows_.rows, by_place.data(), sums.data());
  if (!objective_.intercept) sums.back() = 0;
  return sums;
}

std::vector<double> KinkProgram::gradient(std::span<const double> weights) const {
  std::vector<double> duals(terms_.size());
  for (std::size_t at = 0; at < terms_.size(); ++at)
    duals[at] = sides_[at].from_low < sides_[at].to_high ? terms_[at].low + sides_[at].from_low
                                                         : terms_[at].high - sides_[at].to_high;
  std::vector<double> sums = by_weight(duals);
  add_multiple(objective_.l2, weights.first(objective_.features), sums);
  return sums;
}

/// Of Σ curvature x xᵀ + l2 I. That is the Hessian of least squares, with the curvatures as sample
/// weights. It rounds them to what the back end was given.
Matrix KinkProgram::factor_for(std::vector<double>& curvatures) const {
  const Index size = std::ssize(weights_);
  std::vector<double> by_place(rows_.rows + size);
  for (std::size_t at = 0; at < terms_.size(); ++at) by_place[terms_[at].place] += curvatures[at];
  std::vector<std::int32_t> columns(objective_.features);
  std::iota(columns.begin(), columns.end(), 0);
  const Request request{{.wanted = Wanted::smoothed, .form = HessianForm::by_output},
                        Vector::zeros(backend_, objective_.layout()),
                        columns};
  Evaluation sums = Evaluation::zeros(backend_, request, objective_.features);
  with_precision(rows_.precision, [&]<class T>(T) {
    std::vector<T> labels(2 * rows_.rows);
    for (Index row = 0; row < rows_.rows; ++row)
      labels[2 * row + 1] = static_cast<T>(by_place[row]);
    backend_.load({rows_, {{.weighted = true}, labels.data()}})->evaluate(request, sums);
    for (std::size_t at = 0; at < terms_.size(); ++at)
      if (const Index row = terms_[at].place; row < rows_.rows && by_place[row] > 0)
        curvatures[at] *= labels[2 * row + 1] / by_place[row];
  });
  Matrix hessian{size, size, std::exchange(sums.blocks.front(), {}).to_host()};
  if (!objective_.intercept) std::fill_n(&hessian(size - 1, 0), size, 0.0);
  for (Index j = 0; j < size; ++j) {
    constexpr double rounding = 1e-14;
    double& entry = hessian(j, j);
    entry += rounding * entry + by_place[rows_.rows + j] + (j + 1 < size ? objective_.l2 : 0);
    if (entry == 0) entry = 1;
  }
  return raised_cholesky(hessian).factor;
}

/// Newton's step towards this `product` of the sides. `first` is the one towards 0.
KinkProgram::Direction KinkProgram::direction(const Matrix& factor,
                                              std::span<const double> curvatures, double product,
                                              const Direction* first) const {
  const std::vector<double> values = at_places(weights_);
  Direction along{.sides = std::vector<Sides>(terms_.size())};
  std::vector<double> moves(terms_.size());  // Of each u, if the weights were to stay.
  for (std::size_t at = 0; at < terms_.size(); ++at) {
    const Sides& now = sides_[at];
    const Sides guess = first != nullptr ? first->sides[at] : Sides{};
    Sides& step = along.sides[at];
    step.above = (product - guess.above * guess.to_high) / now.to_high - now.above;
    step.below = (product - guess.below * guess.from_low) / now.from_low - now.below;
    moves[at] = curvatures[at] * (values[terms_[at].place] - terms_[at].offset -
                                  (now.above + step.above) + (now.below + step.below));
  }
  const std::vector<double> slopes = gradient(weights_);
  along.weights.resize(weights_.size());
  // The matrix grows very ill conditioned, and a second solve takes up what the first has left.
  for (int solve = 0; solve < 2; ++solve) {
    std::vector<double> left = by_weight(moves);
    add_multiple(1, slopes, left);
    add_multiple(objective_.l2, std::span(along.weights).first(objective_.features), left);
    solve_by_cholesky(factor.values.data(), factor.rows, left);
    add_multiple(-1, left, along.weights);
    const std::vector<double> changes = at_places(left);
    for (std::size_t at = 0; at < terms_.size(); ++at)
      moves[at] -= curvatures[at] * changes[terms_[at].place];
  }
  for (std::size_t at = 0; at < terms_.size(); ++at) {
    const Sides& now = sides_[at];
    Sides& step = along.sides[at];
    step = {step.above + now.above * moves[at] / now.to_high,
            step.below - now.below * moves[at] / now.from_low, -moves[at], moves[at]};
    for (const auto side : {&Sides::above, &Sides::below, &Sides::to_high, &Sides::from_low})
      if (now.*side + along.length * step.*side < 0) along.length = -(now.*side) / step.*side;
  }
  return along;
}

double KinkProgram::mean_product(const Direction& along, double length) const {
  double sum = 0;
  for (std::size_t at = 0; at < terms_.size(); ++at) {
    const auto moved = [&](double Sides::*side) {
      return sides_[at].*side + length * along.sides[at].*side;
    };
    sum += moved(&Sides::above) * moved(&Sides::to_high) +
           moved(&Sides::below) * moved(&Sides::from_low);
  }
  return sum / static_cast<double>(2 * terms_.size());
}

void KinkProgram::step() {
  constexpr double share_of_way = 0.99;
  std::vector<double> curvatures;
  curvatures.reserve(sides_.size());
  for (const Sides& now : sides_)
    curvatures.push_back(std::min(1 / (now.above / now.to_high + now.below / now.from_low), 1e30));
  const Matrix factor = factor_for(curvatures);
  const Direction first = direction(factor, curvatures, 0, nullptr);
  const double now = mean_product(first, 0);
  const double product = now * std::pow(mean_product(first, first.length) / now, 3);
  const Direction along = direction(factor, curvatures, product, &first);
  const double length = share_of_way * along.length;
  if (!std::isfinite(length * mean_product(along, length) * dot(along.weights, along.weights)))
    return;
  add_multiple(length, along.weights, weights_);
  for (std::size_t at = 0; at < terms_.size(); ++at)
    for (const auto side : {&Sides::above, &Sides::below, &Sides::to_high, &Sides::from_low})
      sides_[at].*side += length * along.sides[at].*side;
}

KinkProgram::Measure KinkProgram::measure() const {
  Measure measure{weights_};
  // Of a weight and its dual's distance from the end of its range, one tends to 0.
  double largest = 0;
  for (const double weight : weights_) largest = std::max(largest, std::abs(weight));
  for (std::size_t at = 0; at < terms_.size(); ++at) {
    const Index j = terms_[at].place - rows_.rows;
    const double slack = std::min(sides_[at].to_high, sides_[at].from_low) / terms_[at].high;
    if (j >= 0 && std::abs(weights_[j]) < 1e-2 * slack * std::max(largest, 1e-3))
      measure.weights[j] = 0;
  }
  measure.predictions = at_places(measure.weights);
  for (std::size_t at = 0; at < terms_.size(); ++at) {
    const double r = measure.predictions[terms_[at].place] - terms_[at].offset;
    measure.value += r * (r > 0 ? terms_[at].high : terms_[at].low);
    measure.gap += r > 0 ? r * sides_[at].to_high : -r * sides_[at].from_low;
  }
  // What the duals still lack of being feasible.
  const std::vector<double> slopes = gradient(measure.weights);
  for (Index j = 0; j <= objective_.features; ++j) {
    const double l2 = j < objective_.features ? objective_.l2 : 0;
    const double weight = measure.weights[j];
    measure.value += l2 / 2 * weight * weight;
    measure.gap +=
        l2 > 0 ? slopes[j] * slopes[j] / (2 * l2) : std::abs(slopes[j]) * (std::abs(weight) + 1);
  }
  return measure;
}

std::vector<double> KinkProgram::state() const {
  std::vector<double> state = weights_;
  for (const Sides& now : sides_)
    state.insert(state.end(), {now.above, now.below, now.to_high, now.from_low});
  return state;
}

void KinkProgram::set_state(std::span<const double> state) {
  std::ranges::copy(state.first(weights_.size()), weights_.begin());
  const double* next = &state[weights_.size() - 1];
  for (Sides& now : sides_) now = {*++next, *++next, *++next, *++next};
}

}  // namespace descend
