#pragma once

#include "core/function_ref.hpp"
#include "core/host/descriptor.hpp"
#include "store/store.hpp"

#include <memory>

namespace lpl {

/// The folder of a world, which no other process can claim while this lives.
class WorldFolder {
public:
    /// Makes the folder if it is missing.
    [[nodiscard]] static Result<WorldFolder> claim(const std::string& path);

    /// Looks without claiming the folder, so the answer is only a hint.
    [[nodiscard]] static bool seems_to_have_world(const std::string& path);

    /// False only if there is no trace of a world.
    [[nodiscard]] Result<bool> has_world() const;
    /// For create_store() and open_sqlite().
    [[nodiscard]] const std::string& file() const { return file_; }

private:
    std::string file_;
    Descriptor lock_;
};

/// Makes a file of what `fill` writes. The file appears whole and synced or not at all, and never takes the
/// place of another.
[[nodiscard]] Result<> create_store(const std::string& path, FunctionRef<Result<>(Store&)> fill,
                                    uint32_t format = store_format);

/// Renames a file or a folder durably, unless the name is taken.
[[nodiscard]] Result<> move_into_place(const std::string& from, const std::string& to);

/// The name under which a store is created that is to take the place of a world's file.
[[nodiscard]] std::string replacement_of(const std::string& file);
/// If there is a replacement, moves the file and its log into folder_for_original(), and the replacement into
/// their place. What a crash leaves half done, the next call finishes.
[[nodiscard]] Result<> finish_replacement(const std::string& file);
/// The first of "original-1", "original-2" and so on beside the file that holds no world.
[[nodiscard]] std::string folder_for_original(const std::string& file);
/// Copies the file and its log durably into that folder. No connection of this process may have them open.
[[nodiscard]] Result<> copy_original(const std::string& file, const std::string& folder);

/// Opens a world's folder, its file, or a recording. A daemon may be running on it.
[[nodiscard]] Result<std::unique_ptr<Store>> open_to_read(const std::string& path);

} // namespace lpl
