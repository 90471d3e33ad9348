#include "model/host_decider.hpp"

#include <cmath>
#include <limits>

#include "data/blocks.hpp"
#include "simd/decisions.hpp"
#include "simd/row_products.hpp"

namespace descend {
namespace {

// With fewer, packing costs more than it saves.
constexpr int least_packed_outputs = 8;
constexpr Index least_packed_rows = 32;

/// How many of a decision's units its terms may come to, as a root of squares, for float32 to do.
constexpr double most_cancelling = 32;

}  // namespace

HostDecider::HostDecider(const ModelView& model, const RowSource& rows, Precision least_precision)
    : model_(model) {
  const RowSource::Shape shape = rows.shape();
  if (shape.sparse || shape.rows < least_packed_rows || model.outputs() < least_packed_outputs)
    return;
  RowBlock spare;
  const MatrixView first_row = view_or_read(rows, 0, 1, spare);
  if (least_precision == Precision::f32 && first_row.precision == Precision::f32 &&
      pack_floats(first_row))
    return;
  floats_.reset();
  doubles_.emplace(model.coef, model.intercept, std::vector(shape.features, 0.0),
                   std::vector(shape.features, 1.0));
}

/// False if float32 would not do for such rows.
bool HostDecider::pack_floats(const MatrixView& first_row) {
  if (model_.used_columns || model_.seen == nullptr) return false;
  const Seen& seen = *model_.seen;
  std::vector<float> centres(first_row.features, 0);
  std::vector<float> multipliers(first_row.features, 1);
  for (std::size_t at = 0; at < seen.features.size(); ++at) {
    const std::int32_t j = seen.features[at];
    centres.at(j) = static_cast<float>(seen.means[at]);
    if (seen.deviations[at] > 0) multipliers[j] = static_cast<float>(1 / seen.deviations[at]);
  }
  double squared_length = 0;
  for_each_value(first_row, 0, [&](Index j, double value) {
    squared_length += std::pow((value - centres[j]) * multipliers[j], 2);
  });
  const PackedWeights<float>& packed =
      floats_.emplace(model_.coef, model_.intercept, std::move(centres), std::move(multipliers));

  double largest = 0;
  double largest_in_units = 0;
  for (int k = 0; k < model_.outputs(); ++k) {
    const double squared_norm = packed.squared_norms()[k];
    const double unit = model_.usual_decision(k).spread;
    if (!(unit > 0 && squared_norm < std::numeric_limits<float>::max())) return false;
    largest = std::max(largest, squared_norm);
    largest_in_units = std::max(largest_in_units, squared_norm / unit / unit);
  }
  const auto features = static_cast<double>(first_row.features);
  most_squared_length_ =
      std::min<double>(most_cancelling * most_cancelling * features / largest_in_units,
                       std::numeric_limits<float>::max());
  // Each of the sums on the way is at most |z| |w|, and their errors add up at random.
  margin_for_length_ = 4 * std::numeric_limits<float>::epsilon() * std::sqrt(features * largest);
  return squared_length <= most_squared_length_;
}

Index HostDecider::block_rows(const RowSource::Shape& shape) const {
  if (!floats_ && !doubles_)
    return rows_in_cache(std::max<Index>(shape.values_per_row(), model_.outputs()));
  // The rows stay in the L2 cache, while all the weights pass by.
  const Index row_bytes = shape.features * (floats_ ? 4 : 8);
  return 24 * std::clamp<Index>((Index{12} << 10) / row_bytes, 1, 4);
}

void HostDecider::decide(const MatrixView& rows, Spare& spare, double* decisions) const {
  const bool in_float = floats_ && rows.precision == Precision::f32;
  if (rows.sparse() || !(in_float || doubles_)) return in_double(rows, 0, rows.rows, decisions);
  std::vector<double>& squared_lengths = spare.squared_lengths;
  squared_lengths.resize(rows.rows);
  if (doubles_) doubles_->predict(rows, spare.doubles, decisions, squared_lengths.data());
  if (!floats_) return;
  floats_->predict(rows, spare.floats, decisions, squared_lengths.data());
  for (Index row = 0; row < rows.rows; ++row, decisions += model_.outputs()) {
    if (!(squared_lengths[row] <= most_squared_length_)) {
      in_double(rows, row, 1, decisions);
    } else if (classifies(model_.loss)) {
      settle_close_calls(rows, row, margin_for_length_ * std::sqrt(squared_lengths[row]),
                         decisions);
    }
  }
}

/// A label turns on its decision's sign, and a class on which decision is the largest.
void HostDecider::settle_close_calls(const MatrixView& rows, Index row, double margin,
                                     double* decisions) const {
  const int outputs = model_.outputs();
  const bool are_labels = model_.targets > 1;
  const double line = are_labels ? 0 : decisions[place_of_largest(decisions, outputs)];
  if (count_near(decisions, outputs, line, margin) <= (are_labels ? 0 : 1)) return;
  for (int k = 0; k < outputs; ++k)
    if (std::abs(decisions[k] - line) <= margin)
      predict(rows, row, 1, &model_.coef[k * rows.features], &model_.intercept[k], 1,
              decisions + k);
}

void HostDecider::in_double(const MatrixView& rows, Index first, Index count,
                            double* decisions) const {
  predict(rows, first, count, model_.coef.data(), model_.intercept.data(), model_.outputs(),
          decisions);
}

}  // namespace descend
