#include <algorithm>

#include "data/label_spellings.hpp"
#include "data/libsvm/lines.hpp"
#include "data/readers.hpp"
#include "data/several_targets.hpp"

namespace descend {
namespace {

template <class Commit>
void parse_libsvm_batches(TextStream& text, const LibsvmRules& rules, const BatchRun& run,
                          Commit commit) {
  run_in_batches<LibsvmPiece>(
      run, [&](Chunk& chunk) { return text.next(chunk, std::nullopt); },
      [&](const Chunk& chunk, LibsvmPiece& piece) { parse_libsvm(chunk, rules, piece); }, commit);
}

void refuse_column_options(const Origin& origin, const ReadOptions& options) {
  for (const auto& [option, unset] : {std::pair{"target", options.target.empty()},
                                      {"ignore", options.ignore.empty()},
                                      {"categorical", options.categorical.empty()},
                                      {"numeric", options.numeric.empty()},
                                      {"missing", options.missing.empty()},
                                      {"text", options.text.empty()},
                                      {"cross", options.cross.empty()},
                                      {"keep", options.keep.empty()},
                                      {"group", options.group.empty()},
                                      {"weight", options.weight.empty()}})
    if (!unset)
      refuse_input(
          origin.name,
          "this is LIBSVM text, which has a label on each line and no columns. Leave out --{}.",
          option);
}

}  // namespace

void LibsvmSummary::merge(const LibsvmSummary& later) {
  if (first_name.empty()) *this = later;
  base = std::min(base, later.base);
  most_index = std::max(most_index, later.most_index);
}

void LibsvmReader::add(TextStream& text, const ReadJob& job) {
  refuse_column_options(text.origin(), job.options);
  if (!store_) {
    store_ = std::make_shared<RowStore>(job.storage);
    summary_ = {text.origin().name, unusual_spellings(labels_in(text.sample()))};
  }
  const LibsvmRules rules{.origin = text.origin(),
                          .precision = job.storage.precision,
                          .target_range = job.options.target_range};
  parse_libsvm_batches(text, rules, job.run, [&](std::span<LibsvmPiece> pieces) {
    for (const LibsvmPiece& piece : pieces) {
      if (piece.least_index == 0) summary_.base = 0;
      summary_.most_index = std::max(summary_.most_index, piece.most_index);
    }
    store_->append(pieces);
  });
}

Dataset LibsvmReader::finish(const LibsvmSummary& all) {
  if (all.most_index < 0) refuse_input(all.first_name, "no line has an index:value pair.");
  if (!store_) store_ = std::make_shared<RowStore>(StoreSettings());
  const Index features = all.most_index + 1 - all.base;
  store_->set_columns(all.base, features);
  return {std::move(store_),
          {.format = Format::libsvm,
           .features = features,
           .index_base = all.base,
           .label_spellings = all.spellings}};
}

void read_libsvm_in_pieces(TextStream& text, const Schema& schema, Targets targets,
                           const ReadJob& job, const ConsumePiece& consume) {
  const auto is_text = [](const Column& column) { return !column.is_number(); };
  refuse_column_options(text.origin(), {.keep = job.options.keep});
  if (targets == Targets::required && (schema.target_count() > 1 || has_targets_apart(schema)))
    refuse_without_labels(text.origin().name);
  if (std::any_of(schema.columns.begin(), schema.columns.end(), is_text) ||
      (targets == Targets::required && schema.target && is_text(*schema.target)))
    refuse_input(
        text.origin().name,
        "this is LIBSVM text, but the model was trained on a table with text columns. Give "
        "it such a table.");
  const LibsvmRules rules{.origin = text.origin(),
                          .needs_targets = targets == Targets::required,
                          .least_index = schema.index_base,
                          .most_index = schema.features - 1 + schema.index_base,
                          .target_range = job.options.target_range};
  bool any_rows = false;
  parse_libsvm_batches(text, rules, job.run, [&](std::span<LibsvmPiece> pieces) {
    const auto store = std::make_shared<RowStore>(StoreSettings{.threads = job.run.threads});
    store->append(pieces);
    if (store->shape().rows == 0) return;
    store->set_columns(schema.index_base, schema.features);
    any_rows = true;
    consume({store, schema});
  });
  if (!any_rows) refuse_input(text.origin().name, "there are no rows of data.");
}

}  // namespace descend
