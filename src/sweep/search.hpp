#pragma once

#include <map>
#include <span>

#include "descend/sweep.hpp"
#include "prepare/problem.hpp"

namespace descend {

/// Decides which runs a sweep makes, in rounds. Each round follows from the results so far, and
/// never from their timing. See "Rates" in docs/sweep.md.
class SweepSearch {
 public:
  /// `sweep` has its options and variants, and must outlive it.
  SweepSearch(const Problem& problem, const Sweep& sweep);

  /// The first fold's next runs, with only their settings filled in, once `sweep` has been
  /// summarised. Each replaces any earlier run of the same settings. None when the search is over.
  std::vector<SweepRun> next_runs();

  /// What `train` would be given for a run, apart from the split.
  TrainOptions options_for(const Setting& setting, std::uint64_t seed) const;

  /// A guess, for one fold.
  Index expected_runs() const;

 private:
  /// One variant at one batch size.
  struct Line {
    TrainOptions options;
    Index steps = 0;            ///< Of a whole run.
    std::vector<double> rates;  ///< To begin with.
    bool searches = false;
    bool lengthened = false;
    bool waits = false;    ///< For the sizes on each side to show where to begin.
    int first_stride = 2;  ///< In rungs.
  };

  const Line& line_of(const Setting& setting) const;
  void begin(const Setting& setting, const Line& line);
  void want(const Setting& setting, std::uint64_t seed, Index stop_step);
  void want_rung(Setting setting, int rung, Index stop_step);
  void want_all_seeds(const Setting& setting, Index stop_step);
  void race(const BatchSummary& size);
  template <class Cost>
  std::optional<Setting> climb(Cost cost_of);
  void begin_between();
  void lengthen();

  const Sweep& sweep_;
  double row_nonzeros_ = 0;
  LossFunction loss_;
  std::map<std::pair<int, Index>, Line> lines_;
  std::vector<SweepRun> wanted_;
};

}  // namespace descend
