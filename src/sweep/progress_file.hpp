#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <tuple>

#include "base/atomic_file.hpp"
#include "base/json_fields.hpp"
#include "base/sealed_json.hpp"
#include "checkpoint/fingerprint.hpp"
#include "options/saved_options.hpp"
#include "options/variants.hpp"
#include "scores/measures.hpp"
#include "sweep/findings.hpp"

namespace descend {

/// The finished runs of a sweep, on disk. With no path in the options it does nothing.
class ProgressFile {
 public:
  /// Throws InputError if the file there is for other data or other options.
  ProgressFile(const SweepOptions& options, const std::function<Json()>& describe_data)
      : path_(options.progress_file) {
    if (path_.empty()) return;
    // The lists are no part of it: a saved run is good for any grid that includes it.
    identity_ = {{"data", describe_data()}, {"options", describe_options(options.train)}};
    identity_["options"]["folds"] = json_of(options.folds);
    identity_["options"]["target-loss"] = options.target_loss ? Json("given") : Json();
    identity_["options"]["race-on"] = name(options.race_on);
    identity_["options"]["vary"] = vary_field().get(options);
    identity_["options"]["memory"] = json_of(options.train.memory);
    if (std::error_code ignored; !std::filesystem::exists(path_, ignored)) return;
    try {
      read_sealed(progress_kind, read_file(path_), path_, [&](const Json& saved) {
        require_same_data(saved.at("data"), identity_["data"], path_);
        require_same_options(saved.at("options"), identity_["options"], path_);
        for (const Json& packed : saved.at("runs")) {
          const SweepRun run = unpack_run(packed.at(2));
          runs_[{settings_of(run), packed.at(0), packed.at(1)}] = run;
        }
      });
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "{}. It was left by an unfinished sweep: delete it to start afresh.", error.what()));
    }
  }

  /// Fills in a run's results, if an earlier sweep saved them. `options` are the run's own.
  bool recall(SweepRun& run, const TrainOptions& options) const {
    const auto found = runs_.find({settings_of(run), options.epochs.value_or(0), run.stop_step});
    if (found != runs_.end()) run = found->second;
    return found != runs_.end();
  }

  /// `run.stop_step` may differ from the one that was asked for.
  void add(const SweepRun& run, std::int64_t asked_stop_step, const TrainOptions& options) {
    if (!path_.empty())
      runs_[{settings_of(run), options.epochs.value_or(0), asked_stop_step}] = run;
  }

  void save() {
    if (runs_.empty()) return;
    Json contents = identity_;
    for (const auto& [key, run] : runs_)
      contents["runs"].push_back({std::get<1>(key), std::get<2>(key), pack(run)});
    write_file(path_, seal(progress_kind, contents));
  }

 private:
  static constexpr FileKind progress_kind{"sweep in progress", 4};

  static Json pack(const std::optional<Scores>& scores) {
    return scores ? scores_to_json(*scores) : Json();
  }

  static std::optional<Scores> unpack_scores(const Json& json) {
    if (json.is_null()) return std::nullopt;
    Scores scores{json.value("rows", std::int64_t{0})};
    for (const Measure& measure : measures)
      scores.*measure.value = optional_from<double>(json.value(measure.key, Json()));
    if (const std::optional<Scores> constant = unpack_scores(json.value("constant", Json())))
      scores.constant = std::make_shared<const Scores>(*constant);
    return scores;
  }

  static Json pack(const SweepRun& run) {
    Json curve = Json::array();
    for (const auto& [step, loss] : run.curve) curve.insert(curve.end(), {Json(step), Json(loss)});
    return {run.batch_size,  run.lr,
            run.seed,        run.fold,
            run.diverged,    run.steps,
            run.seconds,     json_of(run.train_loss),
            pack(run.train), pack(run.validation),
            curve,           run.variant,
            run.stop_step,   run.lengthened,
            run.epochs,      json_of(run.validation_loss)};
  }

  static SweepRun unpack_run(const Json& json) {
    SweepRun run{json.at(0),
                 json.at(1),
                 json.at(2),
                 json.at(3),
                 json.at(4),
                 json.at(5),
                 json.at(6),
                 optional_from<double>(json.at(7)),
                 unpack_scores(json.at(8)),
                 unpack_scores(json.at(9))};
    run.variant = json.at(11);
    run.stop_step = json.at(12);
    run.lengthened = json.at(13);
    run.epochs = json.at(14);
    run.validation_loss = optional_from<double>(json.at(15));
    const Json& curve = json.at(10);
    for (std::size_t at = 0; at < curve.size(); at += 2)
      run.curve.push_back({curve.at(at), curve.at(at + 1)});
    return run;
  }

  /// The settings, the epochs if they are automatic, and the step that it was to stop at.
  using Key = std::tuple<decltype(settings_of({})), std::int64_t, std::int64_t>;

  std::filesystem::path path_;
  Json identity_;
  std::map<Key, SweepRun> runs_;
};

}  // namespace descend
