// NumPy's .npz: a zip archive of .npy files, read through libzip.

#include <zip.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "data/arrays/array_file.hpp"

namespace descend {
namespace {

class ZipArchive {
 public:
  ZipArchive(const OpenedFile& file, WholeFile whole)
      : name_(file.name()), whole_(std::move(whole)), bytes_read_(file.bytes_read) {
    const auto serve = [](void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
      return static_cast<ZipArchive*>(self)->answer(data, size, command);
    };
    zip_source_t* source = ::zip_source_function_create(serve, this, &error_.value);
    archive_.reset(::zip_open_from_source(source, ZIP_RDONLY, &error_.value));
    if (archive_) return;
    ::zip_source_free(source);
    fail(&error_.value);
  }
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;

  std::vector<std::string> names() {
    std::vector<std::string> names(::zip_get_num_entries(archive_.get(), 0));
    for (std::size_t at = 0; at < names.size(); ++at)
      if (const char* name = ::zip_get_name(archive_.get(), at, 0)) names[at] = name;
    return names;
  }

  /// Returns its size, if it is stored as it is.
  std::optional<Index> open_member(std::size_t at) {
    zip_stat_t about;
    member_.reset(::zip_fopen_index(archive_.get(), at, 0));
    if (!member_ || ::zip_stat_index(archive_.get(), at, 0, &about) != 0)
      fail(::zip_get_error(archive_.get()));
    if (about.comp_method != ZIP_CM_STORE) return std::nullopt;
    return static_cast<Index>(std::min<zip_uint64_t>(about.comp_size, whole_.size));
  }

  Index read_member(char* bytes, Index count) {
    const Index got = ::zip_fread(member_.get(), bytes, count);
    if (got < 0) fail(::zip_file_get_error(member_.get()));
    return got;
  }

  /// In the file, after the last byte that was read.
  Index position() const { return position_; }

 private:
  struct ZipError {
    ZipError() { ::zip_error_init(&value); }
    ZipError(const ZipError&) = delete;
    ZipError& operator=(const ZipError&) = delete;
    ~ZipError() { ::zip_error_fini(&value); }

    zip_error_t value{};
  };

  [[noreturn]] void fail(zip_error_t* error) const {
    if (failure_) std::rethrow_exception(failure_);
    refuse_input(name_, "the zip archive is damaged or cut short ({}). Copy or write it again.",
                 ::zip_error_strerror(error));
  }

  /// libzip reads the file through this.
  zip_int64_t answer(void* data, zip_uint64_t size, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT: {
        auto* about = static_cast<zip_stat_t*>(data);
        about->size = whole_.size;
        about->valid |= ZIP_STAT_SIZE;
        return sizeof *about;
      }
      case ZIP_SOURCE_READ:
        return read_file(static_cast<char*>(data), static_cast<Index>(size));
      case ZIP_SOURCE_SEEK: {
        const Index to =
            ::zip_source_seek_compute_offset(position_, whole_.size, data, size, &error_.value);
        if (to >= 0) position_ = to;
        return to < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_TELL:
        return position_;
      case ZIP_SOURCE_ERROR:
        return ::zip_error_to_data(&error_.value, data, size);
      default:
        return 0;
    }
  }

  Index read_file(char* bytes, Index count) {
    try {
      const Index got = whole_.read_at(position_, bytes, count);
      position_ += got;
      *bytes_read_ += got;
      return got;
    } catch (...) {  // It must not pass through C.
      failure_ = std::current_exception();
      return -1;
    }
  }

  std::string name_;
  WholeFile whole_;
  std::shared_ptr<Index> bytes_read_;
  Index position_ = 0;
  ZipError error_;
  std::exception_ptr failure_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, ::zip_discard};
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_{nullptr, ::zip_fclose};
};

void refuse_other_archives(const OpenedFile& file, const std::vector<std::string>& members) {
  const auto has = [&](std::string_view ending) {
    return std::ranges::any_of(members, [&](auto& name) { return name.ends_with(ending); });
  };
  if (has("data.pkl"))
    refuse_input(file.name(),
                 "this is a pickle from torch.save, which is not read. Save the tensors with "
                 "safetensors.torch.save_file.");
  if (has("indptr.npy") && has("format.npy"))
    refuse_input(file.name(),
                 "this is a sparse matrix from SciPy. Save it as LIBSVM text, with "
                 "sklearn.datasets.dump_svmlight_file.");
  if (!members.empty() && !has(".npy"))
    refuse_input(file.name(),
                 "this is a zip archive with no arrays, such as an Excel workbook. Save or unpack "
                 "it as CSV, TSV, LIBSVM text or .npy.");
}

}  // namespace

ArrayFile open_npz(const OpenedFile& file) {
  if (!file.whole)
    refuse_input(file.name(),
                 "a zip archive, such as an .npz file, cannot come from a pipe or be packed again. "
                 "Give the file itself.");
  const auto archive = std::make_shared<ZipArchive>(file, *file.whole);
  const std::vector<std::string> members = archive->names();
  refuse_other_archives(file, members);
  std::vector<std::string> names;
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (!members[at].ends_with(".npy")) continue;
    names.push_back(members[at].substr(0, members[at].size() - 4));
    places.push_back(at);
  }
  const std::optional<Index> stored = archive->open_member(places[choose_array(file, names)]);
  ByteStream bytes(file.bytes.origin(),
                   [archive](char* to, Index count) { return archive->read_member(to, count); });
  // libzip does not say where a member starts, but it reads no more of a stored one than is asked.
  const Index peeked = std::ssize(bytes.peek(1));
  const Index start = archive->position() - peeked;
  ArrayFile array = open_npy(std::move(bytes), stored ? std::optional(start) : std::nullopt);
  if (stored) array.end = start + *stored;
  return array;
}

}  // namespace descend
