#include "model/listed_form.hpp"

namespace descend {

bool may_be_listed(const Schema& schema) {
  return schema.features >= least_listed_width && may_leave_out_columns(schema);
}

void set_listed_coef(Model& model, std::span<const double> coef) {
  const Index width = model.schema.features;
  if (may_be_listed(model.schema)) {
    IndexSet known(width);
    for (const std::int32_t j : model.seen.features) known.insert(j);
    for (Index at = 0; at < std::ssize(coef); ++at)
      if (coef[at] != 0) known.insert(at % width);
    model.used_columns = map_if_few(model.schema, std::move(known));
  }
  model.coef = model.used_columns ? model.used_columns->gather(coef, 0)
                                  : std::vector(coef.begin(), coef.end());
}

void spread_coef(const Model& model, std::span<double> wide) {
  if (model.used_columns) return model.used_columns->scatter(model.coef, wide, 0);
  std::ranges::copy(model.coef, wide.begin());
}

Model widened(Model model) {
  if (!model.used_columns) return model;
  std::vector<double> wide(model.outputs() * model.schema.features);
  spread_coef(model, wide);
  model.coef = std::move(wide);
  model.used_columns = nullptr;
  return model;
}

}  // namespace descend
