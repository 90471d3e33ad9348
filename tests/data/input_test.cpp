#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_stream.hpp>

#include "data/limits.hpp"
#include "data/reading.hpp"

namespace descend::test {
namespace {

std::string gzipped(const std::string& text) {
  namespace io = boost::iostreams;
  std::string packed;
  io::filtering_ostream(io::gzip_compressor() | io::back_inserter(packed)) << text;
  return packed;
}

std::string zstd_packed(const std::string& text) {
  std::string packed(::ZSTD_compressBound(text.size()), '\0');
  packed.resize(::ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

}  // namespace

TEST(Input, UnpacksEveryMemberAndNoticesDamage) {
  const auto text =
      text_of("a,y\n", 60'000, [](int row) { return fmt::format("{},1", row * 7919); });
  for (const auto pack : {gzipped, zstd_packed}) {
    const std::string packed = pack(text);
    EXPECT_TRUE(rows_of(read_with_y(packed + pack("5,1\n"))) ==
                rows_of(read_with_y(text + "5,1\n")));
    for (const std::size_t size : {packed.size() / 2, packed.size() - 1})
      EXPECT_THAT(refusal_with_y(packed.substr(0, size)), HasSubstr("cut short"));
    EXPECT_THAT(refusal_with_y(packed + "and some text"), HasSubstr(" data "));
  }
}

TEST(Input, TakesPaddedGzipAndZstdWithALongWindow) {
  const std::string padding(70'000, '\0');
  EXPECT_THAT(targets_of(read_bytes(gzipped("1,2\n") + padding + gzipped("3,4\n") + padding)),
              ElementsAre(2, 4));
  // A frame with a window of 2 GiB and one raw block.
  const std::string frame("\x28\xb5\x2f\xfd\x00\xa8\x21\x00\x00", 9);
  EXPECT_THAT(targets_of(read_bytes(frame + "1,2\n")), ElementsAre(2));
}

TEST(Input, TheLastLetterOfAnEncodingWithCombiningMarksIsKept) {
  EXPECT_THAT(read_with_y("a,y\n1,no\n2,yes", {.encoding = "windows-1258"}).text_labels(),
              ElementsAre("no", "yes"));
}

TEST(Input, ReadsStandardInput) {
  const ScratchFolder folder;
  const int saved = ::dup(STDIN_FILENO);
  const int file = ::open(folder.write("in", gzipped("1,2\n3,4\n")).c_str(), O_RDONLY);
  ::dup2(file, STDIN_FILENO);
  EXPECT_THAT(targets_of(read_dataset("-")), ElementsAre(2, 4));
  ::dup2(saved, STDIN_FILENO);
  ::close(saved);
  ::close(file);
}

TEST(Input, SaysWhyAFileCannotBeRead) {
  const ScratchFolder folder;
  EXPECT_THAT(message_of<InputError>([&] { read_dataset(folder / "no.csv"); }),
              HasSubstr("no.csv: No such file"));
  EXPECT_THAT(message_of<InputError>([&] { read_dataset(folder.path()); }),
              HasSubstr("Is a directory"));
}

TEST(Input, ConvertsOnlyTheEncodingThatIsNamed) {
  const std::string latin = text_of("a,y\n", 50'000, [](int) { return "caf\xE9,1"; });
  std::string wide = "\xFF\xFE";
  for (const char byte : latin) wide += {byte, '\0'};
  for (const auto& [text, encoding] : {std::pair{latin, "windows-1252"}, {wide, "UTF-16"}}) {
    const Dataset data = read_with_y(text, {.encoding = encoding});
    EXPECT_THAT(data.schema().feature_names(), ElementsAre("a=café"));
    EXPECT_EQ(data.rows(), 50'000);
    EXPECT_THAT(refusal_with_y(text), HasSubstr("--encoding"));
  }
  EXPECT_THAT(refusal_with_y(text_of("a,y\n", 99'998, [](int) { return "tea,1"; }) + "caf\xE9,1"),
              HasSubstr("line 100000: byte 0xE9"));
  EXPECT_THAT(refusal_with_y(latin, {.encoding = "ASCII"}), HasSubstr("not valid ASCII"));
  EXPECT_THAT(refusal_with_y(latin, {.encoding = "runes"}), HasSubstr("--encoding runes"));
}

TEST(Input, ChunksEndNeitherInsideQuotesNorInsideALineEnd) {
  // With seven bytes a row, some read ends between a CR and its LF.
  const auto plain = text_of("a,y\r\n", 200'000, [](int) { return "1,234\r"; });
  EXPECT_THAT(refusal_with_y(plain + "x,1"), HasSubstr("line 200002,"));
  const auto quoted =
      text_of("a,b,y\n", 100'000, [](int) { return "5\" nail, \"p,\n\"\"q\r\n\",1"; });
  EXPECT_THAT(read_with_y(quoted).schema().feature_names(), ElementsAre("a=5\" nail", "b=p,\n\"q"));
  EXPECT_THAT(refusal_with_y(quoted + "u,v,w"), HasSubstr("line 300002,"));
}

TEST(Input, ReportsProgressAndCanBeStopped) {
  std::pair<Index, Index> last;
  read_bytes("1,2\n", {.on_progress = [&](Index read, Index size) { last = {read, size}; }});
  EXPECT_THAT(last, testing::Pair(4, 4));
  EXPECT_THROW(
      read_bytes("1,2\n", {.on_progress = [](Index, Index) { throw Interrupted("stop"); }}),
      Interrupted);
}

TEST(Input, RefusesWhatIsOverALimit) {
  EXPECT_THAT(refusal_of(zstd_packed(std::string(limits::row_bytes * 3 / 2, '1'))),
              HasSubstr("64 MB"));
  EXPECT_THAT(refusal_of("1" + std::string(limits::columns, ',') + "1"),
              HasSubstr("1000000 columns"));
  const std::string swallowed = "a,y\nu,1\n\"u,1\n" + text_of("", 300, [](int) { return "u,1"; });
  EXPECT_THAT(refusal_with_y(swallowed + "u\",1"), HasSubstr("1000 bytes"));
  EXPECT_THAT(refusal_with_y(text_of("a,y\n", limits::categories + 1,
                                     [](int row) { return fmt::format("1,u{}", row); })),
              HasSubstr("100000 different values"));
  EXPECT_THAT(refusal_with_y("a,y\nu,1\n", {.hash_bits = 25}), HasSubstr("from 1 to 24"));
}

TEST(Input, ALoneReturnIsTextWhereItWouldCutARowShort) {
  const Dataset data = read_with_y("a,y,b\nu\rv,1,w\nu,2,w\rx\nu,3,w\ru,4,w\n\nu,5,w\nu,6,w\n");
  EXPECT_THAT(targets_of(data), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(data.schema().columns[0].categories, ElementsAre("u", "u\rv"));
}

}  // namespace descend::test
