#include "solvers/row_space.hpp"

#include "solvers/row_basis.hpp"

namespace descend {
namespace {

std::shared_ptr<const RowBasis> basis_of(const RowPasses& rows, const TrainingRows& some) {
  std::shared_ptr<const RowBasis>& basis = rows.findings->basis;
  const Rows& all = rows.in_memory.value().rows;
  if (!basis)
    basis = std::make_shared<RowBasis>(some.backend(), all, some.loss(), gram_of_rows(all));
  return basis;
}

RowPasses passes_over(const ScaledRows& reduced, const RowPasses& real) {
  RowsInMemory memory = real.in_memory.value();
  memory.rows = reduced.in_memory().value();
  const auto evaluate = [&reduced, roles = memory.roles](Request request) {
    request.roles = roles;
    return reduced.evaluate(request);
  };
  return {real.space, reduced.shape(), evaluate, real.ranks, real.share, real.arithmetic, memory};
}

}  // namespace

std::optional<double> RowSpaceFit::cost(const RowPasses& rows, const ObjectiveTerms& terms,
                                        const Goal& goal) {
  const RowShape& shape = rows.shape;
  const PassCosts costs(shape, terms, goal.memory);
  const auto count = static_cast<double>(shape.rows);
  if (terms.l2 == 0 || terms.l1 > 0 || shape.sparse || 3 * shape.rows > 2 * shape.features ||
      !rows.in_memory || !rows.in_memory->ratios.empty() || !costs.has_room_for(2 * count * count))
    return std::nullopt;
  return PassCosts::products(shape.features, shape.rows) + PassCosts::factoring(shape.rows);
}

RowSpaceFit::RowSpaceFit(const RowPasses& rows, const TrainingRows& some,
                         const ObjectiveTerms& terms, const Goal& goal, const WarmStart& start,
                         const SavedSolver* saved, const Monitor& monitor)
    : rows_(rows),
      basis_(basis_of(rows, some)),
      reduced_(passes_over(*basis_->reduced().own(), rows)),
      terms_(terms),
      goal_(goal) {
  ObjectiveTerms own = terms;
  own.features = reduced_.shape.features;
  WarmStart from = start;
  from.weights = basis_->reduce(start.weights);
  const Monitor shown = [this, monitor](double length, const Vector& weights) {
    return monitor(length,
                   Vector::of(rows_.space, basis_->expand(weights.to_host()), terms_.loss.outputs));
  };
  std::optional<SavedSolver> inner;
  if (saved != nullptr) {
    inner.emplace(SavedSolver{saved->state.at("reduced"), saved->origin});
    rounding_ = saved->state.at("rounding");
  }
  inner_ = make_minimiser(reduced_, some, own, goal, from, inner ? &*inner : nullptr,
                          monitor ? shown : nullptr);
}

double RowSpaceFit::loss_at(const RowPasses& rows, std::span<const double> weights) const {
  const Request request{{terms_.loss}, Vector::view(rows.space, weights, terms_.loss.outputs)};
  return rows.evaluate(request).sums.totals.loss / static_cast<double>(rows.shape.rows);
}

void RowSpaceFit::advance() {
  inner_->advance();
  if (inner_->status().end != StopReason::converged || goal_.on_path) return;
  const WarmStart own = inner_->result();
  const std::vector<double> weights = basis_->expand(own.weights);
  const double value = loss_at(rows_, weights) + terms_.penalty(weights);
  rounding_ = std::abs(value - loss_at(reduced_, own.weights) - terms_.penalty(own.weights)) /
              goal_.unit(terms_.loss, value, own.loss_at_zero);
}

SolverStatus RowSpaceFit::status() const {
  SolverStatus status = inner_->status();
  if (status.end != StopReason::converged || rounding_ <= goal_.target()) return status;
  status.end = StopReason::stalled;
  status.gap = rounding_;
  status.fell_short = true;
  return status;
}

WarmStart RowSpaceFit::result() const {
  WarmStart result = inner_->result();
  result.weights = basis_->expand(result.weights);
  result.form = HessianForm::none;
  return result;
}

Json RowSpaceFit::save() const {
  Json reduced = inner_->save();
  if (reduced.is_null()) return reduced;
  Json saved = roomy_object({{"rounding", rounding_}});
  saved["reduced"] = std::move(reduced);
  saved["weights"] = result().weights;
  return saved;
}

}  // namespace descend
