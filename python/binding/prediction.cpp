// Predictions and scores. They read the estimator's own arrays, which may be large beside the rows.

#include <nanobind/stl/pair.h>

#include "base/refusal.hpp"
#include "binding.hpp"
#include "model/evaluate.hpp"
#include "model/predictor.hpp"
#include "scores/measures.hpp"

namespace descend::python {
namespace {

/// A fitted estimator's parts, for the length of one call.
struct Fitted {
  Fitted(const Schema& schema, const Seen& seen, const std::string& loss, Array<double> coef,
         Array<double> intercept, Index classes)
      : schema(schema),
        coef(std::move(coef)),
        intercept(std::move(intercept)),
        view(view_of(schema, loss, this->coef, this->intercept, classes)) {
    view.seen = &seen;
  }

  Index width(Predicted wanted) const { return Index{view.targets} * view.rule(wanted).width(); }

  const Schema& schema;
  Array<double> coef;
  Array<double> intercept;
  ModelView view;
};

nb::list write_predictions(const Fitted& model, const HeldDataset& data, Predicted wanted,
                           const Writable& out, std::optional<int> threads, bool allow_float32) {
  const Index rows = data.dataset.rows();
  if (static_cast<Index>(out.size()) != rows * model.width(wanted))
    refuse("the array for the predictions has the wrong size");
  return all_in_python(without_gil([&] {
    Predictor predictor(model.view, data.dataset, "auto", threads);
    if (allow_float32) predictor.allow_float32();
    predictor.write(data.dataset, wanted, 0, rows, out.data());
    return predictor.notes(model.schema);
  }));
}

nb::ndarray<nb::array_api> keep_on_gpu(const Fitted& model, const HeldDataset& data,
                                       Predicted wanted, const std::vector<std::int64_t>& classes,
                                       bool as_vector) {
  using Kept = std::shared_ptr<const void>;
  auto* kept = new Kept(without_gil([&] {
    return Predictor(model.view, data.dataset, "auto").keep_on_gpu(data.dataset, wanted, classes);
  }));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<Kept*>(held); });
  const std::array shape{static_cast<std::size_t>(data.dataset.rows()),
                         static_cast<std::size_t>(model.width(wanted))};
  return {const_cast<void*>(kept->get()),
          as_vector ? 1U : 2U,
          shape.data(),
          owner,
          nullptr,
          classes.empty() ? nb::dtype<double>() : nb::dtype<std::int64_t>(),
          nb::device::cuda::value,
          data.dataset.source()->gpu_array()->device};
}

}  // namespace

ModelView view_of(const Schema& schema, const std::string& loss, const Array<double>& coef,
                  const Array<double>& intercept, Index classes) {
  ModelView view{.loss = from_name<Loss>(loss, "loss"),
                 .features = schema.features,
                 .coef = span_of(coef),
                 .intercept = span_of(intercept),
                 .bounds = schema.bounds,
                 .targets = schema.target_count()};
  if (view.outputs() != outputs_for(classes, view.targets) ||
      std::ssize(view.coef) != view.outputs() * schema.features)
    refuse("coef_ and intercept_ do not match the model's features and classes");
  return view;
}

void bind_prediction(nb::module_& module) {
  nb::enum_<Predicted>(module, "Predicted")
      .value("decisions", Predicted::decisions)
      .value("targets", Predicted::targets)
      .value("probabilities", Predicted::probabilities);
  nb::class_<Fitted>(module, "Fitted")
      .def(nb::init<const Schema&, const Seen&, const std::string&, Array<double>, Array<double>,
                    Index>(),
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("width", &Fitted::width)
      .def("write", write_predictions, nb::arg("data"), nb::arg("wanted"),
           nb::arg("out").noconvert(), nb::arg("threads").none(), nb::arg("allow_float32"))
      .def("keep_on_gpu", keep_on_gpu);
  module.def(
      "evaluate",
      [](const Model& model, const HeldDataset& data, std::optional<int> threads) {
        const Scores scores =
            without_gil([&] { return evaluate_model(model, data.dataset, "auto", threads); });
        return to_python(scores_to_json(scores));
      },
      nb::arg("model"), nb::arg("data"), nb::arg("threads").none());
}

}  // namespace descend::python
