#include "data/store/encoded_source.hpp"

#include <algorithm>
#include <utility>

namespace descend {
namespace {

/// A time has itself, a month, a weekday and an hour.
constexpr Index most_values_of_time = 4;

class EncodedSource final : public RowSource {
 public:
  EncodedSource(std::shared_ptr<RowSource> cells, std::shared_ptr<RowSource> hashed,
                std::shared_ptr<const CellEncoding> encoding)
      : cells_(std::move(cells)),
        hashed_(std::move(hashed)),
        encoding_(std::move(encoding)),
        shape_(cells_->shape()) {
    Index columns = 0;
    Index row_values = 0;
    for (const CellRule& rule : encoding_->rules) {
      own_features_ += rule.features;
      columns += rule.kind != CellRule::nothing;
      if (rule.kind == CellRule::number || rule.kind == CellRule::time)
        row_values +=
            encoding_->parts_missing ? rule.features : std::min(rule.features, most_values_of_time);
    }
    const bool hashes = encoding_->hash_bits > 0;
    most_row_values_ = row_values + columns;
    shape_.features = own_features_ + (hashes ? Index{1} << encoding_->hash_bits : 0);
    shape_.sparse = hashes || (shape_.features >= 200 && shape_.features >= 8 * columns);
    shape_.stored_values = shape_.sparse ? shape_.rows * row_values + encoding_->category_cells
                                         : shape_.rows * shape_.features;
    if (hashed_) shape_.stored_values += hashed_->shape().stored_values;
    shape_.on_disk |= hashed_ && hashed_->shape().on_disk;
  }

  Shape shape() const override { return shape_; }

  void read(Index first, Index count, RowBlock& block) const override {
    RowBlock cells;
    cells_->read(first, count, cells);
    block.rows = count;
    block.features = shape_.features;
    if (shape_.sparse) return read_sparse(first, cells, block);
    block.values.assign(count * shape_.features, 0);
    block.starts.clear();
    block.columns.clear();
    for (Index row = 0; row < count; ++row) {
      double* values = block.values.data() + row * shape_.features;
      for_each_feature(
          &cells.values[row * cells.features],
          [&](Index feature, double value) { values[feature] = value; }, [](auto) {});
    }
  }

  void read_labels(Index first, Index count, LabelBlock& block) const override {
    cells_->read_labels(first, count, block);
  }

  std::shared_ptr<RowSource> unrounded() const override {
    std::shared_ptr<RowSource> cells = cells_->unrounded();
    return cells ? std::make_shared<EncodedSource>(std::move(cells), hashed_, encoding_) : nullptr;
  }

  void release_before(Index end) override {
    cells_->release_before(end);
    if (hashed_.use_count() == 1) hashed_->release_before(end);
  }

 private:
  void read_sparse(Index first, const RowBlock& cells, RowBlock& block) const {
    RowBlock texts;
    if (hashed_) hashed_->read(first, cells.rows, texts);
    block.values.resize(cells.rows * most_row_values_ + texts.values.size());
    block.columns.resize(block.values.size());
    block.starts.resize(cells.rows + 1);
    double* values = block.values.data();
    std::int32_t* columns = block.columns.data();
    std::vector<std::int32_t> categories(encoding_->rules.size());
    Index end = block.starts[0] = 0;
    const auto append = [&](Index feature, double value) {
      columns[end] = static_cast<std::int32_t>(feature);
      values[end++] = value;
    };
    for (Index row = 0; row < cells.rows; block.starts[++row] = end) {
      Index count = 0;
      for_each_feature(&cells.values[row * cells.features], append, [&](std::int32_t feature) {
        // This keeps them sorted without a branch, which random hashes would often mislead.
        for (Index at = 0; at < count; ++at)
          feature =
              std::max(feature, std::exchange(categories[at], std::min(categories[at], feature)));
        categories[count++] = feature;
      });
      // Features that share a hash count once, at the larger value. No text's is above 1.
      Index text = hashed_ ? texts.starts[row] : 0;
      const Index text_end = hashed_ ? texts.starts[row + 1] : 0;
      for (Index at = 0; at < count; ++at) {
        for (; text < text_end && texts.columns[text] <= categories[at]; ++text)
          if (texts.columns[text] < categories[at])
            append(own_features_ + texts.columns[text], texts.values[text]);
        if (at == 0 || categories[at] != categories[at - 1])
          append(own_features_ + categories[at], 1);
      }
      for (; text < text_end; ++text)
        append(own_features_ + texts.columns[text], texts.values[text]);
    }
    block.values.resize(end);
    block.columns.resize(end);
  }

  /// Calls `visit(feature, value)` in order, and `visit_hashed(feature among the hashed ones)`.
  template <class Visit, class VisitHashed>
  void for_each_feature(const double* cells, Visit visit, VisitHashed visit_hashed) const {
    Index first = 0;
    for (const CellRule& rule : encoding_->rules) {
      const double cell = *cells++;
      if (std::isnan(cell)) {
        if (rule.kind == CellRule::number || rule.kind == CellRule::time)
          visit_value(rule, cell, first, visit);
      } else if (rule.kind == CellRule::category) {
        const auto code = static_cast<Index>(cell);
        visit(first + (rule.places.empty() ? code : rule.places[code]), 1.0);
      } else if (rule.kind == CellRule::hashed) {
        const auto code = static_cast<std::int32_t>(cell);
        visit_hashed(code < 0 ? -1 - code : rule.places[code]);
      } else if (rule.kind != CellRule::nothing) {
        visit_value(rule, CellRule::cell_for(rule.cells, cell), first, visit);
      }
      first += rule.features;
    }
  }

  template <class Visit>
  static void visit_value(const CellRule& rule, double cell, Index first, Visit visit) {
    if (rule.kind == CellRule::number)
      return visit(first, rule.is_missing(cell) ? rule.fill : cell);
    const std::optional<TimeValue> time = TimeValue::of(cell, *rule.of_time, rule.rules);
    visit(first, time ? time->value : rule.fill);
    std::array<int, cycles.size()> places{};
    for (std::size_t at = 0; time && at < places.size(); ++at)
      places[at] = static_cast<std::uint8_t>(rule.part_places[time->parts[at]]);
    for (std::size_t at = 0; at < places.size(); ++at) {
      if (places[at] > 0) {
        visit(first + places[at], 1.0);
        continue;
      }
      for (const std::int8_t place : rule.averaged[at])
        visit(first + place, 1 / static_cast<double>(rule.averaged[at].size()));
    }
  }

  std::shared_ptr<RowSource> cells_;
  std::shared_ptr<RowSource> hashed_;
  std::shared_ptr<const CellEncoding> encoding_;
  Shape shape_;
  Index own_features_ = 0;
  Index most_row_values_ = 0;
};

}  // namespace

CellRule::CellRule(const Column& column, ReadingRules reading)
    : features(column.features()),
      fill(column.fill),
      placeholders(column.placeholders),
      rules(reading) {
  if (column.kind == ColumnKind::plain) kind = column.is_number() ? number : category;
  if (column.kind == ColumnKind::hashed) kind = hashed;
  if (!is_date_or_time(column.kind)) return;
  kind = time;
  of_time = std::make_shared<const Column>(column);
  for (int part = 0; part < time_parts; ++part) {
    const auto found = std::ranges::find(column.parts, name_of_part(part));
    part_places.push_back(static_cast<std::int8_t>(
        found == column.parts.end() ? 0 : 1 + (found - column.parts.begin())));
  }
  for (std::size_t at = 0; at < cycles.size() && column.averages_parts; ++at)
    for (int part = cycles[at].first; part < cycles[at].end; ++part)
      if (part_places[part] > 0) averaged[at].push_back(part_places[part]);
}

std::shared_ptr<RowSource> encode_cells(std::shared_ptr<RowStore> cells,
                                        std::shared_ptr<RowSource> hashed, CellEncoding encoding) {
  const auto is_plain = [](const CellRule& rule) {
    return rule.kind == CellRule::number && rule.cells.empty() && rule.placeholders.empty();
  };
  if (encoding.hash_bits == 0 && std::ranges::all_of(encoding.rules, is_plain)) {
    std::vector<double> fills(encoding.rules.size());
    std::ranges::transform(encoding.rules, fills.begin(), &CellRule::fill);
    if (!encoding.numbers_missing || cells->fill_missing(fills)) return cells;
  }
  return std::make_shared<EncodedSource>(std::move(cells), std::move(hashed),
                                         std::make_shared<const CellEncoding>(std::move(encoding)));
}

}  // namespace descend
