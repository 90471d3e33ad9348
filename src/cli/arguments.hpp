#pragma once

#include <filesystem>
#include <optional>

#include "descend/dataset.hpp"
#include "descend/generate.hpp"
#include "descend/sweep.hpp"

namespace descend::cli {

struct Arguments;

/// A command returns the exit status.
using Command = int (*)(const Arguments&);

struct Arguments {
  Command command = nullptr;
  std::vector<std::filesystem::path> data;  ///< Only training takes several.
  std::filesystem::path model;
  std::filesystem::path output;
  std::filesystem::path test;
  std::filesystem::path test_labels;
  std::filesystem::path validation;
  std::filesystem::path validation_labels;
  std::filesystem::path history;
  std::filesystem::path report;
  std::filesystem::path order;
  std::vector<std::filesystem::path> histories;
  ReadOptions read;
  TrainOptions train;
  SweepOptions sweep;  ///< All but its `train`.
  GenerateOptions generate;
  bool proba = false;
  bool quick = false;
  bool json = false;
  bool quiet = false;
};

inline constexpr const char* distributed_flag = "--distributed";

/// None if the help or the version was asked for, and has been printed. Throws InputError.
std::optional<Arguments> parse_arguments(int argc, char** argv, const Communicator& ranks);

int run_train(const Arguments& arguments);
int run_predict(const Arguments& arguments);
int run_evaluate(const Arguments& arguments);
int run_export(const Arguments& arguments);
int run_sweep(const Arguments& arguments);
int run_plot(const Arguments& arguments);
int run_verify(const Arguments& arguments);
int run_bench(const Arguments& arguments);
int run_generate(const Arguments& arguments);
int run_devices(const Arguments& arguments);

}  // namespace descend::cli
