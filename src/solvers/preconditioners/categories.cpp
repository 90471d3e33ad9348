#include "solvers/preconditioners/categories.hpp"

#include <numeric>

#include "backends/host_vectors.hpp"
#include "base/interruption.hpp"
#include "simd/row_products.hpp"

namespace descend {
namespace {

/// Weighted, and as the pass at these weights found them.
std::vector<double> curvatures_of(const Objective& objective, const Vector& weights, double floor,
                                  int output) {
  const RowsInMemory& memory = objective.rows.in_memory.value();
  const LossFunction& loss = objective.terms.loss;
  std::vector<double> own = weights.parts(output, 1).to_host();
  for (std::size_t j = 0; j < own.size() && !memory.ratios.empty(); ++j)
    own[j] *= memory.ratios_of(output)[j];
  std::vector<double> curvatures(memory.rows.rows);
  predict(memory.rows, 0, memory.rows.rows, own.data(), 1, curvatures.data());
  const OutputLabels labels(memory, loss, output);
  const double* multipliers = objective.multipliers.data();
  for (Index row = 0; row < memory.rows.rows; ++row)
    curvatures[row] =
        labels.weight(row) / static_cast<double>(memory.rows.rows) *
        term_of(loss, {objective.smoothing.width, floor}, curvatures[row], labels.target(row),
                multipliers != nullptr ? multipliers[row * loss.outputs + output] : 0)
            .curvature;
  return curvatures;
}

/// For each category, its rows and its value in each.
struct Members {
  std::vector<Index> starts;
  std::vector<std::pair<Index, double>> rows;

  Members(const MatrixView& matrix, std::span<const std::int32_t> places, Index categories)
      : starts(categories + 2) {
    for (Index at = matrix.starts[0]; at < matrix.starts[matrix.rows]; ++at)
      if (const std::int32_t place = places[matrix.columns[at]]; place < 0) ++starts[1 - place];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    rows.resize(starts.back());
    for (Index row = 0; row < matrix.rows; ++row)
      for_each_value(matrix, row, [&](Index j, double value) {
        if (places[j] < 0) rows[starts[-places[j]]++] = {row, value};
      });
  }

  std::span<const std::pair<Index, double>> of(Index category) const {
    return std::span(rows).subspan(starts[category], starts[category + 1] - starts[category]);
  }
};

}  // namespace

CategoryBlock find_categories(const MatrixView& rows) {
  const auto features = static_cast<std::int32_t>(rows.features);
  std::vector<Index> counts(features);
  for (Index at = rows.starts[0]; at < rows.starts[rows.rows]; ++at) ++counts[rows.columns[at]];
  const auto is_common = [&](std::int32_t j) { return 2 * counts[j] >= rows.rows; };
  // For each column, the first later one that shares a row with it.
  std::vector<std::int32_t> ends(features, features);
  for (Index row = 0; row < rows.rows; ++row) {
    std::int32_t before = -1;
    for (Index at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
      const std::int32_t j = rows.columns[at];
      if (is_common(j)) continue;
      if (before >= 0) ends[before] = std::min(ends[before], j);
      before = j;
    }
  }
  std::pair<std::int32_t, std::int32_t> best;
  for (std::int32_t first = features - 1, end = features; first >= 0; --first) {
    end = std::min(end, ends[first]);
    if (end - first > best.second - best.first) best = {first, end};
  }
  CategoryBlock block;
  for (std::int32_t j = 0; j < features; ++j)
    if (j < best.first || j >= best.second || is_common(j)) block.others.push_back(j);
  const double in_row = static_cast<double>(rows.stored_values()) / static_cast<double>(rows.rows);
  for (std::int32_t j = best.first; j < best.second; ++j)
    block.products += std::pow(std::min(static_cast<double>(counts[j]) * in_row,
                                        static_cast<double>(block.others.size())),
                               2) /
                      2;
  return block;
}

EliminatedHessian::EliminatedHessian(const Objective& objective, Trial& trial)
    : places_(Request{.columns = trial.hessian.columns}.places(objective.terms.features)),
      others_(trial.point.weights,
              std::vector(objective.terms.loss.outputs, trial.hessian.columns)) {
  for (std::int32_t j = 0; j < objective.terms.features; ++j) {
    if (places_[j] >= 0) continue;
    categories_.push_back(j);
    places_[j] = -static_cast<std::int32_t>(categories_.size());
  }
  HessianMatrix matrix(objective.terms, objective.rows.shape, trial);
  for (int output = 0; output < objective.terms.loss.outputs; ++output)
    links_.push_back(eliminate(objective, trial.point.weights, trial.hessian.floor, output,
                               matrix.blocks[output]));
  rest_.emplace(objective.rows.space, objective.rows.ranks, std::move(matrix));
}

EliminatedHessian::Links EliminatedHessian::eliminate(const Objective& objective,
                                                      const Vector& weights, double floor,
                                                      int output,
                                                      HessianMatrix::Block& block) const {
  const RowsInMemory& memory = objective.rows.in_memory.value();
  const double* ratios = memory.ratios_of(output);
  const auto ratio = [&](Index j) { return ratios != nullptr ? ratios[j] : 1; };
  const double damping = least_curvature_share(memory.rows.precision);
  const std::vector<double> curvatures = curvatures_of(objective, weights, floor, output);
  const Members members(memory.rows, places_, std::ssize(categories_));
  const HostSquare matrix(block.matrix);
  const std::vector<double> before = block.matrix.read_at(diagonal_places(block.matrix));

  Links links;
  std::vector<double> sums(matrix.rows);
  std::vector<std::int32_t> met;
  std::vector<Index> last_met(matrix.rows, -1);
  for (Index category = 0; category < std::ssize(categories_); ++category) {
    check_interruption();
    const auto add = [&](std::int32_t place, double amount) {
      if (std::exchange(last_met[place], category) != category) met.push_back(place);
      sums[place] += amount;
    };
    double own = 0;
    for (const auto& [row, stored] : members.of(category)) {
      const double value = stored * ratio(categories_[category]);
      const double pull = curvatures[row] * value;
      own += pull * value;
      if (objective.terms.intercept) add(places_.back(), pull);
      for_each_value(memory.rows, row, [&](Index j, double other) {
        if (places_[j] >= 0) add(places_[j], pull * other * ratio(j));
      });
    }
    own += std::max(objective.terms.l2, damping * own);
    const double inverse = own > 0 ? 1 / own : 1;
    std::ranges::sort(met);
    const std::size_t first = links.values.size();
    for (std::size_t at = 0; at < met.size(); ++at) {
      const double sum = std::exchange(sums[met[at]], 0);
      links.places.push_back(met[at]);
      links.values.push_back(sum * inverse);
      double* row = &matrix(met[at], 0);
      for (std::size_t other = 0; other <= at; ++other)
        row[met[other]] -= sum * links.values[first + other];
    }
    met.clear();
    links.inverses.push_back(inverse);
    links.starts.push_back(std::ssize(links.values));
  }
  // A column that the categories add up to, as the intercept's is, has only rounding left.
  for (Index at = 0; at < matrix.rows; ++at)
    matrix(at, at) = std::max(matrix(at, at), damping * before[at]);
  return links;
}

Vector EliminatedHessian::solve(const Vector& x) const {
  const auto for_each_link = [&](auto visit) {
    for (Index output = 0; output < std::ssize(links_); ++output) {
      const Links& links = links_[output];
      for (Index category = 0; category < std::ssize(categories_); ++category)
        visit(links, category, output * x.layout().width + categories_[category],
              output * (places_.back() + 1));
    }
  };
  const Vector rest = others_.gather(x);
  for_each_link([&](const Links& links, Index category, Index own, Index first) {
    for (Index at = links.starts[category]; at < links.starts[category + 1]; ++at)
      rest.data()[first + links.places[at]] -= links.values[at] * x.data()[own];
  });
  const Vector others = rest_.value().solve(rest);
  Vector solved = Vector::zeros(x.space(), x.layout());
  others_.scatter(others, solved);
  for_each_link([&](const Links& links, Index category, Index own, Index first) {
    double& step = solved.data()[own] = links.inverses[category] * x.data()[own];
    for (Index at = links.starts[category]; at < links.starts[category + 1]; ++at)
      step -= links.values[at] * others.data()[first + links.places[at]];
  });
  return solved;
}

}  // namespace descend
