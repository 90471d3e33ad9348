#include "model/listed_form.hpp"

#include "data/narrowing.hpp"

namespace descend {

void set_listed_coef(Model& model, std::span<const double> coef) {
  const Schema& schema = model.schema;
  const Index width = schema.features;
  if (width >= least_listed_width && may_narrow(schema)) {
    IndexSet known(width);
    insert_named_features(schema, known);
    for (const std::int32_t j : model.seen.features) known.insert(j);
    for (Index at = 0; at < std::ssize(coef); ++at)
      if (coef[at] != 0) known.insert(at % width);
    if (const KeptFeatures kept(std::move(known), width);
        is_worth_narrowing(kept.set.size(), width)) {
      model.coef = kept.gather(coef, 0);
      model.schema = narrowed(schema, kept);
      return;
    }
  }
  model.coef = {coef.begin(), coef.end()};
}

void spread_coef(const Model& model, std::span<double> wide) {
  if (model.schema.is_narrowed()) return KeptFeatures(model.schema).scatter(model.coef, wide, 0);
  std::ranges::copy(model.coef, wide.begin());
}

Model widened(Model model) {
  if (!model.schema.is_narrowed()) return model;
  std::vector<double> wide(model.outputs() * model.schema.all_features);
  spread_coef(model, wide);
  model.coef = std::move(wide);
  model.schema = widened(std::move(model.schema));
  return model;
}

}  // namespace descend
