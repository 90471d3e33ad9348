#include "solvers/row_space.hpp"

#include "base/interruption.hpp"
#include "simd/row_products.hpp"

namespace descend {

/// L, as rows to train on, and the maps between its weights and the real ones.
class RowBasis {
 public:
  RowBasis(Backend& backend, const Rows& rows, const LossFunction& loss)
      : rows_(rows),
        factor_(factor_of(rows)),
        reduced_(backend, with_labels(factor_, rows), loss) {}

  const ScaledRows& reduced() const { return reduced_; }

  /// These two keep the predictions as they are.
  std::vector<double> reduce(std::span<const double> weights) const {
    return mapped(rows_, view_of(factor_), weights);
  }
  std::vector<double> expand(std::span<const double> weights) const {
    return mapped(view_of(factor_), rows_, weights);
  }

 private:
  static MatrixView view_of(const Matrix& matrix) {
    return {Precision::f64, matrix.rows, matrix.columns, matrix.values.data(), matrix.columns};
  }

  static Matrix factor_of(const MatrixView& rows) {
    constexpr Index block = 128;
    // Centred or repeated rows make it singular.
    constexpr double raise = 1e-13;
    Matrix gram{rows.rows, rows.rows};
    std::vector<double> columns;
    for (Index first = 0; first < rows.features; first += block) {
      check_interruption();
      const Index count = std::min(block, rows.features - first);
      columns.resize(count * rows.rows);
      with_precision(rows.precision, [&]<class T>(T) {
        const T* values = static_cast<const T*>(rows.values) + first;
        for (Index row = 0; row < rows.rows; ++row)
          for (Index j = 0; j < count; ++j)
            columns[j * rows.rows + row] = values[row * rows.stride + j];
      });
      add_outer_products(columns, rows.rows, gram.values.data());
    }
    for (Index row = 0; row < rows.rows; ++row) gram(row, row) += raise * gram(row, row) + 1e-100;
    Matrix factor = raised_cholesky(gram).factor;
    for (Index row = 0; row < rows.rows; ++row)
      std::fill(&factor(row, row) + 1, &factor(row, 0) + rows.rows, 0.0);
    return factor;
  }

  static HostRows with_labels(const Matrix& factor, const Rows& rows) {
    std::vector<double> labels(rows.rows * rows.labels.width());
    for (Index at = 0; at < std::ssize(labels); ++at)
      labels[at] = element(rows.labels.values, rows.precision, at);
    const Rows all{view_of(factor), {rows.labels, labels.data()}};
    HostRows copy(RowShape::of(all));
    for (Index row = 0; row < rows.rows; ++row) copy.append_row(all, row);
    return copy;
  }

  /// toᵀ (L Lᵀ)⁻¹ from × weights, for each output.
  std::vector<double> mapped(const MatrixView& from, const MatrixView& to,
                             std::span<const double> weights) const {
    const Index outputs = std::ssize(weights) / (from.features + 1);
    std::vector<double> result(outputs * (to.features + 1));
    std::vector<double> amounts(from.rows);
    for (Index k = 0; k < outputs; ++k) {
      check_interruption();
      const std::span<const double> own =
          weights.subspan(k * (from.features + 1), from.features + 1);
      std::vector<double> slopes(own.begin(), own.end());
      slopes.back() = 0;
      double* out = &result[k * (to.features + 1)];
      if (std::ranges::count(slopes, 0.0) < std::ssize(slopes)) {
        predict(from, 0, from.rows, slopes.data(), 1, amounts.data());
        solve_by_cholesky(factor_.values.data(), factor_.rows, amounts);
        add_rows(to, 0, to.rows, amounts.data(), out);
      }
      out[to.features] = own.back();
    }
    return result;
  }

  MatrixView rows_;
  Matrix factor_;
  ScaledRows reduced_;
};

namespace {

std::shared_ptr<const RowBasis> basis_of(const RowPasses& rows, const TrainingRows& some) {
  std::shared_ptr<const RowBasis>& basis = rows.findings->basis;
  if (!basis)
    basis = std::make_shared<RowBasis>(some.backend(), rows.in_memory.value().rows, some.loss());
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
      reduced_(passes_over(basis_->reduced(), rows)),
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
