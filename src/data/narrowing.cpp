#include "data/narrowing.hpp"

#include "data/blocks.hpp"
#include "data/forwarding_source.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

class NarrowedSource final : public ForwardingSource {
 public:
  NarrowedSource(std::shared_ptr<RowSource> rows, std::shared_ptr<const KeptFeatures> kept)
      : ForwardingSource(std::move(rows)), kept_(std::move(kept)) {}

  Shape shape() const override {
    Shape shape = ForwardingSource::shape();
    shape.features = kept_->set.size();
    shape.stored_values = std::min(shape.stored_values, shape.rows * shape.features);
    return shape;
  }

  void read(Index first, Index count, RowBlock& block) const override {
    ForwardingSource::read(first, count, block);
    narrow(block);
  }

  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    ForwardingSource::read_listed(rows, block);
    narrow(block);
  }

  std::optional<MatrixView> view() const override { return std::nullopt; }

 private:
  void narrow(RowBlock& block) const {
    block.features = kept_->set.size();
    if (block.starts.empty()) {
      block.values = kept_->gather(block.values, 0);
      return;
    }
    Index to = 0;
    for (Index row = 0, from = 0; row < block.rows; block.starts[++row] = to) {
      for (; from < block.starts[row + 1]; ++from) {
        if (!kept_->set.contains(block.columns[from])) continue;
        block.columns[to] = static_cast<std::int32_t>(kept_->set.place_of(block.columns[from]));
        block.values[to++] = block.values[from];
      }
    }
    block.columns.resize(to);
    block.values.resize(to);
  }

  std::shared_ptr<const KeptFeatures> kept_;
};

std::optional<IndexSet> features_up_to(const RowSource& rows, Index most) {
  const RowSource::Shape shape = rows.shape();
  IndexSet features(shape.features);
  RowBlock spare;
  const Index block_rows = rows_in_cache(shape.values_per_row());
  for (Index first = 0, found = 0; first < shape.rows; first += block_rows) {
    const MatrixView block =
        view_or_read(rows, first, std::min(block_rows, shape.rows - first), spare);
    for (Index at = block.starts[0]; at < block.starts[block.rows]; ++at) {
      found += !features.contains(block.columns[at]);
      features.insert(block.columns[at]);
    }
    if (found > most) return std::nullopt;
  }
  return features;
}

IndexSet set_of_occurring(const Schema& narrow) {
  IndexSet features(narrow.all_features);
  for (const std::int32_t j : narrow.occurring) features.insert(j);
  return features;
}

}  // namespace

IndexSet occurring_features(const RowSource& rows) {
  return features_up_to(rows, rows.shape().features).value();
}

std::optional<IndexSet> few_occurring_features(const RowSource& rows, const Ranks& ranks) {
  std::optional<IndexSet> features = features_up_to(rows, rows.shape().features / 2);
  if (ranks.any(!features)) return std::nullopt;
  if (features && ranks.are_several())
    for (const std::int32_t j : joined(ranks, features->members())) features->insert(j);
  return features;
}

void insert_nonzero_features(std::span<const double> weights, Index features, IndexSet& set) {
  for (; !weights.empty(); weights = weights.subspan(features + 1))
    for (Index j = 0; j < features; ++j)
      if (weights[j] != 0) set.insert(j);
}

KeptFeatures::KeptFeatures(IndexSet features, Index width)
    : set(std::move(features)), list(set.members()), width(width) {
  if (list.empty()) set.insert(list.emplace_back(0));
  set.count();
}

KeptFeatures::KeptFeatures(const Schema& narrow)
    : KeptFeatures(set_of_occurring(narrow), narrow.all_features) {}

std::vector<double> KeptFeatures::gather(std::span<const double> wide, int extra) const {
  std::vector<double> narrow;
  for (; !wide.empty(); wide = wide.subspan(width + extra)) {
    for (const std::int32_t j : list) narrow.push_back(wide[j]);
    for (const double more : wide.subspan(width, extra)) narrow.push_back(more);
  }
  return narrow;
}

void KeptFeatures::scatter(std::span<const double> narrow, std::span<double> wide,
                           int extra) const {
  for (auto from = narrow.begin(); !wide.empty(); wide = wide.subspan(width + extra)) {
    for (const std::int32_t j : list) wide[j] = *from++;
    for (double& more : wide.subspan(width, extra)) more = *from++;
  }
}

std::shared_ptr<RowSource> narrowed(std::shared_ptr<RowSource> rows,
                                    std::shared_ptr<const KeptFeatures> kept) {
  return std::make_shared<NarrowedSource>(std::move(rows), std::move(kept));
}

Dataset narrowed(const Dataset& data, const std::shared_ptr<const KeptFeatures>& kept) {
  return {narrowed(data.source(), kept), narrowed(data.schema(), *kept), data.text_labels(),
          data.summary()};
}

Schema narrowed(Schema schema, const KeptFeatures& kept) {
  schema.all_features = kept.width;
  schema.features = kept.set.size();
  schema.occurring = kept.list;
  return schema;
}

Schema widened(Schema schema) {
  if (schema.is_narrowed()) schema.features = std::exchange(schema.all_features, 0);
  schema.occurring = {};
  return schema;
}

}  // namespace descend
