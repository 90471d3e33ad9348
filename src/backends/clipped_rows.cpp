#include "backends/clipped_rows.hpp"

#include "backends/row_scans.hpp"
#include "data/column_filler.hpp"
#include "data/forwarding_source.hpp"

namespace descend {
namespace {

std::vector<std::int32_t> columns_with_wild_zeros(const std::vector<WildColumn>& wild) {
  std::vector<std::int32_t> columns;
  for (const WildColumn& column : wild)
    if (column.least > 0 || column.most < 0) columns.push_back(column.feature);
  return columns;
}

class ClippedSource final : public ForwardingSource {
 public:
  ClippedSource(std::shared_ptr<RowSource> source, std::vector<WildColumn> wild)
      : ForwardingSource(std::move(source)),
        wild_(std::move(wild)),
        filler_(columns_with_wild_zeros(wild_), ForwardingSource::shape().features) {
    if (ForwardingSource::gpu_array() == nullptr || has_spoiled_fills(wild_)) return;
    bounds_.resize(ForwardingSource::shape().features);
    for (const WildColumn& column : wild_) bounds_[column.feature] = {column.least, column.most};
  }

  void read(Index first, Index count, RowBlock& block) const override {
    ForwardingSource::read(first, count, block);
    clip(block);
  }
  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    ForwardingSource::read_listed(rows, block);
    clip(block);
  }
  std::optional<MatrixView> view() const override { return std::nullopt; }
  /// Only tables have fills to mend, and the host holds those.
  const CudaArray* gpu_array() const override {
    return bounds_.empty() ? nullptr : ForwardingSource::gpu_array();
  }
  std::span<const Bounds> gpu_bounds() const override { return bounds_; }
  const GpuTargets* gpu_targets() const override { return inner().gpu_targets(); }
  const GpuTargetMatrix* gpu_target_matrix() const override { return inner().gpu_target_matrix(); }

 private:
  void clip(RowBlock& block) const {
    if (!block.starts.empty()) filler_.fill(block);
    for (Index row = 0; row < block.rows; ++row)
      for_listed_features(wild_, block, row, [](const WildColumn& column, double& value) {
        if (column.is_spoiled_fill(value)) value = column.fill;
        value = Bounds{column.least, column.most}.clip(value);
      });
  }

  std::vector<WildColumn> wild_;
  ColumnFiller filler_;
  std::vector<Bounds> bounds_;
};

}  // namespace

bool has_spoiled_fills(const std::vector<WildColumn>& wild) {
  return std::ranges::any_of(wild,
                             [](const WildColumn& each) { return each.spoiled_fill.has_value(); });
}

std::shared_ptr<RowSource> clipped(std::shared_ptr<RowSource> rows,
                                   const std::vector<WildColumn>& wild) {
  if (wild.empty()) return rows;
  return std::make_shared<ClippedSource>(std::move(rows), wild);
}

std::shared_ptr<RowSource> clipped(std::shared_ptr<RowSource> rows,
                                   std::span<const FeatureBounds> bounds) {
  std::vector<WildColumn> wild;
  for (const auto& [feature, least, most] : bounds) wild.push_back({feature, least, most});
  return clipped(std::move(rows), wild);
}

}  // namespace descend
