#include "train/largest_weights.hpp"

#include "data/hashed_names.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

constexpr Index names_of_each_kind = 500;

/// Below 0 for a feature that is not hashed.
Index hash_of_feature(const Schema& schema, Index feature) {
  return (schema.is_narrowed() ? schema.occurring[feature] : feature) -
         schema.first_hashed_feature();
}

}  // namespace

void name_largest_hashed(const HashedNames& names, Model& model, const Ranks& ranks) {
  Schema& schema = model.schema;
  IndexSet wanted(Index{1} << schema.hash_bits);
  const auto want_largest = [&](std::span<const double> values) {
    for (const Index at : largest_first(values, names_of_each_kind))
      if (const Index hash = hash_of_feature(schema, at % schema.features); hash >= 0)
        wanted.insert(hash);
  };
  want_largest(model.coef);

  std::vector<double> deviations(std::max(schema.features, schema.all_features));
  for (std::size_t at = 0; at < model.seen.features.size(); ++at)
    deviations[model.seen.features[at]] = model.seen.deviations[at];
  std::vector<double> effects = model.coef;
  for (Index at = 0; at < std::ssize(effects); ++at)
    effects[at] *=
        deviations[hash_of_feature(schema, at % schema.features) + schema.first_hashed_feature()];
  want_largest(effects);

  names.for_each([&](std::int32_t hash, std::string_view name) {
    if (wanted.contains(hash)) schema.hashed_names.emplace(hash, name);
  });
  for (auto& of_rank : gather_from_all(ranks, std::exchange(schema.hashed_names, {})))
    schema.hashed_names.merge(of_rank);
}

std::string WeightNamer::operator()(Index at) const {
  const Index width = schema.features + 1;
  std::string text = schema.feature_name(at % width);
  if (hashed_names != nullptr)
    hashed_names->for_each([&, wanted = hash_of_feature(schema, at % width)](
                               std::int32_t hash, std::string_view name) {
      if (hash == wanted) text = name;
    });
  return classes.size() > 2 ? text + " → " + classes[at / width] : text;
}

}  // namespace descend
