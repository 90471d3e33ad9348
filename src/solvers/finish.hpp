#pragma once

#include <vector>

#include "solvers/goal.hpp"
#include "solvers/objective.hpp"
#include "solvers/solver.hpp"
#include "solvers/weight_memory.hpp"

namespace descend {

/// The stages below that are on all the rows and the fit's own loss, as one solver. `saved` is null
/// unless it resumes.
std::unique_ptr<Solver> make_minimiser(const RowPasses& rows, const TrainingRows& some,
                                       const ObjectiveTerms& terms, const Goal& goal,
                                       const WarmStart& start, const SavedSolver* saved,
                                       const Monitor& monitor = {});

/// The stages that take a fit to its optimum. See docs/finish.md. `some` are
/// all of the rows or a fair share, for samples. They must outlive the stages. `monitor` may be
/// empty.
std::vector<SolverStage> finish_stages(const RowPasses& rows, const TrainingRows& some,
                                       const ObjectiveTerms& terms, const Goal& goal,
                                       const Monitor& monitor);

}  // namespace descend
