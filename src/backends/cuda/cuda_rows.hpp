#pragma once

#include <cmath>
#include <vector>

#include "backends/cuda/dense_run.hpp"
#include "backends/cuda/evaluator.hpp"
#include "backends/cuda/raw_passes.hpp"
#include "backends/cuda/sparse_run.hpp"
#include "backends/cuda/sparse_set_up.hpp"

namespace descend::gpu {

template <class T>
class CudaRows final : public LoadedRows {
 public:
  CudaRows(Context& context, const KernelChooser& choose)
      : context_(context), choose_(choose), data_(context_) {}
  ~CudaRows() override { static_cast<void>(cudaStreamSynchronize(context_.stream())); }

  /// As for Backend::scale_and_keep. False if a sparse value is not finite. The host can say where.
  bool scale(Backend& host, const RowSource& source, const Scaling& scaling, RowShape& shape) {
    if (!source.shape().sparse) {
      scale_to_records(context_, source, scaling, data_.make_records(shape));
    } else if (!shape.sparse) {
      scale_sparse_to_records(context_, host, source, scaling, data_.make_records(shape));
    } else {
      data_.make_sparse(shape, [&](SparseStore<T>& store) {
        read_sparse(host, source, scaling,
                    [&](Index, std::span<const MatrixView> blocks) { store.append(blocks); });
        LabelSender(context_, source).send(0, shape.rows, store.labels());
      });
      if (!std::isfinite(data_.sparse_rows().largest_value)) return false;
      shape = data_.shape();
    }
    return true;
  }

  void replace(const Rows& rows) override {
    data_.load(rows);
    evaluator_.forget_rows();
  }

  Rows fetch(std::span<const Index> rows) override {
    const RowShape& shape = data_.shape();
    const auto copy = [&](const T* values, Index columns, Index stride,
                          std::span<const Index> listed) {
      const std::vector<double> wide =
          download_rows(context_, {values, array_type<T>, 0, columns, stride}, listed);
      return std::vector<T>(wide.begin(), wide.end());
    };
    const Index labels = shape.labels.width();
    if (shape.sparse) {
      const SparseRows<T>& all = data_.sparse_rows();
      const std::vector<Index> places = places_of_values(rows);
      const std::vector<double> columns =
          download_rows(context_, {all.columns, CudaArray::Type::i32, 0, 1, 1}, places);
      fetched_.columns.assign(columns.begin(), columns.end());
      fetched_.values = copy(all.values, 1, 1, places);
      fetched_.labels = copy(all.labels.values, labels, labels, rows);
    } else {
      const Records<T>& all = data_.records();
      fetched_.values = copy(all.values, all.features, all.stride(), rows);
      fetched_.labels = copy(all.values + all.labels_column(), labels, all.stride(), rows);
    }
    return {
        {precision_of_type<T>, std::ssize(rows), shape.features, fetched_.values.data(),
         shape.features, shape.sparse ? fetched_.starts.data() : nullptr, fetched_.columns.data()},
        {shape.labels, fetched_.labels.data()}};
  }

  void evaluate(const Request& request, Evaluation& sums) override {
    if (data_.shape().sparse) return evaluator_.add(data_.sparse_store(), request, sums);
    evaluator_.add(data_.records(), request, sums);
  }

  std::unique_ptr<Run> start(const Job& job, const State& state, KernelWish wish) override {
    const KernelChoice choice = choose_(job, data_.shape(), wish);
    if (data_.shape().sparse)
      return std::make_unique<SparseRun<T>>(launcher_, data_, sparse_buffers_, job, state, choice);
    return std::make_unique<DenseRun<T>>(launcher_, data_, dense_buffers_, job, state, choice);
  }

  void advance_together(std::span<const RunSteps> work) override { launcher_.advance(work); }

 private:
  /// Of some sparse rows. It also sets the starts that they will have on the host.
  std::vector<Index> places_of_values(std::span<const Index> rows) {
    const std::vector<double> ends =
        download_rows(context_, {data_.sparse_rows().starts, CudaArray::Type::i64, 0, 2, 1}, rows);
    std::vector<Index> places;
    fetched_.starts = {0};
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (auto at = static_cast<Index>(ends[2 * row]); at < static_cast<Index>(ends[2 * row + 1]);
           ++at)
        places.push_back(at);
      fetched_.starts.push_back(std::ssize(places));
    }
    return places;
  }

  Context& context_;
  const KernelChooser& choose_;
  DeviceData<T> data_;
  Evaluator<T> evaluator_{context_};
  RunLauncher launcher_{context_};
  DenseBuffers<T> dense_buffers_;
  SparseBuffers sparse_buffers_{context_};
  struct {
    std::vector<T> values;
    std::vector<T> labels;
    std::vector<Index> starts;
    std::vector<std::int32_t> columns;
  } fetched_;
};

}  // namespace descend::gpu
