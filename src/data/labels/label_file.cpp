#include "data/labels/label_file.hpp"

#include <cmath>
#include <set>

#include "base/wording.hpp"
#include "data/blocks.hpp"
#include "data/labels/label_numbers.hpp"
#include "data/several_targets.hpp"
#include "data/subset.hpp"
#include "data/table/column_names.hpp"
#include "data/table/table_reader.hpp"
#include "data/target_range.hpp"

namespace descend {
namespace {

class TargetsAsFeatures final : public RowSource {
 public:
  explicit TargetsAsFeatures(std::shared_ptr<RowSource> table) : table_(std::move(table)) {}

  Shape shape() const override {
    const Shape all = table_->shape();
    return {.rows = all.rows, .features = all.targets, .stored_values = all.rows * all.targets};
  }

  void read(Index first, Index count, RowBlock& block) const override {
    LabelBlock labels{std::move(block.values)};
    table_->read_labels(first, count, labels);
    block = {count, shape().features, std::move(labels.targets)};
  }

  void read_labels(Index /*first*/, Index /*count*/, LabelBlock& block) const override {
    block = {};
  }

 private:
  std::shared_ptr<RowSource> table_;
};

/// The options that name columns are for the data, but for `target`. Each rank reads all the
/// labels.
ReadOptions for_labels(const ReadOptions& all) {
  ReadOptions options{.target = all.target,
                      .encoding = all.encoding,
                      .decimal = all.decimal,
                      .precision = Precision::f64,
                      .threads = all.threads,
                      .memory = all.memory,
                      .missing = all.missing,
                      .target_range = all.target_range,
                      .target_is_class = all.target_is_class,
                      .target_is_number = all.target_is_number};
  Ranks(all.communicator).share_machine(options.threads, options.memory);
  return options;
}

ReadJob job_for_labels(const ReadOptions& options) {
  ReadJob job = job_for(options, {});
  job.is_labels = true;
  return job;
}

/// A matrix of many targets may be as large as the data, so it is not copied. Null if it must be.
std::shared_ptr<RowSource> targets_in_place(const TableFile& file, const ReadJob& job) {
  const TableLayout& layout = file.layout();
  const bool takes_all = job.options.target.empty() && layout.missing.given().empty();
  return takes_all && layout.filled_columns > 1 ? file.rows_in_place(job.storage.memory) : nullptr;
}

Dataset read_label_table(TableFile& file, const ReadJob& job, ReadingRules rules) {
  TableReader reader(job.options, rules);
  reader.add(file, job);
  return reader.finish();
}

}  // namespace

LabelFile::LabelFile(const ReadOptions& options, ReadingRules rules, Index data_rows)
    : name_(input_name(options.labels)),
      range_(options.target_range),
      has_loss_(options.target_is_class || options.target_is_number) {
  const ReadOptions own = for_labels(options);
  const ReadJob job = job_for_labels(own);
  HeaderHints hints = hints_in_options(own, rules);
  const std::unique_ptr<TableFile> file = open_labels(own, options.labels, hints);
  note_layout(*file);
  values_ = targets_in_place(*file, job);
  if (values_) {
    for (const std::string& name : label_names(file->layout())) schema_.targets.push_back({name});
    return;
  }
  take(read_label_table(*file, job, rules));
  // A first row of words may be a rare class, and then the count shows that it was no header.
  if (schema_.has_header && rows() + 1 == data_rows && can_be_read_again(options.labels)) {
    hints.guess_among_words = false;
    const std::unique_ptr<TableFile> again = open_labels(own, options.labels, hints);
    note_layout(*again);
    take(read_label_table(*again, job, rules));
  }
}

LabelFile::LabelFile(const ReadOptions& options, const Schema& schema)
    : name_(input_name(options.labels)), range_(options.target_range) {
  const ReadOptions own = for_labels(options);
  const ReadJob job = job_for_labels(own);
  const Schema wanted{
      .target = schema.target, .targets = schema.targets, .reading_rules = schema.reading_rules};
  HeaderHints hints{.missing = MissingValues(own.missing.empty() ? schema.missing : own.missing),
                    .rules = {schema.reading_rules}};
  for (const Column& target : targets_of(schema))
    hints.classes.insert(target.categories.begin(), target.categories.end());
  for (const Column& target : targets_of(schema))
    if (!hints.classes.contains(target.name)) hints.names.push_back(target.name);
  const std::unique_ptr<TableFile> file = open_labels(own, options.labels, hints);
  note_layout(*file);
  if (hints.classes.empty() && file->layout().filled_columns == schema.target_count())
    values_ = targets_in_place(*file, job);
  if (values_) return;
  take(gather_pieces(name_, wanted, job.storage, [&](const ConsumePiece& consume) {
    read_table_in_pieces(*file, wanted, Targets::required, job, consume);
  }));
}

void LabelFile::note_layout(const TableFile& file) {
  is_text_ = file.format() == Format::table;
  has_header_ = !file.layout().header.empty();
}

void LabelFile::take(const Dataset& table) {
  values_ = std::make_shared<TargetsAsFeatures>(table.source());
  schema_ = table.schema();
  text_labels_ = table.text_labels();
  notes_.clear();
  for (const Message& note : table.summary().notes) notes_.push_back(say("in {}: {}", name_, note));
}

void LabelFile::require_rows(Index data_rows, const std::string& data_name) const {
  Index own_rows = rows();
  // Empty lines at the end of a file of one column are not missing labels.
  for (RowBlock last; is_text_ && own_rows > data_rows && values_->shape().features == 1;
       --own_rows) {
    values_->read(own_rows - 1, 1, last);
    if (!std::isnan(last.values[0])) break;
  }
  if (own_rows == data_rows) return;
  const char* cause = "";
  if (is_text_ && own_rows == data_rows + 1 && !has_header_)
    cause = " If the first line is a header, give it names that are not numbers.";
  if (own_rows + 1 == data_rows && has_header_)
    cause = " The first line was taken for a header. If it is a label, put a header above it.";
  refuse_input(name_, "there are labels for {}, but {} has {}. Give one for each row, in order.{}",
               counted(own_rows, "row"), data_name, counted(data_rows, "row"), cause);
}

Dataset LabelFile::joined_to(const Dataset& data, Index first) const {
  const std::shared_ptr<RowSource> own =
      data.rows() == rows() ? values_ : row_range(values_, first, data.rows());
  std::vector<Role> roles(data.rows(), Role::held_out);
  for_each_block(*own, 1, [&](Index start, const RowBlock& block, int) {
    for (Index row = 0; row < block.rows; ++row)
      for (Index j = 0; j < block.features; ++j) {
        const double target = block.values[row * block.features + j];
        if (std::isnan(target)) continue;
        roles[start + row] = Role::trained;
        if (std::isinf(target) || (text_labels_.empty() && !is_within(range_, target)))
          refuse_input(fmt::format("{}, row {}, column {}", name_, first + start + row + 1, j + 1),
                       "{}",
                       std::isinf(target) ? NumberRange::complaint(target)
                                          : target_complaint(range_, target));
      }
  });
  ReadSummary summary = data.summary();
  summary.rows_without_target = std::ranges::count(roles, Role::held_out);
  std::shared_ptr<RowSource> joined = with_targets(data.source(), own);
  if (summary.rows_without_target > 0) joined = split_by_roles(joined, roles).kept;
  return {std::move(joined), data.schema(), text_labels_, std::move(summary)};
}

Dataset LabelFile::joined_for_training(const Dataset& data, Index first) const {
  const Dataset joined = joined_to(data, first);
  Schema schema = data.schema();
  schema.target = schema_.target;
  schema.targets = schema_.targets;
  schema.label_spellings = schema_.label_spellings;
  if (schema.target) schema.target->position = Column::apart;
  for (Column& target : schema.targets) target.position = Column::apart;

  std::set<std::string> features;
  for (const Column& column : schema.columns) features.insert(column.name);
  for (const Column& target : targets_of(schema))
    if (schema.has_header && schema_.has_header && features.contains(target.name))
      refuse_input(name_,
                   "{} is a column of the data too, which would give the target away. Pass "
                   "--ignore={}, or a --target that leaves it out.",
                   shown(target.name), target.name);

  ReadSummary summary = joined.summary();
  summary.notes.insert(summary.notes.end(), notes_.begin(), notes_.end());
  const LabelNumbers numbers = text_labels_.empty() ? LabelNumbers::of(*values_) : LabelNumbers();
  summary.numbered_classes =
      numbers.are_classes && !numbers.stray && values_->shape().features == 1;
  if (numbers.are_classes && numbers.stray) {
    const Message doubt =
        say("the labels number classes, but for {0}. If that marks a row with no label, pass "
            "--missing={0}.",
            *numbers.stray);
    // -1 may well be a class or a rating.
    if (numbers.stray != -1 && !has_loss_)
      refuse_input(name_, "{} If it does not, name a --loss.", doubt);
    summary.notes.push_back(say("in {}: {}", name_, doubt));
  }
  return {joined.source(), std::move(schema), text_labels_, std::move(summary)};
}

}  // namespace descend
