#include "data/shares.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/refusal.hpp"
#include "data/array_source.hpp"
#include "data/forwarding_source.hpp"
#include "data/several_targets.hpp"
#include "data/subset.hpp"
#include "data/text/hashing.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

class ReshapedSource final : public ForwardingSource {
 public:
  ReshapedSource(std::shared_ptr<RowSource> source, const Shape& shape)
      : ForwardingSource(std::move(source)), shape_(shape) {}

  Shape shape() const override { return shape_; }

  std::shared_ptr<RowSource> unrounded() const override {
    std::shared_ptr<RowSource> rows = inner().unrounded();
    Shape shape = shape_;
    shape.rounded = false;
    return rows ? std::make_shared<ReshapedSource>(std::move(rows), shape) : nullptr;
  }

 private:
  Shape shape_;
};

struct ShareForm {
  RowSource::Shape shape;
  std::uint64_t names = 0;  ///< A hash of what the features and the labels stand for.
};

std::uint64_t hash_of_names(const Dataset& data) {
  std::uint64_t hash = 0;
  for (const Column& column : data.schema().columns) {
    hash = hash_text(column.name, hash);
    for (const std::string& category : column.categories) hash = hash_text(category, hash);
  }
  for (const Column& target : data.schema().targets) hash = hash_text(target.name, hash);
  for (const std::string& label : data.text_labels()) hash = hash_text(label, hash);
  return hash;
}

void require_like(const ShareForm& own, const ShareForm& first, Index first_rank) {
  if (own.shape.rows == 0) return;
  const auto require = [&](bool same, std::string_view difference) {
    if (!same) refuse("its rows differ from rank {}'s: {}", first_rank, difference);
  };
  require(own.shape.features == first.shape.features,
          fmt::format("they have {} features, not {}", own.shape.features, first.shape.features));
  require(own.names == first.names, "they have other columns, categories or classes");
  require(own.shape.sparse == first.shape.sparse, "only one of the two is sparse");
  require(own.shape.has_targets == first.shape.has_targets, "only one of the two has targets");
  require(own.shape.has_sample_weights == first.shape.has_sample_weights,
          "only one of the two has sample weights");
  require(own.shape.has_groups == first.shape.has_groups, "only one of the two has groups");
}

}  // namespace

Dataset like_other_shares(Dataset data, const Ranks& ranks) {
  if (!ranks.are_several()) return data;
  const ShareForm own{data.source()->shape(), hash_of_names(data)};
  const std::vector<ShareForm> forms = ranks.gather(own);
  const auto first = std::ranges::find_if(forms, [](auto& form) { return form.shape.rows > 0; });
  if (first == forms.end()) refuse("no rank has any rows to train on");
  ranks.together([&] { require_like(own, *first, first - forms.begin()); });
  if (own.shape.rows > 0 && !own.shape.sparse) return data;

  // Whether scaled rows are sparse goes by their mean count of values.
  RowSource::Shape all;
  for (const ShareForm& form : forms) {
    all.rows += form.shape.rows;
    all.stored_values += form.shape.stored_values;
  }
  RowSource::Shape shape = own.shape.rows > 0 ? own.shape : first->shape;
  shape.rows = own.shape.rows;
  shape.stored_values = shape.rows * all.values_per_row();
  Schema schema = data.schema();
  schema.features = shape.features;
  return {std::make_shared<ReshapedSource>(data.source(), shape), std::move(schema),
          data.text_labels(), data.summary()};
}

Dataset sample_of_all(const Dataset& data, Index count, const Ranks& ranks) {
  const std::shared_ptr<RowSource> own = sample_rows(data.source(), count, ranks);
  LabelBlock labels;
  if (own->shape().rows > 0) own->read_labels(0, own->shape().rows, labels);
  const auto owning = [](RowBlock block) {
    const auto kept = std::make_shared<const RowBlock>(std::move(block));
    return std::make_shared<ArraySource>(kept->view(), std::span<const double>(),
                                         std::span<const double>(), kept);
  };
  RowBlock features = read_sample(*data.source(), count, ranks);
  RowBlock targets{features.rows, data.schema().target_count(),
                   joined(ranks, std::move(labels.targets))};
  return {with_targets(owning(std::move(features)), owning(std::move(targets))), data.schema(),
          data.text_labels(), data.summary()};
}

}  // namespace descend
