#include "cli/files.hpp"

#include <charconv>
#include <cmath>
#include <sstream>

#include "backends/devices.hpp"
#include "base/atomic_file.hpp"
#include "base/refusal.hpp"
#include "cli/progress.hpp"
#include "cli/summary.hpp"
#include "data/file_shares.hpp"
#include "data/readers.hpp"
#include "descend/train.hpp"
#include "options/check.hpp"
#include "report/command_line.hpp"
#include "train/resolved_fit.hpp"

namespace descend::cli {
namespace {

namespace fs = std::filesystem;

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored);
}

bool same_file(const fs::path& a, const fs::path& b) {
  if (a.empty() || b.empty() || is_stream(a) || is_stream(b)) return false;
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) || fs::weakly_canonical(destination_of(a), ignored) ==
                                              fs::weakly_canonical(destination_of(b), ignored);
}

/// The shell may have connected "-" to a file.
fs::path or_device(const fs::path& path, const char* device) { return path == "-" ? device : path; }

using NamedFiles = std::vector<std::pair<std::string, fs::path>>;

NamedFiles inputs_of(const Arguments& arguments) {
  NamedFiles inputs{{"MODEL", arguments.model},
                    {"--labels", arguments.read.labels},
                    {"--test", arguments.test},
                    {"--test-labels", arguments.test_labels},
                    {"--validation", arguments.validation},
                    {"--validation-labels", arguments.validation_labels},
                    {"--order", arguments.order}};
  for (const fs::path& data : arguments.data) inputs.emplace_back("DATA", data);
  for (const fs::path& history : arguments.histories) inputs.emplace_back("HISTORY", history);
  for (auto& [name, path] : inputs) path = or_device(InputPath(path).file, "/dev/stdin");
  return inputs;
}

ReadOptions with_labels(ReadOptions options, const fs::path& labels) {
  if (labels.empty() && !options.labels.empty()) options.target.clear();  // It was of the labels.
  options.labels = labels;
  return options;
}

/// 0-based row numbers, one a line.
std::vector<std::int64_t> read_order(const fs::path& path, std::int64_t rows) {
  std::istringstream lines(read_file(path));
  std::vector<std::int64_t> order;
  std::int64_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    if (++number == 1 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    const std::size_t first = line.find_first_not_of(" \t\r");
    if (first == std::string::npos) continue;
    const std::string_view word =
        std::string_view(line).substr(first, line.find_last_not_of(" \t\r") + 1 - first);
    double row = -1;  // NumPy's savetxt writes whole numbers as 1.02e+02.
    const bool is_number = std::from_chars(word.begin(), word.end(), row).ptr == word.end();
    if (!is_number || row != std::floor(row) || row < 0 || row >= static_cast<double>(rows))
      refuse("--order {}, line {}: \"{:.40}\" is not a row number from 0 to {}", path.string(),
             number, word, rows - 1);
    order.push_back(static_cast<std::int64_t>(row));
  }
  if (order.empty()) refuse("--order {} lists no rows", path.string());
  return order;
}

}  // namespace

void check_standard_output(const Arguments& arguments) {
  NamedFiles inputs = inputs_of(arguments);
  inputs.emplace_back("--resume", arguments.train.resume);
  for (const auto& [name, path] : inputs)
    refuse_if(same_file("/dev/stdout", path),
              "standard output would overwrite {}, which is {}. Redirect it elsewhere.", name,
              path.string());
}

void check_outputs(const Arguments& arguments, const std::vector<fs::path>& in_folder) {
  NamedFiles taken = inputs_of(arguments);
  const auto claim = [&](const std::string& option, const fs::path& path) {
    if (path.empty()) return;
    for (const auto& [other, other_path] : taken)
      if (same_file(or_device(path, "/dev/stdout"), other_path))
        refuse("{} {} would overwrite {}. Choose another name.", option, path.string(), other);
    if (descriptor_named(path)) return;  // Several outputs may be appended to one log.
    if (!is_stream(path)) const AtomicFile trial(path);
    taken.emplace_back(option, path);
  };
  claim("--checkpoint", arguments.train.checkpoint);
  taken.emplace_back("--resume", arguments.train.resume);
  if (in_folder.empty()) claim("-o", arguments.output);
  for (const fs::path& file : in_folder) claim("-o: the file", file);
  claim("--report", arguments.report);
  claim("--history", arguments.history);
}

void set_unfinished_checkpoint_aside(const TrainOptions& options) {
  std::error_code error;
  if (!fs::is_regular_file(options.checkpoint, error) ||
      same_file(options.checkpoint, options.resume))
    return;
  try {
    if (!Checkpoint::from_text(read_file(options.checkpoint), options.checkpoint).under_way) return;
  } catch (const InputError&) {
    return;  // It is no checkpoint, and is replaced like any output.
  }
  fs::path aside;
  for (int number = 1; aside.empty() || fs::exists(aside); ++number)
    aside = fmt::format("{}.{}", options.checkpoint.string(), number);
  fs::rename(options.checkpoint, aside);
  print_notes({fmt::format("{} held an unfinished run, which is now {}. --resume goes on from it.",
                           options.checkpoint.string(), aside.string())});
}

TrainingInput read_training_input(const Arguments& arguments,
                                  std::span<const TrainOptions> variants) {
  check_options(variants.front());
  Messages idle = idle_option_notes(variants.front());
  for (const TrainOptions& other : variants.subspan(1))
    std::erase_if(idle, [of_other = idle_option_notes(other)](const std::string& note) {
      return std::count(of_other.begin(), of_other.end(), note) == 0;
    });
  const Ranks ranks(arguments.train.communicator);
  if (ranks.is_first()) print_notes(idle);
  Index bytes = 0;
  for (const fs::path& data : arguments.data) bytes += size_of_file(data);
  // Several ranks would each leave a context on the first GPU.
  const std::future<void> starting =
      ranks.are_several() ? std::future<void>() : start_device_early(arguments.train.device, bytes);
  ProgressBar bar("reading", arguments.quiet);
  ReadOptions read = bar.attached_to(arguments.read);
  const std::shared_ptr<const Checkpoint> resumed = checkpoint_to_resume(arguments.train);
  read.precision = precision_to_read(arguments.train, resumed.get());
  const ReadingRules rules = resumed ? ReadingRules{resumed->reading_rules} : ReadingRules();
  TrainingInput input{TrainingFiles{arguments.data, read}.read(rules), arguments.train, resumed};
  if (!arguments.order.empty())
    input.options.order = read_order(arguments.order, ranks.sum(input.data.rows()));
  if (!arguments.validation.empty())
    input.options.validation = std::make_shared<const Dataset>(ranks.together([&] {
      // As with --test, only the first rank needs the file.
      return ranks.is_first() ? read_dataset_like(arguments.validation, input.data.schema(),
                                                  with_labels(read, arguments.validation_labels))
                              : Dataset::dense(std::span<const double>(), 1);
    }));
  return input;
}

void try_test_file(const Arguments& arguments, const Schema& schema) {
  if (arguments.test.empty() || !can_be_read_again(arguments.test) ||
      !can_be_read_again(arguments.test_labels))
    return;
  read_in_pieces(arguments.test, schema, Targets::required,
                 with_labels(arguments.read, arguments.test_labels), [](const Dataset&) {});
}

ReportContext report_context(const Arguments& arguments, const Model* model) {
  const fs::path& first = arguments.data.front();
  ReportContext context{first == "-" ? "standard input" : first.filename().string(),
                        "descend train"};
  if (arguments.data.size() > 1)
    context.data_name += fmt::format(" and {} more", arguments.data.size() - 1);
  for (const fs::path& data : arguments.data) {
    const bool like_option = data != "-" && data.string().starts_with('-');
    context.command += ' ' + shell_word(like_option ? "." / data : data);
  }
  if (const Communicator& ranks = arguments.train.communicator)
    context.command =
        fmt::format("mpirun -n {} {} {}", ranks.size(), context.command, distributed_flag);
  context.command += read_option_words(arguments.read);
  if (!arguments.validation.empty())
    context.command += option_words("validation", arguments.validation);
  if (!arguments.validation_labels.empty())
    context.command += option_words("validation-labels", arguments.validation_labels);
  if (!arguments.order.empty()) context.command += option_words("order", arguments.order);
  if (model != nullptr && !arguments.test.empty())
    context.test = model->evaluate_file(
        arguments.test, with_labels(arguments.read, arguments.test_labels), arguments.train.device);
  for (const Message& note : context.test ? context.test->notes : Messages())
    print_notes({say("in {}: {}", arguments.test.string(), note)});
  return context;
}

}  // namespace descend::cli
