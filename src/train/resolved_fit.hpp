#pragma once

#include <memory>

#include "checkpoint/checkpoint.hpp"
#include "prepare/validation.hpp"
#include "train/default_penalty.hpp"

namespace descend {

/// All that a fit knows before it has a device. Once made, it is only read.
// NOLINTNEXTLINE(bugprone-exception-escape): destroying a Json allocates.
struct ResolvedFit {
  /// `loaded` is checkpoint_to_resume(given), if the caller has it already. Data with fewer
  /// features than `least_mapped` keeps all its columns. Throws InputError.
  ResolvedFit(const Dataset& data, TrainOptions given,
              std::shared_ptr<const Checkpoint> loaded = nullptr,
              Index least_mapped = least_mapped_width);

  /// `finish` is on or off, and a warm start has the used columns. A search leaves `alpha` open.
  TrainOptions options;
  Json given_options;  ///< describe_options, before any was settled.
  std::shared_ptr<const Checkpoint> resumed;
  std::shared_ptr<const Checkpoint> resumed_search;  ///< In its place, if the search was under way.
  PenaltyPlan penalty;
  std::optional<ValidationRows> validation;
  MappedSchema schema;
  std::vector<std::string> text_labels;
  std::shared_ptr<const HashedNames> hashed_names;
  TargetCoding targets;
  Precision read_precision;  ///< As data_precision() gives it.
  Precision precision;       ///< Of the scaled rows.
  bool sgd;

  // These two are for a fit that is part of one with several targets.
  std::shared_ptr<RowSource> held_out;
  std::optional<std::vector<WildColumn>> wild;

  const Checkpoint* checkpoint() const { return resumed ? resumed.get() : resumed_search.get(); }
  bool began_in_format_1() const { return resumed && resumed->began_in_format_1; }
  ResolvedFit with_alpha(double alpha) const;
  bool has_several_targets() const { return !targets.each.empty(); }
};

/// Gives this rank its share of the machine, and the first rank's seed. Throws InputError if its
/// options differ from the first rank's in any way that matters. In one process it does nothing.
void agree_on_options(TrainOptions& options);

/// Null if the options name none. Only the first rank needs the file.
std::shared_ptr<const Checkpoint> checkpoint_to_resume(const TrainOptions& options);

/// data_precision(), given that checkpoint.
Precision precision_to_read(const TrainOptions& options, const Checkpoint* resumed);
Precision precision_for_finish(const RowSource& rows, Loss loss, Precision asked,
                               const Ranks& ranks);

}  // namespace descend
