#include "train/largest_weights.hpp"

#include "data/hashed_names.hpp"
#include "model/listed_form.hpp"

namespace descend {

std::map<std::int32_t, std::string> names_of_largest(const HashedNames& names, const Model& model) {
  constexpr Index names_of_each_kind = 500;  // The other weights go by their hash.
  const Schema& schema = model.schema;
  const Index width = listed_features(model);
  const auto feature_of = [&](Index at) { return column_at(model.used_columns, at % width); };
  IndexSet wanted(Index{1} << schema.hash_bits);
  const auto want_largest = [&](const auto& value_at) {
    for (const Index at : largest_first(std::ssize(model.coef), value_at, names_of_each_kind))
      if (const Index hash = feature_of(at) - schema.first_hashed_feature(); hash >= 0)
        wanted.insert(hash);
  };
  want_largest([&](Index at) { return model.coef[at]; });

  std::vector<double> deviations(schema.features);
  for (std::size_t at = 0; at < model.seen.features.size(); ++at)
    deviations[model.seen.features[at]] = model.seen.deviations[at];
  want_largest([&](Index at) { return model.coef[at] * deviations[feature_of(at)]; });

  std::map<std::int32_t, std::string> largest = schema.hashed_names;
  names.for_each([&](std::int32_t hash, std::string_view name) {
    if (wanted.contains(hash)) largest.emplace(hash, name);
  });
  return largest;
}

std::string WeightNamer::operator()(Index at) const {
  const auto& [input, columns] = schema;
  const Index width = (columns ? columns->set.size() : input.features) + 1;
  const Index feature = column_at(columns, at % width);
  std::string text = input.feature_name(feature);
  if (hashed_names != nullptr)
    hashed_names->for_each([&, wanted = feature - input.first_hashed_feature()](
                               std::int32_t hash, std::string_view name) {
      if (hash == wanted) text = name;
    });
  if (!input.targets.empty()) return text + " → " + input.targets[at / width].name;
  return classes.size() > 2 ? text + " → " + classes[at / width] : text;
}

}  // namespace descend
