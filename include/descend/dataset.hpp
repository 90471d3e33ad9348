#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "descend/message.hpp"
#include "descend/options.hpp"

namespace descend {

class HashedNames;
class RowSource;
struct TrainingFiles;

enum class Format { table, libsvm, array };
constexpr auto names_of(Format) { return std::array{"table", "libsvm", "array"}; }

/// How to read a date such as 01/02/2024.
enum class DateOrder { automatic, dmy, mdy, ymd };
constexpr auto names_of(DateOrder) { return std::array{"auto", "dmy", "mdy", "ymd"}; }

/// Which months, weekdays and hours of a date become features.
enum class Calendar {
  automatic,  ///< Those that occur, of each kind that the rows can tell from the trend.
  all,        ///< For rows that more will follow, as in partial_fit.
  seen,       ///< Those that occur. Any other then has no effect, in place of the average one.
};
constexpr auto names_of(Calendar) { return std::array{"auto", "all", "seen"}; }

enum class ColumnKind {
  plain,     ///< A number (one feature), or categories (one feature each).
  date,      ///< Days since 1970, and then a feature for each of its `parts`.
  time,      ///< The same for a time of day, in hours.
  hashed,    ///< Categories that are too many to list.
  text,      ///< Its words and word pairs are hashed.
  crossed,   ///< It is read only for its crosses.
  duration,  ///< One feature, in hours.
};
constexpr auto names_of(ColumnKind) {
  return std::array{"plain", "date", "time", "hashed", "text", "crossed", "duration"};
}

constexpr bool is_date_or_time(ColumnKind kind) {
  return kind == ColumnKind::date || kind == ColumnKind::time || kind == ColumnKind::duration;
}

/// One input column of a table.
struct Column {
  std::string name;
  std::int64_t position = 0;            ///< 0-based, for files with no header. Or `apart`.
  std::vector<std::string> categories;  ///< Sorted. Empty for a number.
  double fill = 0;                      ///< Stands in for a missing number: the training mean.
  bool as_written = false;  ///< Categories that differ in letter case are apart, and NA is one.
  ColumnKind kind = ColumnKind::plain;
  std::string unit;  ///< What its numbers were written with, such as $ or %.
  std::vector<std::string>
      parts;  ///< Of a date or time, such as month=Jan, weekday=Mon and hour=5.
  DateOrder date_order = DateOrder::automatic;  ///< If training met dates such as 01/02/2024.
  bool dotted_dates = false;                    ///< They were written as 01.02.2024.
  /// A part that is missing or not among `parts` counts as an equal share of each of its kind.
  bool averages_parts = false;
  bool punctuation = false;  ///< Of a text: each mark is a word.
  /// Values that stand for a missing one, such as 9999. Those of a date are in days since 1970.
  std::vector<double> placeholders;
  /// A year of two digits is one of the hundred from this on. 0 if the dates span more.
  int first_year = 1950;
  std::string zone;    ///< Whose clock a date's parts go by. If empty, that of each date's offset.
  int utc_offset = 0;  ///< Of training's offsets, the nearest to UTC, in minutes.
  std::optional<bool> in_minutes;  ///< Whether a duration such as 1:20 was minutes and seconds.

  /// The position of a target that did not come in the data's file.
  static constexpr std::int64_t apart = -1;

  /// How many it has of its own, which leaves out hashed ones.
  std::int64_t features() const;
  bool is_number() const { return kind == ColumnKind::plain && categories.empty(); }

  bool operator==(const Column&) const = default;
};

/// A model takes a value of this feature beyond these for the nearer of them.
struct FeatureBounds {
  std::int32_t feature = 0;
  double least = 0;
  double most = 0;

  bool operator==(const FeatureBounds&) const = default;
};

/// How a file's columns become features. A model keeps it, to read new files the same way.
struct Schema {
  Format format = Format::array;
  std::int64_t features = 0;    ///< After one-hot encoding.
  std::vector<Column> columns;  ///< Empty for LIBSVM files and for matrices given in memory.
  bool has_header = false;
  std::int64_t file_columns = 0;  ///< Of the training file, with target, weight and ignored ones.
  std::optional<Column> target;
  /// In its place, if there are several. The `categories` of one spell its 0 and its 1.
  std::vector<Column> targets;
  std::optional<Column> weight;
  int index_base = 1;                ///< LIBSVM: the index of the first feature.
  bool decimal_comma = false;        ///< The training file had it.
  std::vector<std::string> missing;  ///< As in ReadOptions.
  /// The cells of the training file's row of units, if it had one. Format 1 does not say.
  std::optional<std::vector<std::string>> units;
  std::vector<std::string> label_spellings;  ///< Such as "+1" or "2.0", for writing predictions.

  /// If not 0, the columns' own features are followed by 2^hash_bits hashed ones.
  int hash_bits = 0;
  std::vector<std::pair<std::string, std::string>> crosses;  ///< By the columns' names.
  std::vector<Column> left_out;                              ///< Identifiers and free text.
  /// What some hashed features stand for, by their hash. A fit names those with large weights.
  std::map<std::int32_t, std::string> hashed_names;
  std::int64_t first_hashed_feature() const;

  static constexpr int latest_reading_rules = 4;
  int reading_rules = latest_reading_rules;  ///< A model of an earlier release keeps its own.
  /// If training was told its decimal mark: the separator of the files that it holds for.
  std::string decimal_given_beside;
  std::vector<FeatureBounds> bounds;  ///< Of the features that had wild cells, in rising order.

  int target_count() const { return targets.empty() ? 1 : static_cast<int>(targets.size()); }

  /// "age", "island=Dream"; "x1", "x2", ... where there are no names (LIBSVM: by the file's index).
  /// A hashed feature with no name is its hash, such as "#71".
  std::vector<std::string> feature_names() const;
  std::string feature_name(std::int64_t feature) const;

  bool operator==(const Schema&) const = default;
};

/// What reading had to mend.
struct ReadSummary {
  std::int64_t missing_values = 0;
  std::int64_t rows_without_target = 0;
  std::int64_t unseen_categories = 0;
  /// Sentences for the user: lines and columns that were left out, and values that look mistyped.
  Messages notes;
  /// What the first hashed features that came stand for. Null if none is hashed.
  std::shared_ptr<const HashedNames> hashed_names;
  /// For each row, the cells that ReadOptions::keep asks for, as CSV; and their columns' names.
  std::vector<std::string> kept_cells;
  std::vector<std::string> kept_names;
  /// The files of a training table. A run that resumes reads them again if its rules are older.
  std::shared_ptr<const TrainingFiles> files;
  /// A file of labels numbers its classes from 0 or 1. Unless the loss is given, a fit classifies.
  bool numbered_classes = false;

  /// The notes, and one each for any missing values and unseen categories.
  Messages all_notes() const;
};

/// Rows to train on or to predict. Cheap to copy: copies share the rows, which never change.
class Dataset {
 public:
  Dataset(std::shared_ptr<RowSource> source, Schema schema,
          std::vector<std::string> text_labels = {}, ReadSummary summary = {});

  /// Views a row-major matrix. Nothing is copied, so the arrays must outlive the dataset.
  /// `targets` may be empty for prediction. Features must be finite.
  static Dataset dense(std::span<const float> values, std::int64_t features,
                       std::span<const double> targets = {},
                       std::span<const double> sample_weights = {});
  static Dataset dense(std::span<const double> values, std::int64_t features,
                       std::span<const double> targets = {},
                       std::span<const double> sample_weights = {});

  /// Views a CSR matrix, whose columns must rise within each row.
  static Dataset sparse(std::span<const std::int64_t> row_starts,
                        std::span<const std::int32_t> columns, std::span<const float> values,
                        std::int64_t features, std::span<const double> targets = {},
                        std::span<const double> sample_weights = {});
  static Dataset sparse(std::span<const std::int64_t> row_starts,
                        std::span<const std::int32_t> columns, std::span<const double> values,
                        std::int64_t features, std::span<const double> targets = {},
                        std::span<const double> sample_weights = {});

  /// The same rows, with a number for each. Rows that share one are held out together.
  Dataset with_groups(std::vector<std::int64_t> groups) const;

  /// The same rows, whose targets are the dense features of `targets`. Among several, NaN is a
  /// missing one. They are called y1, y2, ... unless there are `names`.
  Dataset with_targets(const Dataset& targets, std::vector<std::string> names = {}) const;

  std::int64_t rows() const;
  std::int64_t features() const { return schema_.features; }
  const Schema& schema() const { return schema_; }
  /// Sorted. If there are any, each row's target is an index into them.
  const std::vector<std::string>& text_labels() const { return text_labels_; }
  const ReadSummary& summary() const { return summary_; }
  const std::shared_ptr<RowSource>& source() const { return source_; }

 private:
  std::shared_ptr<RowSource> source_;
  Schema schema_;
  std::vector<std::string> text_labels_;
  ReadSummary summary_;
};

/// Columns are given by name or by 1-based number. See docs/data.md.
struct ReadOptions {
  std::string target;  ///< Several are listed with commas, unless a column has that very name.
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::string weight;
  std::string encoding = "UTF-8";
  std::string decimal = "auto";          ///< The decimal mark of a table: auto, point or comma.
  Precision precision = Precision::f32;  ///< Of the stored features.
  std::optional<int> threads;
  std::optional<std::int64_t> memory;  ///< Bytes for data; more than that goes to a temporary file.
  /// Called now and then with the bytes read and the file's size (0 if unknown).
  std::function<void(std::int64_t, std::int64_t)> on_progress;
  std::vector<std::string> numeric;  ///< Columns to read as numbers though they look like codes.
  /// The spellings of a missing value, in place of the usual ones. An empty cell always is one.
  std::vector<std::string> missing;
  TargetRange target_range = TargetRange::any;  ///< A target outside it is refused by its line.
  std::vector<std::string> text;                ///< Columns whose words and word pairs are hashed.
  std::vector<std::string>
      cross;  ///< Such as "A:B": the pairs of those columns' values are hashed.
  int hash_bits = 20;
  DateOrder date_order = DateOrder::automatic;
  std::vector<std::string> keep;  ///< Columns that Model::predict_file copies to its output.
  Communicator communicator;      ///< read_dataset then gives each rank a share of the rows.
  std::string group;              ///< A column that is no feature, for Dataset::with_groups.
  Calendar calendar = Calendar::automatic;
  bool punctuation = true;       ///< Whether each mark in a text is a word.
  bool target_is_class = false;  ///< Labels such as 1.1 and 1.10 are then kept apart.
  /// Otherwise several targets that have two values each, such as 0/1 and -1/+1, all become 0/1.
  bool target_is_number = false;
  /// A file of targets, with a row for each row of the data. `target` picks among its columns.
  std::filesystem::path labels;
};

/// Reads training data: CSV or TSV, LIBSVM or .npy; gzip or zstd; "-" is standard input. FILE:NAME
/// is an array of a .safetensors or .npz file. With `labels`, an array may be read in place, so its
/// file must not change while the dataset lives.
Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options = {});

/// The same from several files, one after another. A table's columns are matched by name.
Dataset read_dataset(std::span<const std::filesystem::path> paths, const ReadOptions& options = {});

/// Reads labelled rows that are encoded as `schema` says, such as those for validation.
Dataset read_dataset_like(const std::filesystem::path& path, const Schema& schema,
                          const ReadOptions& options = {});

enum class Targets { ignored, required };

/// Reads a file as `schema` says, in float64, and hands it over in pieces, in order, in bounded
/// memory. With Targets::ignored every input row is kept; else rows with no target are left out.
/// Each piece has its own text labels and summary.
void read_in_pieces(const std::filesystem::path& path, const Schema& schema, Targets targets,
                    const ReadOptions& options, const std::function<void(const Dataset&)>& consume);

}  // namespace descend
