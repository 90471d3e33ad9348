#include "cv/fold_rows.hpp"

#include <algorithm>
#include <iterator>

#include "backends/host_vectors.hpp"

namespace descend {

LoadedRoles load_roles(const TrainingRows& rows, const Folds& folds) {
  std::vector<std::span<const Role>> roles;
  std::vector<double> factors;
  for (const Folds::Member& fold : folds.list) {
    roles.emplace_back(fold.roles);
    factors.push_back(fold.factor);
  }
  return {rows.backend(), roles, std::move(factors), rows.share().first};
}

void scale_symmetric(const Vector& matrix, std::span<const double> ratios) {
  std::vector<double> repeated(matrix.layout().width);
  for (std::size_t at = 0; at < repeated.size(); ++at) repeated[at] = ratios[at % ratios.size()];
  matrix.run(ops::ScaleSymmetric{matrix.data(), Vector::view(matrix.space(), repeated).data()});
}

FoldRows::FoldRows(const Problem& problem, Folds folds)
    : problem_(problem), folds_(std::move(folds)), roles_(load_roles(problem.rows(), folds_)) {
  if (folds_.validation_roles)
    validation_roles_.emplace(LoadedRoles(problem.rows().backend(), {*folds_.validation_roles}, {1},
                                          problem.validation()->share().first));
  const int size = folds_in_group(features(), loss().outputs, count());
  for (int first = 0; first < count(); first += size)
    groups_.push_back({first, std::min(size, count() - first)});
}

LossFunction FoldRows::loss_of(FoldGroup group) const {
  LossFunction of_group = loss();
  of_group.same_target = group.count > 1;
  of_group.outputs *= group.count;
  return of_group;
}

RowPasses FoldRows::training_rows(FoldGroup group) const {
  RowPasses rows = passes_over(problem_.rows());
  std::vector<double> by_output;
  const int outputs = loss_of(group).outputs;
  for (int output = 0; output < outputs; ++output)
    std::ranges::copy(folds_.list[group.first + output / loss().outputs].ratios,
                      std::back_inserter(by_output));
  const Vector ratios = Vector::of(rows.space, std::move(by_output), outputs);
  rows.evaluate = [this, group, ratios](const Request& request) {
    return evaluate(group, ratios, request);
  };
  rows.findings = findings_;
  if (rows.in_memory) {
    rows.in_memory->roles = roles_.from(group.first);
    rows.in_memory->ratios = host_span(ratios);
  }
  return rows;
}

std::vector<double> FoldRows::in_common_units(int fold, std::span<const double> weights) const {
  std::vector<double> common(weights.begin(), weights.end());
  const std::vector<double>& ratios = folds_.list[fold].ratios;
  for (std::size_t at = 0; at < common.size() && !ratios.empty(); ++at)
    common[at] *= ratios[at % ratios.size()];
  return common;
}

HeldOutSums FoldRows::validation_loss(std::span<const double> weights) const {
  const TrainingRows& rows = *problem_.validation();
  Request request{{loss(), Wanted::smoothed, {.width = 1}},
                  Vector::view(rows.backend(), weights, loss().outputs)};
  request.roles = validation_roles_.value().from(0);
  return rows.evaluate(request).smoothed.held_out;
}

Scores FoldRows::held_out_scores(int fold, std::span<const double> weights) const {
  if (validation_roles_)
    return problem_.score(*problem_.validation(), weights,
                          validation_roles_->from(0, Role::held_out));
  return problem_.score(problem_.rows(), in_common_units(fold, weights),
                        roles_.from(fold, Role::held_out));
}

/// `ratios` are laid out like the group's weights, or empty.
Evaluation FoldRows::evaluate(FoldGroup group, const Vector& ratios, Request request) const {
  request.roles = roles_.from(group.first);
  if (ratios.empty()) return problem_.rows().evaluate(request);
  request.weights = request.weights.copy();
  request.weights.multiply(ratios);
  Evaluation sums = problem_.rows().evaluate(request);
  for (const auto vector : Evaluation::vectors) (sums.*vector).multiply(ratios);
  sums.diagonal.multiply(ratios);
  for (int block = 0; block < std::ssize(sums.blocks); ++block) {
    // A matrix that several folds share must suit the one that stretches a column most.
    const auto folds =
        request.blocks() == 1
            ? std::span(folds_.list).subspan(group.first, group.count)
            : std::span(folds_.list).subspan(group.first + block / loss().outputs, 1);
    std::vector<double> listed(request.columns.size());
    for (const Folds::Member& fold : folds)
      for (std::size_t at = 0; at < listed.size(); ++at)
        listed[at] = std::max(listed[at], fold.ratios[request.columns[at]]);
    listed.push_back(1);
    scale_symmetric(sums.blocks[block], listed);
  }
  return sums;
}

}  // namespace descend
