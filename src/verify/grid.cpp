#include "verify/grid.hpp"

#include <array>
#include <cmath>

#include "data/forwarding_source.hpp"
#include "descend/names.hpp"
#include "math/loss.hpp"

namespace descend {
namespace {

/// Another source's rows, with sample weights from 0 to 3.
class Weighted final : public ForwardingSource {
 public:
  using ForwardingSource::ForwardingSource;

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.has_sample_weights = true;
    return shape;
  }
  void read_labels(Index first, Index count, LabelBlock& block) const override {
    ForwardingSource::read_labels(first, count, block);
    block.sample_weights.clear();
    for (Index row = first; row < first + count; ++row)
      block.sample_weights.push_back(static_cast<double>(row % 7) / 2);
  }
};

/// Another source's rows, with targets that suit a log link.
class Exponentiated final : public ForwardingSource {
 public:
  using ForwardingSource::ForwardingSource;

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    ForwardingSource::read_labels(first, count, block);
    for (double& target : block.targets) target = std::exp(target);
  }
};

/// Another source's rows, with several targets made from its one. Some are missing.
class Repeated final : public ForwardingSource {
 public:
  Repeated(std::shared_ptr<RowSource> source, int targets, bool are_labels)
      : ForwardingSource(std::move(source)), targets_(targets), are_labels_(are_labels) {}

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.targets = targets_;
    return shape;
  }
  void read_labels(Index first, Index count, LabelBlock& block) const override {
    ForwardingSource::read_labels(first, count, block);
    for (Index row = first; const double target : std::exchange(block.targets, {})) {
      for (int k = 0; k < targets_; ++k) {
        const std::uint64_t draw = derive_key(k, row) % 8;
        const double own =
            are_labels_ ? (target > 0) != (draw == 1) : (k + 1) * target + 0.1 * draw;
        block.targets.push_back(k == 2 && draw == 0 ? NAN : own);
      }
      ++row;
    }
  }

 private:
  int targets_;
  bool are_labels_;
};

constexpr std::array samplings{Sampling::shuffle, Sampling::replacement, Sampling::sequential};
constexpr std::array schedules{Schedule::linear, Schedule::cosine, Schedule::constant,
                               Schedule::invscaling, Schedule::adaptive};
constexpr std::array penalties{Penalty::none, Penalty::l2, Penalty::l1, Penalty::elasticnet};

class Grid {
 public:
  /// Samplings, schedules and weights take turns. Their periods share no factor, so they mix.
  GridCase& add(Index rows, Index features, Index batch_size, Loss loss = Loss::squared_error,
                Penalty penalty = Penalty::none) {
    const std::size_t turn = cases.size();
    return cases.emplace_back(GridCase{.data = {.rows = rows,
                                                .features = features,
                                                .classes = classifies(loss) ? 2 : 0,
                                                .noise = 0.5},
                                       .options = {.loss = loss,
                                                   .penalty = penalty,
                                                   .alpha = 0.01,
                                                   .batch_size = batch_size,
                                                   .sampling = samplings[turn % samplings.size()],
                                                   .epochs = 2,
                                                   .schedule = schedules[turn % schedules.size()],
                                                   .scale = Scale::standard},
                                       .weighted = turn % 2 == 1});
  }

  std::vector<GridCase> cases;
};

void add_shapes(Grid& grid) {
  constexpr Index rows = 70;
  for (const Index features : {1, 3, 31, 33, 100, 128, 1025})
    for (const Index batch : {Index{1}, Index{7}, rows + 1})
      grid.add(rows, features, batch, Loss::squared_error, penalties[features % 2]);
  for (const Index batch : {2, 32, 1000, 2099}) grid.add(2100, 33, batch, Loss::mse, Penalty::l2);
  grid.add(40, 20000, 16);
}

void add_losses(Grid& grid) {
  for (std::size_t index = 1; index < names_of(Loss{}).size(); ++index) {
    const auto loss = static_cast<Loss>(index);
    grid.add(90, 10, 1, loss, penalties[index % 4]);
    GridCase& batched = grid.add(90, 10, 16, loss, penalties[(index + 1) % 4]);
    if (classifies(loss)) batched.data.classes = 4;
    batched.options.tweedie_power = 2;
    batched.options.quantile = 0.8;
  }
}

/// A rate that falls inside an epoch, and a batch that grows from one row to all of them.
void add_phases(Grid& grid) {
  for (const Index nonzeros : {0, 5})
    for (const bool grows : {false, true}) {
      GridCase& added =
          grid.add(70, nonzeros > 0 ? 400 : 10, 1, Loss::log_loss, Penalty::elasticnet);
      added.data.nonzeros = nonzeros;
      TrainOptions& options = added.options;
      options.schedule = Schedule::step;
      options.epochs = grows ? 4 : 1;
      options.grow_batch = grows;
      if (nonzeros == 0 && grows) options.optimizer = Optimizer::adam;
    }
}

/// The update rules and sparse rows, alone and together.
void add_rules(Grid& grid, Index batch) {
  for (const Index nonzeros : {0, 5}) {
    const auto add = [&](Loss loss, Penalty penalty) -> GridCase& {
      GridCase& added = grid.add(batch * 2 + 30, nonzeros > 0 ? 400 : 40, batch, loss, penalty);
      added.data.nonzeros = nonzeros;
      return added;
    };
    add(Loss::squared_error, Penalty::l2).options.intercept = false;
    add(Loss::log_loss, Penalty::elasticnet).data.classes = 3;
    add(Loss::squared_error, Penalty::l2).options.momentum = 0.9;
    TrainOptions& all = add(Loss::huber, Penalty::l1).options;
    all.momentum = 0.5;
    all.nesterov = all.average = true;
    all.init = Init::ones;
  }
}

/// AdaGrad, Adam and warm-up. On the wide sparse rows AdaGrad takes L2 apart.
void add_optimizers(Grid& grid, Index batch) {
  for (const Index nonzeros : {0, 5}) {
    const auto add = [&](Optimizer optimizer, Loss loss, Penalty penalty) -> GridCase& {
      GridCase& added = grid.add(batch * 2 + 30, nonzeros > 0 ? 400 : 40, batch, loss, penalty);
      added.data.nonzeros = nonzeros;
      added.options.optimizer = optimizer;
      return added;
    };
    add(Optimizer::sgd, Loss::squared_error, Penalty::l2).options.warmup = 3;
    add(Optimizer::adam, Loss::log_loss, Penalty::l2).options.warmup = 3;
    GridCase& adagrad = add(Optimizer::adagrad, Loss::huber, Penalty::elasticnet);
    if (nonzeros == 0) continue;
    adagrad.data.features = 2100;
    adagrad.options.init = Init::ones;
  }
}

/// Many classes: products of matrices, and blocks that each update a share of the weights.
void add_classes(Grid& grid, bool quick) {
  grid.add(70, 600, 64, Loss::log_loss, Penalty::l2).data.classes = 10;
  if (quick) return;
  grid.add(150, 5, 50, Loss::log_loss, Penalty::l1).data.classes = 37;
  grid.add(90, 20, 16, Loss::modified_huber, Penalty::l2).data.classes = 9;
  GridCase& sparse = grid.add(150, 300, 40, Loss::log_loss, Penalty::l2);
  sparse.data.classes = 37;
  sparse.data.nonzeros = 5;
}

void add_targets(Grid& grid, bool quick) {
  grid.add(70, 20, 16, Loss::log_loss, Penalty::l2).targets = 9;
  GridCase& sparse = grid.add(90, 300, 7, Loss::squared_error, Penalty::l1);
  sparse.targets = 3;
  sparse.data.nonzeros = 5;
  if (quick) return;
  grid.add(70, 5, 1, Loss::poisson).targets = 2;
  grid.add(150, 33, 50, Loss::hinge, Penalty::l2).targets = 37;
}

/// Each width that the warp and fused kernels are compiled for, and where one gives way to the
/// next.
void add_widths(Grid& grid) {
  for (const Index features : {125, 126, 300, 1021}) {
    grid.add(40, features, 1, Loss::log_loss, Penalty::l2);
    grid.add(40, features, 19, Loss::huber, Penalty::elasticnet);
  }
  grid.add(40, 100, 16, Loss::squared_error, Penalty::l2);  // Too large for a T4's usual scan.
}

/// Large enough that a GPU's passes go in chunks, and that they are checked on a selection of rows.
GridCase several_chunks() {
  return {.data = {.rows = 1200, .features = 8000},
          .options = {.batch_size = 64, .steps = 2, .scale = Scale::standard},
          .weighted = true};
}

}  // namespace

Dataset GridCase::dataset() const {
  Dataset plain = generate(data);
  if (has_log_link(options.loss))
    plain = {std::make_shared<Exponentiated>(plain.source()), plain.schema()};
  if (targets > 1) {
    Schema schema = plain.schema();
    schema.targets.resize(targets);
    plain = {std::make_shared<Repeated>(plain.source(), targets, classifies(options.loss)), schema};
  }
  return weighted ? Dataset(std::make_shared<Weighted>(plain.source()), plain.schema()) : plain;
}

std::vector<GridCase> verification_grid(bool quick) {
  Grid grid;
  grid.add(70, 3, 1).options.schedule = Schedule::optimal;
  grid.cases.back().options.alpha = 100;
  grid.add(1300, 100, 1200, Loss::log_loss, Penalty::l2);
  grid.add(300, 400, 200, Loss::log_loss, Penalty::l1).data.nonzeros = 1;
  add_rules(grid, 7);
  add_optimizers(grid, 7);
  add_classes(grid, quick);
  if (!quick) {
    add_shapes(grid);
    add_widths(grid);
    add_losses(grid);
    add_rules(grid, 1);
    add_rules(grid, 1500);
    add_optimizers(grid, 1);
    add_optimizers(grid, 100);
  }
  add_phases(grid);
  add_targets(grid, quick);
  std::vector<GridCase> cases;
  for (std::size_t turn = 0; turn < grid.cases.size(); ++turn) {
    GridCase& each = grid.cases[turn];
    for (const Precision precision : {Precision::f32, Precision::f64}) {
      each.data.precision = each.options.precision = precision;
      if (!quick || (precision == Precision::f64) == (turn % 4 == 3)) cases.push_back(each);
    }
  }
  if (!quick) cases.push_back(several_chunks());
  return cases;
}

std::vector<GridCase> finish_grid(bool quick) {
  const auto job = [](Index rows, Index features, int classes, Loss loss = Loss::log_loss,
                      Penalty penalty = Penalty::l2) {
    // The rows are in float32 only if they are many.
    return GridCase{.data = {.rows = rows, .features = features, .classes = classes, .noise = 0.5},
                    .options = {.loss = loss, .penalty = penalty, .alpha = 0.01},
                    .weighted = classes != 2};
  };
  std::vector cases{job(300, 20, 2), job(300, 400, 3)};
  cases.back().data.nonzeros = 5;
  if (quick) return cases;
  cases.insert(cases.end(),
               {job(3000, 50, 2), job(3000, 50, 0, Loss::squared_error),
                job(3000, 50, 0, Loss::huber, Penalty::l1), job(1400, 100, 4), job(550, 250, 10)});
  return cases;
}

}  // namespace descend
