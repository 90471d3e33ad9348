#pragma once

// What --vary asks for: a set of options for each combination of its values.

#include "descend/sweep.hpp"
#include "options/option.hpp"

namespace descend {

inline constexpr std::size_t most_variants = 12;

/// On the command line, a word OPTION=A begins a list and the words after it go on with it. As JSON
/// it is an object of lists.
Field<SweepOptions> vary_field();

/// With nothing varied there is one, which has no name. Throws InputError.
std::vector<Variant> variants_of(const SweepOptions& options);

}  // namespace descend
