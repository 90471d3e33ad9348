#include "backends/host_rows.hpp"

#include "backends/finite.hpp"
#include "base/parallel.hpp"
#include "data/blocks.hpp"

namespace descend {
namespace {

constexpr Index start_bytes = sizeof(Index);
constexpr Index column_bytes = sizeof(std::int32_t);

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

/// For the next sparse block. Returns where its values start.
Index HostRows::make_room(const MatrixView& block) {
  const Index first_value = stored_values();
  const Index end = first_value + block.stored_values();
  starts_.resize(starts_.size() + block.rows * start_bytes);
  columns_.resize(end * column_bytes);
  values_.resize(end * value_bytes());
  return first_value;
}

void HostRows::write_block(Index first_row, Index first_value, const MatrixView& block) {
  if (block.sparse()) {
    std::vector<Index> ends(block.starts + 1, block.starts + 1 + block.rows);
    for (Index& end : ends) end += first_value;
    starts_.write((first_row + 1) * start_bytes, ends.data(), block.rows * start_bytes);
    columns_.write(first_value * column_bytes, block.columns, block.stored_values() * column_bytes);
  }
  with_precision(block.precision, [&]<class T>(T) {
    write_rounded(values_, first_value,
                  std::span(static_cast<const T*>(block.values), block.stored_values()));
  });
}

HostRows::HostRows(const RowShape& like) : form_(like) { clear(); }

bool HostRows::can_borrow(const RowSource& source, const Scaling& scaling, const RowShape& shape) {
  const std::optional<MatrixView> view = source.view();
  return scaling.identity() && view && view->precision == shape.precision &&
         view->sparse() == shape.sparse;
}

HostRows HostRows::scale(Backend& backend, std::shared_ptr<RowSource> source,
                         const Scaling& scaling, const RowShape& shape, bool on_disk) {
  HostRows store(shape);
  store.form_.rows = shape.rows;
  if (on_disk)
    for (ByteStore* part : {&store.values_, &store.starts_, &store.columns_, &store.labels_})
      part->move_to_disk();
  store.labels_.resize(shape.rows * store.label_bytes());

  if (can_borrow(*source, scaling, shape)) {
    store.copy_labels(*source, 0, shape.rows);
    // A dense value that is not finite reaches the weights, and is looked for then.
    if (shape.sparse) require_finite(source->view().value());
    store.lender_ = std::move(source);
    return store;
  }
  if (!shape.sparse) store.values_.resize(shape.stored_values * store.value_bytes());
  const auto write = [&](Index first_row, std::span<const MatrixView> blocks) {
    std::vector<std::pair<Index, Index>> starts;
    for (const MatrixView& block : blocks) {
      starts.emplace_back(first_row,
                          shape.sparse ? store.make_room(block) : first_row * block.features);
      first_row += block.rows;
    }
    parallel_for(std::ssize(blocks), backend.traits().calling_threads, [&](Index at, int) {
      const auto [row, value] = starts[at];
      if (shape.sparse && scaling.identity()) require_finite(blocks[at], row);
      store.copy_labels(*source, row, blocks[at].rows);
      store.write_block(row, value, blocks[at]);
    });
  };
  const auto release = [&](Index end) {
    if (source.use_count() == 1) source->release_before(end);
  };
  backend.scale(*source, scaling, shape, {write, release});
  return store;
}

void HostRows::copy_labels(const RowSource& source, Index first, Index count) {
  const Index width = form_.labels.width();
  const Index block_rows = rows_in_cache(width);
  LabelBlock labels;
  std::vector<double> packed;
  for (const Index end = first + count; first < end; first += block_rows) {
    const Index rows = std::min(block_rows, end - first);
    source.read_labels(first, rows, labels);
    if (form_.labels.weighted && !labels.targets.empty()) {
      packed.resize(rows * width);
      labels.pack(form_.labels, rows, packed.data());
    }
    write_rounded<double>(labels_, first * width, form_.labels.weighted ? packed : labels.targets);
  }
}

template <class From>
void HostRows::write_rounded(ByteStore& store, Index at, std::span<const From> values) const {
  with_precision(form_.precision, [&]<class T>(T) {
    if (store.on_disk()) {
      const std::vector<T> rounded(values.begin(), values.end());
      store.write(at * value_bytes(), rounded.data(), std::ssize(rounded) * value_bytes());
    } else {
      std::copy(values.begin(), values.end(), store.data<T>() + at);
    }
  });
}

RowShape HostRows::shape() const {
  RowShape shape = form_;
  shape.stored_values = lender_ ? view().stored_values() : stored_values();
  return shape;
}

Rows HostRows::view() const {
  const MatrixView matrix = lender_ ? lender_->view().value()
                                    : MatrixView{form_.precision,
                                                 form_.rows,
                                                 form_.features,
                                                 values_.data(),
                                                 form_.features,
                                                 starts_.data<Index>(),
                                                 columns_.data<std::int32_t>()};
  return {matrix, {form_.labels, labels_.data()}};
}

void HostRows::clear() {
  form_.rows = 0;
  for (ByteStore* part : {&values_, &starts_, &columns_, &labels_}) part->resize(0);
  if (constexpr Index zero = 0; form_.sparse) starts_.append(&zero, start_bytes);
}

void HostRows::append_row(const Rows& from, Index row) {
  if (form_.sparse) {
    const Index count = from.starts[row + 1] - from.starts[row];
    append_elements(values_, from.values, from.starts[row], count, value_bytes());
    append_elements(columns_, from.columns, from.starts[row], count, column_bytes);
    const Index end = stored_values();
    starts_.append(&end, start_bytes);
  } else {
    append_elements(values_, from.values, row * from.stride, from.features, value_bytes());
  }
  append_elements(labels_, from.labels.values, row, 1, label_bytes());
  ++form_.rows;
}

void HostRows::append_rows(const HostRows& from, Index first, Index count) {
  if (!from.on_disk()) {
    const Rows rows = from.view();
    for (Index row = first; row < first + count; ++row) append_row(rows, row);
    return;
  }
  Index first_value = first * form_.features;
  Index end_value = (first + count) * form_.features;
  if (form_.sparse) {
    std::vector<Index> starts(count + 1);
    from.starts_.read(first * start_bytes, starts.data(), (count + 1) * start_bytes);
    first_value = starts.front();
    end_value = starts.back();
    for (Index& start : starts) start += stored_values() - first_value;
    append_elements(starts_, starts.data(), 1, count, start_bytes);
    append_elements(columns_, from.columns_, first_value, end_value - first_value, column_bytes);
  }
  append_elements(values_, from.values_, first_value, end_value - first_value, value_bytes());
  append_elements(labels_, from.labels_, first, count, label_bytes());
  form_.rows += count;
}

}  // namespace descend
