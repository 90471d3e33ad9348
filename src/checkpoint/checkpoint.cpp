#include "checkpoint/checkpoint.hpp"

#include "base/atomic_file.hpp"
#include "checkpoint/migrations.hpp"
#include "checkpoint/saved_fields.hpp"

namespace descend {
namespace {

constexpr FileKind checkpoint_file{"checkpoint", 6, migrate_checkpoint};

}  // namespace

void list_fields(Checkpoint& checkpoint, auto field) {
  field("data", checkpoint.data);
  field("options", checkpoint.options);
  field("choices", checkpoint.choices);
  field("opening", checkpoint.huber);
  field("units", checkpoint.units);
  field("progress", checkpoint.progress);
  field("finishing", checkpoint.finishing);
  field("under_way", checkpoint.under_way);
  field("began_in_format_1", checkpoint.began_in_format_1);
  field("data_precision", checkpoint.data_precision);
  field("searching", checkpoint.searching);
  field("reading_rules", checkpoint.reading_rules);
}

Index Checkpoint::own_sgd_steps() const {
  if (progress.value("stage", "") != "sgd") return 0;
  return progress.value(Json::json_pointer("/solver/position/step"), Index{0});
}

void Checkpoint::save(const std::filesystem::path& path) const {
  write_file(path, seal(checkpoint_file, json_of(*this)));
}

Checkpoint Checkpoint::from_text(const std::string& text, const std::string& origin) {
  return read_sealed(checkpoint_file, text, origin, [](const Json& json) {
    Checkpoint checkpoint;
    read_json(json, checkpoint);
    return checkpoint;
  });
}

}  // namespace descend
