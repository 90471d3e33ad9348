#include "model/target_scores.hpp"

#include <cstring>

#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "data/class_names.hpp"
#include "data/target_range.hpp"
#include "data/text/numbers.hpp"
#include "ranks/wire.hpp"
#include "scores/measures.hpp"
#include "scores/prediction_scorer.hpp"

namespace descend {

/// For the scores of one target.
template <class Archive>
void serialize(Archive& archive, Scores& scores) {
  Scores constant = scores.constant ? *scores.constant : Scores();
  for (Scores* each : {&scores, &constant}) {
    archive(each->rows, each->unknown_labels);
    for (const Measure& measure : measures) archive(each->*measure.value);
  }
  if constexpr (Archive::is_loading::value)
    if (scores.rows > 0) scores.constant = std::make_shared<const Scores>(std::move(constant));
}

namespace {

constexpr Index cells_in_block = 1 << 19;
constexpr Index most_bytes_kept_in_memory = 256 << 20;

/// The targets in `data` that stand for no and for yes. NaN for one that none does.
std::array<double, 2> no_and_yes(const Model& model, const Dataset& data) {
  std::array<double, 2> targets{0, 1};
  const std::vector<std::string>& labels = data.text_labels();
  for (std::size_t k = 0; k < targets.size(); ++k) {
    const std::string& name = model.classes.at(k);
    if (!labels.empty()) {
      const auto found = std::ranges::find(labels, name);
      targets[k] = found == labels.end() ? NAN : static_cast<double>(found - labels.begin());
    } else if (!model.text_classes) {
      targets[k] = parse_number(name, DecimalMark::point).value_or(NAN);
    }
  }
  return targets;
}

}  // namespace

TargetsScorer::TargetsScorer(const Model& model, std::optional<Index> memory, Ranks ranks,
                             std::optional<int> threads)
    : model_(model),
      loss_(ModelView::of(model).loss_function()),
      memory_(memory),
      ranks_(std::move(ranks)),
      threads_(thread_count(threads)) {}

int TargetsScorer::first_target_of(int rank) const {
  return static_cast<int>(Index{model_.targets()} * rank / ranks_.count());
}

void TargetsScorer::add(const Dataset& data, Predictor& predictor) {
  const Index rows = data.rows();
  if (rows > 0) require_targets_like(model_, data);
  const std::vector<Index> shares = ranks_.gather(rows);
  for (const Index share : shares) rows_ += share;
  const Index block_rows = divide_up<Index>(cells_in_block, model_.targets());
  std::vector<double> decisions;
  LabelBlock labels;
  for (Index first = 0; first < std::ranges::max(shares); first += block_rows) {
    const Index count = std::clamp<Index>(rows - first, 0, block_rows);
    decisions.resize(count * model_.targets());
    if (count > 0) {
      predictor.write(data, Predicted::decisions, first, count, decisions.data());
      data.source()->read_labels(first, count, labels);
      encode(data, first, labels.targets);
    }
    deal(decisions, labels);
  }
}

void TargetsScorer::encode(const Dataset& data, Index first, std::span<double> targets) {
  if (model_.classes.empty()) {
    const TargetRange range = target_range(loss_);
    for (Index at = 0; range != TargetRange::any && at < std::ssize(targets); ++at)
      if (!std::isnan(targets[at]))
        require_within(range, targets[at], first + at / model_.targets());
    return;
  }
  const auto [no, yes] = no_and_yes(model_, data);
  for (double& target : targets) {
    if (target == no || target == yes) {
      target = target_of_class(loss_, target == yes ? 1 : 0);
    } else if (!std::isnan(target)) {
      if (unknown_label_.empty()) unknown_label_ = class_name(data, target);
      target = 0;
    }
  }
}

/// Sends each rank the columns of its targets, and keeps those that come.
void TargetsScorer::deal(std::span<const double> decisions, const LabelBlock& labels) {
  const Index targets = model_.targets();
  const Index rows = std::ssize(decisions) / targets;
  const auto row_bytes = [&](int rank) -> Index {
    return sizeof(double) + (first_target_of(rank + 1) - first_target_of(rank)) * sizeof(Cell);
  };
  std::vector<std::string> to_each(ranks_.count());
  for (int rank = 0; rank < ranks_.count(); ++rank) {
    to_each[rank].resize(rows * row_bytes(rank));
    char* to = to_each[rank].data();
    const auto put = [&](const auto& value) {
      std::memcpy(to, &value, sizeof value);
      to += sizeof value;
    };
    for (Index row = 0; row < rows; ++row) put(sample_weight_of(labels, row));
    for (Index k = first_target_of(rank); k < first_target_of(rank + 1); ++k)
      for (Index at = k; at < rows * targets; at += targets)
        put(Cell{decisions[at], labels.targets[at]});
  }
  const Index room = std::min(memory_budget(memory_) / 8, most_bytes_kept_in_memory);
  for (const std::string& bytes : ranks_.deal(std::move(to_each))) {
    if (store_.size() + std::ssize(bytes) > room) store_.move_to_disk();
    blocks_.push_back({store_.size(), std::ssize(bytes) / row_bytes(ranks_.rank())});
    store_.append(bytes.data(), std::ssize(bytes));
  }
}

/// Of the target at this place among the rank's own. One that no row has gets no scores.
Scores TargetsScorer::score_own(Index place) const {
  check_interruption();
  PredictionScorer scorer(loss_, memory_);
  const bool has_classes = !model_.classes.empty();
  std::vector<double> weights;
  std::vector<Cell> cells;
  for (const auto [offset, rows] : blocks_) {
    weights.resize(rows);
    cells.resize(rows);
    const Index weight_bytes = rows * Index{sizeof(double)};
    const Index column_bytes = rows * Index{sizeof(Cell)};
    store_.read(offset, weights.data(), weight_bytes);
    store_.read(offset + weight_bytes + place * column_bytes, cells.data(), column_bytes);
    for (Index row = 0; row < rows; ++row) {
      auto [decision, target] = cells[row];
      if (has_classes && target == 0) {
        scorer.add_unknown_class(decision, weights[row]);
      } else if (!std::isnan(target)) {
        scorer.add(&decision, target, weights[row]);
      }
    }
  }
  return scorer.has_weight() ? scorer.scores() : Scores();
}

Scores TargetsScorer::scores() const {
  std::vector<Scores> own(first_target_of(ranks_.rank() + 1) - first_target_of(ranks_.rank()));
  parallel_for(std::ssize(own), threads_, [&](Index place, int) { own[place] = score_own(place); });
  std::vector<Scores> targets;
  std::string unknown_label;
  for (auto& [some, label] : gather_from_all(ranks_, std::pair(std::move(own), unknown_label_))) {
    std::ranges::move(some, std::back_inserter(targets));
    if (unknown_label.empty()) unknown_label = std::move(label);
  }
  Scores mean = mean_of(std::move(targets), rows_);
  mean.unknown_label = std::move(unknown_label);
  return mean;
}

Scores score_targets(const Model& model, const Dataset& data, const std::string& device,
                     std::optional<Index> memory, const Ranks& ranks, std::optional<int> threads) {
  Predictor predictor(ModelView::of(model), data, device, threads);
  TargetsScorer scorer(model, memory, ranks, threads);
  scorer.add(data, predictor);
  return scorer.scores();
}

}  // namespace descend
