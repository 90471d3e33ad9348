// What is written here describes old files, so it must not follow later changes to the code.

#include "checkpoint/migrations.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace descend {
namespace {

/// Version 1 had the rows alone, each padded to a multiple of 16 numbers.
void describe_whitening(Json& units) {
  const std::size_t size = units.at("whitened").size();
  const std::size_t stride = (size + 15) / 16 * 16;
  Json values = Json::array();
  for (std::size_t row = 0; row < size; ++row)
    for (std::size_t column = 0; column < size; ++column)
      values.push_back(units.at("whitening").at(row * stride + column));
  units["whitening"] = {{"rows", size}, {"columns", size}, {"values", values}};
}

/// Version 1 had the slots in use as one array.
void name_slots(Json& contents, std::size_t features) {
  const Json& options = contents.at("options");
  const std::vector<double> state = contents.at("state");
  const std::size_t width = contents.at("units").at("outputs").get<std::size_t>() * (features + 1);
  const bool momentum = options.at("momentum") > 0;
  const bool average = options.at("average");
  std::vector<const char*> names{"weights"};
  if (momentum) names.push_back("velocity");
  if (state.size() > (names.size() + average) * width) names.push_back("l1_applied");
  if (average) names.push_back("average");
  Json slots;
  for (std::size_t at = 0; at < state.size(); ++at)
    slots[names[std::min(at / width, names.size() - 1)]].push_back(state[at]);
  contents["state"] = std::move(slots);
}

/// Version 1 had an array for each epoch.
void name_history(Json& position) {
  constexpr std::array names{"epoch",           "step",   "lr", "loss", "objective", "score",
                             "validation_loss", "seconds"};
  for (Json& record : position.at("history")) {
    Json named;
    for (std::size_t at = 0; at < names.size(); ++at) named[names[at]] = record.at(at);
    record = std::move(named);
  }
}

/// A learner of version 1 kept its weights scaled. It never whitened.
void unscale_slot(Json& slot, const Json& units, std::size_t features) {
  std::vector<double> weights = slot;
  const std::vector<double> centres = units.at("centres");
  const std::vector<double> multipliers = units.at("multipliers");
  const double spread = units.at("target_spread");
  for (std::size_t first = 0; first < weights.size(); first += features + 1) {
    double& intercept = weights.at(first + features);
    for (std::size_t j = 0; j < multipliers.size(); ++j) {
      weights.at(first + j) *= multipliers[j];
      intercept -= weights[first + j] * centres.at(j);
    }
    for (std::size_t j = 0; j <= features; ++j) weights[first + j] *= spread;
    intercept += units.at("target_offset").get<double>();
  }
  slot = weights;
}

void checkpoint_1_to_3(Json& contents) {
  describe_whitening(contents.at("units"));
  name_slots(contents, contents.at("data").at("features"));
  Json& position = contents.at("position");
  name_history(position);
  const int high_losses = position.at("strikes");
  position["high_losses"] = high_losses;
  contents["began_in_format_1"] = true;
}

/// Up to version 3, a position and either a state of SGD or a finish stood for all the stages. The
/// finish goes on from its weights, and builds its Hessian anew.
void checkpoint_3_to_4(Json& contents) {
  Json position = std::move(contents.at("position"));
  Json finish = std::move(contents["finish"]);
  const Json opening = contents.value("opening", Json::array());
  const std::size_t stage = position.value("stage", 0);
  const std::int64_t step = position.at("step");
  const std::int64_t planned = contents.at("choices").at("planned_steps");
  const auto name_of = [&](std::size_t index) {
    return index < opening.size() ? "huber sgd " + std::to_string(index + 1) : "sgd";
  };
  Json progress = roomy_object(
      {{"stage", name_of(stage)}, {"earlier_steps", Json::object()}, {"earlier_passes", 0}});
  for (std::size_t index = 0; index < stage; ++index)
    progress["earlier_steps"][name_of(index)] = opening.at(index).at("steps");
  progress["history"] = std::move(position.at("history"));
  bool under_way = false;
  if (finish.is_null()) {
    const bool ended = (stage == opening.size() && step >= planned) || position.at("converged");
    under_way = (stage > 0 || step > 0) && !ended;
    progress["solver"] = std::move(contents.at("state"));
    progress["solver"]["position"] = std::move(position);
  } else {
    const bool begun = finish.at("measured").at("form") != "none";
    const bool ended = !finish.at("end").is_null();
    under_way = !ended && (begun || step > 0);
    if (planned > 0) progress["earlier_steps"]["sgd"] = step;
    const bool at_zero =
        std::ranges::all_of(finish.at("weights"), [](double weight) { return weight == 0; });
    const bool in_huber =
        finish.at("opening") || (!ended && at_zero && contents.at("units").at("loss") == "cauchy");
    progress["stage"] = in_huber ? "huber" : "finish";
    for (const char* kept : {"weights", "steps", "passes", "work", "gap", "end"})
      progress["solver"][kept] = std::move(finish.at(kept));
  }
  contents["finishing"] = !finish.is_null();
  contents["under_way"] = under_way;
  contents["progress"] = std::move(progress);
}

/// Up to version 5, the quasi-Newton solver kept what it had gained after each step, and was the
/// only one that a search had. Two flags stood for the rules of reading.
void checkpoint_5_to_6(Json& contents) {
  const auto keep_last_gain = [](Json& solver) {
    if (solver.contains("gained"))
      solver["all_gained"] = solver["gained"].at(solver["gained"].size() - 1);
  };
  Json& progress = contents.at("progress");
  if (progress.contains("solver")) keep_last_gain(progress["solver"]);
  if (progress.contains("fits") && progress["fits"].contains("solver")) {
    Json own = std::move(progress["fits"]["solver"]);
    keep_last_gain(own);
    Json& stages = progress["fits"]["solver"] = roomy_object(
        {{"stage", "finish"}, {"earlier_steps", Json::object()}, {"earlier_passes", 0}});
    stages["solver"] = std::move(own);
  }
  contents["reading_rules"] = contents.value("began_in_format_1", false)       ? 1
                              : contents.value("began_before_format_5", false) ? 2
                                                                               : 3;
}

}  // namespace

void migrate_checkpoint(Json& contents) {
  const int version = contents.at("version");
  if (version == 1) checkpoint_1_to_3(contents);
  if (version <= 3) checkpoint_3_to_4(contents);
  if (version <= 4) contents["began_before_format_5"] = true;
  if (version <= 5) checkpoint_5_to_6(contents);
}

void migrate_online_learner(Json& contents) {
  if (contents.at("version") != 1) return;
  const Json model = Json::parse(contents.at("model").get<std::string>());
  const Json units = contents.at("units");
  const Json rows = contents.at("rows");
  std::vector<std::size_t> all(model.at("features").size());
  std::iota(all.begin(), all.end(), 0);
  name_slots(contents, all.size());
  for (const char* name : {"weights", "average"})
    if (contents["state"].contains(name)) unscale_slot(contents["state"][name], units, all.size());
  contents.update(Json{{"input", model.at("input")},
                       {"features", all.size()},
                       {"listed", all},
                       {"coding", units},
                       {"measured_rows", rows}});
}

}  // namespace descend
