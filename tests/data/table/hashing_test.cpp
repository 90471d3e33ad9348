// Identifiers, text, crosses, huge categories and several files.

#include "data/text/hashing.hpp"

#include <set>

#include "data/limits.hpp"
#include "data/reading.hpp"

namespace descend::test {
namespace {

using SparseRow = std::map<Index, double>;

std::vector<SparseRow> sparse_rows_of(const Dataset& data) {
  RowBlock block;
  data.source()->read(0, data.rows(), block);
  std::vector<SparseRow> rows(data.rows());
  for (Index row = 0; row < data.rows(); ++row)
    for_each_value(block.view(), row, [&](Index j, double value) {
      EXPECT_TRUE(rows[row].empty() || rows[row].rbegin()->first < j);
      rows[row][j] = value;
    });
  return rows;
}

std::vector<SparseRow> predicted_rows_of(const std::string& text, const Schema& schema) {
  std::vector<SparseRow> rows;
  read_in_pieces(ScratchFolder().write("data", text), schema, Targets::ignored, {},
                 [&](const Dataset& piece) {
                   std::ranges::move(sparse_rows_of(piece), std::back_inserter(rows));
                 });
  return rows;
}

TEST(Identifiers, AreLeftOutAndNotNeededLater) {
  const Dataset data = read_with_y(text_of("name,a,essay,y\n", 30, [](int row) {
    return fmt::format("user{},{},{},1", row, row, std::string(2000, 'x'));
  }));
  EXPECT_THAT(data.schema().feature_names(), ElementsAre("a"));
  EXPECT_THAT(data.summary().notes,
              Contains(AllOf(HasSubstr("\"essay\""), HasSubstr("--text name"))));
  EXPECT_EQ(rows_of(data)[7][0], 7);
  EXPECT_EQ(pieces_of("a\n5\n", data.schema()).rows, (Matrix{{5}}));
}

TEST(Words, AreFoundInAnyScript) {
  std::vector<std::string_view> words;
  split_words("it's 2_b, straße… नमस्ते мир!😀x 東京タワー", false, words);
  EXPECT_THAT(words, ElementsAre("it", "s", "2_b", "straße", "नमस्ते", "мир", "😀", "x", "東", "京",
                                 "タ", "ワ", "ー"));
}

TEST(Words, IncludeEachPunctuationMark) {
  std::vector<std::string_view> words;
  split_words("it's #1!! «да»\t+5€\u00a0…", true, words);
  EXPECT_THAT(words,
              ElementsAre("it", "'", "s", "#", "1", "!", "!", "«", "да", "»", "+", "5", "€", "…"));
}

TEST(Words, AndTheirPairsAreHashedWhateverTheirCase) {
  const std::string text = "t,y\nGood café good,1\n\"GOOD, CAFE\u0301! good\",0\ncafé good,1\n,0\n";
  const Dataset data = read_with_y(text, {.text = {"t"}, .punctuation = false});
  const std::vector<SparseRow> rows = sparse_rows_of(data);
  EXPECT_EQ(data.features(), 1 << 20);
  EXPECT_EQ(rows[0].size(), 4);
  EXPECT_EQ(rows[0], rows[1]);
  EXPECT_EQ(rows[0].at(feature_of_hash(hash_text("good", hash_text("t")), 20)), 0.5);
  EXPECT_EQ(rows[2].size(), 3);
  EXPECT_THAT(rows[3], IsEmpty());
  EXPECT_EQ(predicted_rows_of(text, data.schema()), rows);
}

TEST(Crosses, HashPairsOfValuesHoweverTheyAreSpelled) {
  const std::string text = "a,b,y\nu,1,1\nU,1.0,0\nu,2,1\nv,1,0\nv,,1\n";
  const Dataset data = read_with_y(text, {.ignore = {"a", "b"}, .cross = {"a:b", "b:a"}});
  const std::vector<SparseRow> rows = sparse_rows_of(data);
  EXPECT_EQ(rows[0].size(), 1);
  EXPECT_EQ(rows[0], rows[1]);
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), 4);
  EXPECT_THAT(rows[4], IsEmpty());
  EXPECT_EQ(predicted_rows_of("b,a\n1,u\n", data.schema())[0], rows[0]);
  const Dataset beside = read_with_y(text, {.cross = {"a:b"}});
  EXPECT_EQ(sparse_rows_of(beside)[0].rbegin()->first - 3, rows[0].begin()->first);
  EXPECT_EQ(predicted_rows_of(text, beside.schema()), sparse_rows_of(beside));
  for (const auto& [cross, cause] :
       {std::pair{"a", "A:B"}, {"a:y", "target"}, {"a:c", "not a column"}, {"a:a", "different"}})
    EXPECT_THAT(refusal_with_y(text, {.cross = {cross}}), HasSubstr(cause));
}

TEST(Categories, PastTheLimitAreHashedUnlessTheyAreIdentifiers) {
  constexpr int values = limits::categories + 5000;
  // The padding makes it three batches, so the limit is passed with rows still to come.
  const std::string text = text_of("user,id,pad,y\n", 2 * values, [](int row) {
    return fmt::format("User{},k{},{:x<24},1", row % values, row, "");
  });
  const Dataset data = read_with_y(text, {.ignore = {"pad"}, .memory = 1 << 20});
  ASSERT_EQ(data.schema().columns.size(), 1);
  EXPECT_EQ(data.schema().columns[0].kind, ColumnKind::hashed);
  EXPECT_EQ(data.schema().left_out.at(0).name, "id");
  RowBlock block;
  data.source()->read(0, data.rows(), block);
  ASSERT_EQ(block.columns.size(), 2 * values);
  EXPECT_TRUE(
      std::equal(block.columns.begin() + values, block.columns.end(), block.columns.begin()));
  EXPECT_EQ(predicted_rows_of("user\nuser7\n", data.schema())[0],
            (SparseRow{{block.columns[7], 1}}));
}

TEST(SeveralFiles, AreReadAsOneTableByName) {
  const ScratchFolder folder;
  const std::vector files{folder.write("1.csv", "a,b,y\n1.5,u,no\n2,v,no\n"),
                          folder.write("2.csv", "y,a,b\n"),
                          folder.write("3.csv", "Title\nY;B;A\nyes;w;2,5\nno;u;\n")};
  const Dataset data = read_dataset(files, {.target = "y"});
  const Dataset whole = read_with_y("a,b,y\n1.5,u,no\n2,v,no\n2.5,w,yes\n,u,no\n");
  EXPECT_EQ(data.schema(), whole.schema());
  EXPECT_EQ(rows_of(data), rows_of(whole));
  EXPECT_EQ(targets_of(data), targets_of(whole));
  const auto refusal = [&](const char* text) {
    return message_of<InputError>([&] {
      read_dataset(std::vector{files[0], folder.write("bad.csv", text)}, {.target = "y"});
    });
  };
  EXPECT_THAT(refusal("a,y\n1,no\n"), AllOf(HasSubstr("bad.csv: "), HasSubstr("column \"b\"")));
  EXPECT_THAT(refusal("a,b,y\n1,u,no\nten,u,no\n"), HasSubstr("bad.csv, line 3, column \"a\""));
  EXPECT_THAT(refusal("1 1:2\n"), HasSubstr("LIBSVM"));
}

TEST(SeveralFiles, MayBeLibsvmText) {
  const ScratchFolder folder;
  const std::vector files{folder.write("1", "1 1:2\n"), folder.write("2", "0 0:4 2:5\n")};
  EXPECT_EQ(rows_of(read_dataset(files)), (Matrix{{0, 2, 0}, {4, 0, 5}}));
}

}  // namespace
}  // namespace descend::test
