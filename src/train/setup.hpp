#pragma once

#include <memory>
#include <optional>

#include "solvers/solver.hpp"
#include "train/plan.hpp"
#include "train/resolved_fit.hpp"

namespace descend {

/// How a fit with these options sets up its rows, unless it resumes. The arguments must outlive
/// the result.
Preparation usual_preparation(Backend& backend, const MappedSchema& schema,
                              const TargetCoding& targets, const TrainOptions& options);

/// On a CPU, full-batch steps are quicker on sparse rows if few values are not 0.
std::shared_ptr<RowSource> in_form_for_finish(const Backend& backend,
                                              std::shared_ptr<RowSource> rows,
                                              const TrainOptions& options);

/// describe_data, if the fit saves or resumes a checkpoint. Throws InputError if that is for other
/// data or options.
Json checked_fingerprint(Backend& backend, const RowSource& rows, const ResolvedFit& fit);

/// A fit that is ready for its first step: fresh, or where its checkpoint left it.
struct Setup {
  /// `fit` must outlive it. If that has a search, the plan waits for the next call.
  Setup(Backend& backend, std::shared_ptr<RowSource> rows, const ResolvedFit& fit,
        const BeforeScaling& before_scaling = {});

  void plan_for(const ResolvedFit& fit);

  Json data;  ///< describe_data, if the fit saves or resumes a checkpoint.
  Problem problem;
  Plan plan;
  std::optional<SavedSolver> resumed;
};

}  // namespace descend
