#include "Driver/EditedFile.h"

#include <gtest/gtest.h>

using namespace kopt;

static EditedFile edit(StringRef text, const std::vector<Edit> &edits) {
  return llvm::cantFail(applyEdits("a b.cu", text, edits));
}

TEST(EditedFile, KeepsCarriageReturns) {
  EditedFile file = edit("a;\r\nb;\r\n", {{{}, 2, "\r\nsync;"}});
  EXPECT_EQ(file.text, "a;\r\nsync;\r\nb;\r\n");
  EXPECT_EQ(file.diff, "--- a b.cu\t\n+++ a b.cu\t\n@@ -1,2 +1,3 @@\n"
                       " a;\r\n+sync;\r\n b;\r\n");
}

TEST(EditedFile, KeepsTheOrderOfEditsAtOneOffset) {
  EXPECT_EQ(
      edit("if (c) x;\n", {{{}, 9, " }"}, {{}, 6, " {"}, {{}, 6, " s;"}}).text,
      "if (c) { s; x; }\n");
}

TEST(EditedFile, AppendsToALastLineWithNoEnd) {
  EXPECT_EQ(edit("a;\nb;", {{{}, 5, " }"}}).diff,
            "--- a b.cu\t\n+++ a b.cu\t\n@@ -1,2 +1,2 @@\n a;\n"
            "-b;\n\\ No newline at end of file\n"
            "+b; }\n\\ No newline at end of file\n");
}

TEST(EditedFile, KeepsAByteOrderMarkAndLatin1) {
  EXPECT_EQ(edit("\xEF\xBB\xBFx; // \xE9\n", {{{}, 5, " y;"}}).text,
            "\xEF\xBB\xBFx; y; // \xE9\n");
}

TEST(EditedFile, LeavesOutEditsOutsideTheFile) {
  EXPECT_EQ(edit("a;\n", {{{}, 3, "x"}, {{}, 99, "y"}}).text, "a;\n");
}
