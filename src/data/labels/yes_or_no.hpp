#pragma once

// One of several targets that is a label with two spellings. They become 0 and 1.

#include <optional>
#include <string>
#include <vector>

#include "data/columns/context.hpp"
#include "data/columns/vocabulary.hpp"

namespace descend {

/// The spellings of no and yes, and the place of each word among them. Of two words that are no
/// answers, such as cat and dog, the later is yes. Throws InputError if there are more or fewer.
Vocabulary::Sorted two_classes_of(const Vocabulary& words, const ColumnContext& column);

/// What a word of a later file means, given training's `spellings`, if it had any.
std::optional<bool> answer_among(std::string_view word, const std::vector<std::string>& spellings);

}  // namespace descend
