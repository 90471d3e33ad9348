// A data frame as one more kind of table file, so that the file readers' code encodes it.

#include <cmath>
#include <forward_list>

#include "base/resources.hpp"
#include "binding.hpp"
#include "data/readers.hpp"
#include "data/text/words.hpp"
#include "math/job.hpp"

namespace descend::python {
namespace {

using Cells = nb::ndarray<nb::ro, nb::ndim<1>, nb::device::cpu>;

struct FrameColumn {
  std::string name;
  Cells cells;  ///< float32 or float64, with NaN where a value is missing.
  /// If there are any, each cell is an index into them.
  std::vector<std::string> words;
  bool numeric = true;  ///< With words too, it holds False and True, which can be 0 and 1.
  bool declared_categorical = false;

  Precision precision() const { return cells.itemsize() == 4 ? Precision::f32 : Precision::f64; }
  double at(Index row) const { return element(cells.data(), precision(), row * cells.stride(0)); }
};

using Frame = std::vector<FrameColumn>;

class FrameTable final : public TableFile {
 public:
  FrameTable(const Frame& frame, Index chunk_rows, const MissingValues& missing)
      : frame_(frame), chunk_rows_(chunk_rows) {
    layout_ = {.origin = {"X", "row"}, .filled_columns = std::ssize(frame), .missing = missing};
    for (const FrameColumn& column : frame) {
      if (column.cells.size() != frame[0].cells.size())
        throw InputError("the columns of X differ in length");
      layout_.header.push_back(column.name);
      ColumnSample& sample = layout_.columns.emplace_back();
      // As in a file, text that spells numbers is numbers.
      sample.numbers = column.numeric ? 1 : 0;
      for (const std::string& word : column.words) {
        if (column.declared_categorical && !trimmed(word).empty())
          sample.levels.emplace_back(trimmed(word));
        if (column.numeric || missing.among_numbers(trimmed(word))) continue;
        if (const std::optional<double> number = parse_number(trimmed(word), DecimalMark::point)) {
          sample.add_number(trimmed(word), *number);
        } else {
          ++sample.words;
        }
      }
    }
  }

  Format format() const override { return Format::table; }
  const TableLayout& layout() const override { return layout_; }

  bool next(Chunk& chunk) override {
    chunk.first_line = std::exchange(next_row_, next_row_ + chunk_rows_) + 1;
    return chunk.first_line <= rows();
  }

  void parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const override {
    PieceWriter writer(mapping, piece);
    const NumberRange range(mapping.precision);
    std::forward_list<std::string> spelled;
    const Index end = std::min(rows() + 1, chunk.first_line + chunk_rows_);
    for (Index line = chunk.first_line; line < end; ++line) {
      double* slots = writer.start_row();
      for (std::size_t j = 0; j < mapping.fields.size(); ++j) {
        const auto [type, slot] = mapping.fields[j];
        if (type == FieldType::skipped) continue;
        const FrameColumn& column = frame_[j];
        double& value = slots[slot] = column.at(line - 1);
        if (std::isnan(value)) continue;
        if (type == FieldType::text) {
          const std::string_view word = column.words.empty()
                                            ? spelled.emplace_front(spell(column, value))
                                            : word_of(j, value);
          value = NAN;
          if (!mapping.is_missing_word(slot, word)) writer.set_word(slot, word);
          continue;
        }
        if (!column.numeric) value = number_in(word_of(j, value), mapping, line, slot);
        if (!range.holds(value) && !std::isnan(value)) writer.check_number(line, slot, value);
      }
      writer.keep_row(line);
    }
    writer.finish();
  }

 private:
  Index rows() const { return static_cast<Index>(frame_[0].cells.size()); }

  std::string_view word_of(std::size_t column, double code) const {
    return trimmed(frame_[column].words.at(static_cast<std::size_t>(code)));
  }

  static std::string spell(const FrameColumn& column, double number) {
    return with_precision(column.precision(),
                          [&]<class T>(T) { return fmt::to_string(static_cast<T>(number + 0.0)); });
  }

  static double number_in(std::string_view word, const ColumnMapping& mapping, Index line,
                          Index slot) {
    std::optional<double> number = parse_number(word, mapping.decimal);
    if (!number) number = mapping.boolean_in(slot, word);
    if (!number && !mapping.missing.among_numbers(word)) mapping.refuse_word(line, slot, word);
    return number.value_or(NAN);
  }

  const Frame& frame_;
  Index chunk_rows_;
  TableLayout layout_;
  Index next_row_ = 0;
};

ReadJob job_for_frame(const ReadOptions& options) {
  const int threads = thread_count(options.threads);
  return {options, {threads}, {.precision = options.precision, .threads = threads}};
}

Dataset learn_frame(const Frame& frame, const std::string& target, const std::string& weight,
                    std::optional<int> threads) {
  ReadOptions options{.target = target, .weight = weight, .decimal = "point", .threads = threads};
  for (const FrameColumn& column : frame) {
    if (column.declared_categorical) options.categorical.push_back(column.name);
    // As in an array, float64 values keep their digits until they are scaled.
    const bool is_feature = column.name != target && column.name != weight;
    if (is_feature && column.numeric && column.precision() == Precision::f64)
      options.precision = Precision::f64;
  }
  FrameTable table(frame, divide_up<Index>(chunk_bytes / 4, std::ssize(frame)), {});
  return read_table(table, job_for_frame(options));
}

Dataset encode_frame(const Frame& frame, const std::string& target, const std::string& weight,
                     const Schema& schema, std::optional<int> threads) {
  // The frame's columns always have names, and its labels are always numbers.
  Schema by_name = schema;
  by_name.has_header = true;
  by_name.target = target.empty() ? std::nullopt : std::optional(Column{target});
  by_name.weight = weight.empty() ? std::nullopt : std::optional(Column{weight});
  // Chunks this large make one batch, and so one piece.
  FrameTable table(frame, divide_up(static_cast<Index>(frame.at(0).cells.size()), chunks_a_batch),
                   MissingValues(schema.missing));
  const ReadOptions options{.precision = Precision::f64, .threads = threads};
  std::optional<Dataset> encoded;
  read_table_in_pieces(table, by_name, target.empty() ? Targets::ignored : Targets::required,
                       job_for_frame(options), [&](const Dataset& piece) {
                         encoded.emplace(piece.source(), schema, piece.text_labels(),
                                         piece.summary());
                       });
  if (!encoded) throw InputError("X has no rows");
  return *std::move(encoded);
}

}  // namespace

void bind_tables(nb::module_& module) {
  nb::class_<FrameColumn>(module, "FrameColumn")
      .def(nb::init<std::string, Cells, std::vector<std::string>, bool, bool>(), nb::arg("name"),
           nb::arg("cells"), nb::arg("words") = std::vector<std::string>(),
           nb::arg("numeric") = true, nb::arg("declared_categorical") = false);
  module.def("learn_frame", [](const Frame& frame, const std::string& target,
                               const std::string& weight, const nb::dict& given) {
    const std::optional<int> threads = options_from(given).threads;
    return HeldDataset{without_gil([&] { return learn_frame(frame, target, weight, threads); })};
  });
  module.def(
      "encode_frame", [](const Frame& frame, const std::string& target, const std::string& weight,
                         const Schema& schema, const nb::dict& given) {
        const std::optional<int> threads = options_from(given).threads;
        return HeldDataset{
            without_gil([&] { return encode_frame(frame, target, weight, schema, threads); })};
      });
}

}  // namespace descend::python
