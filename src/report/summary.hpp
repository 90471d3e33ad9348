#pragma once

// A fit as data, for `train --json` and for Python's `summary_` and `history_`.

#include "base/sealed_json.hpp"
#include "descend/train.hpp"

namespace descend {

/// What was read, chosen and reached. It leaves out the weights. See docs/files.md.
Json summary_to_json(const Fit& fit, const TrainOptions& options, const ReadSummary& read);

/// An array for each column, with an entry for each epoch. `validation_loss` is there only with
/// held-out rows, and `stage` only with several stages.
Json history_to_json(const Fit& fit);

/// The same as CSV, where the score goes by the name of its kind.
std::string history_csv(const Fit& fit);

}  // namespace descend
