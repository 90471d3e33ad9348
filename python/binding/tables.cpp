// Frames, and streams of them, as datasets.

#include "base/refusal.hpp"
#include "binding.hpp"
#include "data/table/table_reader.hpp"
#include "frame_table.hpp"

namespace descend::python {
namespace {

HeldDataset holding(const Frame& frame, Dataset dataset) {
  HeldDataset held{std::move(dataset)};
  for (const FrameColumn& column : frame) held.arrays.emplace_back(column.cells);
  return held;
}

Index chunk_rows_of(const Frame& frame) {
  return divide_up<Index>(chunk_bytes / 4, std::ssize(frame));
}

/// What the frame's own types say.
void complete_options(ReadOptions& options, const Frame& frame, const FrameTable& table) {
  options.decimal = table.decimal_mark();
  for (const FrameColumn& column : frame)
    if (column.declared_categorical && std::ranges::count(options.text, column.name) == 0)
      options.categorical.push_back(column.name);
}

Dataset learn_frame(const Frame& frame, ReadOptions options) {
  FrameTable table(frame, chunk_rows_of(frame), {});
  complete_options(options, frame, table);
  // As in an array, float64 values keep their digits until they are scaled.
  options.precision = Precision::f32;
  for (const FrameColumn& column : frame)
    if (column.name != options.target && column.name != options.weight && column.numeric &&
        column.precision() == Precision::f64)
      options.precision = Precision::f64;
  const ReadJob job = job_for(options, {});

  const ColumnMapping mapping = map_for_training(table.layout(), options);
  // Another rank's share may have gaps or words, which need the reader.
  if (const std::optional<PlainFrame> plain =
          options.communicator ? std::nullopt : PlainFrame::of(frame, mapping, job.run.threads)) {
    Schema schema{.format = Format::table,
                  .features = mapping.width(),
                  .has_header = true,
                  .file_columns = std::ssize(frame)};
    const auto column_of = [&](Index slot) {
      return Column{mapping.slots[slot].name, mapping.slots[slot].position};
    };
    for (Index slot = 0; slot < mapping.width(); ++slot)
      schema.columns.emplace_back(column_of(slot)).fill = plain->means[slot];
    schema.units.emplace();
    schema.target = column_of(mapping.target_slot());
    if (mapping.reads(mapping.weight_slot())) schema.weight = column_of(mapping.weight_slot());
    return {plain->rows, std::move(schema), {}, {.notes = mapping.notes}};
  }
  TableReader reader(options);
  reader.add(table, job);
  return reader.finish();
}

Dataset encode_frame(const Frame& frame, const Schema& schema, const ReadOptions& given) {
  // The frame's columns always have names, and its labels are always numbers.
  Schema by_name = schema;
  by_name.has_header = true;
  by_name.target = given.target.empty() ? std::nullopt : std::optional(Column{given.target});
  by_name.weight = given.weight.empty() ? std::nullopt : std::optional(Column{given.weight});
  // Chunks this large make one batch, and so one piece.
  FrameTable table(frame, divide_up(frame.at(0).rows(), chunks_a_batch),
                   MissingValues(schema.missing), 0, {schema.reading_rules});
  const ReadOptions options{.decimal = table.decimal_mark(),
                            .precision = Precision::f64,
                            .threads = given.threads,
                            .date_order = given.date_order};
  const ReadJob job = job_for(options, {});
  const Targets targets = given.target.empty() ? Targets::ignored : Targets::required;
  const auto takes_all = [](const Column& column) { return column.placeholders.empty(); };
  if (const auto plain =
          !std::ranges::all_of(schema.columns, takes_all)
              ? std::nullopt
              : PlainFrame::of(frame, map_for_prediction(table.layout(), by_name, targets, options),
                               job.run.threads))
    return {plain->rows, schema};
  std::optional<Dataset> encoded;
  read_table_in_pieces(table, by_name, targets, job, [&](const Dataset& piece) {
    encoded.emplace(piece.source(), schema, piece.text_labels(), piece.summary());
  });
  if (!encoded) refuse("X has no rows");
  return *std::move(encoded);
}

ReadOptions with_labels(ReadOptions options, const std::string& target, const std::string& weight) {
  options.target = target;
  options.weight = weight;
  return options;
}

/// Takes a training table a frame at a time. Rows beyond the memory budget go to disk.
class StreamReader {
 public:
  explicit StreamReader(const nb::dict& given) : options_(read_options_from(given)) {}

  void add(const Frame& frame, const std::string& target, const std::string& weight) {
    const nb::gil_scoped_release released;
    FrameTable table(frame, chunk_rows_of(frame), {}, rows_);
    if (rows_ == 0)
      complete_options(options_ = with_labels(options_, target, weight), frame, table);
    reader_.add(table, job_for(options_, {}), true);
    rows_ += frame.at(0).rows();
  }

  /// Call it after the last add().
  void end_input() {
    if (rows_ > 0) return;
    if (!options_.communicator) refuse("X has no rows. A reader gives its batches only once.");
    without_gil([&] { reader_.begin(nullptr, job_for(options_, {})); });
  }

  HeldDataset finish(const std::vector<std::int32_t>& target_numbers) {
    return {without_gil([&] {
      if (!target_numbers.empty()) reader_.renumber_targets(target_numbers);
      return reader_.finish();
    })};
  }

 private:
  ReadOptions options_;
  TableReader reader_{options_};
  Index rows_ = 0;
};

}  // namespace

void bind_tables(nb::module_& module) {
  nb::class_<FrameColumn>(module, "FrameColumn")
      .def(nb::init<std::string, FrameColumn::Cells, std::vector<std::string>, bool, bool,
                    ColumnKind, std::string>(),
           nb::arg("name"), nb::arg("cells"), nb::arg("words") = std::vector<std::string>(),
           nb::arg("numeric") = true, nb::arg("declared_categorical") = false,
           nb::arg("kind") = ColumnKind::plain, nb::arg("zone") = "");

  module.def("learn_frame", [](const Frame& frame, const std::string& target,
                               const std::string& weight, const nb::dict& given) {
    const ReadOptions options = with_labels(read_options_from(given), target, weight);
    return holding(frame, without_gil([&] { return learn_frame(frame, options); }));
  });
  module.def(
      "encode_frame", [](const Frame& frame, const std::string& target, const std::string& weight,
                         const Schema& schema, const nb::dict& given) {
        const ReadOptions options = with_labels(read_options_from(given), target, weight);
        return holding(frame, without_gil([&] { return encode_frame(frame, schema, options); }));
      });
  nb::class_<StreamReader>(module, "StreamReader")
      .def(nb::init<const nb::dict&>())
      .def("add", &StreamReader::add)
      .def("end_input", &StreamReader::end_input)
      .def("finish", &StreamReader::finish);
}

}  // namespace descend::python
