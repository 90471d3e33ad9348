// Telling what a file holds, and reading it for a model. read_training.cpp reads it for a fit.

#include <map>

#include "base/resources.hpp"
#include "data/arrays/rows_in_file.hpp"
#include "data/blocks.hpp"
#include "data/labels/label_file.hpp"
#include "data/libsvm/lines.hpp"
#include "data/readers.hpp"
#include "ranks/ranks.hpp"

namespace descend {
namespace {

void refuse_other_formats(ByteStream& bytes) {
  const std::string_view start = bytes.peek(16);
  for (const auto& [magic, format] : {std::pair{"\xD0\xCF\x11\xE0", "an Excel workbook"},
                                      {"\x80\x02", "a pickle"},
                                      {"\x80\x04\x95", "a pickle"},
                                      {"\x80\x05\x95", "a pickle"},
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

TextStream open_text(OpenedFile file, const ReadOptions& options) {
  if (!file.array.empty()) refuse_array_name(file);
  refuse_other_formats(file.bytes);
  return TextStream(as_utf8(std::move(file.bytes), options.encoding));
}

HeaderHints hints_in_schema(const Schema& schema, Targets targets, const ReadOptions& options) {
  HeaderHints hints{
      .guess_among_words = schema.columns.empty(),
      .missing = MissingValues(options.missing.empty() ? schema.missing : options.missing)};
  hints.rules = {schema.reading_rules};
  hints.for_prediction = targets == Targets::ignored;
  hints.known_units = schema.columns.empty() ? std::vector<std::string>() : schema.units;
  if (schema.has_header)
    for (const Column& column : schema.columns) hints.names.push_back(column.name);
  return hints;
}

/// Each piece gets its targets from the file of labels.
void read_with_labels(const std::filesystem::path& path, const Schema& schema,
                      const ReadOptions& options, const ConsumePiece& consume) {
  const LabelFile labels(options, schema);
  Index rows = 0;
  bool any_target = false;
  read_opened_in_pieces(open_input(path), schema, Targets::ignored, options,
                        [&](const Dataset& piece) {
                          rows += piece.rows();
                          if (rows > labels.rows())
                            return;  // The rest are only counted, for the message.
                          const Dataset joined = labels.joined_to(piece, rows - piece.rows());
                          any_target |= joined.rows() > 0;
                          if (joined.rows() > 0) consume(joined);
                        });
  labels.require_rows(rows, input_name(path));
  if (!any_target) refuse_input(input_name(options.labels), "there are no rows with a target.");
}

}  // namespace

RecognisedFile recognise(OpenedFile file, const ReadOptions& options, const HeaderHints& hints,
                         bool expect_libsvm, int part, int parts) {
  if (holds_arrays(file))
    return open_array_table(open_array(std::move(file), false), hints.missing, part, parts);
  TextStream text = open_text(std::move(file), options);
  if (is_libsvm(text.sample()).value_or(expect_libsvm)) return text;
  return open_text_table(std::move(text), hints);
}

std::unique_ptr<TableFile> open_labels(const ReadOptions& options,
                                       const std::filesystem::path& path, HeaderHints hints) {
  hints.is_labels = true;
  OpenedFile file = unpacked(open_input(path));
  if (!holds_arrays(file)) return open_text_table(open_text(std::move(file), options), hints);
  ArrayFile array = open_array(std::move(file), true);
  if (array.type.letter_bytes == 0) return open_array_table(std::move(array), hints.missing);
  return open_text_table(
      TextStream(as_csv(std::move(array))),
      {.guess_among_words = false, .missing = hints.missing, .rules = hints.rules});
}

std::shared_ptr<RowSource> finite_rows_in_place(const TableFile& file, const ReadJob& job) {
  std::shared_ptr<RowSource> rows = file.rows_in_place(job.storage.memory);
  return rows ? with_column_sums(std::move(rows), job.run.threads, job.options.on_progress)
              : nullptr;
}

ReadJob job_for(const ReadOptions& options, std::function<void()> after_batch) {
  if (options.decimal != "auto" && options.decimal != "point" && options.decimal != "comma")
    throw OptionError("decimal",
                      fmt::format("must be auto, point or comma, not {}", options.decimal));
  std::optional<int> own_threads = options.threads;
  std::optional<Index> memory = options.memory;
  Ranks(options.communicator).share_machine(own_threads, memory);
  const int threads = thread_count(own_threads);
  // A quarter of the budget is left for parsing, and for what training keeps beside the rows.
  return {options,
          {threads, std::move(after_batch)},
          {options.precision, memory_budget(memory) / 4 * 3, threads}};
}

void read_opened_in_pieces(OpenedFile file, const Schema& schema, Targets targets,
                           const ReadOptions& options, const ConsumePiece& consume) {
  const ReadJob job = job_for(options, [&options, bytes_read = file.bytes_read, size = file.size] {
    if (options.on_progress) options.on_progress(*bytes_read, size);
  });
  RecognisedFile input =
      recognise(unpacked(std::move(file)), options, hints_in_schema(schema, targets, options),
                schema.format == Format::libsvm && schema.features > 1, 0, 1);
  if (auto* text = std::get_if<TextStream>(&input))
    return read_libsvm_in_pieces(*text, schema, targets, job, consume);
  read_table_in_pieces(*std::get<0>(input), schema, targets, job, consume);
}

void read_in_pieces(const std::filesystem::path& path, const Schema& schema, Targets targets,
                    const ReadOptions& options, const ConsumePiece& consume) {
  if (targets == Targets::required && !options.labels.empty())
    return read_with_labels(path, schema, options, consume);
  read_opened_in_pieces(open_input(path), schema, targets, options, consume);
}

Dataset read_dataset_like(const std::filesystem::path& path, const Schema& schema,
                          const ReadOptions& options) {
  ReadOptions alone = options;
  alone.communicator = {};
  return gather_pieces(path.string(), schema, job_for(alone, {}).storage,
                       [&](const ConsumePiece& consume) {
                         read_in_pieces(path, schema, Targets::required, alone, consume);
                       });
}

Dataset gather_pieces(const std::string& name, const Schema& schema, const StoreSettings& storage,
                      const std::function<void(const ConsumePiece&)>& read) {
  const auto store = std::make_shared<RowStore>(storage);
  std::map<std::string, std::int32_t> codes;  // Each piece numbers its own labels.
  std::optional<bool> has_text;
  read([&](const Dataset& piece) {
    const std::vector<std::string>& labels = piece.text_labels();
    ParsedRows rows;
    for_each_block(*piece.source(), 1, [&](Index first, RowBlock& block, int) {
      std::swap(rows.block, block);
      piece.source()->read_labels(first, rows.block.rows, rows.labels);
      for (double& target : rows.labels.targets) {
        if (std::isnan(target)) continue;
        if (std::exchange(has_text, !labels.empty()) == labels.empty())
          refuse_input(name, "the target holds both numbers and text.");
        if (labels.empty()) break;
        target = codes.emplace(labels[static_cast<Index>(target)], codes.size()).first->second;
      }
      store->append(std::span(&rows, 1));
    });
  });
  std::vector<std::string> sorted;
  std::vector<std::int32_t> places(codes.size());
  for (const auto& [label, code] : codes) {
    places[code] = static_cast<std::int32_t>(sorted.size());
    sorted.push_back(label);
  }
  if (!places.empty()) store->renumber_targets(places);
  return {store, schema, std::move(sorted)};
}

}  // namespace descend
