#pragma once

// What the parts of descend._core share. python/descend/_core.pyi describes the module.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <span>

#include "base/sealed_json.hpp"
#include "descend/descend.hpp"
#include "model/model_view.hpp"

namespace descend::python {

namespace nb = nanobind;

template <class T>
using Array = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
using Labels = std::optional<Array<double>>;
using NewArray = nb::ndarray<nb::numpy, double, nb::ndim<1>>;
using Writable = nb::ndarray<double, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

inline std::span<const double> span_of(const Labels& labels) {
  return labels ? span_of(*labels) : std::span<const double>();
}

template <class T>
nb::ndarray<nb::numpy, T, nb::ndim<1>> to_numpy(std::vector<T> values) {
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned,
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return {owned->data(), {owned->size()}, owner};
}

template <class Work>
auto without_gil(Work work) {
  const nb::gil_scoped_release released;
  return work();
}

/// A dataset, and the caller's arrays that it views.
struct HeldDataset {
  Dataset dataset;
  std::vector<nb::ndarray<nb::ro>> arrays;
};

template <class... Arrays>
HeldDataset hold(Dataset dataset, const Labels& targets, const Labels& weights,
                 const Arrays&... arrays) {
  HeldDataset held{std::move(dataset), {nb::ndarray<nb::ro>(arrays)...}};
  for (const Labels& labels : {targets, weights})
    if (labels) held.arrays.emplace_back(*labels);
  return held;
}

/// From a dictionary whose keys are the program's options. Throws InputError.
TrainOptions options_from(const nb::dict& given);
ReadOptions read_options_from(const nb::dict& given);
SweepOptions sweep_options_from(const nb::dict& given);

/// Throws InputError unless the arrays have the sizes that the schema and the classes call for.
ModelView view_of(const Schema& schema, const std::string& loss, const Array<double>& coef,
                  const Array<double>& intercept, Index classes);

nb::object to_python(const Json& value);

/// With its advice as Python spells it. It needs the GIL.
std::string in_python(const Message& message);

inline nb::list all_in_python(const Messages& messages) {
  nb::list spelled;
  for (const Message& message : messages) spelled.append(in_python(message));
  return spelled;
}

void bind_options(nb::module_& module);
void bind_data(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_model(nb::module_& module);
void bind_prediction(nb::module_& module);
void bind_training(nb::module_& module);
void bind_sweep(nb::module_& module);

}  // namespace descend::python
