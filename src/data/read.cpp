#include <variant>

#include "base/resources.hpp"
#include "data/input/decoders.hpp"
#include "data/libsvm/lines.hpp"
#include "data/narrowing.hpp"
#include "data/readers.hpp"
#include "data/table/table_reader.hpp"

namespace descend {
namespace {

void refuse_other_formats(ByteStream& bytes) {
  const std::string_view start = bytes.peek(16);
  for (const auto& [magic, format] :
       {std::pair{"PK\x03\x04", "a zip archive, such as an Excel workbook or an .npz file"},
        {"\xD0\xCF\x11\xE0", "an Excel workbook"},
        {"PAR1\x15", "a Parquet file"},
        {"BZh91AY", "packed with bzip2"},
        {"\xFD\x37zXZ", "packed with xz"},
        {"{\"", "JSON"},
        {"[{\"", "JSON"},
        {"{\n", "JSON"},
        {"[\n", "JSON"}})
    if (start.starts_with(magic))
      refuse_input(bytes.origin().name,
                   "this is {}. Save or unpack it as CSV, TSV, LIBSVM text or .npy.", format);
}

/// A table, or LIBSVM text.
using RecognisedFile = std::variant<std::unique_ptr<TableFile>, TextStream>;

RecognisedFile recognise(ByteStream file, const ReadOptions& options, const HeaderHints& hints,
                         bool expect_libsvm) {
  ByteStream bytes = unpacked(std::move(file));
  if (bytes.peek(std::ssize(npy_magic)) == npy_magic)
    return open_npy_table(std::move(bytes), hints.missing);
  refuse_other_formats(bytes);
  TextStream text(as_utf8(std::move(bytes), options.encoding));
  if (is_libsvm(text.sample()).value_or(expect_libsvm)) return text;
  return open_text_table(std::move(text), hints);
}

ReadJob job_for(const OpenedFile& file, const ReadOptions& options) {
  if (options.decimal != "auto" && options.decimal != "point" && options.decimal != "comma")
    throw OptionError("decimal",
                      fmt::format("must be auto, point or comma, not {}", options.decimal));
  const int threads = thread_count(options.threads);
  const auto report = [&options, read = file.bytes_read, size = file.size] {
    if (options.on_progress) options.on_progress(*read, size);
  };
  // A quarter of the budget is left for parsing, and for what training keeps beside the rows.
  return {options,
          {threads, report},
          {options.precision, memory_budget(options.memory) / 4 * 3, threads}};
}

/// The names among the options' columns, which the header must hold. Numbers may be positions.
HeaderHints hints_in_options(const ReadOptions& options) {
  std::vector<std::string> names{options.target, options.weight};
  names.insert(names.end(), options.ignore.begin(), options.ignore.end());
  names.insert(names.end(), options.categorical.begin(), options.categorical.end());
  names.insert(names.end(), options.numeric.begin(), options.numeric.end());
  names.insert(names.end(), options.text.begin(), options.text.end());
  HeaderHints hints{.missing = MissingValues(options.missing)};
  std::erase(names, "");
  std::ranges::partition_copy(names, std::back_inserter(hints.numbers),
                              std::back_inserter(hints.names), is_all_digits);
  return hints;
}

HeaderHints hints_in_schema(const Schema& schema, Targets targets, const ReadOptions& options) {
  HeaderHints hints{
      .guess_among_words = schema.columns.empty(),
      .missing = MissingValues(options.missing.empty() ? schema.missing : options.missing)};
  hints.for_prediction = targets == Targets::ignored;
  hints.known_units = schema.columns.empty() ? std::vector<std::string>() : schema.units;
  if (schema.has_header)
    for (const Column& column : schema.columns) hints.names.push_back(column.name);
  return hints;
}

/// Reads training files one after another, which must all be tables or all LIBSVM text.
class TrainingReader {
 public:
  explicit TrainingReader(const ReadOptions& options) : options_(options) {}

  void add(OpenedFile file, const ReadOptions& with_progress) {
    const ReadJob job = job_for(file, with_progress);
    const std::string name = file.bytes.origin().name;
    RecognisedFile input =
        recognise(std::move(file.bytes), options_, hints_in_options(options_), libsvm_.has_value());
    auto* text = std::get_if<TextStream>(&input);
    if (text != nullptr ? table_.has_value() : libsvm_.has_value())
      refuse_input(name, "this is {}, and the files before it are not.",
                   text != nullptr ? "LIBSVM text" : "a table");
    if (text != nullptr) return (libsvm_ ? *libsvm_ : libsvm_.emplace()).add(*text, job);
    (table_ ? *table_ : table_.emplace(options_)).add(*std::get<0>(input), job);
  }

  Dataset finish() { return table_ ? table_->finish() : libsvm_.value().finish(); }

 private:
  const ReadOptions& options_;
  std::optional<TableReader> table_;
  std::optional<LibsvmReader> libsvm_;
};

}  // namespace

Dataset read_opened(OpenedFile file, const ReadOptions& options) {
  TrainingReader reader(options);
  reader.add(std::move(file), options);
  return reader.finish();
}

void read_opened_in_pieces(OpenedFile file, const Schema& schema, Targets targets,
                           const ReadOptions& options, const ConsumePiece& consume) {
  if (schema.is_narrowed()) {
    const auto kept = std::make_shared<const KeptFeatures>(schema);
    return read_opened_in_pieces(std::move(file), widened(schema), targets, options,
                                 [&](const Dataset& piece) { consume(narrowed(piece, kept)); });
  }
  const ReadJob job = job_for(file, options);
  RecognisedFile input =
      recognise(std::move(file.bytes), options, hints_in_schema(schema, targets, options),
                schema.format == Format::libsvm && schema.features > 1);
  if (auto* text = std::get_if<TextStream>(&input))
    return read_libsvm_in_pieces(*text, schema, targets, job, consume);
  read_table_in_pieces(*std::get<0>(input), schema, targets, job, consume);
}

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
  return read_opened(open_input(path), options);
}

Dataset read_dataset(std::span<const std::filesystem::path> paths, const ReadOptions& options) {
  if (paths.empty()) throw InputError("there is no file to read");
  if (paths.size() == 1) return read_dataset(paths.front(), options);
  Index before = 0;
  Index total = 0;
  std::vector<Index> sizes;
  for (const std::filesystem::path& path : paths) {
    std::error_code unknown;
    const auto size = static_cast<Index>(std::filesystem::file_size(path, unknown));
    total += sizes.emplace_back(unknown ? 0 : size);
  }
  ReadOptions with_progress = options;
  if (options.on_progress)
    with_progress.on_progress = [&](Index read, Index) {
      options.on_progress(before + read, total);
    };
  TrainingReader reader(options);
  for (std::size_t at = 0; at < paths.size(); before += sizes[at++])
    reader.add(open_input(paths[at]), with_progress);
  return reader.finish();
}

void read_in_pieces(const std::filesystem::path& path, const Schema& schema, Targets targets,
                    const ReadOptions& options, const ConsumePiece& consume) {
  read_opened_in_pieces(open_input(path), schema, targets, options, consume);
}

}  // namespace descend
