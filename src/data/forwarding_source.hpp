#pragma once

#include <memory>
#include <utility>

#include "data/row_source.hpp"

namespace descend {

/// Another source as it is. A class derived from it overrides what it changes.
class ForwardingSource : public RowSource {
 public:
  explicit ForwardingSource(std::shared_ptr<RowSource> source) : source_(std::move(source)) {}

  Shape shape() const override { return source_->shape(); }
  void read(Index first, Index count, RowBlock& block) const override {
    source_->read(first, count, block);
  }
  void read_listed(std::span<const Index> rows, RowBlock& block) const override {
    source_->read_listed(rows, block);
  }
  void read_labels(Index first, Index count, LabelBlock& block) const override {
    source_->read_labels(first, count, block);
  }
  std::optional<MatrixView> view() const override { return source_->view(); }
  const CudaArray* gpu_array() const override { return source_->gpu_array(); }
  std::span<const Bounds> gpu_bounds() const override { return source_->gpu_bounds(); }
  void locate(std::span<Index> rows) const override { source_->locate(rows); }
  void release_before(Index end) override {
    if (source_.use_count() == 1) source_->release_before(end);
  }

 protected:
  const RowSource& inner() const { return *source_; }

 private:
  std::shared_ptr<RowSource> source_;
};

}  // namespace descend
