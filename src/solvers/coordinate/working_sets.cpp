#include "solvers/coordinate/working_sets.hpp"

#include "base/parallel.hpp"

namespace descend {
namespace {

/// About what the quasi-Newton solver takes: passes with no matrix, or builds of the Hessian.
constexpr double rival_passes = 300;
constexpr double rival_builds = 10;
/// A row's terms cost as much as reading so many values.
constexpr double values_for_row = 12;

/// A softmax as one of its classes sees it: log loss, of its prediction less the logarithm of the
/// sum of the others' exponentials.
class OtherClasses {
 public:
  explicit OtherClasses(std::span<const OutputFit> classes)
      : tops_(classes[0].predictions), sums_(tops_.size()) {
    for (const OutputFit& each : classes)
      for (std::size_t row = 0; row < tops_.size(); ++row)
        tops_[row] = std::max(tops_[row], each.predictions[row]);
    for (const OutputFit& each : classes) add(each);
  }

  void add(const OutputFit& own) {
    check_interruption();
    for (std::size_t row = 0; row < tops_.size(); ++row) sums_[row] += odds(own, row);
  }

  /// Gives it its offsets, and its terms.
  void show_to(OutputFit& own) const {
    check_interruption();
    own.offsets.resize(tops_.size());
    for (std::size_t row = 0; row < tops_.size(); ++row)
      own.offsets[row] = tops_[row] + std::log(without(own, row));
    own.find_terms();
  }

  void take_out(const OutputFit& own) {
    for (std::size_t row = 0; row < tops_.size(); ++row) sums_[row] = without(own, row);
  }

 private:
  double odds(const OutputFit& own, std::size_t row) const {
    return std::exp(finite_exponent(own.predictions[row] - tops_[row]));
  }
  double without(const OutputFit& own, std::size_t row) const {
    return std::max(sums_[row] - odds(own, row), 1e-15 * sums_[row]);
  }

  std::vector<double> tops_;
  std::vector<double> sums_;
};

}  // namespace

bool WorkingSets::suits(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal) {
  if (terms.l1 == 0 || !rows.in_memory || terms.traits().has_kink) return false;
  const RowShape& shape = rows.shape;
  const PassCosts costs(shape, terms, goal.memory);
  const auto whole = costs.of(costs.whole_form(), terms.features, false);
  constexpr Index bytes_for_output = 48;
  // Where each column is in many rows, passes share their work among threads, and sweeps cannot.
  const Index many_rows_for_column = shape.sparse ? 1024 : 4 * shape.features;
  return !(whole && whole->build <= costs.cheap_build()) &&
         shape.stored_values <= many_rows_for_column * shape.features &&
         shape.rows <= std::numeric_limits<std::int32_t>::max() &&
         shape.rows * (2 * shape.bytes_per_row() + bytes_for_output * terms.loss.outputs) <=
             goal.memory;
}

WorkingSets::WorkingSets(const RowPasses& rows, const ObjectiveTerms& terms, const Goal& goal,
                         Monitor monitor)
    : QuickSolver(Method::coordinate, rows, terms, goal, std::move(monitor)),
      columns_(memory_.rows) {
  outputs_.reserve(terms.loss.outputs);
  for (int output = 0; output < terms.loss.outputs; ++output)
    outputs_.emplace_back(memory_, terms, output);
}

void WorkingSets::set_weights(std::span<const double> weights) {
  for (OutputFit& output : outputs_) {
    std::ranges::copy(weights.first(output.weights.size()), output.weights.begin());
    weights = weights.subspan(output.weights.size());
  }
}

void WorkingSets::start_from(const WarmStart& start) {
  loss_at_zero_ = loss_at_zero_of(memory_, terms_.loss);
  if (!start.weights.empty()) set_weights(start.weights);
  for (OutputFit& output : outputs_) {
    columns_.fetch(output.used());
    output.predict(columns_);
    output.find_terms();
  }
}

double WorkingSets::values_in_look() const {
  return static_cast<double>(rows_.shape.stored_values + 4 * terms_.features) +
         values_for_row * static_cast<double>(rows_.shape.rows);
}

double WorkingSets::joint_loss() const {
  const OutputLabels labels(memory_, terms_.loss, 0);
  std::vector<double> predictions(outputs_.size());
  double sum = 0;
  for (Index row = 0; row < rows_.shape.rows; ++row) {
    for (std::size_t k = 0; k < outputs_.size(); ++k) predictions[k] = outputs_[k].predictions[row];
    sum += labels.weight(row) *
           row_loss(terms_.loss, predictions.data(), target_of(memory_.rows, row));
  }
  return sum / static_cast<double>(rows_.shape.rows);
}

/// Finds the gap, and the next working sets.
void WorkingSets::look() {
  const bool is_joint = uses_softmax(terms_.loss);
  std::optional<OtherClasses> others;
  if (is_joint) others.emplace(outputs_);
  std::vector<LassoGap> gaps(outputs_.size(), LassoGap(terms_));
  parallel_for(std::ssize(outputs_), memory_.threads, [&](Index at, int) {
    if (others) others->show_to(outputs_[at]);
    gaps[at] = outputs_[at].look_at_all();
  });
  double value = is_joint ? joint_loss() : 0;
  for (const OutputFit& output : outputs_)
    value += output.penalty() + (is_joint ? 0 : output.loss());
  for (std::size_t at = 1; at < gaps.size(); ++at) gaps[0].add(gaps[at]);
  passes_ += 0.5;
  // The bound is of the first order in the weights' error, and the true gap of the second.
  const double bound = gaps[0].at(value) / unit_at(value);
  const double gap = std::max(bound / most_understatement, bound * bound);
  note_gap(gap);
  review_pace(gap, passes_allowed());
}

double WorkingSets::step_separately(std::uint64_t key) {
  std::vector<double> values(outputs_.size());
  parallel_for(std::ssize(outputs_), memory_.threads, [&](Index at, int) {
    values[at] = outputs_[at].take_step(columns_, values_in_look(), derive_key(key, at));
  });
  return std::reduce(values.begin(), values.end());
}

double WorkingSets::step_class_by_class(std::uint64_t key) {
  OtherClasses others(outputs_);
  double values = 0;
  for (std::size_t at = 0; at < outputs_.size(); ++at) {
    others.show_to(outputs_[at]);
    others.take_out(outputs_[at]);
    values += outputs_[at].take_step(columns_, values_in_look() / 4, derive_key(key, at));
    others.add(outputs_[at]);
  }
  centre_classes();
  return values;
}

/// A shift of a column's weights for all the classes changes only the penalty, and steps on one
/// class at a time are slow to make it. L1 is least once the median is 0.
void WorkingSets::centre_classes() {
  std::vector<double> weights(outputs_.size());
  std::vector<std::int32_t> uses(terms_.features);
  for (const OutputFit& output : outputs_)
    for (const std::int32_t j : output.working_set) ++uses[j];
  for (Index j = 0; j < terms_.features; ++j) {
    if (2 * uses[j] <= std::ssize(outputs_)) continue;
    for (std::size_t at = 0; at < weights.size(); ++at) weights[at] = outputs_[at].weights[j];
    std::ranges::sort(weights);
    const double shift =
        clamped(0.0, weights[(weights.size() - 1) / 2], weights[weights.size() / 2]);
    double change = 0;
    for (const double weight : weights)
      change += terms_.l1 * (std::abs(weight - shift) - std::abs(weight)) +
                terms_.l2 * shift * (shift / 2 - weight);
    if (change < 0)
      for (OutputFit& output : outputs_) output.weights[j] -= shift;
  }
}

void WorkingSets::step() {
  if (steps_ == 0) look();
  // Without a step, two strengths on a path would look alike.
  if (!end_ || (goal_.on_path && steps_ == 0)) {
    end_.reset();
    for (const OutputFit& output : outputs_) columns_.fetch(output.working_set);
    const std::uint64_t key = derive_key(goal_.seed, steps_++);
    const double values =
        uses_softmax(terms_.loss) ? step_class_by_class(key) : step_separately(key);
    passes_ += values / values_in_look() / (2.0 * terms_.loss.outputs);
    look();
  }
  if (end_) hold_out([&](Index row, int output) { return outputs_[output].predictions[row]; });
}

double WorkingSets::passes_allowed() const {
  if (!is_small_model(terms_)) return 10 * rival_passes;
  Index columns = 0;
  for (const OutputFit& output : outputs_)
    columns = std::max(columns, std::ssize(output.working_set));
  const auto whole = costs_.of(costs_.whole_form(), columns, false);
  // Sweeps take one class at a time, which gains them less.
  const double passes = uses_softmax(terms_.loss) ? rival_passes / 5 : rival_passes;
  return whole ? std::min(rival_builds * (4 + whole->build / costs_.pass()), passes) : passes;
}

WarmStart WorkingSets::result() const {
  WarmStart result = hints();
  result.weights.reserve(terms_.weight_count());
  for (const OutputFit& output : outputs_)
    result.weights.insert(result.weights.end(), output.weights.begin(), output.weights.end());
  return result;
}

void WorkingSets::save_state(Json& saved) const {
  saved["outputs"] = Json::array();
  for (const OutputFit& output : outputs_)
    saved["outputs"].push_back({{"floor", output.floor},
                                {"working_set", output.working_set},
                                {"predictions", output.predictions}});
  saved["weights"] = result().weights;
}

void WorkingSets::restore_state(const SavedSolver& saved) {
  set_weights(saved.numbers("weights", terms_.weight_count()));
  for (std::size_t at = 0; at < outputs_.size(); ++at) {
    const SavedSolver own{saved.state.at("outputs").at(at), saved.origin};
    OutputFit& output = outputs_[at];
    output.floor = own.state.at("floor");
    output.predictions = own.numbers("predictions", rows_.shape.rows);
    own.state.at("working_set").get_to(output.working_set);
    saved.require(std::ranges::all_of(
        output.working_set, [&](std::int32_t j) { return j >= 0 && j < terms_.features; }));
    output.find_terms();
  }
}

}  // namespace descend
