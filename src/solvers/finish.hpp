#pragma once

#include <vector>

#include "solvers/solver.hpp"
#include "solvers/stopping.hpp"

namespace descend {

/// About how many vectors as large as the weights the finish holds at once.
inline constexpr Index finish_vectors = 26;

class QuasiNewton;

/// The last of the stages below. `saved` is null unless it resumes.
std::unique_ptr<QuasiNewton> make_minimiser(const RowPasses& rows, const TrainingRows& some,
                                            const ObjectiveTerms& terms, const Goal& goal,
                                            WarmStart start, const SavedSolver* saved,
                                            const Monitor& monitor = {});

/// The stages that take a fit to its optimum by full-batch steps. See docs/finish.md. `some` are
/// all of the rows or a fair share, for samples. They must outlive the stages. `monitor` may be
/// empty.
std::vector<SolverStage> finish_stages(const RowPasses& rows, const TrainingRows& some,
                                       const ObjectiveTerms& terms, const Goal& goal,
                                       const Monitor& monitor);

}  // namespace descend
