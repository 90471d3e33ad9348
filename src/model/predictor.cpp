#include "model/predictor.hpp"

#include "backends/check/self_check.hpp"
#include "backends/clipped_rows.hpp"
#include "backends/devices.hpp"
#include "backends/finite.hpp"
#include "base/refusal.hpp"
#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "data/column_map.hpp"
#include "data/subset.hpp"
#include "descend/names.hpp"
#include "simd/decisions.hpp"

namespace descend {
namespace {

constexpr Index most_decisions_at_once = 1 << 20;

}  // namespace

void apply_rule(const PredictionRule& rule, const double* decisions, Index rows, double* out) {
  constexpr int least_classes_for_vectors = 8;
  const int outputs = rule.loss.outputs;
  const Index cells = rows * rule.targets;
  const bool has_many_classes = outputs >= least_classes_for_vectors;
  const bool is_softmax = rule.wanted == Predicted::probabilities &&
                          traits_of(rule.loss.kind).probabilities == Probabilities::softmax;
  if (rule.wanted == Predicted::decisions) {
    if (out != decisions) std::copy_n(decisions, cells * outputs, out);
  } else if (is_softmax && rule.targets > 1) {
    chances_of_yes(decisions, cells, out);
  } else if (is_softmax && outputs == 1) {
    for (Index row = 0; row < rows; ++row) {
      out[2 * row] = -decisions[row];
      out[2 * row + 1] = decisions[row];
    }
    chances_of_yes(out, 2 * rows, out);
  } else if (is_softmax && has_many_classes) {
    softmax_of_rows(decisions, rows, outputs, out);
  } else if (rule.wanted == Predicted::targets && has_many_classes) {
    for (Index row = 0; row < rows; ++row)
      out[row] = static_cast<double>(place_of_largest(decisions + row * outputs, outputs));
  } else if (rule.wanted == Predicted::targets && outputs == 1 && classifies(rule.loss.kind)) {
    for (Index at = 0; at < cells; ++at) out[at] = best_class(decisions + at, 1);
  } else {
    const int width = rule.width();
    for (Index at = 0; at < cells; ++at) rule.apply(decisions + at * outputs, out + at * width);
  }
}

Predictor::Predictor(const ModelView& model, DeviceName device, std::optional<int> threads)
    : model_(model), threads_(thread_count(threads)), far_values_(model) {
  if (device.kind == DeviceName::Kind::cuda || device.kind == DeviceName::Kind::reference)
    backend_ = open_backend(device, threads_);
  const Index width = model.used_columns ? model.used_columns->set.size() : model.features;
  if (model.outputs() == 0 || std::ssize(model.coef) != model.outputs() * width ||
      (model.targets > 1 && model.outputs() != model.targets))
    refuse("the model's coefficients do not match its features and intercepts");
}

Predictor::Predictor(const ModelView& model, const Dataset& data, const std::string& device,
                     std::optional<int> threads)
    : Predictor(model, device_for(*data.source(), device), threads) {}

void Predictor::require_width(const Dataset& data) const {
  if (data.features() != model_.features)
    refuse("the model has {} features, but the data has {}", model_.features, data.features());
}

PredictionRule Predictor::rule(Predicted wanted) const {
  if (wanted == Predicted::probabilities && !has_probabilities(model_.loss))
    refuse("--proba needs a model trained with log_loss or modified_huber, and this one has {}",
           name(model_.loss));
  const bool is_decision = wanted == Predicted::targets && model_.is_linear();
  return model_.rule(is_decision ? Predicted::decisions : wanted);
}

void Predictor::write(const Dataset& data, Predicted wanted, Index first, Index count,
                      double* out) {
  const PredictionRule used = rule(wanted);
  require_width(data);
  if (count == 0) return;
  const std::shared_ptr<RowSource> bounded = clipped(data.source(), model_.bounds);
  const std::shared_ptr<RowSource> rows = mapped(bounded, model_.used_columns);
  const ExtremeRow extreme = backend_ ? write_by_backend(rows, used, first, count, out)
                                      : write_on_host(*rows, used, first, count, out);
  if (!extreme.all_finite) require_finite(backend_ ? *backend_ : host_backend(), *data.source());
  far_values_.look_at(*bounded, extreme);
}

ExtremeRow Predictor::write_on_host(const RowSource& rows, const PredictionRule& rule, Index first,
                                    Index count, double* out) {
  const HostDecider& decider = host_ ? *host_ : host_.emplace(model_, rows, least_precision_);
  const Index block_rows = decider.block_rows(rows.shape());
  const Index blocks = divide_up(count, block_rows);
  struct Worker {
    HostDecider::Spare spare;
    std::vector<double> decisions;
    ExtremeRow extreme;
  };
  std::vector<Worker> workers(std::min<Index>(threads_, blocks));
  parallel_for(blocks, static_cast<int>(workers.size()), [&](Index block, int index) {
    check_interruption();
    Worker& worker = workers[index];
    const Index start = block * block_rows;
    const Index size = std::min(block_rows, count - start);
    worker.decisions.resize(size * model_.outputs());
    double* decisions = worker.decisions.data();
    decider.decide(view_or_read(rows, first + start, size, worker.spare.rows), worker.spare,
                   decisions);
    worker.extreme.add(far_values_.extreme_of(decisions, first + start, size));
    apply_rule(rule, decisions, size, out + start * rule.targets * rule.width());
  });
  ExtremeRow extreme;
  for (const Worker& worker : workers) extreme.add(worker.extreme);
  return extreme;
}

ExtremeRow Predictor::write_by_backend(const std::shared_ptr<RowSource>& rows,
                                       const PredictionRule& rule, Index first, Index count,
                                       double* out) {
  // Each call sends the weights, so it should have as many decisions to make.
  const Index at_once = divide_up<Index>(
      std::max(4 * most_decisions_at_once, std::ssize(model_.coef)), model_.outputs());
  ExtremeRow extreme;
  for (Index start = 0; start < count; start += at_once) {
    const Index size = std::min(at_once, count - start);
    const std::vector<double> decisions = decide_by_backend(row_range(rows, first + start, size));
    extreme.add(far_values_.extreme_of(decisions.data(), first + start, size));
    apply_rule(rule, decisions.data(), size, out + start * rule.targets * rule.width());
  }
  return extreme;
}

std::vector<double> Predictor::decide_by_backend(const std::shared_ptr<RowSource>& rows) {
  const auto predict = [&](const RowSource& source, std::span<const double> weights) {
    std::vector<double> decisions = backend_->predict(source, weights, model_.outputs());
    check_predictions(*backend_, source, weights, model_.outputs(), decisions);
    return decisions;
  };
  const RowSource::Shape shape = rows->shape();
  if (!shape.sparse || shape.features < least_mapped_width ||
      16 * shape.stored_values >= shape.features)
    return predict(*rows, joined_weights());
  // A few sparse rows need only a few of the weights.
  const auto map = std::make_shared<const ColumnMap>(used_columns(*rows, shape.features).value(),
                                                     shape.features);
  return predict(*mapped(rows, map), model_.with_intercepts(map->gather(model_.coef, 0)));
}

std::span<const double> Predictor::joined_weights() {
  if (weights_.empty()) weights_ = model_.with_intercepts(model_.coef);
  return weights_;
}

std::vector<double> Predictor::all(const Dataset& data, Predicted wanted) {
  std::vector<double> values(data.rows() * model_.targets * rule(wanted).width());
  write(data, wanted, 0, data.rows(), values.data());
  return values;
}

void Predictor::for_each_row(const Dataset& data,
                             const std::function<void(Index, double*)>& visit) {
  require_width(data);
  const Index rows = data.rows();
  const Index at_once = divide_up<Index>(most_decisions_at_once, model_.outputs());
  std::vector<double> decisions(std::min(at_once, rows) * model_.outputs());
  for (Index first = 0; first < rows; first += at_once) {
    const Index count = std::min(at_once, rows - first);
    write(data, Predicted::decisions, first, count, decisions.data());
    for (Index row = 0; row < count; ++row) visit(first + row, &decisions[row * model_.outputs()]);
  }
}

std::shared_ptr<const void> Predictor::keep_on_gpu(const Dataset& data, Predicted wanted,
                                                   std::span<const std::int64_t> class_values) {
  require_width(data);
  const std::shared_ptr<RowSource> rows = clipped(data.source(), model_.bounds);
  if (rows->gpu_array() == nullptr || model_.used_columns) refuse("the rows are not on a GPU");
  const GpuPredictions kept =
      cuda_module_with(rows->gpu_array()->device)
          .predict_in_place(*rows, joined_weights(), rule(wanted), class_values);
  if (!kept.all_finite) require_finite(*backend_, *data.source());
  check_predictions(*backend_,
                    *row_range(rows, 0, std::ssize(kept.first_decisions) / model_.outputs()),
                    joined_weights(), model_.outputs(), kept.first_decisions);
  return kept.values;
}

}  // namespace descend
