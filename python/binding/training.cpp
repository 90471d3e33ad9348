#include <mutex>

#include "interruptibly.hpp"
#include "options/table.hpp"
#include "report/summary.hpp"

namespace descend::python {
namespace {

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
        const nb::object summary = to_python(summary_to_json(fit, options, data.dataset.summary()));
        return std::tuple(std::move(fit.model), summary, to_python(history_to_json(fit)));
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
