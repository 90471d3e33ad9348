#include "data/store/row_store.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.hpp"

namespace descend {
namespace {

/// So many are also kept in float64, for the finish to tell small differences from rounding.
constexpr Index most_unrounded_values = 1 << 22;

template <class T>
void write_items(ByteStore& store, Index first, const std::vector<T>& items) {
  store.write(first * sizeof(T), items.data(), items.size() * sizeof(T));
}

template <class T>
void read_items(const ByteStore& store, Index first, Index count, std::vector<T>& items) {
  items.resize(count);
  store.read(first * sizeof(T), items.data(), count * sizeof(T));
}

/// Calls `visit(at, column)` for each of a block's values.
template <class Visit>
void for_each_stored(const RowBlock& block, Visit visit) {
  if (!block.starts.empty()) {
    for (Index at = 0; at < std::ssize(block.columns); ++at) visit(at, block.columns[at]);
    return;
  }
  for (Index row = 0; row < block.rows; ++row)
    for (Index j = 0; j < block.features; ++j) visit(row * block.features + j, j);
}

}  // namespace

RowStore::RowStore(const StoreSettings& settings) : settings_(settings) {
  shape_.rounded = settings.precision == Precision::f32 && !settings.is_exact;
  if (shape_.rounded)
    unrounded_ = std::make_shared<RowStore>(
        StoreSettings{Precision::f64, settings.memory, settings.threads});
}

void RowStore::append_filled(std::span<const ParsedRows* const> pieces) {
  const ParsedRows& sample = *pieces.front();
  shape_.features = sample.block.features;
  shape_.sparse = !sample.block.starts.empty();
  shape_.has_targets = !sample.labels.targets.empty();
  if (shape_.has_targets)
    shape_.targets = static_cast<int>(std::ssize(sample.labels.targets) / sample.block.rows);
  shape_.has_sample_weights = !sample.labels.sample_weights.empty();

  std::vector<const RowBlock*> blocks;
  std::vector<Shape> before;
  for (const ParsedRows* piece : pieces) {
    blocks.push_back(&piece->block);
    before.push_back(shape_);
    shape_.rows += piece->block.rows;
    shape_.stored_values += std::ssize(piece->block.values);
  }
  // This must not depend on the memory budget, which a resumed run may change.
  if (shape_.stored_values > most_unrounded_values) unrounded_.reset();
  if (unrounded_) unrounded_->append_filled(pieces);
  if (shape_.rounded) offsets_.observe(blocks);
  make_room();
  parallel_for(std::ssize(pieces), settings_.threads, [&](Index at, int) {
    write_piece(*pieces[at], before[at].rows, before[at].stored_values);
  });
}

void RowStore::make_room() {
  const std::array<std::pair<ByteStore*, Index>, 5> sizes{{
      {&values_, shape_.stored_values * bytes_of(settings_.precision)},
      {&columns_, shape_.sparse ? shape_.stored_values * sizeof(std::int32_t) : 0},
      {&starts_, shape_.sparse ? (shape_.rows + 1) * sizeof(Index) : 0},
      {&targets_, shape_.has_targets ? shape_.rows * shape_.targets * sizeof(double) : 0},
      {&sample_weights_, shape_.has_sample_weights ? shape_.rows * sizeof(double) : 0},
  }};
  Index total = 0;
  for (const auto& [store, size] : sizes) total += size;
  shape_.on_disk = total > settings_.memory;
  for (const auto& [store, size] : sizes) {
    if (shape_.on_disk && size > 0) store->move_to_disk();
    store->resize(size);
  }
}

void RowStore::write_piece(const ParsedRows& piece, Index first_row, Index first_value) {
  write_values(piece.block, first_value);
  write_items(targets_, first_row * shape_.targets, piece.labels.targets);
  write_items(sample_weights_, first_row, piece.labels.sample_weights);
  if (!shape_.sparse) return;
  write_items(columns_, first_value, piece.block.columns);
  // A piece's first start is the last of the piece before it.
  const Index skipped = first_row > 0 ? 1 : 0;
  std::vector<Index> starts(piece.block.starts.begin() + skipped, piece.block.starts.end());
  for (Index& start : starts) start += first_value;
  write_items(starts_, first_row + skipped, starts);
}

void RowStore::write_values(const RowBlock& block, Index first_value) {
  if (settings_.precision == Precision::f64) return write_items(values_, first_value, block.values);
  std::vector<float> for_disk(shape_.on_disk ? block.values.size() : 0);
  float* narrow = shape_.on_disk ? for_disk.data() : values_.data<float>() + first_value;
  if (offsets_.any()) {
    for_each_stored(block, [&](Index at, Index column) {
      narrow[at] = offsets_.stored(column, block.values[at]);
    });
  } else {
    // Adding 0 turns -0, which a later offset would claim, into +0.
    std::transform(block.values.begin(), block.values.end(), narrow,
                   [](double value) { return static_cast<float>(value) + 0.0F; });
  }
  write_items(values_, first_value, for_disk);
}

void RowStore::set_columns(std::int32_t first_column, Index features) {
  if (unrounded_) unrounded_->set_columns(first_column, features);
  shape_.features = features;
  first_column_ = first_column;
  if (first_column == 0 || !view()) return;
  for (auto& column : std::span(columns_.data<std::int32_t>(), shape_.stored_values))
    column -= first_column;
  first_column_ = 0;
}

void RowStore::renumber_targets(std::span<const std::int32_t> numbers) {
  change_targets([&](Index, double code) { return numbers[static_cast<Index>(code)]; });
}

void RowStore::change_targets(const std::function<double(Index, double)>& change) {
  if (unrounded_) unrounded_->change_targets(change);
  const Index step = round_up<Index>(1 << 16, shape_.targets);
  const Index all = shape_.rows * shape_.targets;
  std::vector<double> targets;
  for (Index first = 0; first < all; first += step) {
    read_items(targets_, first, std::min(step, all - first), targets);
    for (Index at = 0; at < std::ssize(targets); ++at)
      if (!std::isnan(targets[at])) targets[at] = change(at % shape_.targets, targets[at]);
    write_items(targets_, first, targets);
  }
}

bool RowStore::fill_missing(std::span<const double> fills) {
  if (!view() || (unrounded_ && !unrounded_->fill_missing(fills))) return false;
  with_precision(settings_.precision, [&]<class T>(T) {
    T* value = values_.data<T>();
    for (Index row = 0; row < shape_.rows; ++row)
      for (Index j = 0; j < shape_.features; ++j, ++value)
        *value = std::isnan(*value) ? static_cast<T>(fills[j]) : *value;
  });
  return true;
}

Index RowStore::start_of(Index row) const {
  Index start = row * shape_.features;
  if (shape_.sparse) starts_.read(row * sizeof(Index), &start, sizeof(Index));
  return start;
}

void RowStore::read(Index first, Index count, RowBlock& block) const {
  const Index first_value = start_of(first);
  const Index values = start_of(first + count) - first_value;
  block.rows = count;
  block.features = shape_.features;
  block.values.resize(values);
  read_items(starts_, first, shape_.sparse ? count + 1 : 0, block.starts);
  read_items(columns_, first_value, shape_.sparse ? values : 0, block.columns);
  read_values(first_value, block);
  for (Index& start : block.starts) start -= first_value;
  for (std::int32_t& column : block.columns) column -= first_column_;
}

void RowStore::read_values(Index first_value, RowBlock& block) const {
  const Index count = std::ssize(block.values);
  if (settings_.precision == Precision::f64)
    return read_items(values_, first_value, count, block.values);
  std::vector<float> from_disk;
  read_items(values_, first_value, shape_.on_disk ? count : 0, from_disk);
  const float* narrow = shape_.on_disk ? from_disk.data() : values_.data<float>() + first_value;
  if (offsets_.any()) {
    for_each_stored(block, [&](Index at, Index column) {
      block.values[at] = offsets_.restored(column, narrow[at]);
    });
  } else {
    std::copy_n(narrow, count, block.values.begin());
  }
}

void RowStore::read_labels(Index first, Index count, LabelBlock& block) const {
  read_items(targets_, first * shape_.targets, shape_.has_targets ? count * shape_.targets : 0,
             block.targets);
  read_items(sample_weights_, first, shape_.has_sample_weights ? count : 0, block.sample_weights);
}

std::optional<MatrixView> RowStore::view() const {
  if (shape_.on_disk || offsets_.any()) return std::nullopt;
  return MatrixView{.precision = settings_.precision,
                    .rows = shape_.rows,
                    .features = shape_.features,
                    .values = values_.data(),
                    .stride = shape_.features,
                    .starts = starts_.data<Index>(),
                    .columns = columns_.data<std::int32_t>()};
}

void RowStore::release_before(Index end) {
  unrounded_.reset();
  const Index first_value = start_of(end);
  values_.release_before(first_value * bytes_of(settings_.precision));
  columns_.release_before(first_value * sizeof(std::int32_t));
  targets_.release_before(end * shape_.targets * sizeof(double));
  for (ByteStore* by_row : {&starts_, &sample_weights_})
    by_row->release_before(end * sizeof(double));
}

}  // namespace descend
