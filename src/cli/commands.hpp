#pragma once

#include "cli/arguments.hpp"

namespace descend::cli {

int run_train(const Arguments& arguments);
int run_predict(const Arguments& arguments);
int run_evaluate(const Arguments& arguments);
int run_sweep(const Arguments& arguments);
int run_plot(const Arguments& arguments);
int run_verify(const Arguments& arguments);
int run_bench(const Arguments& arguments);
int run_generate(const Arguments& arguments);
int run_devices(const Arguments& arguments);

}  // namespace descend::cli
