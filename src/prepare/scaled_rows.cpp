#include "prepare/scaled_rows.hpp"

#include "data/blocks.hpp"
#include "data/subset.hpp"
#include "descend/errors.hpp"

namespace descend {
namespace {

constexpr Index start_bytes = sizeof(Index);
constexpr Index column_bytes = sizeof(std::int32_t);

Index row_bytes(const ScaledRows::Layout& layout, Index values) {
  return (values + 1 + layout.weighted) * bytes_of(layout.precision) +
         (layout.sparse ? values * column_bytes + start_bytes : 0);
}

void append_elements(ByteStore& to, const void* from, Index first, Index count, Index bytes) {
  to.append(static_cast<const std::byte*>(from) + first * bytes, count * bytes);
}

/// `to` is in memory.
void append_elements(ByteStore& to, const ByteStore& from, Index first, Index count, Index bytes) {
  const Index end = to.size();
  to.resize(end + count * bytes);
  from.read(first * bytes, to.data() + end, count * bytes);
}

}  // namespace

ScaledRows::ScaledRows(const Layout& layout) : layout_(layout) { clear(); }

ScaledRows ScaledRows::scale(std::shared_ptr<RowSource> source, const Scaling& scaling,
                             const TargetCoding& targets, const Settings& settings) {
  const RowSource::Shape shape = source->shape();
  const Index sparse_values = values_per_row(*source) + std::ssize(scaling.filled_columns());
  // Rows that are half full take no more room dense, and train faster.
  const bool sparse = shape.sparse && 2 * sparse_values < shape.features;
  ScaledRows store({settings.precision, shape.features, sparse,
                    shape.has_sample_weights || !targets.class_weights.empty()});
  store.rows_ = shape.rows;

  const std::optional<MatrixView> view = source->view();
  const bool borrows = scaling.identity() && view && view->precision == settings.precision &&
                       view->sparse() == sparse;
  const Index bytes =
      shape.rows * row_bytes(store.layout_, sparse ? sparse_values : shape.features);
  const DeviceMatrix* on_device = source->on_device();
  if (!borrows && on_device == nullptr && settings.memory && bytes > *settings.memory)
    for (ByteStore* part :
         {&store.values_, &store.starts_, &store.columns_, &store.targets_, &store.weights_})
      part->move_to_disk();
  store.targets_.resize(shape.rows * store.value_bytes());
  if (store.layout_.weighted) store.weights_.resize(shape.rows * store.value_bytes());

  if (!borrows && on_device == nullptr) {
    store.copy_rows(*source, source.use_count() == 1, scaling, targets, settings.threads);
    return store;
  }
  constexpr Index block_rows = 8192;
  for (Index first = 0; first < shape.rows; first += block_rows)
    store.copy_labels(*source, first, std::min(block_rows, shape.rows - first), targets);
  if (borrows) {
    // A dense value that is not finite reaches the weights, and is looked for then.
    if (sparse) require_finite(*view);
    store.lender_ = std::move(source);
  } else {
    store.on_device_ = on_device->scaled(scaling.view(), store.labels());
  }
  return store;
}

void ScaledRows::copy_rows(RowSource& source, bool release, const Scaling& scaling,
                           const TargetCoding& targets, int threads) {
  const std::vector<std::int32_t> filled = scaling.filled_columns();
  if (!layout_.sparse) values_.resize(rows_ * layout_.features * value_bytes());
  // A sparse block's place is known only when those before it are done.
  BySlot<RowBlock> waiting;
  for_each_block(
      source, layout_.sparse ? values_per_row(source) + std::ssize(filled) : layout_.features,
      threads,
      [&](Index first, RowBlock& block, int slot) {
        copy_labels(source, first, block.rows, targets);
        if (!layout_.sparse) make_dense(block);
        scaling.apply(block, filled);
        if (!layout_.sparse) return write_rounded(values_, first * layout_.features, block.values);
        if (scaling.identity()) require_finite(block.view(), first);
        std::swap(waiting[slot], block);
      },
      [&](Index end, int slots) {
        for (int slot = 0; layout_.sparse && slot < slots; ++slot) {
          RowBlock& block = waiting[slot];
          const Index before = stored_values();
          for (Index& start : block.starts) start += before;
          append_elements(starts_, block.starts.data(), 1, block.rows, start_bytes);
          append_elements(columns_, block.columns.data(), 0, std::ssize(block.columns),
                          column_bytes);
          values_.resize((before + std::ssize(block.values)) * value_bytes());
          write_rounded(values_, before, block.values);
        }
        if (release) source.release_before(end);
      });
}

void ScaledRows::copy_labels(const RowSource& source, Index first, Index count,
                             const TargetCoding& targets) {
  LabelBlock labels;
  source.read_labels(first, count, labels);
  if (layout_.weighted) {
    labels.sample_weights.resize(count, 1);
    for (Index row = 0; row < count; ++row)
      labels.sample_weights[row] = targets.weigh(labels.targets[row], labels.sample_weights[row]);
    write_rounded(weights_, first, labels.sample_weights);
  }
  for (double& target : labels.targets) target = targets.encode(target);
  write_rounded(targets_, first, labels.targets);
}

void ScaledRows::write_rounded(ByteStore& store, Index at, std::span<const double> values) const {
  with_precision(layout_.precision, [&]<class T>(T) {
    if (store.on_disk()) {
      const std::vector<T> rounded(values.begin(), values.end());
      store.write(at * value_bytes(), rounded.data(), std::ssize(rounded) * value_bytes());
    } else {
      std::copy(values.begin(), values.end(), store.data<T>() + at);
    }
  });
}

Index ScaledRows::stored_values() const {
  if (on_device_) return rows_ * layout_.features;
  return lender_ ? view().stored_values() : values_.size() / value_bytes();
}

Index ScaledRows::bytes_per_row() const {
  return row_bytes(layout_, divide_up(stored_values(), std::max<Index>(rows_, 1)));
}

Rows ScaledRows::labels() const {
  return {{layout_.precision, rows_, layout_.features}, targets_.data(), weights_.data()};
}

Rows ScaledRows::view() const {
  if (on_device_) throw InputError("this needs the rows in host memory, and they are on a GPU");
  const MatrixView matrix = lender_ ? lender_->view().value()
                                    : MatrixView{layout_.precision,
                                                 rows_,
                                                 layout_.features,
                                                 values_.data(),
                                                 layout_.features,
                                                 starts_.data<Index>(),
                                                 columns_.data<std::int32_t>()};
  return {matrix, targets_.data(), weights_.data()};
}

void ScaledRows::clear() {
  rows_ = 0;
  for (ByteStore* part : {&values_, &starts_, &columns_, &targets_, &weights_}) part->resize(0);
  if (constexpr Index zero = 0; layout_.sparse) starts_.append(&zero, start_bytes);
}

void ScaledRows::append_row(const Rows& from, Index row) {
  if (layout_.sparse) {
    const Index count = from.starts[row + 1] - from.starts[row];
    append_elements(values_, from.values, from.starts[row], count, value_bytes());
    append_elements(columns_, from.columns, from.starts[row], count, column_bytes);
    const Index end = stored_values();
    starts_.append(&end, start_bytes);
  } else {
    append_elements(values_, from.values, row * from.stride, from.features, value_bytes());
  }
  append_labels(from, row);
}

void ScaledRows::append_labels(const Rows& from, Index row) {
  append_elements(targets_, from.targets, row, 1, value_bytes());
  if (layout_.weighted) append_elements(weights_, from.sample_weights, row, 1, value_bytes());
  ++rows_;
}

void ScaledRows::append_rows(const ScaledRows& from, Index first, Index count) {
  if (!from.on_disk()) {
    const Rows rows = from.view();
    for (Index row = first; row < first + count; ++row) append_row(rows, row);
    return;
  }
  Index first_value = first * layout_.features;
  Index end_value = (first + count) * layout_.features;
  if (layout_.sparse) {
    std::vector<Index> starts(count + 1);
    from.starts_.read(first * start_bytes, starts.data(), (count + 1) * start_bytes);
    first_value = starts.front();
    end_value = starts.back();
    for (Index& start : starts) start += stored_values() - first_value;
    append_elements(starts_, starts.data(), 1, count, start_bytes);
    append_elements(columns_, from.columns_, first_value, end_value - first_value, column_bytes);
  }
  append_elements(values_, from.values_, first_value, end_value - first_value, value_bytes());
  append_elements(targets_, from.targets_, first, count, value_bytes());
  if (layout_.weighted) append_elements(weights_, from.weights_, first, count, value_bytes());
  rows_ += count;
}

ScaledRows ScaledRows::sample(Index count) const {
  count = std::min(count, rows_);
  ScaledRows sample(layout_);
  std::vector<Index> rows(count);
  for (Index index = 0; index < count; ++index) rows[index] = sampled_row(rows_, count, index);
  if (on_device_) {
    for (const Index row : rows) sample.append_labels(labels(), row);
    sample.values_.resize(count * layout_.features * value_bytes());
    write_rounded(sample.values_, 0, on_device_->select(std::move(rows))->read(0, count));
  } else {
    for (const Index row : rows) sample.append_rows(*this, row, 1);
  }
  return sample;
}

}  // namespace descend
