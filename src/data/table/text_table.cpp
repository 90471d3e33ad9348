#include "data/input/fields.hpp"
#include "data/label_spellings.hpp"
#include "data/table/table_file.hpp"
#include "data/text/scan_number.hpp"
#include "data/text/words.hpp"

namespace descend {
namespace {

class TextRowParser {
 public:
  TextRowParser(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece)
      : mapping_(mapping),
        reader_(chunk.bytes, mapping.separator, chunk.first_line),
        writer_(mapping, piece),
        end_(chunk.bytes.data() + chunk.bytes.size()),
        range_(mapping.precision),
        mark_(mapping.decimal == DecimalMark::comma ? ',' : '.') {
    for (const Index slot : mapping.fields) {
      Field& field = fields_.emplace_back(Field{slot});
      if (slot < 0 || mapping.slots[slot].crossed) continue;
      if (const auto* numbers = mapping.as<NumberColumn>(slot))
        field.is_bare = numbers->takes_bare_numbers() && numbers->mark == mapping.decimal &&
                        mark_ != mapping.separator;
      if (const auto* categories = mapping.as<CategoryColumn>(slot)) {
        field.is_word = mapping.separator != ' ';
        field.known = categories->vocabulary;
      }
    }
  }

  void parse_all() {
    while (reader_.start_row()) parse_row();
    writer_.finish();
  }

 private:
  struct Field {
    Index slot = -1;
    // Its cells are mostly bare numbers, or mostly plain words.
    bool is_bare = false;
    bool is_word = false;
    const Vocabulary* known = nullptr;
  };

  void parse_row() {
    line_ = reader_.line();
    const char* start = reader_.position();
    double* slots = writer_.start_row(line_);
    const Index expected = std::ssize(mapping_.fields);
    // In a table of one column, "" is how a missing value differs from an empty line.
    Index filled = expected == 1 && *reader_.position() == '"' ? 1 : 0;
    Index count = 0;
    while (!reader_.row_ended()) {
      const Field field = count < expected ? fields_[count] : Field();
      const Index after_run = field.is_bare   ? parse_plain_numbers(count, slots)
                              : field.is_word ? parse_plain_words(count, slots)
                                              : count;
      if (after_run > count) {
        filled = count = after_run;
        continue;
      }
      const std::string_view cell = reader_.next();
      if (reader_.stray_quote())
        refuse_input(mapping_.origin.at(line_),
                     "the quote that opens field {} is never closed. Close or remove it.",
                     count + 1);
      if (field.slot >= 0) writer_.set_cell(field.slot, cell);
      ++count;
      if (!cell.empty()) filled = count;
    }
    if (filled == 0) {
      // That is how pandas writes a row of missing values, and polars one in a single column.
      if (mapping_.keeps_empty_rows && count >= expected &&
          (count > 1 || mapping_.rules.knows_more_spellings())) {
        writer_.keep_empty_row();
        copy_cells(start);
      }
      return;
    }
    if (count < expected || filled > expected) refuse_field_count(count);
    writer_.keep_row();
    copy_cells(start);
  }

  /// Splits the row again, since numbers were not kept as written.
  void copy_cells(const char* start) {
    if (mapping_.kept.empty()) return;
    FieldReader again({start, reader_.position()}, mapping_.separator, line_);
    std::vector<std::string_view> cells;
    for (again.start_row(); !again.row_ended();) cells.push_back(again.next());
    writer_.copy_cells(cells);
  }

  /// The common case, in one pass: takes bare numbers from field `first` on, for as long as they
  /// come. Returns the field after them.
  Index parse_plain_numbers(Index first, double* slots) {
    const char separator = mapping_.separator;
    const std::span fields(fields_);
    const char* at = reader_.position();
    Index next = first;
    while (next < std::ssize(fields) && fields[next].is_bare) {
      if (at[0] == '0' && is_ascii_digit(at[1])) break;  // It may be a code.
      double value = 0;
      const char* stop = scan_number(at, end_, mark_, value);
      if (stop == nullptr || (*stop != separator && *stop != '\n') || !range_.holds(value)) break;
      slots[fields[next++].slot] = value;
      at = stop + 1;
      if (*stop == '\n') break;
    }
    if (next > first) reader_.end_field(at - 1);
    return next;
  }

  /// The same for categories with no quotes or padding. Each one's place in its vocabulary is
  /// fetched while the later ones are found.
  [[gnu::flatten]] Index parse_plain_words(Index first, double* slots) {
    struct Found {
      const char* start;
      const char* stop;
      std::uint64_t hash;
    };
    std::array<Found, 32> found;
    const auto is_plain = [](char byte) { return byte > '"'; };
    const std::span fields = std::span(fields_).subspan(first);
    const char* at = reader_.position();
    std::size_t count = 0;
    while (count < std::min(fields.size(), found.size()) && fields[count].is_word) {
      const char* stop = reader_.find_stop(at);
      if (stop == at || !is_plain(*at) || !is_plain(stop[-1])) break;
      found[count] = {at, stop, 0};
      if (const Vocabulary* known = fields[count].known)
        known->prefetch(found[count].hash = hash_text({at, stop}));
      ++count;
      at = stop + 1;
      if (*stop == '\n') break;
    }
    for (std::size_t j = 0; j < count; ++j) {
      const Vocabulary* known = fields[j].known;
      const std::int32_t code = known != nullptr ? known->find(found[j].hash) : -1;
      slots[fields[j].slot] = code;
      if (code < 0) writer_.set_other_category(fields[j].slot, {found[j].start, found[j].stop});
    }
    if (count > 0) reader_.end_field(at - 1);
    return first + static_cast<Index>(count);
  }

  [[noreturn]] void refuse_field_count(Index count) const {
    const Index expected = std::ssize(mapping_.fields);
    refuse_input(mapping_.origin.at(line_), "the line has {} field{}, but {} {}. {}", count,
                 count == 1 ? "" : "s", mapping_.has_header ? "the header has" : "the others have",
                 expected,
                 count < expected ? "Complete or remove it."
                                  : "Put quotes around a value that holds the separator.");
  }

  const ColumnMapping& mapping_;
  FieldReader reader_;
  PieceWriter writer_;
  const char* end_;
  NumberRange range_;
  char mark_;
  std::vector<Field> fields_;
  Index line_ = 0;
};

class TextTable final : public TableFile {
 public:
  TextTable(TextStream text, const HeaderHints& hints)
      : text_(std::move(text)), layout_(find_layout(text_.sample(), text_.origin(), hints)) {
    text_.skip(layout_.data_start);
  }

  Format format() const override { return Format::table; }
  const TableLayout& layout() const override { return layout_; }

  std::vector<std::string> spellings_in(Index column) const override {
    FieldReader reader(text_.sample().substr(layout_.data_start), layout_.separator, 1);
    std::vector<std::string_view> cells;
    while (reader.start_row())
      for (Index at = 0; !reader.row_ended(); ++at)
        if (const std::string_view cell = reader.next(); at == column) cells.push_back(cell);
    return unusual_spellings(cells);
  }

  bool next(Chunk& chunk) override {
    return text_.next(chunk, RowForm{layout_.separator, std::ssize(layout_.columns)});
  }

  void parse(const Chunk& chunk, const ColumnMapping& mapping, TablePiece& piece) const override {
    check_utf8(chunk.bytes, mapping.origin, chunk.first_line);
    TextRowParser(chunk, mapping, piece).parse_all();
  }

 private:
  TextStream text_;
  TableLayout layout_;
};

}  // namespace

std::unique_ptr<TableFile> open_text_table(TextStream text, const HeaderHints& hints) {
  return std::make_unique<TextTable>(std::move(text), hints);
}

}  // namespace descend
