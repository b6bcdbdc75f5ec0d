// Rewrites the sample settings file and the reference. The target update_setting_documents runs it.
#include "setting_documents.hpp"

#include <fmt/format.h>

#include <fstream>

int main() {
    for (const lpl::test::SettingDocument& document : lpl::test::setting_documents()) {
        if (document.actual == document.wanted) {
            continue;
        }
        std::ofstream file(document.path, std::ios::binary);
        file << document.wanted;
        file.close();
        if (!file) {
            fmt::print(stderr, "cannot write {}\n", document.path);
            return 1;
        }
        fmt::print("wrote {}\n", document.path);
    }
    return 0;
}
