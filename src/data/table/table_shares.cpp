// A table of which each rank reads a share. It comes to the encoding that one process would find.

#include "data/limits.hpp"
#include "data/table/table_reader.hpp"
#include "ranks/wire.hpp"

namespace descend {

void serialize(auto& archive, Origin& origin) {
  archive(origin.name, origin.unit, origin.later_names);
}

/// What map_for_training() and TableReader::begin() set.
void serialize(auto& archive, TableContents& table) {
  ColumnMapping& mapping = table.mapping;
  archive(mapping.origin, mapping.separator, mapping.decimal, mapping.has_header, mapping.training,
          mapping.rules, mapping.missing, mapping.precision, mapping.target_range, mapping.fields,
          mapping.header, mapping.slots, mapping.crosses, mapping.hash_bits, mapping.targets,
          mapping.keeps_empty_rows, table.label_spellings);
  Schema& schema = table.schema;
  archive(schema.format, schema.has_header, schema.file_columns, schema.decimal_comma,
          schema.missing, schema.units, schema.label_spellings, schema.reading_rules,
          schema.decimal_given_beside);
}

void serialize(auto& archive, TableContents::LastRow& row) { archive(row.line, row.cells); }

void serialize(auto& archive, Vocabulary::Word& word) {
  archive(word.text, word.first_line, word.count);
}

namespace {

/// What a rank first tells of a column in which it has words.
struct WordsFound {
  Vocabulary::Word first;
  bool is_hashed = false;

  void serialize(auto& archive) { archive(first, is_hashed); }
};

std::map<Index, WordsFound> columns_with_words(const TableContents& table) {
  std::map<Index, WordsFound> own;
  for (const auto& [slot, column] : table.words)
    own[slot] = {column.vocabulary.words().front(), column.is_hashed};
  std::map<Index, WordsFound> all;
  for (const auto& of_rank : gather_from_all(table.ranks, std::move(own)))
    for (const auto& [slot, found] : of_rank) {
      WordsFound& merged = all.try_emplace(slot, found).first->second;
      merged.is_hashed |= found.is_hashed;
    }
  return all;
}

/// Gives the column the words of all the ranks, unless they turn out to be too many.
bool merge_vocabularies(TableContents& table, Index slot) {
  WordColumn& column = table.words[slot];
  Vocabulary merged;
  std::vector<std::int32_t> new_codes;
  int rank = 0;
  for (const auto& words : gather_from_all(table.ranks, column.vocabulary.words())) {
    for (const Vocabulary::Word& word : words) {
      const std::int32_t code = merged.add(word.text, word.first_line);
      merged.count(code, word.count);
      if (rank == table.ranks.rank()) new_codes.push_back(code);
    }
    ++rank;
  }
  merged.settle_counts();
  // Too many classes are refused, later.
  if (std::ssize(merged.words()) > limits::categories && slot < table.mapping.width() &&
      !table.has_values(slot, merged))
    return false;
  column.vocabulary = std::move(merged);
  column.new_codes = std::move(new_codes);
  return true;
}

void merge_words(TableContents& table, Index slot, const WordsFound& found) {
  WordColumn& column = table.words[slot];
  column.vocabulary.settle_counts();
  const Index own_cells = column.cells();
  column.other_ranks_cells = table.ranks.sum(own_cells) - own_cells;
  if (!found.is_hashed && merge_vocabularies(table, slot)) return;
  table.start_hashing(slot);
  column.hashed_cells += column.other_ranks_cells;
  DistinctCounter distinct;
  for (const auto& [zeros, hashes] : gather_from_all(table.ranks, column.distinct.contents()))
    distinct.merge(zeros, hashes);
  column.distinct = std::move(distinct);
}

}  // namespace

void share_columns(TableContents& table, int root) {
  const Ranks& ranks = table.ranks;
  if (!ranks.are_several()) return;
  std::istringstream bytes(ranks.bytes_from(root, ranks.rank() == root ? to_wire(table) : ""));
  cereal::BinaryInputArchive{bytes}(table);
}

void merge_findings(TableContents& table) {
  const Ranks& ranks = table.ranks;
  table.rows = ranks.sum(table.cells->shape().rows);
  if (!ranks.are_several()) return;

  const std::map<Index, WordsFound> worded = columns_with_words(table);
  // A column that starts empty may have come to numbers here, and to words elsewhere.
  for (const auto& [slot, found] : worded)
    if (ranks.any(table.has_numbers(slot)))
      table.mapping.refuse_word(found.first.first_line, slot, found.first.text);
  for (const auto& [slot, found] : worded) merge_words(table, slot, found);

  table.totals = merge_all(ranks, std::move(table.totals));
  for (const auto& of_rank : gather_from_all(ranks, std::exchange(table.dates, {})))
    for (const auto& [slot, dates] : of_rank) table.dates[slot].merge(dates);
  for (TableContents::LastRow& row : gather_from_all(ranks, table.last_row))
    if (row.line > 0) table.last_row = std::move(row);
  table.last_lines = joined(ranks, std::move(table.last_lines));
  table.summary.rows_without_target = ranks.sum(table.summary.rows_without_target);
  for (Message& note : joined(ranks, std::exchange(table.summary.notes, {})))
    table.note(std::move(note));
}

}  // namespace descend
