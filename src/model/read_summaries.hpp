#pragma once

#include "descend/dataset.hpp"

namespace descend {

/// Adds what reading had to mend in one more piece of a file.
inline void add_to(ReadSummary& all, const ReadSummary& piece) {
  all.notes.insert(all.notes.end(), piece.notes.begin(), piece.notes.end());
  all.missing_values += piece.missing_values;
  all.unseen_categories += piece.unseen_categories;
}

}  // namespace descend
