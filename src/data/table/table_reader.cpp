#include "data/table/table_reader.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "data/blocks.hpp"
#include "data/limits.hpp"

namespace descend {

void TableReader::begin(TableFile* first, const ReadJob& job,
                        const std::vector<std::string>& names) {
  const Ranks& ranks = table_.ranks;
  const std::optional<int> root = ranks.lowest_with(first != nullptr);
  if (!root) refuse("no rank has any rows to train on");
  if (first != nullptr && root == ranks.rank()) {
    const TableLayout& layout = first->layout();
    ColumnMapping& mapping = table_.mapping =
        job.is_labels ? map_labels_for_training(layout, options_, rules_)
                      : map_for_training(layout, options_, rules_);
    std::ranges::remove_copy(names, std::back_inserter(mapping.origin.later_names),
                             mapping.origin.name);
    table_.schema = {
        .format = first->format(),
        .has_header = mapping.has_header,
        .file_columns = std::ssize(mapping.fields),
        .decimal_comma = mapping.decimal == DecimalMark::comma,
        .missing = layout.missing.given(),
        .units = layout.units,
        .reading_rules = rules_.version,
        .decimal_given_beside = options_.decimal == "auto" || layout.origin.unit != "line"
                                    ? ""
                                    : std::string{mapping.separator}};
    constexpr Index most_spelled = 100;  // Each costs a pass over the first rows.
    for (Index at = 0; at < std::min(mapping.targets, most_spelled); ++at)
      table_.label_spellings.push_back(
          first->spellings_in(mapping.slots[mapping.target_slot() + at].position));
    table_.schema.label_spellings = table_.label_spellings.front();
    table_.summary.notes = mapping.notes;
    first_file_ = first;
    has_first_rows_ = true;
  }
  share_columns(table_, *root);
  open_stores(job);
}

void TableReader::open_stores(const ReadJob& job) {
  const ColumnMapping& mapping = table_.mapping;
  table_.totals = NumberTotals(mapping.weight_slot());
  table_.names = std::make_shared<HashedNames>(mapping.hash_bits);

  StoreSettings storage = job.storage;
  if (mapping.has_hashed_rows()) {
    storage.memory /= 2;
    table_.hashed_rows = std::make_shared<RowStore>(
        StoreSettings{Precision::f32, storage.memory, storage.threads, true});
  }
  storage.is_exact = !mapping.has_feature<NumberColumn>();
  // A date needs all of a double's bits.
  if (mapping.has_feature<TimeColumn>()) storage.precision = Precision::f64;
  table_.cells = std::make_shared<RowStore>(storage);
  table_.cells->set_columns(0, mapping.width());
  for (Index slot = 0; slot < mapping.width(); ++slot)
    if (const auto* categories = mapping.as<CategoryColumn>(slot);
        categories != nullptr && categories->kind == ColumnKind::plain)
      for (const std::string& level : categories->levels)
        table_.words[slot].vocabulary.add(level, 0);
}

std::optional<Dataset> TableReader::read_in_place(const TableFile* file, const ReadJob& job) {
  const ColumnMapping& mapping = table_.mapping;
  if (!mapping.is_plain_matrix()) return std::nullopt;
  const std::shared_ptr<RowSource> rows =
      file != nullptr ? finite_rows_in_place(*file, job) : nullptr;
  if (!table_.ranks.all(rows != nullptr)) return std::nullopt;

  std::vector<double> sums = rows->column_sums()->sums;
  const Index own_rows = rows->shape().rows;
  if (own_rows > 0)
    std::ranges::transform(sums, column_shifts(*rows), sums.begin(), [&](double sum, double shift) {
      return sum + shift * static_cast<double>(own_rows);
    });
  table_.ranks.add_up(sums);
  const auto all_rows = static_cast<double>(table_.ranks.sum(own_rows));
  Schema schema = table_.schema;
  schema.features = mapping.width();
  for (Index j = 0; j < schema.features; ++j)
    schema.columns.push_back(
        {.name = mapping.slots[j].name, .position = j, .fill = sums[j] / all_rows});
  return Dataset(rows, std::move(schema), {}, table_.summary);
}

void TableReader::add(TableFile& file, const ReadJob& job, bool continues) {
  if (!table_.cells) begin(&file, job);
  const bool is_first = &file == first_file_;
  if (is_first) first_file_ = nullptr;
  ColumnMapping mapping =
      is_first ? table_.mapping : map_like(table_.mapping, file.layout(), options_);
  mapping.line_offset = is_first ? 0 : table_.mapping.origin.line_offset(mapping.origin.name);
  if (!is_first && !continues)
    for (Message& note : mapping.notes) table_.note(std::move(note));
  mapping.hashed_names = table_.names.get();
  share_words(mapping);
  run_in_batches<Piece>(
      job.run, [&](Chunk& chunk) { return file.next(chunk); },
      [&](const Chunk& chunk, Piece& piece) {
        file.parse(chunk, mapping, piece);
        piece.totals.measure(piece);
      },
      [&](std::span<Piece> pieces) {
        count_codes(pieces, job.run.threads);
        commit(pieces, mapping.line_offset);
        share_words(mapping);
      });
  if (!continues) table_.last_lines.push_back(table_.last_row.line);
}

/// Lets the parsers code the words that are known, and hash where there are too many.
void TableReader::share_words(ColumnMapping& mapping) {
  for (const auto& [slot, column] : table_.words) {
    if (column.is_hashed) {
      mapping.slots[slot].reader = table_.mapping.slots[slot].reader;
    } else if (auto* categories = mapping.as<CategoryColumn>(slot)) {
      categories->vocabulary = &column.vocabulary;
    }
  }
}

void TableReader::commit(std::span<Piece> pieces, Index line_offset) {
  for (Piece& piece : pieces) {
    table_.totals.merge(piece.totals);
    table_.summary.rows_without_target += piece.rows_without_target;
    take_words(piece, line_offset);
    std::ranges::copy(piece.labels.groups, std::back_inserter(table_.groups));
    for (const auto& [slot, dates] : piece.dates) table_.dates[slot].merge(dates);
    for (const auto& [feature, name] : piece.hashed.names) table_.names->add(feature, name);
    for (const auto& [slot, hash] : piece.hashed.sampled) table_.words.at(slot).distinct.add(hash);
    if (piece.block.rows == 0) continue;
    table_.last_row = {line_offset + piece.last_line,
                       {piece.block.values.end() - piece.block.features, piece.block.values.end()}};
    if (!piece.labels.targets.empty())
      table_.last_row.cells.push_back(piece.cell(piece.block.rows - 1, piece.block.features));
  }
  check_words(has_first_rows_ && table_.cells->shape().rows == 0);
  table_.cells->append(pieces);
  if (table_.hashed_rows) table_.hashed_rows->append(pieces, &Piece::hashed);
}

/// Counts the cells that the parsers coded. Those of new words are still NaN.
void TableReader::count_codes(std::span<Piece> pieces, int threads) {
  std::vector<std::pair<Index, WordColumn*>> coded;
  for (auto& [slot, column] : table_.words)
    if (table_.mapping.as<CategoryColumn>(slot) != nullptr) coded.emplace_back(slot, &column);
  // Neighbouring columns go together, since their cells share lines of cache.
  const Index groups = pieces.size() > 1 ? std::min<Index>(threads, std::ssize(coded)) : 1;
  parallel_for(groups, threads, [&](Index group, int) {
    for (Piece& piece : pieces)
      for (Index at = std::ssize(coded) * group / groups;
           at < std::ssize(coded) * (group + 1) / groups; ++at) {
        const auto [slot, column] = coded[at];
        const double* cell = piece.block.rows > 0 ? &piece.cell(0, slot) : nullptr;
        const Index stride = slot < piece.block.features ? piece.block.features : piece.targets;
        Index hashed = 0;
        for (Index row = 0; row < piece.block.rows; ++row) {
          hashed += cell[row * stride] < 0;
          if (cell[row * stride] >= 0)
            column->vocabulary.count(static_cast<std::int32_t>(cell[row * stride]));
        }
        column->hashed_cells += hashed;
      }
  });
}

void TableReader::take_words(Piece& piece, Index line_offset) {
  for (const TablePiece::NewWord& word : piece.new_words) {
    Vocabulary& vocabulary = table_.words[word.slot].vocabulary;
    const std::int32_t code = vocabulary.add(piece.text_of(word), line_offset + word.line);
    vocabulary.count(code);
    piece.cell(word.row, word.slot) = code;
  }
}

/// Checking the first batch as well spares the wait for a long file that will be refused.
void TableReader::check_words(bool is_first_batch) {
  for (auto& [slot, column] : table_.words) {
    const Index words = std::ssize(column.vocabulary.words());
    if (column.holds_values && words > limits::late_values)
      refuse_input(table_.mapping.column(slot).place(column.vocabulary.words()[0].first_line),
                   "the column starts only here, and has over {} different dates or amounts. Move "
                   "a row that has one to the top.",
                   limits::late_values);
    const bool is_full = !column.is_hashed && !column.holds_values && words > limits::categories;
    if ((is_first_batch || is_full || table_.has_numbers(slot)) && fault_of(slot, false))
      refuse_faulty_columns();
    if (!is_full) continue;
    column.holds_values = table_.has_values(slot, column.vocabulary);
    if (!column.holds_values) table_.start_hashing(slot);
  }
}

/// Why a column with words cannot be read as it is, if it cannot.
std::optional<Message> TableReader::fault_of(Index slot, bool complete) {
  WordColumn& column = table_.words.at(slot);
  column.vocabulary.settle_counts();
  if (column.vocabulary.words().empty()) return std::nullopt;  // Only other ranks have any.
  try {
    const Vocabulary::Word& word = column.vocabulary.words()[0];
    if (table_.has_numbers(slot)) table_.mapping.refuse_word(word.first_line, slot, word.text);
    if (!column.is_hashed)
      table_.mapping.categories(slot).check(column.vocabulary, complete,
                                            table_.mapping.column(slot));
    return std::nullopt;
  } catch (const InputError& error) {
    return error.message();
  }
}

/// One message names them all, to spare the user a run for each.
void TableReader::refuse_faulty_columns() {
  constexpr std::size_t most_shown = 20;
  Messages faults;
  for (const auto& entry : table_.words)
    if (auto fault = fault_of(entry.first, true)) faults.push_back(*std::move(fault));
  if (faults.empty()) return;
  if (faults.size() == 1) throw InputError(faults[0]);
  Message all = say("{} columns cannot be read as they are{}:", faults.size(),
                    faults.size() > most_shown ? ", among them" : "");
  faults.resize(std::min(faults.size(), most_shown));
  for (const Message& fault : faults) all = say("{}\n{}", all, fault);
  throw InputError(all);
}

/// The label of a row of totals may be missing, or in a column that is ignored.
void TableReader::check_for_unlabelled_total() {
  const ColumnMapping& mapping = table_.mapping;
  const NumberTotals& totals = table_.totals;
  const auto is_total = [&](Index slot) {
    return table_.has_numbers(slot) && totals.is_sum_of_others(slot, table_.last_row.cells[slot]);
  };
  if (table_.rows <= 5 || !mapping.reads(mapping.target_slot()) || mapping.is_labels ||
      !is_total(mapping.target_slot()))
    return;
  // The target alone may add up by chance. With no ordinary value beside it, it does not.
  bool any_ordinary = false;
  for (Index slot = 0; slot < mapping.width(); ++slot)
    any_ordinary |= !std::isnan(table_.last_row.cells[slot]) && !is_total(slot);
  if (!any_ordinary && mapping.rules.knows_codes())
    refuse_input(mapping.origin.at(table_.last_row.line),
                 "the row holds the sums of the others. Remove it, or if it is data, move it up.");
  table_.note(fmt::format(
      "The target on {} is the sum of all the others. Remove the row if it holds totals.",
      mapping.origin.within(table_.last_row.line)));
}

Dataset TableReader::finish() {
  const ColumnMapping& mapping = table_.mapping;
  merge_findings(table_);
  const Index rows = table_.rows;
  if (rows == 0 && table_.summary.rows_without_target > 0)
    refuse_input(mapping.origin.name,
                 "no row has a value in the target, {}. Pass another --target.",
                 mapping.column(mapping.target_slot()).title());
  if (rows == 0) refuse_input(mapping.origin.name, "there are no rows of data.");
  std::ranges::sort(table_.last_lines);
  for (const auto& [slot, column] : table_.words)
    if (!table_.has_numbers(slot))
      mapping.categories(slot).check_no_summary_row(column.vocabulary, table_.last_lines,
                                                    mapping.column(slot));
  refuse_faulty_columns();
  check_for_unlabelled_total();
  return learn_encoding(std::move(table_));
}

}  // namespace descend
