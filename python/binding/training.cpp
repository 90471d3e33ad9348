#include <cstring>
#include <mutex>

#include "base/refusal.hpp"
#include "fit/fit.hpp"
#include "interruptibly.hpp"
#include "options/table.hpp"
#include "report/summary.hpp"
#include "train/resolved_fit.hpp"

namespace descend::python {
namespace {

/// A learner that Python's threads can share, though they call it without the GIL.
class SharedLearner {
 public:
  SharedLearner(const nb::dict& options, std::vector<double> classes)
      : learner_(options_from(options), std::move(classes)) {}

  template <auto method, class... Arguments>
  auto call(const Arguments&... arguments) {
    return without_gil([&] {
      const std::scoped_lock lock(mutex_);
      return (learner_.*method)(arguments...);
    });
  }

  /// Calls `visit(output, its coefficients, its intercept)`.
  template <class Visit>
  void for_each_output(Index outputs, Index features, Visit visit) {
    without_gil([&] {
      const std::scoped_lock lock(mutex_);
      const std::span<const double> weights = learner_.weights();
      if (std::ssize(weights) != outputs * (features + 1))
        refuse("coef_ and intercept_ do not match the model's features and classes");
      for (Index k = 0; k < outputs; ++k)
        visit(k, weights.subspan(k * (features + 1), features),
              weights[k * (features + 1) + features]);
    });
  }

 private:
  std::mutex mutex_;
  OnlineLearner learner_;
};

void copy_weights(SharedLearner& self, const Writable& coef, const Writable& intercept) {
  const auto outputs = static_cast<Index>(intercept.size());
  self.for_each_output(outputs, static_cast<Index>(coef.size()) / outputs,
                       [&](Index k, std::span<const double> own, double offset) {
                         std::memcpy(coef.data() + k * own.size(), own.data(), own.size_bytes());
                         intercept.data()[k] = offset;
                       });
}

bool has_weights(SharedLearner& self, const Array<double>& coef, const Array<double>& intercept) {
  const auto outputs = std::max<Index>(std::ssize(span_of(intercept)), 1);
  bool same = intercept.size() > 0;
  self.for_each_output(outputs, std::ssize(span_of(coef)) / outputs,
                       [&](Index k, std::span<const double> own, double offset) {
                         same = same && offset == intercept.data()[k] &&
                                std::memcmp(own.data(), coef.data() + k * own.size(),
                                            own.size_bytes()) == 0;
                       });
  return same;
}

}  // namespace

void bind_training(nb::module_& module) {
  module.def(
      "train",
      [](const HeldDataset& data, const nb::dict& given, const nb::object& on_progress) {
        TrainOptions options = options_from(given);
        Fit fit = interruptibly(on_progress, [&](const Observer& observer) {
          agree_on_options(options);  // The summary names the seed that was used.
          return train_used_columns(data.dataset, options, observer);
        });
        const nb::object summary = to_python(summary_to_json(fit, options, data.dataset.summary()));
        return std::tuple(std::move(fit.model), summary, to_python(history_to_json(fit)),
                          all_in_python(fit.warnings));
      },
      nb::arg("data"), nb::arg("options"), nb::arg("on_progress").none());

  module.def("fold_roles", [](const HeldDataset& data, const nb::dict& given) {
    std::vector<NewArray> all;
    for (const std::vector<Role>& roles : without_gil([&, options = options_from(given)] {
           return thorough_folds(data.dataset, options);
         })) {
      std::vector<double> numbers(roles.size());
      std::ranges::transform(roles, numbers.begin(),
                             [](Role role) { return static_cast<int>(role); });
      all.push_back(to_numpy(std::move(numbers)));
    }
    return all;
  });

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
      .def(nb::init<const nb::dict&, std::vector<double>>())
      .def("partial_fit",
           [](SharedLearner& self, const HeldDataset& data) {
             self.call<&OnlineLearner::partial_fit>(data.dataset);
           })
      .def("start_from", &SharedLearner::call<&OnlineLearner::start_from, Model>)
      .def("copy_weights", copy_weights, nb::arg("coef").noconvert(),
           nb::arg("intercept").noconvert())
      .def("has_weights", has_weights)
      .def("model", &SharedLearner::call<&OnlineLearner::model>)
      .def("steps", &SharedLearner::call<&OnlineLearner::steps>)
      .def("warning", &SharedLearner::call<&OnlineLearner::warning>)
      .def("to_text", &SharedLearner::call<&OnlineLearner::to_text>)
      .def("restore", &SharedLearner::call<&OnlineLearner::restore, std::string>);
}

}  // namespace descend::python
