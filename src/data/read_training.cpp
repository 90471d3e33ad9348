// From training files to a dataset, in one process or over several ranks.

#include <array>

#include "base/clock.hpp"
#include "base/wording.hpp"
#include "data/arrays/last_column.hpp"
#include "data/file_shares.hpp"
#include "data/labels/label_file.hpp"
#include "data/readers.hpp"
#include "data/table/column_names.hpp"
#include "data/table/table_reader.hpp"
#include "ranks/wire.hpp"

namespace descend {
namespace {

/// Reports the bytes that all the ranks have read. That is also how a rank with much left to read
/// learns that another has failed.
class ReadingProgress {
 public:
  ReadingProgress(const ReadOptions& options, Index all_bytes)
      : options_(options), ranks_(options.communicator), all_bytes_(all_bytes) {}

  void watch(const OpenedFile& file) {
    earlier_ += *bytes_read_;
    bytes_read_ = file.bytes_read;
  }

  void report() {
    if (!ranks_.are_several() || host_clock() > due_) exchange(true);
  }

  void wait_for_other_ranks() {
    while (ranks_.are_several() && exchange(false)) continue;
  }

 private:
  static constexpr double seconds_between_exchanges = 0.5;

  /// Says whether any rank is still reading.
  bool exchange(bool is_reading) {
    std::array<double, 2> sums{static_cast<double>(earlier_ + *bytes_read_),
                               is_reading ? 1.0 : 0.0};
    ranks_.add_up(sums);
    if (options_.on_progress) options_.on_progress(static_cast<Index>(sums[0]), all_bytes_);
    due_ = host_clock() + seconds_between_exchanges;
    return sums[1] > 0;
  }

  const ReadOptions& options_;
  Ranks ranks_;
  Index all_bytes_;
  Index earlier_ = 0;
  std::shared_ptr<const Index> bytes_read_ = std::make_shared<const Index>(0);
  double due_ = host_clock() + seconds_between_exchanges;
};

/// As a job that writes a file for each part leaves one for a part with no rows.
bool is_blank(ByteStream& bytes) {
  constexpr Index longest = 16;
  const std::string_view start = bytes.peek(longest);
  return std::ssize(start) < longest && start.find_first_not_of(" \r\n\xEF\xBB\xBF") == start.npos;
}

bool has_only_header(const RecognisedFile& file) {
  const auto is_empty = [](auto& column) { return column.empty() && column.placeholders == 0; };
  return file.index() == 0 && std::ranges::all_of(std::get<0>(file)->layout().columns, is_empty);
}

/// Reads training files one after another, which must all be tables or all LIBSVM text.
class TrainingReader {
 public:
  /// `open(at)` opens one of this rank's `count` files. `names` are those of all the ranks' files.
  TrainingReader(const ReadOptions& options, ReadingRules rules, std::size_t count,
                 std::function<OpenedFile(std::size_t)> open, std::vector<std::string> names,
                 Index all_bytes, bool by_rows)
      : options_(options),
        rules_(rules),
        ranks_(options.communicator),
        readers_of_a_file_(by_rows ? ranks_ : Ranks::alone()),
        count_(count),
        open_(std::move(open)),
        names_(std::move(names)),
        progress_(options, all_bytes),
        job_(job_for(options, [this] { progress_.report(); })) {}

  Dataset read() {
    // The columns' types come from the first file that has rows.
    std::vector<RecognisedFile> opened;
    while (opened.empty() || has_only_header(opened.back())) {
      std::optional<RecognisedFile> file = next();
      if (!file) break;
      opened.push_back(*std::move(file));
    }
    begin(opened.empty() ? nullptr : &opened.back());
    if (!is_libsvm_ && names_.size() == 1)
      if (std::optional<Dataset> rows = table_.read_in_place(
              opened.empty() ? nullptr : std::get<0>(opened.front()).get(), job_))
        return *std::move(rows);
    for (RecognisedFile& file : opened) add(file);
    while (std::optional<RecognisedFile> file = next()) add(*file);
    progress_.wait_for_other_ranks();
    return is_libsvm_ ? libsvm_.finish(merge_all(ranks_, libsvm_.summary())) : table_.finish();
  }

 private:
  std::optional<RecognisedFile> next() {
    while (next_ < count_) {
      OpenedFile file = unpacked(open_(next_++));
      progress_.watch(file);
      if (names_.size() == 1 || !is_blank(file.bytes))
        return recognise(std::move(file), options_, hints_in_options(options_, rules_), is_libsvm_,
                         readers_of_a_file_.rank(), readers_of_a_file_.count());
    }
    return std::nullopt;
  }

  void begin(RecognisedFile* own) {
    std::optional<int> root = ranks_.lowest_with(own != nullptr && !has_only_header(*own));
    if (!root) root = ranks_.lowest_with(own != nullptr);
    if (!root) refuse_input(names_.front(), "the file is empty, as are the others.");
    if (root != ranks_.rank()) own = nullptr;
    is_libsvm_ = ranks_.any(own != nullptr && own->index() == 1);
    if (!is_libsvm_) table_.begin(own != nullptr ? std::get<0>(*own).get() : nullptr, job_, names_);
  }

  void add(RecognisedFile& file) {
    auto* text = std::get_if<TextStream>(&file);
    if (is_libsvm_ != (text != nullptr))
      refuse_input(text != nullptr ? text->origin().name : std::get<0>(file)->layout().origin.name,
                   "this is {}, and the files before it are not.",
                   text != nullptr ? "LIBSVM text" : "a table");
    if (text != nullptr) return libsvm_.add(*text, job_);
    table_.add(*std::get<0>(file), job_);
  }

  const ReadOptions& options_;
  ReadingRules rules_;
  Ranks ranks_;
  Ranks readers_of_a_file_;
  std::size_t count_;
  std::size_t next_ = 0;
  std::function<OpenedFile(std::size_t)> open_;
  std::vector<std::string> names_;
  ReadingProgress progress_;
  ReadJob job_;
  bool is_libsvm_ = false;
  TableReader table_{options_, rules_};
  LibsvmReader libsvm_;
};

/// `data` is this rank's share, and has no targets yet.
Dataset with_label_file(const Dataset& data, const TrainingFiles& files, ReadingRules rules) {
  const Ranks ranks(files.options.communicator);
  const Share share = ranks.share(data.rows());
  const LabelFile labels(files.options, rules, share.all);
  labels.require_rows(share.all, files.paths.size() > 1 ? "the data" : input_name(files.paths[0]));
  const Dataset joined = labels.joined_for_training(data, share.first);
  ReadSummary summary = joined.summary();
  summary.rows_without_target = ranks.sum(summary.rows_without_target);
  if (summary.rows_without_target == share.all)
    refuse_input(input_name(files.options.labels), "there are no rows with a target.");
  return {joined.source(), joined.schema(), joined.text_labels(), std::move(summary)};
}

}  // namespace

HeaderHints hints_in_options(const ReadOptions& options, ReadingRules rules) {
  std::vector<std::string> names{options.target, options.weight, options.group};
  for (const std::string& target : split_at_commas(options.target)) names.push_back(target);
  for (const auto* more : {&options.ignore, &options.categorical, &options.numeric, &options.text})
    names.insert(names.end(), more->begin(), more->end());
  HeaderHints hints{.missing = MissingValues(options.missing), .rules = rules};
  std::erase(names, "");
  std::ranges::partition_copy(names, std::back_inserter(hints.numbers),
                              std::back_inserter(hints.names), is_all_digits);
  return hints;
}

Dataset read_opened(OpenedFile file, const ReadOptions& options, ReadingRules rules) {
  const auto open = [&](std::size_t) { return std::move(file); };
  return TrainingReader(options, rules, 1, open, {file.bytes.origin().name}, file.size, false)
      .read();
}

Dataset TrainingFiles::read(ReadingRules rules) const {
  const Ranks ranks(options.communicator);
  int idle_ranks = 0;
  ReadOptions of_data = options;
  if (!options.labels.empty()) of_data.target.clear();
  Dataset data = ranks.together([&] {
    if (!options.labels.empty() && can_be_read_again(options.labels))
      open_labels(options, options.labels, {});  // A fault in it need not wait for all the data.
    if (paths.empty()) refuse("there is no file to read");
    if (paths.size() == 1 && !options.communicator)
      return read_opened(open_input(paths[0]), of_data, rules);
    const FileShare files(paths, ranks);
    idle_ranks = files.idle_ranks;
    const auto open = [&](std::size_t at) { return open_input(files.own[at]); };
    return TrainingReader(of_data, rules, files.own.size(), open, files.all_names, files.all_bytes,
                          files.by_rows)
        .read();
  });
  if (!options.labels.empty())
    data = ranks.together([&] { return with_label_file(data, *this, rules); });
  ReadSummary summary = data.summary();
  if (data.schema().format == Format::array && options.target.empty() && options.labels.empty() &&
      target_looks_like_feature(*data.source()))
    summary.notes.push_back(
        say("The array's last column is taken for the target, but it looks like just another "
            "feature. If the targets are in a file of their own, pass --labels FILE. If it is the "
            "target, --target={} says so.",
            data.schema().file_columns));
  if (idle_ranks > 0)
    summary.notes.push_back(
        fmt::format("{} no file to read. To use every rank, give as many files, or one .npy file.",
                    counted(idle_ranks, "rank has", "ranks have")));
  const auto kept = std::make_shared<TrainingFiles>(*this);
  kept->options.on_progress = nullptr;
  if (!data.schema().columns.empty()) summary.files = kept;
  return {data.source(), data.schema(), data.text_labels(), std::move(summary)};
}

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
  return TrainingFiles{{path}, options}.read({});
}

Dataset read_dataset(std::span<const std::filesystem::path> paths, const ReadOptions& options) {
  return TrainingFiles{{paths.begin(), paths.end()}, options}.read({});
}

}  // namespace descend
