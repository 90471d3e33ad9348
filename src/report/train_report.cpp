#include <fmt/format.h>

#include <numeric>

#include "backends/devices.hpp"
#include "data/blocks.hpp"
#include "data/class_names.hpp"
#include "data/column_map.hpp"
#include "data/subset.hpp"
#include "descend/names.hpp"
#include "descend/report.hpp"
#include "math/loss.hpp"
#include "math/moments.hpp"
#include "report/charts.hpp"
#include "report/command_line.hpp"
#include "report/target_scores.hpp"

namespace descend {
namespace {

constexpr Index most_scattered_rows = 1500;
constexpr Index most_tallied_rows = 100000;
constexpr std::size_t most_bars = 15;
constexpr std::size_t most_tallied_classes = 12;

Dataset some_rows(const Dataset& data, Index count) {
  return {sample_rows(data.source(), count, Ranks::alone()), data.schema(), data.text_labels()};
}

std::vector<double> all_targets(const Dataset& data) {
  LabelBlock labels;
  data.source()->read_labels(0, data.rows(), labels);
  return std::move(labels.targets);
}

std::string rows_used(const Dataset& sample, Index all_rows) {
  return (sample.rows() < all_rows ? "A sample of " : "All ") + counted(sample.rows(), "row") +
         " of the data";
}

template <class Field>
Series by_epoch(const Fit& fit, const char* label, Field field) {
  Series series{label};
  for (const EpochRecord& record : fit.history)
    if (const std::optional<double> value = record.*field)
      series.points.push_back({static_cast<double>(record.epoch), *value});
  return series;
}

void add_history(Page& page, const Fit& fit, const TrainOptions& options) {
  std::vector<Series> losses{by_epoch(fit, "training rows", &EpochRecord::loss)};
  if (fit.validation)
    losses.push_back(by_epoch(fit, "held-out rows", &EpochRecord::validation_loss));
  const auto [least, most] = std::ranges::minmax(losses.front().points, {}, &PlotPoint::y);
  // In a long run, most of the change would otherwise hide against the axes.
  const Axis epochs{"epoch", fit.epochs > 200 ? Axis::logarithmic : Axis::whole};
  const Axis loss{"mean " + name(fit.model.loss),
                  least.y > 0 && most.y > 20 * least.y ? Axis::logarithmic : Axis::linear};
  page.figure("loss", line_chart("Loss by epoch", epochs, loss, losses),
              fmt::format("At the end of each epoch, without the penalty.{}",
                          fit.gap ? " A full-batch step is an epoch." : ""));
  page.figure("score",
              line_chart("Score by epoch", epochs, {fit.model.classes.empty() ? "R²" : "accuracy"},
                         {by_epoch(fit, "", &EpochRecord::score)}),
              "On the training rows.");
  if (fit.stages.front().finish) return;
  Series rates = by_epoch(fit, "", &EpochRecord::lr);
  if (fit.gap)
    rates.points.resize(rates.points.size() -
                        std::min<std::size_t>(fit.stages.back().epochs, rates.points.size()));
  rates.points.insert(rates.points.begin(), {0, fit.stages.front().lr});
  Axis rate{"rate"};
  rate.include(0);
  page.figure(
      "rate", line_chart("Rate by epoch", {"epoch", Axis::whole}, rate, {rates}),
      fmt::format(
          "The {} schedule{}, at the last step of each epoch.", name(options.schedule),
          std::ssize(fit.stages) > 1 + fit.gap.has_value() ? " after the opening stages" : ""));
  if (!options.grow_batch) return;
  Series sizes{};
  for (const EpochRecord& record : std::span(fit.history).first(rates.points.size() - 1))
    sizes.points.push_back(
        {static_cast<double>(record.epoch), static_cast<double>(record.batch_size)});
  page.figure("batch",
              line_chart("Batch size by epoch", {"epoch", Axis::whole},
                         {"rows a step", Axis::logarithmic}, {sizes}),
              "It grows in place of a falling rate, up to all the rows.");
}

void add_alpha_search(Page& page, const Fit& fit, const AlphaSearch& search) {
  const Axis alpha{"alpha", Axis::logarithmic};
  Series losses{"held-out rows", {}, Series::marked_line};
  for (const AlphaTrial& trial : search.trials)
    if (trial.loss + trial.standard_error < std::numeric_limits<double>::max())
      losses.points.push_back({trial.alpha, trial.loss,
                               std::pair(std::max(trial.loss - trial.standard_error, 0.0),
                                         trial.loss + trial.standard_error)});
  const double chosen = fit.choices.alpha;
  const std::string label = fmt::format("chosen: {:g}", chosen);
  page.figure(
      "alpha",
      line_chart("Held-out loss by alpha", alpha, {"mean " + name(fit.model.loss)},
                 {losses, {label, {{chosen, search.trials[search.chosen].loss}}, Series::ring}}),
      fmt::format("The mean over {} in {}. Whiskers span one standard error either way.",
                  counted(search.held_out_rows, "held-out row"), counted(search.folds, "fold")));
  if (search.largest.empty()) return;
  std::vector<Series> paths;
  double least = 0;
  double most = 0;
  for (const WeightPath& path : search.largest) {
    Series& series = paths.emplace_back(Series{path.name});
    for (std::size_t at = 0; at < path.weights.size(); ++at) {
      series.points.push_back({search.trials[at].alpha, path.weights[at]});
      least = std::min(least, path.weights[at]);
      most = std::max(most, path.weights[at]);
    }
  }
  paths.push_back({label, {{chosen, least}, {chosen, most}}, Series::guide});
  page.figure("path", line_chart("Weights by alpha", alpha, {"scaled weight"}, paths),
              "Those that are largest at the chosen strength, as means over the folds.");
}

std::vector<double> feature_deviations(const RowSource& rows) {
  std::vector<Moments> moments(rows.shape().features);
  for_each_block(rows, 1, [&](Index, const RowBlock& block, int) {
    for (Index row = 0; row < block.rows; ++row)
      for_each_value(block.view(), row, [&](Index j, double value) { moments[j].add(value); });
  });
  std::vector<double> deviations;
  for (Moments& feature : moments) {
    // The zeros that are not stored.
    feature.add(0, static_cast<double>(rows.shape().rows) - feature.weight);
    deviations.push_back(feature.deviation());
  }
  return deviations;
}

void add_weights(Page& page, const Model& model, const Dataset& sample) {
  const std::vector<double> deviations =
      feature_deviations(*mapped(sample.source(), model.used_columns));
  const std::size_t features = deviations.size();
  const auto effect = [&](std::size_t at) { return model.coef[at] * deviations[at % features]; };
  std::vector<std::size_t> order(model.coef.size());
  std::iota(order.begin(), order.end(), 0);
  const std::size_t count = std::min(order.size(), most_bars);
  std::ranges::partial_sort(order, order.begin() + static_cast<Index>(count), {},
                            [&](std::size_t at) { return std::pair(-std::abs(effect(at)), at); });
  const auto output_name = [&](std::size_t output) {
    return model.targets() > 1 ? model.schema.targets[output].name : model.classes[output];
  };
  std::vector<Tick> bars;
  for (const std::size_t at : std::span(order).first(count))
    bars.push_back(
        {effect(at), model.schema.feature_name(
                         column_at(model.used_columns, static_cast<Index>(at % features))) +
                         (model.outputs() > 1 ? " → " + output_name(at / features) : "")});
  page.figure(
      "weights", bar_chart("Largest weights", {"weight × the feature's deviation"}, bars),
      "What one standard deviation of a feature adds to " +
          (has_log_link(model.loss) ? "the prediction's logarithm."
           : model.classes.empty()  ? "the prediction."
           : model.targets() > 1    ? "the decision for a target."
           : model.outputs() > 1    ? "the decision for a class."
                                 : fmt::format("the decision for \"{}\".", model.classes.back())));
}

void add_scatter(Page& page, const Model& model, const Dataset& data, Index all_rows) {
  const Dataset sample = some_rows(data, most_scattered_rows);
  const std::vector<double> actual = all_targets(sample);
  const std::vector<double> predicted = model.predict(sample);
  Series rows{"a row", {}, Series::dots};
  for (std::size_t row = 0; row < actual.size(); ++row)
    rows.points.push_back({actual[row], predicted[row]});
  const auto [least, most] = std::ranges::minmax(actual);
  const bool named = model.schema.target && model.schema.has_header;
  page.figure(
      "predictions",
      line_chart("Predicted against actual",
                 {"actual " + (named ? shortened(model.schema.target->name, 48) : "target")},
                 {"predicted"}, {rows, {"exact", {{least, least}, {most, most}}, Series::guide}}),
      rows_used(sample, all_rows) + ".");
}

void add_confusion(Page& page, const Model& model, const Dataset& data, const Dataset& sample,
                   Index all_rows) {
  std::map<std::string, std::size_t> class_named;
  for (const std::string& label : model.classes) class_named.emplace(label, class_named.size());
  std::vector<std::size_t> actual;
  std::vector<Index> sizes(model.classes.size());
  for (const double target : all_targets(sample)) {
    const auto found = class_named.find(class_name(data, target));
    if (found == class_named.end())
      throw InputError("the report needs the data that was trained on");
    ++sizes[actual.emplace_back(found->second)];
  }

  // With too many classes to draw, all but the commonest share the last place.
  std::vector<std::size_t> drawn(sizes.size());
  std::iota(drawn.begin(), drawn.end(), 0);
  const bool too_many = drawn.size() > most_tallied_classes;
  if (too_many) {
    std::ranges::stable_sort(drawn, std::greater{}, [&](std::size_t k) { return sizes[k]; });
    drawn.resize(most_tallied_classes - 1);
  }
  std::vector<std::string> names;
  std::vector<std::size_t> places(sizes.size(), drawn.size());
  for (const std::size_t k : drawn) {
    places[k] = names.size();
    names.push_back(model.classes[k]);
  }
  if (too_many) names.emplace_back("(others)");

  const std::vector<double> predicted = model.predict(sample);
  std::vector<Index> counts(names.size() * names.size());
  for (std::size_t row = 0; row < actual.size(); ++row)
    ++counts[places[actual[row]] * names.size() + places[static_cast<std::size_t>(predicted[row])]];
  page.figure("confusion", confusion_chart(names, counts),
              rows_used(sample, all_rows) + ". A darker cell holds more of its actual class.");
}

}  // namespace

std::string train_report(const Fit& fit, const TrainOptions& options, const Dataset& data,
                         const ReportContext& context) {
  if (data.features() != fit.model.schema.features || !data.source()->shape().has_targets)
    throw InputError("the report needs the data that was trained on");
  Page page("Training" + (context.data_name.empty() ? "" : " on " + context.data_name));
  if (fit.placement.emulated) page.paragraph(emulation_warning, "note");
  Facts facts = describe_fit(fit, options, data.summary());
  if (context.test) facts.emplace_back("test", describe_scores(*context.test, fit.model));
  facts.emplace_back("hardware", describe_hardware(fit.placement, options.threads));
  facts.emplace_back("seed", std::to_string(options.seed));
  page.facts(facts);
  page.code(train_command(context, options));
  for (const std::string& note : data.summary().notes) page.paragraph(note, "note");

  const Index all_rows = std::max(data.rows(), fit.rows);  // Several ranks give only a sample.
  const Dataset sample = some_rows(data, most_tallied_rows);
  if (fit.model.targets() > 1) {
    add_target_section(page, fit, context.test);
  } else if (fit.model.classes.empty()) {
    add_scatter(page, fit.model, data, all_rows);
  } else {
    add_confusion(page, fit.model, data, sample, all_rows);
  }
  add_weights(page, fit.model, sample);
  if (fit.alpha_search) add_alpha_search(page, fit, *fit.alpha_search);
  if (fit.history.size() > 1) add_history(page, fit, options);
  return page.html();
}

}  // namespace descend
