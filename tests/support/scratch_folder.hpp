#pragma once

#include "core/check.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace lpl::test {

/// An empty folder that is removed with its contents at the end of a test.
class ScratchFolder {
public:
    ScratchFolder() : root_(std::filesystem::temp_directory_path() / "lpl-test-XXXXXX") {
        LPL_CHECK(mkdtemp(root_.data()) != nullptr);
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(root_, ignored);
    }

    [[nodiscard]] std::string path(std::string_view name) const { return root_ + "/" + std::string(name); }

    /// Returns the file's path.
    std::string write(std::string_view name, std::string_view bytes) const {
        std::ofstream(path(name), std::ios::binary) << bytes;
        return path(name);
    }

private:
    std::string root_;
};

} // namespace lpl::test
