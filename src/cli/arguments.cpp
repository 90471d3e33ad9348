// The command line. This is the only file that includes CLI11, which is slow to compile.

#include "cli/arguments.hpp"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "base/refusal.hpp"
#include "math/loss.hpp"
#include "options/steering.hpp"
#include "options/table.hpp"
#include "options/values.hpp"

namespace descend::cli {
namespace {

template <class Options>
std::string help_of(const Option<Options>& option) {
  std::string help = option.help;
  if (!option.field.choices.empty())
    help += fmt::format(": {}", fmt::join(option.field.choices, ", "));
  const Json usual = option.default_value();
  const bool has_default = usual.is_number() || (usual.is_string() && !word_of(usual).empty());
  if (has_default && !help.ends_with(']')) help += fmt::format(" [{}]", word_of(usual));
  return help;
}

/// Adds options to a command, under a heading.
class Group {
 public:
  Group(CLI::App* command, std::string heading) : command_(command), heading_(std::move(heading)) {}

  /// A list takes commas, and may be repeated. Of most other options the last value counts.
  template <class Options>
  CLI::Option* add(const Option<Options>& option, Options& options) {
    const std::string flag = "--" + option.flag();
    const auto take = [option, &options](const std::string& word) {
      option.field.parse(options, word, option.name);
    };
    if (option.is_switch()) {
      const auto turn = [=] { take(option.is_on_by_default() ? "false" : "true"); };
      return command_->add_flag_callback(flag, turn, option.help)->group(heading_);
    }
    if (!option.field.is_list) return single(flag, option.field.placeholder, help_of(option), take);
    const auto take_each = [=](const std::vector<std::string>& words) {
      if (words.empty()) take("");
      for (const std::string& word : words) take(word);
    };
    return command_->add_option_function<std::vector<std::string>>(flag, take_each, option.help)
        ->option_text(option.field.placeholder == "COLUMN" ? "COLUMN,COLUMN"
                                                           : option.field.placeholder)
        ->group(heading_)
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  CLI::Option* path(const std::string& names, const std::string& placeholder,
                    std::filesystem::path& path, const std::string& help) {
    return single(names, placeholder, help, [names, &path](const std::string& word) {
      if (word.empty()) throw InputError(names + " cannot be empty");
      path = word;
    });
  }

  CLI::Option* data(std::vector<std::filesystem::path>& paths, bool several,
                    const std::string& help) {
    const auto take = [&paths](const std::vector<std::string>& words) {
      if (std::ranges::count(words, "") > 0) refuse("DATA cannot be empty");
      paths.assign(words.begin(), words.end());
    };
    return command_->add_option_function<std::vector<std::string>>("DATA", take, help)
        ->type_name("")
        ->group(heading_)
        ->expected(1, several ? -1 : 1)
        ->allow_extra_args(several);
  }

  void flag(const std::string& name, bool& value, const std::string& help) {
    command_
        ->add_flag_callback(
            name, [&value] { value = true; }, help)
        ->group(heading_);
  }

 private:
  CLI::Option* single(const std::string& names, const std::string& placeholder,
                      const std::string& help,
                      const std::function<void(const std::string&)>& take) {
    CLI::Option* option =
        command_->add_option_function<std::string>(names, take, help)->type_name(placeholder);
    // With only the last of these, one that was meant as a target would become a feature.
    if (names == "--target" || names == "--labels")
      return option->group(heading_)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->each([names,
                  seen = std::make_shared<std::optional<std::string>>()](const std::string& word) {
            if (std::exchange(*seen, word).value_or(word) != word)
              refuse("{} is given twice. Several targets go in one {}.", names,
                     names == "--target" ? say("list, as in --target={}", "A,B") : say("file"));
          });
    return option->group(heading_)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  CLI::App* command_;
  std::string heading_;
};

/// Adds a table's options that have this heading, but for those that the command has already.
template <class Options>
void add_options(CLI::App* command, const OptionTable<Options>& table, Heading heading,
                 Options& options) {
  for (const Option<Options>& option : table)
    if (option.heading == heading && command->get_option_no_throw("--" + option.flag()) == nullptr)
      Group(command, name(heading)).add(option, options);
}

void add_reading_options(CLI::App* command, Arguments& to) {
  add_options(command, read_option_table(), Heading::reading, to.read);
  add_options(command, train_option_table(), Heading::reading, to.train);
  Group(command, name(Heading::reading)).flag("--quiet", to.quiet, "Show no progress");
}

void add_training_options(CLI::App* command, Arguments& to) {
  add_options(command, read_option_table(), Heading::files, to.read);
  add_options(command, read_option_table(), Heading::columns, to.read);
  add_reading_options(command, to);
  add_options(command, train_option_table(), Heading::objective, to.train);
  add_options(command, train_option_table(), Heading::steps, to.train);
  Group(command, name(Heading::steps))
      .path("--order", "FILE", to.order, "Replay 0-based row numbers, one a line");
  add_options(command, train_option_table(), Heading::device, to.train);
}

const Option<TrainOptions>& train_option(const char* name) {
  return *std::ranges::find(train_option_table(), name, &Option<TrainOptions>::name);
}

constexpr const char* data_help =
    "CSV, TSV, LIBSVM, .npy, or FILE:NAME in .safetensors or .npz; may be .gz or .zst; - is "
    "standard input";

CLI::App* add_command(CLI::App& app, Arguments& to, const std::string& name, Command command,
                      const std::string& help) {
  return app.add_subcommand(name, help)->callback([&to, command] { to.command = command; });
}

/// A file to score, and the option for its labels.
void add_second_file(Group& files, const std::string& option, std::filesystem::path& data,
                     std::filesystem::path& labels, const std::string& help) {
  CLI::Option* file = files.path(option, "FILE", data, help);
  files.path(option + "-labels", "FILE", labels, "Its targets, in a file of their own")
      ->needs(file);
}

void add_train(CLI::App& app, Arguments& to) {
  CLI::App* command = add_command(app, to, "train", run_train, "Fit a model");
  Group files(command, "Files");
  files.data(to.data, true, data_help)->required();
  files.path("-o,--output", "MODEL", to.output, "Save the model");
  add_second_file(files, "--test", to.test, to.test_labels, "Score a second file");
  add_second_file(files, "--validation", to.validation, to.validation_labels,
                  "Choose the strength, or stop early, on this file");
  files.path("--history", "FILE", to.history, "Write CSV with a row an epoch");
  files.path("--report", "FILE", to.report, "Write HTML with plots");
  add_options(command, train_option_table(), Heading::files, to.train);
  files.flag("--json", to.json, "Print one JSON object");
  add_options(command, train_option_table(), Heading::finish, to.train);
  add_training_options(command, to);
  // main() has acted on it already.
  command->add_flag(distributed_flag)
      ->description("Train together with the other ranks of mpirun or srun")
      ->disable_flag_override()
      ->group(name(Heading::ranks));
  add_options(command, train_option_table(), Heading::ranks, to.train);
}

/// An option of the steps asks for plain SGD even if it is given its default.
void note_steering(const CLI::App& command, TrainOptions& options) {
  if (options.finish != FinishMode::automatic || steers(options)) return;
  for (const char* name : steering_options)
    if (command.count(std::string("--") + name) > 0) options.finish = FinishMode::off;
}

void add_sweep(CLI::App& app, Arguments& to) {
  CLI::App* command =
      add_command(app, to, "sweep", run_sweep, "Compare batch sizes, each at its best rate");
  Group files(command, "Files");
  files.data(to.data, true, data_help)->required();
  files.path("-o,--output", "DIR", to.output, "For report.html, runs.csv and best.json")
      ->required();
  add_second_file(files, "--test", to.test, to.test_labels,
                  "Score the best model on a second file");
  files.flag("--json", to.json, "Print one JSON object");
  add_options(command, sweep_option_table(), Heading::sweep, to.sweep);
  add_training_options(command, to);
}

void add_plot(CLI::App& app, Arguments& to) {
  CLI::App* command = add_command(app, to, "plot", run_plot, "Draw the loss curves of some runs");
  command->add_option("HISTORY", to.histories, "Files written by train --history")->required();
  Group(command, "Files").path("-o,--output", "FILE", to.output, "An .svg file")->required();
}

Group add_model_command(CLI::App* command, Arguments& to) {
  Group files(command, "Files");
  files.path("MODEL", "", to.model, "A model saved by train")->required();
  files.data(to.data, false, data_help)->required();
  add_reading_options(command, to);
  Group(command, name(Heading::device))
      .add(train_option("device"), to.train)
      ->description("cpu, cuda, cuda:N or reference [cpu]");
  return files;
}

void add_predict_and_evaluate(CLI::App& app, Arguments& to) {
  Group predict = add_model_command(
      add_command(app, to, "predict", run_predict, "Write a prediction for each row"), to);
  predict.path("-o,--output", "FILE", to.output, "Where to write the CSV [standard output]");
  predict.add(*std::ranges::find(read_option_table(), "keep", &Option<ReadOptions>::name), to.read);
  predict.flag("--proba", to.proba, "Add each class's or label's probability");
  CLI::App* evaluate =
      add_command(app, to, "evaluate", run_evaluate, "Score a model on labelled data");
  add_model_command(evaluate, to).flag("--json", to.json, "Print one JSON object");
  add_options(evaluate, read_option_table(), Heading::files, to.read);
}

void add_export(CLI::App& app, Arguments& to) {
  Group files(add_command(app, to, "export", run_export, "Write a model's weights for PyTorch"),
              "Files");
  files.path("MODEL", "", to.model, "A model saved by train")->required();
  files.path("-o,--output", "FILE", to.output, "A .safetensors file, for torch.nn.Linear")
      ->required();
}

void add_verify(CLI::App& app, Arguments& to) {
  CLI::App* command =
      add_command(app, to, "verify", run_verify, "Hold a device against the reference");
  Group job(command, "Job");
  job.data(to.data, true, "Check training on this file [a built-in grid of jobs]");
  job.flag("--quick", to.quick, "Use a small grid, for running under sanitizers");
  job.flag("--json", to.json, "Print one JSON object");
  add_training_options(command, to);
}

void add_bench(CLI::App& app, Arguments& to) {
  CLI::App* command =
      add_command(app, to, "bench", run_bench, "Time and check each GPU kernel, beside the CPU");
  Group files(command, "Files");
  files.path("-o,--output", "DIR", to.output, "For report.html and results.json")->required();
  files.flag("--json", to.json, "Print results.json");
  files.flag("--quiet", to.quiet, "Show no progress");
  Group device(command, name(Heading::device));
  device.add(train_option("device"), to.train)
      ->description("auto, cpu, cuda or cuda:N [auto: the first GPU, if there is one]");
  device.add(train_option("threads"), to.train);
  device.flag("--quick", to.quick, "Time fewer jobs, in under 15 seconds");
}

void add_generate(CLI::App& app, Arguments& to) {
  Group group(add_command(app, to, "generate", run_generate, "Write seeded synthetic data"),
              "Data");
  using T = GenerateOptions;
  const auto add = [&](const char* name, const Field<T>& member, const char* help) {
    return group.add(Option<T>{.name = name, .field = member, .help = help}, to.generate);
  };
  add("rows", field(&T::rows), "")->description("Rows")->required();
  add("features", field(&T::features), "")->description("Features")->required();
  group.path("-o,--output", "FILE", to.output, "A .csv, .npy or .svm file")->required();
  add("classes", field(&T::classes), "Classes; 0 for a numeric target");
  add("nonzeros", field(&T::nonzeros), "Non-zeros in each row; 0 for dense rows");
  add("noise", field(&T::noise), "Deviation of the noise, beside a signal of 1");
  add("spectrum", field(&T::spectrum), "The covariance has eigenvalues i^-X, in a random basis");
  add("seed", field(&T::seed), "Seed of the rows");
  add("precision", field(&T::precision), "Precision of the numbers");
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv, const Communicator& ranks) {
  Arguments arguments;
  arguments.read.communicator = arguments.train.communicator = ranks;
  CLI::App app("Trains linear models by minibatch SGD, on NVIDIA GPUs and on CPUs.", "descend");
  app.set_version_flag("--version", "descend " DESCEND_VERSION);
  app.require_subcommand(0, 1);
  add_train(app, arguments);
  add_predict_and_evaluate(app, arguments);
  add_export(app, arguments);
  add_sweep(app, arguments);
  add_plot(app, arguments);
  add_verify(app, arguments);
  add_bench(app, arguments);
  add_generate(app, arguments);
  Group(add_command(app, arguments, "devices", run_devices, "List what can run here, or why not"),
        "Output")
      .flag("--json", arguments.json, "Print one JSON object");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (ranks.rank() == 0) app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse("{}. See --help.", error.what());
  }
  if (arguments.command == nullptr) throw InputError("a command is needed.\n\n" + app.help());
  note_steering(*app.get_subcommand("train"), arguments.train);
  arguments.quiet |= ranks.rank() > 0;
  arguments.read.threads = arguments.train.threads;
  arguments.read.memory = arguments.train.memory;
  arguments.read.target_range = target_range(loss_function(arguments.train.loss, arguments.train));
  arguments.read.target_is_class = classifies(arguments.train.loss);
  arguments.read.target_is_number =
      arguments.train.loss != Loss::automatic && !arguments.read.target_is_class;
  return arguments;
}

}  // namespace descend::cli
