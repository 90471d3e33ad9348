// Datasets that view the caller's arrays. No argument is converted, so none is copied.

#include "backends/cuda_source.hpp"
#include "backends/devices.hpp"
#include "base/refusal.hpp"
#include "binding.hpp"
#include "data/blocks.hpp"
#include "math/value_types.hpp"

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

/// An array of any type and strides. One on a GPU comes in a DLPack capsule that was made for the
/// legacy default stream.
using Exported = nb::ndarray<nb::ro>;

nb::dlpack::dtype of_16_bits(nb::dlpack::dtype_code code) {
  return {static_cast<std::uint8_t>(code), 16, 1};
}

ValueType type_of(const Exported& array, const std::string& name) {
  using enum ValueType;
  for (const auto& [dtype, type] : {std::pair{nb::dtype<float>(), f32},
                                    {nb::dtype<double>(), f64},
                                    {of_16_bits(nb::dlpack::dtype_code::Float), f16},
                                    {of_16_bits(nb::dlpack::dtype_code::Bfloat), bf16},
                                    {nb::dtype<bool>(), u8},
                                    {nb::dtype<std::uint8_t>(), u8},
                                    {nb::dtype<std::int8_t>(), i8},
                                    {nb::dtype<std::int16_t>(), i16},
                                    {nb::dtype<std::int32_t>(), i32},
                                    {nb::dtype<std::int64_t>(), i64}})
    if (array.dtype() == dtype) return type;
  throw InputError(name +
                   " is on the GPU, where it must hold float32, float64, float16, bfloat16, signed "
                   "integers, uint8 or booleans. Convert it to float32.");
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
  const bool is_whole =
      with_value_type(described.type, []<class T>(T) { return std::is_integral_v<T>; });
  return array.dtype() == nb::dtype<bool>() ? "bool" : is_whole ? "int64" : "float64";
}

/// Wherever the array is.
Dataset dataset_of(const Exported& array, const CudaArray& described, const Labels& targets,
                   const Labels& weights) {
  const bool on_gpu = array.device_type() == nb::device::cuda::value ||
                      array.device_type() == nb::device::cuda_managed::value;
  return without_gil([&] {
    if (on_gpu) return cuda_dataset(described, span_of(targets), span_of(weights));
    return host_dataset({described.values, described.type, described.rows, described.columns,
                         described.row_stride, described.column_stride},
                        span_of(targets), span_of(weights));
  });
}

template <class T>
std::vector<T> rows_as(const RowSource& source, Index first, Index count) {
  const nb::gil_scoped_release released;
  std::vector<T> values;
  values.reserve(count * source.shape().features);
  RowBlock block;
  const Index at_once = std::max<Index>((1 << 22) / source.shape().features, 1);
  for (Index done = 0; done < count; done += at_once) {
    source.read(first + done, std::min(at_once, count - done), block);
    values.insert(values.end(), block.values.begin(), block.values.end());
  }
  return values;
}

/// The same memory as a DLPack capsule, for what NumPy or the CUDA array interface describe.
nb::ndarray<nb::ro> capsule_at(const nb::object& owner, std::uintptr_t address,
                               const std::vector<std::size_t>& shape,
                               const std::vector<std::int64_t>& strides, std::uint8_t type_code,
                               std::uint8_t bits, bool on_gpu, std::uintptr_t stream) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  CudaArray array{.values = reinterpret_cast<void*>(address),
                  .stream = reinterpret_cast<void*>(stream)};
  // NOLINTEND(performance-no-int-to-ptr)
  if (on_gpu && address != 0)
    without_gil([&] {
      const CudaModule& module = cuda_module_with(0);
      array.device = module.device_holding(array.values);
      module.wait_for_array(array);
    });
  return {array.values,
          shape.size(),
          shape.data(),
          owner,
          strides.data(),
          {type_code, bits, 1},
          on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
          array.device};
}

/// A frame was read with one column in place of the targets, which in a file would all stand there.
HeldDataset with_several_targets(const HeldDataset& held, const HeldDataset& targets,
                                 const std::vector<std::string>& names) {
  const Dataset data =
      without_gil([&] { return held.dataset.with_targets(targets.dataset, names); });
  Schema schema = data.schema();
  if (const std::optional<Column>& stand_in = held.dataset.schema().target) {
    for (Column& target : schema.targets) target.position += stand_in->position;
    schema.file_columns += schema.target_count() - 1;
    if (schema.weight) schema.weight->position += schema.target_count() - 1;
  }
  HeldDataset joined{{data.source(), std::move(schema), {}, data.summary()}, held.arrays};
  joined.arrays.insert(joined.arrays.end(), targets.arrays.begin(), targets.arrays.end());
  return joined;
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
      .def("with_targets", with_several_targets)
      .def("read",
           [](const HeldDataset& held, Index first, Index count) {
             if (first < 0 || count < 0 || first + count > held.dataset.rows())
               throw nb::index_error();
             return to_numpy(rows_as<double>(*held.dataset.source(), first, count));
           })
      .def_prop_ro("mended", [](const HeldDataset& held) {
        const ReadSummary& summary = held.dataset.summary();
        return std::tuple(summary.missing_values, summary.unseen_categories,
                          all_in_python(summary.notes));
      });
  bind_matrices<float>(module);
  bind_matrices<double>(module);
  module.def(
      "strided",
      [](const Exported& array, const std::string& name, const Labels& targets,
         const Labels& weights) {
        return hold(dataset_of(array, describe_array(array, name, 2), targets, weights), targets,
                    weights, array);
      },
      nb::arg("capsule"), nb::arg("name"), nb::arg("targets").none(), nb::arg("weights").none());
  module.def("capsule_at", capsule_at);
  module.def("cuda_with_targets", [](const Exported& x, const Exported& y, bool as_places) {
    const CudaArray features = describe_array(x, "X", 2);
    const CudaArray targets = describe_array(y, "y", 1);
    Dataset dataset =
        without_gil([&] { return cuda_dataset_with_targets(features, targets, as_places); });
    const GpuTargetMatrix* several = dataset.source()->gpu_target_matrix();
    std::vector<double> distinct =
        several != nullptr ? several->few_values : dataset.source()->gpu_targets()->distinct;
    return std::tuple(hold(std::move(dataset), {}, {}, x, y), to_numpy(std::move(distinct)),
                      numpy_type_of(y, targets));
  });
  module.def("copy_to_host", [](const Exported& array, const std::string& name) {
    const CudaArray described = describe_array(array, name, 1);
    const Dataset data = dataset_of(array, described, {}, {});
    const nb::object values =
        fits_in_float(described.type)
            ? nb::cast(to_numpy(rows_as<float>(*data.source(), 0, data.rows())))
            : nb::cast(to_numpy(rows_as<double>(*data.source(), 0, data.rows())));
    return std::tuple(values, numpy_type_of(array, described));
  });
}

}  // namespace descend::python
