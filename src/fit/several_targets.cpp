#include "data/several_targets.hpp"
#include "fit/fit.hpp"
#include "model/listed_form.hpp"

namespace descend {

Fit train_one_by_one(const Dataset& data, const TrainOptions& options, const Observer& observer) {
  Fit all;
  for (int target = 0; target < data.schema().target_count(); ++target) {
    TrainOptions own = options;
    if (options.validation)
      own.validation = std::make_shared<Dataset>(rows_of_target(*options.validation, target));
    own.score = false;
    const Fit fit = train(rows_of_target(data, target), own, observer);
    if (target == 0) {
      all = fit;
      all.validation.reset();
      all.alpha_search.reset();
      all.model.schema.target.reset();
      all.model.schema.targets = data.schema().targets;
    } else {
      all.model.coef.insert(all.model.coef.end(), fit.model.coef.begin(), fit.model.coef.end());
      all.model.intercept.push_back(fit.model.intercept.front());
    }
    all.targets.push_back({fit.rows, fit.choices.alpha, fit.passes, fit.stop_reason, fit.gap});
  }
  if (options.score) all.train = all.model.evaluate(data);
  if (options.validation) all.validation = all.model.evaluate(*options.validation);
  return all;
}

}  // namespace descend
