#include <variant>

#include "base/resources.hpp"
#include "data/input/decoders.hpp"
#include "data/libsvm/lines.hpp"
#include "data/narrowing.hpp"
#include "data/readers.hpp"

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
  std::erase_if(names,
                [](auto& name) { return name.find_first_not_of("0123456789") == name.npos; });
  return {.names = names, .missing = MissingValues(options.missing)};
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

}  // namespace

Dataset read_opened(OpenedFile file, const ReadOptions& options) {
  const ReadJob job = job_for(file, options);
  RecognisedFile input =
      recognise(std::move(file.bytes), options, hints_in_options(options), false);
  if (auto* text = std::get_if<TextStream>(&input)) return read_libsvm(*text, job);
  return read_table(*std::get<0>(input), job);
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

void read_in_pieces(const std::filesystem::path& path, const Schema& schema, Targets targets,
                    const ReadOptions& options, const ConsumePiece& consume) {
  read_opened_in_pieces(open_input(path), schema, targets, options, consume);
}

}  // namespace descend
