#pragma once

#include <functional>
#include <variant>

#include "data/input/text_stream.hpp"
#include "data/store/row_store.hpp"
#include "data/table/table_file.hpp"
#include "descend/dataset.hpp"

namespace descend {

using ConsumePiece = std::function<void(const Dataset&)>;

/// What every reader is given beside its file.
struct ReadJob {
  const ReadOptions& options;
  BatchRun run;
  StoreSettings storage;
  bool is_labels = false;  ///< The file holds only targets.
};

/// TableFile::rows_in_place(), with their column sums. Null if a value is not finite.
std::shared_ptr<RowSource> finite_rows_in_place(const TableFile& file, const ReadJob& job);

/// One dataset of all the pieces that `read` hands over. `name` is their file's.
Dataset gather_pieces(const std::string& name, const Schema& schema, const StoreSettings& storage,
                      const std::function<void(const ConsumePiece&)>& read);

void read_table_in_pieces(TableFile& file, const Schema& schema, Targets targets,
                          const ReadJob& job, const ConsumePiece& consume);

/// What some LIBSVM files have shown.
struct LibsvmSummary {
  std::string first_name;  ///< Empty if there was no file.
  std::vector<std::string> spellings;
  int base = 1;
  Index most_index = -1;

  void merge(const LibsvmSummary& later);
  void serialize(auto& archive) { archive(first_name, spellings, base, most_index); }
};

/// Reads LIBSVM training text from one or more files.
class LibsvmReader {
 public:
  void add(TextStream& text, const ReadJob& job);
  const LibsvmSummary& summary() const { return summary_; }
  /// `all` also covers the files of any other readers.
  Dataset finish(const LibsvmSummary& all);

 private:
  std::shared_ptr<RowStore> store_;
  LibsvmSummary summary_;
};

void read_libsvm_in_pieces(TextStream& text, const Schema& schema, Targets targets,
                           const ReadJob& job, const ConsumePiece& consume);

using RecognisedFile = std::variant<std::unique_ptr<TableFile>, TextStream>;

/// Opens an unpacked file as a table, or as LIBSVM text. Of an array it takes the rows of one
/// `part` out of so many.
RecognisedFile recognise(OpenedFile file, const ReadOptions& options, const HeaderHints& hints,
                         bool expect_libsvm, int part, int parts);

/// Opens a file of labels, which is a table or an array.
std::unique_ptr<TableFile> open_labels(const ReadOptions& options,
                                       const std::filesystem::path& path, HeaderHints hints);

/// The names among the options' columns, which the header must hold. Numbers may be positions.
HeaderHints hints_in_options(const ReadOptions& options, ReadingRules rules);

/// `after_batch` is called now and then.
ReadJob job_for(const ReadOptions& options, std::function<void()> after_batch);

/// What a training table was read from.
struct TrainingFiles {
  std::vector<std::filesystem::path> paths;
  ReadOptions options;

  Dataset read(ReadingRules rules) const;
};

/// read_dataset and read_in_pieces, for a file that is already open.
Dataset read_opened(OpenedFile file, const ReadOptions& options, ReadingRules rules = {});
void read_opened_in_pieces(OpenedFile file, const Schema& schema, Targets targets,
                           const ReadOptions& options, const ConsumePiece& consume);

}  // namespace descend
