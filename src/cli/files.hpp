#pragma once

#include "checkpoint/checkpoint.hpp"
#include "cli/arguments.hpp"
#include "descend/report.hpp"

namespace descend::cli {

/// Throws InputError if the shell has sent it to one of the inputs.
void check_standard_output(const Arguments& arguments);

/// Refuses an output that would replace an input or another output, and one that cannot be
/// written, before any time is spent. If -o names a folder, `in_folder` lists the files.
void check_outputs(const Arguments& arguments,
                   const std::vector<std::filesystem::path>& in_folder = {});

/// A command that is run again without --resume would otherwise destroy the work that it saved.
void set_unfinished_checkpoint_aside(const TrainOptions& options);

struct TrainingInput {
  Dataset data;
  TrainOptions options;  ///< With the order file read.
  std::shared_ptr<const Checkpoint> resumed;
};

/// It first checks `variants`, the options as the runs will have them.
TrainingInput read_training_input(const Arguments& arguments,
                                  std::span<const TrainOptions> variants);

inline TrainingInput read_training_input(const Arguments& arguments) {
  return read_training_input(arguments, {&arguments.train, 1});
}

/// Finds a fault in the --test file before training, not after.
void try_test_file(const Arguments& arguments, const Schema& schema);

/// Names the data, and scores the model, if there is one, on the --test file.
ReportContext report_context(const Arguments& arguments, const Model* model);

}  // namespace descend::cli
