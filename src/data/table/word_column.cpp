#include "data/table/word_column.hpp"

#include "data/hashed_names.hpp"
#include "data/table/category_checks.hpp"
#include "data/table/column_sampler.hpp"
#include "data/table/piece.hpp"

namespace descend {
namespace {

/// Among so many values, a few common ones are worth keeping beside a long tail of single ones.
constexpr double most_distinct_share = 0.8;
constexpr std::size_t most_sampled_words = 1000;

/// Months such as 2024-01 make good categories, unless each comes only once or twice.
bool holds_periods(const ColumnMapping& mapping, const Vocabulary& vocabulary) {
  return holds_identifiers(vocabulary) && std::ranges::all_of(vocabulary.words(), [&](auto& word) {
           const std::optional<ParsedTime> parsed = parse_time(word.text);
           return parsed ? parsed->doubt == ParsedTime::period
                         : mapping.missing.among_numbers(word.text);
         });
}

}  // namespace

void WordColumn::start_hashing(const ColumnMapping& mapping, Index slot, HashedNames& names) {
  is_hashed = true;
  for (const Vocabulary::Word& word : vocabulary.words()) {
    const std::uint64_t hash = hash_category(word.text, mapping.slots[slot].seed);
    distinct.add(hash);
    hashed_features.push_back(feature_of_hash(hash, mapping.hash_bits));
    if (word.count > 1)
      names.add(hashed_features.back(), mapping.slots[slot].name + "=" + word.text);
  }
}

bool WordColumn::is_identifier(const ColumnMapping::Slot& slot) const {
  if (slot.categorical) return false;
  return is_hashed ? distinct.estimate() > most_distinct_share * static_cast<double>(cells())
                   : holds_identifiers(vocabulary);
}

std::optional<LateValues> LateValues::in(ColumnMapping& mapping, Index slot,
                                         const Vocabulary& vocabulary) {
  ColumnMapping::Slot& of = mapping.slots[slot];
  if (of.categorical || of.holds_codes || of.crossed) return std::nullopt;
  const std::span words(vocabulary.words());
  ColumnSampler sampler(mapping.separator, mapping.missing);
  for (const Vocabulary::Word& word : words.first(std::min(words.size(), most_sampled_words)))
    sampler.add(word.text, word.first_line);
  const ColumnSample sample = sampler.finish();
  if (sample.holds_amounts()) {
    of.unit = sample.unit;
  } else if (sample.holds_times() || (sample.words > 0 && holds_periods(mapping, vocabulary))) {
    of.kind = sample.time_kind();
  } else {
    return std::nullopt;
  }

  LateValues values;
  TablePiece piece;
  PieceWriter writer(mapping, piece);
  for (const Vocabulary::Word& word : words) {
    double& cell = writer.start_row(word.first_line)[slot];
    if (of.unit.empty()) {
      writer.set_time(slot, word.text);
      writer.check_no_stray();
    } else {
      cell = mapping.amount_in(slot, word.text).value_or(word.text == "0" ? 0 : NAN);
      if (std::isnan(cell) && !mapping.missing.among_numbers(word.text))
        mapping.refuse_word(word.first_line, slot, word.text);
    }
    values.cells.push_back(cell);
  }
  values.dates = piece.dates[slot];
  return values;
}

}  // namespace descend
