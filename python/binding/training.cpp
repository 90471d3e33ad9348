#include <mutex>

#include "interruptibly.hpp"
#include "options/table.hpp"

namespace descend::python {
namespace {

nb::dict history_of(const Fit& fit) {
  nb::dict history;
  const auto add = [&](const char* key, auto member) {
    nb::list values;
    for (const EpochRecord& record : fit.history) values.append(record.*member);
    history[key] = values;
  };
  add("epoch", &EpochRecord::epoch);
  add("step", &EpochRecord::step);
  add("eta", &EpochRecord::lr);
  add("loss", &EpochRecord::loss);
  add("objective", &EpochRecord::objective);
  add("score", &EpochRecord::score);
  if (fit.validation) add("validation_loss", &EpochRecord::validation_loss);
  add("seconds", &EpochRecord::seconds);
  return history;
}

nb::dict summary_of(const Fit& fit) {
  nb::dict summary;
  summary["rows"] = fit.rows;
  summary["epochs"] = fit.epochs;
  summary["steps"] = fit.steps;
  summary["stop_reason"] = fit.stop_reason;
  summary["batch_size"] = fit.choices.batch_size;
  summary["eta0"] = fit.choices.lr;
  summary["penalty"] = name(fit.choices.penalty);
  summary["alpha"] = fit.choices.alpha;
  summary["epsilon"] = fit.choices.epsilon;
  summary["whitened"] = fit.choices.whitened;
  summary["device"] = fit.placement.device;
  summary["kernel"] = fit.placement.kernel;
  summary["emulated"] = fit.placement.emulated;
  summary["device_reason"] = fit.placement.reason;
  summary["seconds"] = fit.seconds.fit;
  return summary;
}

/// A learner that Python's threads can share, though they call it without the GIL.
class SharedLearner {
 public:
  SharedLearner(const nb::dict& options, std::vector<double> classes, std::int64_t steps)
      : learner_(options_from(options), std::move(classes), steps) {}

  template <auto method, class... Arguments>
  auto call(const Arguments&... arguments) {
    return without_gil([&] {
      const std::scoped_lock lock(mutex_);
      return (learner_.*method)(arguments...);
    });
  }

 private:
  std::mutex mutex_;
  OnlineLearner learner_;
};

}  // namespace

void bind_training(nb::module_& module) {
  module.def(
      "train",
      [](const HeldDataset& data, const nb::dict& given, const nb::object& on_progress) {
        const TrainOptions options = options_from(given);
        Fit fit = interruptibly(on_progress, [&](const Observer& observer) {
          return train(data.dataset, options, observer);
        });
        return std::tuple(std::move(fit.model), summary_of(fit), history_of(fit));
      },
      nb::arg("data"), nb::arg("options"), nb::arg("on_progress").none());

  module.def("same_options", [](const nb::dict& one, const nb::dict& other) {
    const auto values = [](const nb::dict& given) {
      Json all;
      const TrainOptions options = options_from(given);
      for (const Option<TrainOptions>& option : train_option_table())
        all.push_back(option.field.get(options));
      return all;
    };
    return values(one) == values(other);
  });

  nb::class_<SharedLearner>(module, "OnlineLearner")
      .def(nb::init<const nb::dict&, std::vector<double>, std::int64_t>())
      .def("partial_fit",
           [](SharedLearner& self, const HeldDataset& data) {
             self.call<&OnlineLearner::partial_fit>(data.dataset);
           })
      .def("model", &SharedLearner::call<&OnlineLearner::model>)
      .def("steps", &SharedLearner::call<&OnlineLearner::steps>)
      .def("to_text", &SharedLearner::call<&OnlineLearner::to_text>)
      .def("restore", &SharedLearner::call<&OnlineLearner::restore, std::string>);
}

}  // namespace descend::python
