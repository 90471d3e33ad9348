#pragma once

// Every option, once: its names, its check, its help and whether files hold it. Its default is
// that of the struct's member. The program, Python, checkpoints and printed commands go by these.

#include "descend/dataset.hpp"
#include "descend/sweep.hpp"
#include "options/option.hpp"

namespace descend {

/// The most rows that a run may visit, so that positions stay within 64 bits.
inline constexpr std::int64_t most_visits = std::int64_t{1} << 60;

const OptionTable<TrainOptions>& train_option_table();

/// All but SweepOptions::train.
const OptionTable<SweepOptions>& sweep_option_table();

/// All but the threads, memory and precision, which reading takes from the training options.
const OptionTable<ReadOptions>& read_option_table();

}  // namespace descend
