#include "binding.hpp"
#include "data/class_names.hpp"
#include "math/loss.hpp"

namespace descend::python {
namespace {

/// Pickles `Class` as a tuple of all its `members`.
template <class Class, class... Members>
void pickle_as(nb::class_<Class>& bound, Members Class::*... members) {
  bound.def("__getstate__", [=](const Class& self) { return std::tuple(self.*members...); });
  bound.def("__setstate__", [=](Class& self, const std::tuple<Members...>& state) {
    new (&self) Class();
    std::tie(self.*members...) = state;
  });
}

void bind_schema(nb::module_& module) {
  nb::enum_<Format>(module, "Format")
      .value("table", Format::table)
      .value("libsvm", Format::libsvm)
      .value("array", Format::array);

  nb::class_<Column> column(module, "Column");
  column.def_ro("name", &Column::name).def_ro("categories", &Column::categories);
  pickle_as(column, &Column::name, &Column::position, &Column::categories, &Column::fill);

  nb::class_<Schema> schema(module, "Schema");
  schema.def_ro("features", &Schema::features)
      .def_ro("columns", &Schema::columns)
      .def_ro("has_header", &Schema::has_header)
      .def("feature_names", &Schema::feature_names);
  pickle_as(schema, &Schema::format, &Schema::features, &Schema::columns, &Schema::has_header,
            &Schema::file_columns, &Schema::target, &Schema::weight, &Schema::index_base,
            &Schema::decimal_comma);
}

Model make_model(const Schema& schema, const std::string& loss, const Array<double>& coef,
                 const Array<double>& intercept, const std::vector<double>& number_classes,
                 const std::vector<std::string>& text_classes) {
  Model model{schema, from_name<Loss>(loss, "--loss"), text_classes, !text_classes.empty()};
  for (const double label : number_classes) model.classes.push_back(spell_class(label));
  if (model.schema.target) model.schema.target->categories = text_classes;
  model.coef.assign(coef.data(), coef.data() + coef.size());
  model.intercept.assign(intercept.data(), intercept.data() + intercept.size());
  const auto classes = std::ssize(model.classes);
  if (model.outputs() != outputs_for(classes) ||
      std::ssize(model.coef) != model.outputs() * schema.features)
    throw InputError("coef_ and intercept_ do not match the model's features and classes");
  return model;
}

template <auto method>
NewArray apply_to(const Model& model, const HeldDataset& data) {
  return to_numpy(without_gil([&] { return (model.*method)(data.dataset, "auto"); }));
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_schema(module);
  nb::class_<Model>(module, "Model")
      .def_static("of", make_model)
      .def_static("from_text",
                  [](const nb::bytes& text, const std::string& origin) {
                    return Model::from_text({text.c_str(), text.size()}, origin);
                  })
      .def_ro("schema", &Model::schema, nb::rv_policy::copy)
      .def_prop_ro("loss", [](const Model& model) { return name(model.loss); })
      .def_ro("classes", &Model::classes)
      .def_ro("text_classes", &Model::text_classes)
      .def("coef", [](const Model& model) { return to_numpy(model.coef); })
      .def("intercept", [](const Model& model) { return to_numpy(model.intercept); })
      .def("decision_function", apply_to<&Model::decision_function>)
      .def("predict", apply_to<&Model::predict>)
      .def("predict_proba", apply_to<&Model::predict_proba>)
      .def("save", [](const Model& model, const nb::bytes& path) { model.save(path.c_str()); });

  nb::list regression;
  nb::list classification;
  nb::list probabilistic;
  for (const char* each : names_of(Loss{})) {
    const Loss loss = from_name<Loss>(each, "--loss");
    if (loss == Loss::automatic) continue;
    if (classifies(loss)) {
      classification.append(each);
    } else {
      regression.append(each);
    }
    if (has_probabilities(loss)) probabilistic.append(each);
  }
  module.attr("regression_losses") = regression;
  module.attr("classification_losses") = classification;
  module.attr("probabilistic_losses") = probabilistic;
}

}  // namespace descend::python
