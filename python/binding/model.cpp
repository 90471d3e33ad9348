#include <cstdlib>

#include <nanobind/stl/pair.h>

#include "binding.hpp"
#include "data/class_names.hpp"
#include "data/reading_rules.hpp"
#include "model/listed_form.hpp"
#include "model/model_json.hpp"
#include "prepare/seen.hpp"

namespace descend::python {
namespace {

/// Pickles `Class` as a tuple of its `members`. Add new ones last: an older pickle lacks those.
template <class Class, class... Members>
void pickle_as(nb::class_<Class>& bound, Members Class::*... members) {
  bound.def("__getstate__", [=](const Class& self) { return std::tuple(self.*members...); });
  bound.def("__setstate__", [=](Class& self, const nb::tuple& state) {
    Class made;
    if constexpr (std::is_same_v<Class, Schema>) made.reading_rules = ReadingRules::when_not_saved;
    std::size_t at = 0;
    const auto read = [&]<class Member>(Member& member) {
      if (at < state.size()) member = nb::cast<Member>(state[at++]);
    };
    (read(made.*members), ...);
    new (&self) Class(std::move(made));
  });
}

void bind_schema(nb::module_& module) {
  nb::enum_<Format>(module, "Format")
      .value("table", Format::table)
      .value("libsvm", Format::libsvm)
      .value("array", Format::array);

  nb::enum_<ColumnKind> kinds(module, "ColumnKind");
  for (const char* kind : names_of(ColumnKind{}))
    kinds.value(kind, from_name<ColumnKind>(kind, "kind"));
  nb::enum_<DateOrder> orders(module, "DateOrder");
  for (const char* order : names_of(DateOrder{}))
    orders.value(order, from_name<DateOrder>(order, "order"));

  nb::class_<Column> column(module, "Column");
  column.def_ro("name", &Column::name)
      .def_ro("categories", &Column::categories)
      .def_ro("position", &Column::position)
      .def_prop_ro("kind", [](const Column& self) { return name(self.kind); })
      .def_ro("fill", &Column::fill)
      .def_ro("placeholders", &Column::placeholders)
      .def_prop_ro("is_number", &Column::is_number);
  pickle_as(column, &Column::name, &Column::position, &Column::categories, &Column::fill,
            &Column::as_written, &Column::kind, &Column::unit, &Column::parts, &Column::date_order,
            &Column::dotted_dates, &Column::averages_parts, &Column::punctuation,
            &Column::placeholders, &Column::first_year, &Column::zone, &Column::utc_offset,
            &Column::in_minutes);

  nb::class_<FeatureBounds> bounds(module, "FeatureBounds");
  bounds.def_ro("feature", &FeatureBounds::feature)
      .def_ro("least", &FeatureBounds::least)
      .def_ro("most", &FeatureBounds::most);
  pickle_as(bounds, &FeatureBounds::feature, &FeatureBounds::least, &FeatureBounds::most);

  nb::class_<Schema> schema(module, "Schema");
  schema.def_ro("features", &Schema::features)
      .def_ro("columns", &Schema::columns)
      .def_ro("bounds", &Schema::bounds)
      .def_prop_ro("target_count", &Schema::target_count)
      .def_ro("targets", &Schema::targets)
      .def_prop_ro("target_names",
                   [](const Schema& self) {
                     std::vector<std::string> names;
                     for (const Column& target : self.targets) names.push_back(target.name);
                     return names;
                   })
      .def_prop_ro("has_only_numbers",
                   [](const Schema& self) {
                     return self.hash_bits == 0 &&
                            std::ranges::all_of(self.columns, [](const Column& each) {
                              return each.is_number() && each.placeholders.empty();
                            });
                   })
      .def_prop_ro("input_width",
                   [](const Schema& self) { return self.columns.size() + self.left_out.size(); })
      .def_ro("left_out", &Schema::left_out)
      .def_ro("reading_rules", &Schema::reading_rules)
      .def_ro("hash_bits", &Schema::hash_bits)
      .def_ro("has_header", &Schema::has_header)
      .def("feature_names", &Schema::feature_names)
      .def("with_bounds_of", [](Schema self, const Schema& other) {
        self.bounds = other.bounds;
        return self;
      });
  pickle_as(schema, &Schema::format, &Schema::features, &Schema::columns, &Schema::has_header,
            &Schema::file_columns, &Schema::target, &Schema::weight, &Schema::index_base,
            &Schema::decimal_comma, &Schema::missing, &Schema::units, &Schema::label_spellings,
            &Schema::hash_bits, &Schema::crosses, &Schema::left_out, &Schema::hashed_names,
            &Schema::reading_rules, &Schema::decimal_given_beside, &Schema::bounds,
            &Schema::targets);

  nb::class_<SeenTarget> target(module, "SeenTarget");
  pickle_as(target, &SeenTarget::weight, &SeenTarget::centre, &SeenTarget::spread);

  nb::class_<Seen> seen(module, "Seen");
  seen.def(nb::init<>()).def_rw("steps", &Seen::steps).def("followed_by", merged);
  pickle_as(seen, &Seen::rows, &Seen::steps, &Seen::target_weight, &Seen::target_centre,
            &Seen::target_spread, &Seen::measured_rows, &Seen::features, &Seen::means,
            &Seen::deviations, &Seen::nonzeros, &Seen::targets);
}

Model make_model(const Schema& schema, const std::string& loss, double loss_parameter,
                 const Array<double>& coef, const Array<double>& intercept, const Seen& seen,
                 const std::vector<double>& number_classes,
                 const std::vector<std::string>& text_classes, const std::string& class_type) {
  const ModelView view =
      view_of(schema, loss, coef, intercept, std::ssize(number_classes) + std::ssize(text_classes));
  Model model{schema,
              view.loss,
              text_classes,
              !text_classes.empty(),
              {},
              {view.intercept.begin(), view.intercept.end()},
              class_type,
              seen,
              loss_parameter};
  for (const double label : number_classes) model.classes.push_back(spell_class(label));
  if (model.schema.target) std::ranges::sort(model.schema.target->categories = text_classes);
  set_listed_coef(model, view.coef);
  return model;
}

/// From calloc, whose zeros take no memory until they are written.
NewArray coef_of(const Model& model) {
  const std::size_t size = model.outputs() * model.schema.features;
  auto* coef = static_cast<double*>(std::calloc(size, sizeof(double)));
  if (coef == nullptr) throw std::bad_alloc();
  const nb::capsule owner(coef, [](void* held) noexcept { std::free(held); });
  spread_coef(model, {coef, size});
  return {coef, {size}, owner};
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_schema(module);
  nb::class_<Model>(module, "Model")
      .def_static("of", make_model)
      .def_static("from_text",
                  [](const nb::bytes& text, const std::string& origin) {
                    return model_as_listed({text.c_str(), text.size()}, origin);
                  })
      .def_ro("schema", &Model::schema, nb::rv_policy::copy)
      .def_ro("seen", &Model::seen, nb::rv_policy::copy)
      .def_ro("class_type", &Model::class_type)
      .def_prop_ro("loss", [](const Model& model) { return name(model.loss); })
      .def_ro("loss_parameter", &Model::loss_parameter)
      .def_ro("classes", &Model::classes)
      .def_ro("text_classes", &Model::text_classes)
      .def("coef", coef_of)
      .def("intercept", [](const Model& model) { return to_numpy(model.intercept); })
      .def("save", [](const Model& model, const nb::bytes& path) { model.save(path.c_str()); });

  const auto losses_that = [](auto test) {
    nb::list listed;
    for (const char* each : names_of(Loss{}))
      if (const Loss loss = from_name<Loss>(each, "loss"); loss != Loss::automatic && test(loss))
        listed.append(each);
    return listed;
  };
  module.attr("regression_losses") = losses_that([](Loss loss) { return !classifies(loss); });
  module.attr("classification_losses") = losses_that([](Loss loss) { return classifies(loss); });
  module.attr("probabilistic_losses") =
      losses_that([](Loss loss) { return has_probabilities(loss); });
  module.attr("log_link_losses") = losses_that([](Loss loss) { return has_log_link(loss); });
  module.def("loss_parameter", [](const std::string& loss) {
    return traits_of(from_name<Loss>(loss, "loss")).parameter_name;
  });
}

}  // namespace descend::python
