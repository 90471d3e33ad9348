// Telling what a file holds, and reading it for a model. read_training.cpp reads it for a fit.

#include <map>

#include "base/resources.hpp"
#include "data/blocks.hpp"
#include "data/libsvm/lines.hpp"
#include "data/readers.hpp"
#include "ranks/ranks.hpp"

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

}  // namespace

RecognisedFile recognise(ByteStream bytes, const ReadOptions& options, const HeaderHints& hints,
                         bool expect_libsvm, int part, int parts) {
  if (bytes.peek(std::ssize(npy_magic)) == npy_magic)
    return open_npy_table(std::move(bytes), hints.missing, part, parts);
  refuse_other_formats(bytes);
  TextStream text(as_utf8(std::move(bytes), options.encoding));
  if (is_libsvm(text.sample()).value_or(expect_libsvm)) return text;
  return open_text_table(std::move(text), hints);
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
  const ReadJob job = job_for(options, [&] {
    if (options.on_progress) options.on_progress(*file.bytes_read, file.size);
  });
  RecognisedFile input =
      recognise(unpacked(std::move(file.bytes)), options, hints_in_schema(schema, targets, options),
                schema.format == Format::libsvm && schema.features > 1, 0, 1);
  if (auto* text = std::get_if<TextStream>(&input))
    return read_libsvm_in_pieces(*text, schema, targets, job, consume);
  read_table_in_pieces(*std::get<0>(input), schema, targets, job, consume);
}

void read_in_pieces(const std::filesystem::path& path, const Schema& schema, Targets targets,
                    const ReadOptions& options, const ConsumePiece& consume) {
  read_opened_in_pieces(open_input(path), schema, targets, options, consume);
}

Dataset read_dataset_like(const std::filesystem::path& path, const Schema& schema,
                          const ReadOptions& options) {
  ReadOptions alone = options;
  alone.communicator = {};
  const auto store = std::make_shared<RowStore>(job_for(alone, {}).storage);
  std::map<std::string, std::int32_t> codes;  // Each piece numbers its own labels.
  std::optional<bool> has_text;
  read_in_pieces(path, schema, Targets::required, alone, [&](const Dataset& piece) {
    const std::vector<std::string>& labels = piece.text_labels();
    if (std::exchange(has_text, !labels.empty()) == labels.empty())
      refuse_input(path.string(), "the target holds both numbers and text.");
    ParsedRows rows;
    for_each_block(*piece.source(), 1, [&](Index first, RowBlock& block, int) {
      std::swap(rows.block, block);
      piece.source()->read_labels(first, rows.block.rows, rows.labels);
      for (double& target :
           std::span(rows.labels.targets).first(labels.empty() ? 0 : rows.block.rows))
        target = codes.emplace(labels[static_cast<Index>(target)], codes.size()).first->second;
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
