// Datasets that view the caller's arrays. No argument is converted, so none is copied.

#include "backends/cuda_source.hpp"
#include "base/refusal.hpp"
#include "binding.hpp"
#include "data/gpu_targets.hpp"
#include "data/row_source.hpp"

namespace descend::python {
namespace {

template <class T>
void bind_matrices(nb::module_& module) {
  module.def(
      "dense",
      [](const Array<T>& values, std::int64_t features, const Labels& targets,
         const Labels& weights) {
        return hold(Dataset::dense(span_of(values), features, span_of(targets), span_of(weights)),
                    targets, weights, values);
      },
      nb::arg("values").noconvert(), nb::arg("features"), nb::arg("targets").none(),
      nb::arg("weights").none());
  module.def(
      "sparse",
      [](const Array<std::int64_t>& starts, const Array<std::int32_t>& columns,
         const Array<T>& values, std::int64_t features, const Labels& targets,
         const Labels& weights) {
        Dataset dataset = without_gil([&] {
          return Dataset::sparse(span_of(starts), span_of(columns), span_of(values), features,
                                 span_of(targets), span_of(weights));
        });
        return hold(std::move(dataset), targets, weights, starts, columns, values);
      },
      nb::arg("starts").noconvert(), nb::arg("columns").noconvert(), nb::arg("values").noconvert(),
      nb::arg("features"), nb::arg("targets").none(), nb::arg("weights").none());
}

/// An array on a GPU, from a DLPack capsule that was made for the legacy default stream.
using Exported = nb::ndarray<nb::ro>;

CudaArray::Type type_of(const Exported& array, const std::string& name) {
  using enum CudaArray::Type;
  for (const auto& [dtype, type] : {std::pair{nb::dtype<float>(), f32},
                                    {nb::dtype<double>(), f64},
                                    {nb::dtype<bool>(), u8},
                                    {nb::dtype<std::uint8_t>(), u8},
                                    {nb::dtype<std::int8_t>(), i8},
                                    {nb::dtype<std::int16_t>(), i16},
                                    {nb::dtype<std::int32_t>(), i32},
                                    {nb::dtype<std::int64_t>(), i64}})
    if (array.dtype() == dtype) return type;
  throw InputError(name +
                   " is on the GPU, where it must hold float32, float64, signed integers, uint8 or "
                   "booleans. Convert it to float32.");
}

/// A vector counts as one column, if `least_dimensions` allows it.
CudaArray describe_array(const Exported& array, const std::string& name,
                         std::size_t least_dimensions) {
  if (array.ndim() < least_dimensions || array.ndim() > 2)
    refuse("{} must have {} dimensions, not {}", name, least_dimensions == 2 ? "2" : "1 or 2",
           array.ndim());
  const bool matrix = array.ndim() == 2;
  return {.values = array.data(),
          .type = type_of(array, name),
          .rows = array.shape_ptr()[0],
          .columns = matrix ? array.shape_ptr()[1] : 1,
          .row_stride = array.stride(0),
          .column_stride = matrix ? array.stride(1) : 1,
          .device = array.device_id()};
}

const char* numpy_type_of(const Exported& array, const CudaArray& described) {
  return array.dtype() == nb::dtype<bool>()       ? "bool"
         : described.type <= CudaArray::Type::f64 ? "float64"
                                                  : "int64";
}

}  // namespace

void bind_data(nb::module_& module) {
  nb::class_<HeldDataset>(module, "Dataset")
      .def_prop_ro("rows", [](const HeldDataset& held) { return held.dataset.rows(); })
      .def_prop_ro("features", [](const HeldDataset& held) { return held.dataset.features(); })
      .def_prop_ro("schema", [](const HeldDataset& held) { return held.dataset.schema(); })
      .def("with_groups",
           [](const HeldDataset& held, const Array<std::int64_t>& groups) {
             const std::span listed = span_of(groups);
             return HeldDataset{held.dataset.with_groups({listed.begin(), listed.end()}),
                                held.arrays};
           })
      .def_prop_ro("mended", [](const HeldDataset& held) {
        const ReadSummary& summary = held.dataset.summary();
        return std::tuple(summary.missing_values, summary.unseen_categories,
                          all_in_python(summary.notes));
      });
  bind_matrices<float>(module);
  bind_matrices<double>(module);
  module.def(
      "cuda",
      [](const Exported& array, const Labels& targets, const Labels& weights) {
        const CudaArray features = describe_array(array, "X", 2);
        Dataset dataset =
            without_gil([&] { return cuda_dataset(features, span_of(targets), span_of(weights)); });
        return hold(std::move(dataset), targets, weights, array);
      },
      nb::arg("capsule"), nb::arg("targets").none(), nb::arg("weights").none());
  module.def("cuda_with_targets", [](const Exported& x, const Exported& y, bool as_places) {
    const CudaArray features = describe_array(x, "X", 2);
    const CudaArray targets = describe_array(y, "y", 1);
    Dataset dataset =
        without_gil([&] { return cuda_dataset_with_targets(features, targets, as_places); });
    std::vector<double> distinct = dataset.source()->gpu_targets()->distinct;
    return std::tuple(hold(std::move(dataset), {}, {}, x), to_numpy(std::move(distinct)),
                      numpy_type_of(y, targets));
  });
  module.def("copy_to_host", [](const Exported& array, const std::string& name) {
    const CudaArray described = describe_array(array, name, 1);
    return std::tuple(to_numpy(without_gil([&] { return copy_to_host(described); })),
                      numpy_type_of(array, described));
  });
}

}  // namespace descend::python
